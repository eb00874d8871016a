//! Two encrypted hosts talk through someone who drops, changes, replays and reflects their datagrams, from any address.
//!
//! No plain connection may come of it, and no packet that was not sent. Reliable ones arrive once and in order, no
//! payload shows on the wire, and no call from a stranger earns more bytes than it had.

#![no_main]

use std::time::Duration;

use enet::net::sim::{Network, Socket};
use enet::net::{Inbox, Outbox, Route, Transport};
use enet::{Config, Delivery, Encryption, Event, Host, Key, PeerId};
use enet_fuzz::Choices;

const DATA: u32 = 0xC0FF_EE42;
const FILLER: [u8; 16] = [0x5A; 16];

struct End {
    host: Host<Socket>,
    peer: Option<PeerId>,
    sent: u32,
    received: u32,
}

impl End {
    fn service(&mut self) {
        while let Some(event) = self.host.service(Duration::ZERO).expect("no datagram causes an error") {
            match event {
                Event::Connect { peer, data } => {
                    assert!(self.host.peer(peer).is_ok_and(|peer| peer.is_encrypted()), "a plain connection");
                    assert!(self.peer.replace(peer).is_none(), "one call gave two connections");
                    assert!(data == DATA || data == 0);
                }
                Event::Receive { data, .. } => {
                    assert!(data == packet(self.received), "a packet that was not sent, or not then");
                    self.received += 1;
                }
                Event::Disconnect { .. } => {}
            }
        }
    }

    fn act(&mut self, choices: &mut Choices) {
        let Some(mut peer) = self.peer.and_then(|peer| self.host.peer(peer).ok()) else { return };
        match choices.below(32) {
            0 => peer.disconnect(0).unwrap(),
            1 => peer.disconnect_now(0).unwrap(),
            _ => self.sent += u32::from(peer.send(0, Delivery::Reliable, packet(self.sent)).is_ok()),
        }
    }
}

fn packet(serial: u32) -> Vec<u8> {
    [&serial.to_be_bytes()[..], &FILLER.repeat(1 + serial as usize * 71 % 200)].concat()
}

fn keys(choices: &mut Choices) -> [Encryption; 2] {
    let (has_secret, has_key) = choices.one_of(&[(true, false), (false, true), (true, true)]);
    let (secret, private_key) = (has_secret.then(|| Key::from([1; 32])), has_key.then(|| Key::from([2; 32])));
    let server_key = private_key.as_ref().map(|key| key.public().unwrap());
    [
        Encryption { secret: secret.clone(), server_key, ..Encryption::default() },
        Encryption { secret, private_key, server_key: None, required: true },
    ]
}

fn damage(datagram: &mut Vec<u8>, choices: &mut Choices) {
    let position = (usize::from(choices.byte()) << 8 | usize::from(choices.byte())) % (datagram.len() + 1);
    match choices.below(4) {
        0 => datagram.truncate(position),
        1 => drop(datagram.splice(position..position, choices.bytes())),
        _ => {
            datagram.iter_mut().skip(position).zip(choices.bytes()).for_each(|(byte, change)| *byte ^= change)
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = &mut Choices::new(input);
    let network = Network::new(0);
    let bind = |port| network.bind(([10, 0, 0, 1], port).into()).unwrap();
    let config = Config { peers: 2, mtu: choices.one_of(&[1392, 576, 4096]), ..Config::default() };
    let mut addresses = Vec::new();
    let mut ends = keys(choices).map(|keys| {
        let socket = bind(1 + addresses.len() as u16);
        addresses.push(socket.address());
        let mut host = Host::with_transport(socket, config).unwrap();
        host.set_encryption(keys).unwrap();
        End { host, peer: None, sent: 0, received: 0 }
    });
    let mut relays = [10, 11, 12].map(bind);
    ends[0].host.connect(relays[0].address(), 1, DATA).unwrap();

    // Each datagram that the hosts have sent, with the end that it is for.
    let mut seen: Vec<(usize, Vec<u8>)> = Vec::new();
    let (mut forwarded, mut usual_relay) = (0, 0);
    let (mut to_server, mut from_server) = (0, 0);
    while !choices.is_empty() {
        ends.iter_mut().for_each(End::service);
        let mut inbox = Inbox::default();
        for relay in &mut relays {
            while relay.counters().waiting > 0 {
                relay.receive(&mut inbox).unwrap();
                while let Some((route, datagram)) = inbox.pop() {
                    assert!(!datagram.windows(FILLER.len()).any(|bytes| bytes == FILLER), "readable payload");
                    let is_from_server = route.remote == addresses[1];
                    from_server += if is_from_server { datagram.len() } else { 0 };
                    seen.push((usize::from(!is_from_server), datagram.to_vec()));
                }
            }
        }
        assert!(ends[1].peer.is_some() || from_server <= to_server, "the server amplifies");

        let mut send = |relay: usize, to: usize, datagram: &[u8]| {
            let mut outbox = Outbox::default();
            outbox.push(Route { remote: addresses[to], local: None }, datagram);
            relays[relay].send(&mut outbox).unwrap();
            to_server += to * datagram.len();
        };
        match choices.below(12) {
            0..=3 => {
                for (to, datagram) in &seen[std::mem::replace(&mut forwarded, seen.len())..] {
                    send(to * usual_relay, *to, datagram);
                }
            }
            4 => forwarded = seen.len().min(forwarded + 1),
            5 => usual_relay = choices.below(3),
            6 => network.advance(choices.duration()),
            7 | 8 => ends[choices.below(2)].act(choices),
            _ => {
                let (to, mut datagram) = seen[seen.len() - 1 - choices.below(seen.len())].clone();
                if choices.flag() {
                    damage(&mut datagram, choices);
                }
                let (relay, to) = (choices.below(3), to ^ usize::from(choices.rarely()));
                (0..choices.one_of(&[1, 1, 1, 3])).for_each(|_| send(relay, to, &datagram));
            }
        }
    }
    assert!(ends[0].received <= ends[1].sent && ends[1].received <= ends[0].sent);
});
