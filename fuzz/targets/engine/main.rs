//! A connected host is fed datagrams, calls and time.
//!
//! It must not spin, send a malformed datagram, deliver a byte that it did not receive, or report events out of
//! order. When the remote falls silent at the end, every connection must end and every packet be released.

#![no_main]

mod remote;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use enet::fuzzing::NO_PEER;
use enet::net::sim::{Network, Socket};
use enet::{Bytes, Config, Delivery, Event, Host, PeerId, Time, Timeouts};
use enet_fuzz::{Choices, pattern};
use remote::{CHANNELS, Remote};

/// Few enough for a flood of calls to fill them.
const SLOTS: usize = 3;

/// Keeps one input's run short.
const SENDING_BUDGET: usize = 1 << 20;

struct Payload {
    length: usize,
    _counted: Arc<()>,
}

impl AsRef<[u8]> for Payload {
    fn as_ref(&self) -> &[u8] {
        pattern(0, self.length)
    }
}

struct Run {
    network: Network,
    host: Host<Socket>,
    remote: Remote,
    connected: BTreeSet<PeerId>,
    /// Every peer that the program has heard of, gone or not.
    known: Vec<PeerId>,
    packets: Arc<()>,
    budget: usize,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = &mut Choices::new(input);
    let mut run = Run::connected(choices);
    while !choices.is_empty() {
        match choices.below(8) {
            0..=3 => run.remote.act(choices),
            4 => run.call_host(choices),
            5 => run.network.advance(choices.duration()),
            6 => run.service_once(),
            _ => run.service_until_idle(),
        }
    }
    run.outlast_silence();
});

impl Run {
    fn connected(choices: &mut Choices) -> Self {
        // Stamps wrap at the second, and the 32-bit clock at the third.
        let start = choices.one_of(&[0, 65_530_000, (1000 << 32) - 5000]);
        let network = Network::starting_at(0, Time::from_micros(start));
        // From slot 4,095 on, a connection's peer ID cannot be its slot's number.
        let skipped = match choices.byte() {
            ..192 => 0,
            192..255 => usize::from(NO_PEER) - choices.below(2),
            255 => usize::from(u16::MAX) - SLOTS,
        };
        let config = Config {
            peers: skipped + SLOTS,
            mtu: choices.one_of(&[1392, 576, 4096]),
            maximum_waiting_data: choices.one_of(&[32 << 20, 5000, 20, 1]),
            maximum_packet_size: choices.one_of(&[32 << 20, 3000]),
            peers_per_address: choices.one_of(&[SLOTS, 2]),
            ..Config::default()
        };
        let [own, other] = [1, 2].map(|port| network.bind(([10, 0, 0, 1], port).into()).unwrap());
        let remote = Remote::new(other, own.address(), config.mtu);
        let mut host = Host::with_transport(own, config).unwrap();
        host.skip_slots(skipped);
        let (connected, known, packets) = Default::default();
        let mut run = Self { network, host, remote, connected, known, packets, budget: SENDING_BUDGET };
        if choices.flag() {
            run.call_remote()
        } else {
            run.remote.call(choices)
        }
        run.service_until_idle();
        if !choices.rarely() {
            run.remote.acknowledge_all();
            run.service_until_idle();
        }
        run
    }

    fn call_remote(&mut self) {
        self.known.extend(self.host.connect(self.remote.socket.address(), CHANNELS.into(), 0));
    }

    fn call_host(&mut self, choices: &mut Choices) {
        let id = self.known.iter().rev().nth(if choices.rarely() { 1 } else { 0 });
        let Some(mut peer) = id.and_then(|&id| self.host.peer(id).ok()) else { return self.call_remote() };
        match choices.below(24) {
            0 => peer.disconnect(0).unwrap(),
            1 => peer.disconnect_later(0).unwrap(),
            2 => peer.disconnect_now(0).unwrap(),
            3 => peer.reset(),
            4 => peer.ping(),
            5 => peer.set_ping_interval(choices.duration()),
            6 => peer.set_throttle(remote::throttle(choices)),
            7 => {
                let (minimum, maximum) = (choices.duration(), choices.duration());
                peer.set_timeouts(Timeouts { limit: choices.number(), minimum, maximum });
            }
            8 => {
                drop(peer);
                self.host.set_bandwidth(remote::bandwidth(choices));
            }
            9 => {
                drop(peer);
                self.host.flush().unwrap();
            }
            _ => {
                use Delivery::*;
                let delivery = choices.one_of(&[
                    Reliable,
                    Unreliable,
                    UnreliableFragments,
                    Unsequenced,
                    UnsequencedFragments,
                ]);
                let (channel, length) = (choices.below(4) as u8, choices.number() as usize % 300_000);
                for _ in 0..choices.one_of(&[1, 1, 1, 5, 100]) {
                    let Some(left) = self.budget.checked_sub(length + 1000) else { break };
                    self.budget = left;
                    let packet = Bytes::from_owner(Payload { length, _counted: Arc::clone(&self.packets) });
                    // Refusals are as interesting as successes.
                    let _ = peer.send(channel, delivery, packet);
                }
            }
        }
    }

    fn service_once(&mut self) {
        self.remote.send();
        match self.host.service(Duration::ZERO).expect("no datagram causes an error") {
            Some(Event::Connect { peer, .. }) => {
                assert!(self.connected.insert(peer), "a second connect event");
                self.known.push(peer);
            }
            Some(Event::Receive { peer, data, .. }) => {
                assert!(self.connected.contains(&peer), "a packet outside its connection");
                assert!(
                    self.remote.has_babbled || data == pattern(0, data.len()),
                    "bytes that were not received"
                );
            }
            Some(Event::Disconnect { peer, .. }) => {
                self.connected.remove(&peer);
                assert!(self.host.peer(peer).is_err());
            }
            None => {}
        }
        self.remote.listen();
    }

    fn service_until_idle(&mut self) {
        let mut fruitless = 0;
        loop {
            self.service_once();
            if self.host.transport().counters().waiting > 0 {
                continue;
            }
            if self.host.next_timeout() != Some(Duration::ZERO) {
                return;
            }
            // Each call hands out an event, and an input cannot cause this many.
            fruitless += 1;
            assert!(fruitless < 20_000, "the host spins");
        }
    }

    fn outlast_silence(mut self) {
        for _ in 0..100 {
            self.service_until_idle();
            if self.host.next_timeout().is_none() {
                assert_eq!(self.host.peers().count(), 0);
                assert!(
                    self.known.iter().all(|&peer| self.host.peer(peer).is_err()),
                    "a peer without a timer"
                );
                return assert_eq!(Arc::strong_count(&self.packets), 1, "a packet was not released");
            }
            self.network.advance(Duration::from_secs(20));
        }
        panic!("a silent peer was never dropped");
    }
}
