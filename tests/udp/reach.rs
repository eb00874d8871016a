//! Hosts on real sockets reach each other through a tunnel, by a name with two addresses, and in great numbers.

use std::net::UdpSocket;
use std::process::Command;
use std::time::Instant;

use enet::{Config, Delivery, Event, Host};

use super::namespace::isolated_with;
use super::*;

/// Services all `hosts`, and shows `is_done` each event of the last until it has seen enough.
fn run(hosts: &mut [&mut Host], mut is_done: impl FnMut(&mut Host, Event) -> bool) {
    let start = Instant::now();
    let (watched, others) = hosts.split_last_mut().unwrap();
    loop {
        assert!(start.elapsed() < PATIENCE, "stalled");
        others.iter_mut().for_each(|host| while host.service(Duration::ZERO).unwrap().is_some() {});
        while let Some(event) = watched.service(Duration::ZERO).unwrap() {
            if is_done(watched, event) {
                return;
            }
        }
    }
}

fn shell(script: &str) {
    let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
    assert!(Command::new("sh").args(["-ec", &script]).status().unwrap().success(), "{script}");
}

fn server_on(address: &str, peers: usize) -> Host {
    Host::server(address.parse().unwrap(), Config { peers, ..Config::default() }).unwrap()
}

fn is_connect(_: &mut Host, event: Event) -> bool {
    matches!(event, Event::Connect { .. })
}

#[test]
fn a_large_packet_gets_through_a_tunnel_that_drops_full_datagrams() {
    isolated_with(&[], || {
        shell(
            "nft 'add table ip t; add chain ip t c { type filter hook input priority 0; }; add rule ip t c udp length > 1208 drop'",
        );
        let (mut server, mut client) =
            (server_on("127.0.0.1:0", 1), Host::client(Config::default()).unwrap());
        let peer = client.connect(server.local_address().unwrap(), 1, 0).unwrap();
        run(&mut [&mut server, &mut client], is_connect);
        client.send(peer, 0, Delivery::Reliable, vec![7; 300_000]).unwrap();
        run(
            &mut [&mut client, &mut server],
            |_, event| matches!(event, Event::Receive { data, .. } if data == [7; 300_000]),
        );
    });
}

#[test]
fn the_environment_lowers_the_mtu_at_both_ends() {
    isolated_with(&[("ENET_MTU", " 1000 ")], || {
        let socket = UdpTransport::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut unlimited = Host::with_transport(socket, Config::default()).unwrap();
        let mut client = Host::client(Config::default()).unwrap();
        let peer = client.connect(unlimited.local_address().unwrap(), 1, 0).unwrap();
        let start = Instant::now();
        while unlimited.service(Duration::from_millis(1)).unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "stalled");
            client.service(Duration::ZERO).unwrap();
        }
        let called = unlimited.peers().next().unwrap();
        assert_eq!((client.peer(peer).unwrap().mtu(), unlimited.peer(called).unwrap().mtu()), (1000, 1000));
    });
}

#[test]
fn an_mtu_that_is_not_understood_is_named() {
    isolated_with(&[("ENET_MTU", "100")], || {
        let message = Host::client(Config::default()).unwrap_err().to_string();
        assert_eq!(message, "ENET_MTU: cannot understand \"100\": expected a number from 576 to 4096");
    });
}

#[test]
fn a_call_by_name_tries_each_address() {
    isolated_with(&[], || {
        shell("f=$(mktemp); printf '127.0.0.1 both\\n::1 both\\n' >$f; mount --bind $f /etc/hosts; rm $f");
        for address in ["127.0.0.1:7777", "[::1]:7777"] {
            let (mut server, mut client) = (server_on(address, 1), Host::client(Config::default()).unwrap());
            let peer = client.connect_by_name("both:7777", 1, 0).unwrap();
            run(&mut [&mut client, &mut server], is_connect);
            assert_eq!(client.peer(peer).unwrap().address(), address.parse().unwrap());
        }
    });
}

#[test]
fn a_player_gets_in_past_abandoned_calls() {
    isolated_with(&[], || {
        let (mut server, sink) = (server_on("127.0.0.1:0", 2), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (address, mut call) = (server.local_address().unwrap(), [0; 52]);
        let mut client = Host::client(Config::default()).unwrap();
        // Each of these is a true call, which nobody will confirm.
        for _ in 0..10 {
            let peer = client.connect(sink.local_addr().unwrap(), 1, 0).unwrap();
            client.flush().unwrap();
            client.peer(peer).unwrap().reset();
            assert_eq!(sink.recv(&mut call).unwrap(), call.len());
            sink.send_to(&call, address).unwrap();
        }
        client.connect(address, 1, 9).unwrap();
        run(&mut [&mut client, &mut server], |_, event| matches!(event, Event::Connect { data: 9, .. }));
    });
}

#[test]
fn a_host_takes_more_peers_than_there_are_peer_ids() {
    isolated_with(&[], || {
        const AT_ONCE: usize = 100;
        let mut server = server_on("127.0.0.1:0", 4200);
        let mut clients = [(); 2].map(|()| server_on("127.0.0.1:0", 2100));
        for round in 0..4200 / AT_ONCE {
            let client = &mut clients[round % 2];
            for _ in 0..AT_ONCE {
                let peer = client.connect(server.local_address().unwrap(), 1, 0).unwrap();
                client.peer(peer).unwrap().set_ping_interval(PATIENCE);
            }
            let mut left = AT_ONCE;
            run(&mut [client, &mut server], |server, event| {
                let Event::Connect { peer, .. } = event else { panic!("{event:?}") };
                server.peer(peer).unwrap().set_ping_interval(PATIENCE);
                left -= 1;
                left == 0
            });
        }
        let last = server.peers().last().unwrap();
        assert_eq!(last.index(), 4199);
        server.send(last, 0, Delivery::Reliable, "last").unwrap();
        run(&mut [&mut server, &mut clients[1]], |_, event| matches!(event, Event::Receive { .. }));
    });
}
