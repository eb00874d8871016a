//! Receipts, senders, and reading a packet field by field.

use std::error::Error as _;
use std::net::UdpSocket;
use std::time::Duration;

use enet::bytes::Buf;
use enet::{Bytes, Config, Delivery, Error, Event, Host, Outcome, Packet};

use crate::pair::{Pair, address, ms};

#[test]
fn a_receipt_waits_for_the_whole_packet() {
    let mut pair = Pair::connected();
    pair.impair("loss=10");
    let receipt = pair.client.peer().send_with_receipt(0, vec![7; 100_000]).unwrap();
    while pair.server.events.is_empty() {
        assert_eq!(receipt.outcome(), None);
        pair.run(1);
    }
    pair.run(2000);
    assert_eq!(receipt.outcome(), Some(Outcome::Acknowledged));
    assert_eq!(pair.server.packets(), [vec![7; 100_000]]);
}

#[test]
fn a_receipt_is_given_up_however_the_connection_ends() {
    let endings: [fn(Pair) -> Option<Pair>; 4] = [
        |mut pair| {
            pair.wait_for_client();
            Some(pair)
        },
        |mut pair| pair.client.peer().disconnect(0).ok().map(|()| pair),
        |mut pair| pair.client.peer().disconnect_now(0).ok().map(|()| pair),
        |_| None,
    ];
    for end in endings {
        let mut pair = Pair::connected();
        pair.impair("loss=100");
        let in_flight = pair.client.peer().send_with_receipt(0, "lost").unwrap();
        pair.run(100);
        let queued = pair.client.host.sender().send_with_receipt(pair.client.id(), 0, "later").unwrap();
        let mut kept = end(pair);
        assert_eq!(in_flight.outcome(), Some(Outcome::GivenUp));
        kept.iter_mut().for_each(|pair| pair.run(1));
        assert_eq!(queued.outcome(), Some(Outcome::GivenUp));
    }
}

#[test]
fn a_broadcast_can_leave_one_peer_out() {
    let mut pair = Pair::connected();
    let (first, mut guest) = (pair.server.id(), pair.guest("10.0.0.3:0", 1));
    guest.take();
    assert_eq!(pair.server.host.broadcast_except(first, 0, Delivery::Reliable, "a").unwrap(), 1);
    let sender = pair.server.host.sender();
    sender.broadcast_except(pair.server.id(), 0, Delivery::Reliable, "b").unwrap();
    sender.broadcast(0, Delivery::Reliable, "c").unwrap();
    pair.run_with(&mut guest, 100);
    assert_eq!(pair.client.packets(), ["b", "c"]);
    assert_eq!(guest.packets(), ["a", "c"]);
}

#[test]
fn a_sender_keeps_its_order_and_tells_what_it_can() {
    let mut pair = Pair::with(Config::default(), Config { maximum_packet_size: 3, ..Config::default() });
    let (sender, peer) = (pair.client.host.sender(), pair.client.id());
    assert!(pair.client.host.next_timeout() > Some(Duration::ZERO));
    let stray = sender.send_with_receipt(peer, 9, "no").unwrap();
    assert_eq!(pair.client.host.next_timeout(), Some(Duration::ZERO));
    sender.send(peer, 0, Delivery::Reliable, "bye").unwrap();
    assert!(matches!(
        sender.send(peer, 0, Delivery::Reliable, "long"),
        Err(Error::PacketTooLarge { limit: 3, .. })
    ));
    sender.clone().disconnect_later(peer, 5).unwrap();
    pair.run(300);
    assert!(matches!(pair.server.take()[..], [Event::Receive { .. }, Event::Disconnect { data: 5, .. }]));
    assert_eq!(stray.outcome(), Some(Outcome::GivenUp));
    drop(pair);
    assert!(matches!(sender.disconnect_later(peer, 0), Err(Error::HostDropped)));
}

#[test]
fn a_sender_wakes_a_host_that_waits_on_an_adopted_socket() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let at = socket.local_addr().unwrap();
    let mut server = Host::with_socket(socket, Config::default()).unwrap();
    let mut client = Host::server(address("127.0.0.1:0"), Config::default()).unwrap();
    let remote = client.connect(at, 1, 0).unwrap();
    client.peer(remote).unwrap().set_ping_interval(ms(100_000));
    let (sender, (connected, is_connected)) = (server.sender(), std::sync::mpsc::channel());
    let serving = std::thread::spawn(move || {
        let Ok(Some(Event::Connect { peer, .. })) = server.service(ms(30_000)) else { panic!("no call") };
        server.peer(peer).unwrap().set_ping_interval(ms(100_000));
        connected.send(()).unwrap();
        server.service(ms(30_000)).unwrap()
    });
    assert!(client.service(ms(30_000)).unwrap().is_some());
    client.flush().unwrap();
    is_connected.recv().unwrap();
    // Both are quiet by then, and the server sleeps.
    assert_eq!(client.service(ms(1500)).unwrap(), None);
    sender.broadcast(0, Delivery::Reliable, "up").unwrap();
    assert!(matches!(client.service(ms(10_000)).unwrap(), Some(Event::Receive { .. })));
    client.peer(remote).unwrap().disconnect_now(0).unwrap();
    assert!(matches!(serving.join().unwrap(), Some(Event::Disconnect { .. })));
}

#[test]
fn a_failed_bind_has_its_cause_as_the_source() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let error = Host::server(taken.local_addr().unwrap(), Config::default()).unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(cause.kind(), std::io::ErrorKind::AddrInUse);
}

#[test]
fn reading_fields_leaves_the_rest_where_it_is() {
    for mut packet in [Packet::from("abcde"), b"abcde".to_vec().into(), Bytes::from("abcde").into()] {
        let start = packet.as_ptr();
        assert_eq!((packet.get_u8(), packet.get_u16()), (b'a', 0x6263));
        assert!(packet.try_get_u32().is_err());
        assert_eq!((packet.as_ptr(), Bytes::from(packet.clone())), (start.wrapping_add(3), "de".into()));
        packet.advance(usize::MAX);
        assert_eq!((packet.remaining(), Bytes::from(packet.clone()).len()), (0, 0));
        drop(packet);
        // This one reuses the storage.
        assert_eq!(Packet::from("fresh"), "fresh");
    }
}
