//! What needs no more than 127.0.0.1.

use std::io::ErrorKind;
use std::net::UdpSocket;

use socket2::SockRef;

use super::*;

const LOOPBACK: &str = "127.0.0.1:0";

#[test]
fn datagrams_keep_their_bounds_and_order_between_any_two_paths() {
    let mut random = fastrand::Rng::with_seed(3);
    for (from, to) in PATHS.into_iter().flat_map(|from| PATHS.map(|to| (from, to))) {
        let (mut sender, mut receiver) = (from.bind(LOOPBACK), to.bind(LOOPBACK));
        for _ in 0..100 {
            let mut sizes = Vec::new();
            for _ in 0..random.usize(1..=4) {
                let size = [1, 4096, random.usize(1..=1400), 1392][random.usize(..4)];
                sizes.extend(vec![size; random.usize(1..=8)]);
            }
            let sent = datagrams(sizes);
            receiver.expect_bursts(random.bool());
            send(&mut sender, route_to(&receiver), &sent);
            assert_eq!(expect(&mut receiver, &sent), route_to(&sender));
        }
    }
}

#[test]
fn more_destinations_than_one_call_takes_each_get_their_own() {
    for path in PATHS {
        let mut receivers: Vec<_> = (0..70).map(|_| path.bind(LOOPBACK)).collect();
        let sent = datagrams([50; 140]);
        let mut outbox = Outbox::default();
        sent.iter()
            .enumerate()
            .for_each(|(index, datagram)| outbox.push(route_to(&receivers[index / 2]), datagram));
        path.bind(LOOPBACK).send(&mut outbox).unwrap();
        for (receiver, pair) in receivers.iter_mut().zip(sent.chunks(2)) {
            expect(receiver, pair);
        }
    }
}

#[test]
fn empty_and_overlong_datagrams_hide_nothing_behind_them() {
    let stranger = UdpSocket::bind(LOOPBACK).unwrap();
    let sent = datagrams([0, 4097, 5, 9000, 0, 4096]);
    for path in PATHS {
        for mut receiver in [path.bind(LOOPBACK), path.bind("0.0.0.0:0")] {
            for datagram in &sent {
                stranger.send_to(datagram, route_via("127.0.0.1", &receiver).remote).unwrap();
            }
            expect(&mut receiver, &[sent[2].clone(), sent[5].clone()]);
        }
    }
}

#[test]
fn an_unbound_client_can_receive_and_gets_its_port_by_sending() {
    for path in PATHS {
        let (mut client, mut server) = (path.unbound(), path.bind("0.0.0.0:0"));
        assert_eq!(client.receive(&mut Inbox::default()).unwrap(), Backlog::Drained);
        assert_eq!(client.local_address().unwrap().port(), 0);
        let call = route_via("127.0.0.1", &server);
        let back = converse(&mut client, &mut server, call);
        assert_eq!(back, Route { local: Some(call.remote.ip()), ..route_via("127.0.0.1", &client) });
    }
}

#[test]
fn a_taken_port_is_an_error() {
    let first = Path::Default.bind(LOOPBACK);
    assert_eq!(UdpTransport::bind(route_to(&first).remote).unwrap_err().kind(), ErrorKind::AddrInUse);
}

#[test]
fn a_bad_destination_loses_only_its_own_datagrams() {
    for path in PATHS {
        let (mut sender, mut receiver) = (path.bind(LOOPBACK), path.bind(LOOPBACK));
        // A connected socket refuses others' datagrams as a closed port does, and keeps the port ours.
        let closed = UdpSocket::bind(LOOPBACK).unwrap();
        closed.connect(closed.local_addr().unwrap()).unwrap();
        let sent = datagrams([100; 2]);
        let mut outbox = Outbox::default();
        for datagram in &sent {
            for bad in [LOOPBACK.parse().unwrap(), closed.local_addr().unwrap()] {
                outbox.push(route(bad), datagram);
                outbox.push(route(bad), datagram);
            }
            outbox.push(route_to(&receiver), datagram);
        }
        sender.send(&mut outbox).unwrap();
        assert!(outbox.is_empty());
        let back = expect(&mut receiver, &sent);
        // Winsock has queued an error for each refusal by now.
        send(&mut receiver, back, &sent);
        expect(&mut sender, &sent);
    }
}

#[cfg(unix)]
#[test]
fn receiving_does_not_block_on_a_socket_that_was_made_blocking() {
    for path in PATHS {
        for mut transport in [path.bind(LOOPBACK), path.bind("0.0.0.0:0")] {
            SockRef::from(&transport).set_nonblocking(false).unwrap();
            SockRef::from(&transport).set_read_timeout(Some(PATIENCE)).unwrap();
            let (deadline, own) = (transport.now() + PATIENCE, route_via("127.0.0.1", &transport));
            for sent in [datagrams([1]), datagrams([1; 9])] {
                send(&mut transport, own, &sent);
                expect(&mut transport, &sent);
            }
            assert!(transport.now() < deadline);
        }
    }
}

#[test]
fn the_socket_is_set_up_as_stocks_is() {
    let transport = Path::Default.unbound();
    assert!(SockRef::from(&transport).broadcast().unwrap());
    let plain = UdpSocket::bind(LOOPBACK).unwrap();
    SockRef::from(&plain).set_recv_buffer_size(256 * 1024).unwrap();
    SockRef::from(&plain).set_send_buffer_size(256 * 1024).unwrap();
    let sizes = |socket: SockRef| (socket.recv_buffer_size().unwrap(), socket.send_buffer_size().unwrap());
    assert_eq!(sizes(SockRef::from(&transport)), sizes(SockRef::from(&plain)));
}

#[test]
fn an_undisturbed_wait_lasts_until_about_its_deadline() {
    let mut transport = Path::Default.bind(LOOPBACK);
    let start = transport.now();
    transport.wait(start, start + Duration::from_millis(40)).unwrap();
    // Windows counts in ticks of up to 16 ms.
    assert!(transport.now().since(start) >= Duration::from_millis(20));
}

#[test]
fn a_nudge_from_another_thread_ends_a_wait_and_delivers_nothing() {
    for path in PATHS {
        for mut transport in [path.bind(LOOPBACK), path.bind("0.0.0.0:0"), path.unbound()] {
            let nudge = transport.nudge();
            let thread = std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(20));
                nudge()
            });
            expect_wake(&mut transport);
            thread.join().unwrap().unwrap();
            read(&mut transport, &mut Inbox::default(), 0, |_, datagram| panic!("got {datagram:?}"));
        }
    }
}

#[test]
fn a_nudge_survives_a_receive_but_does_not_keep_the_port() {
    let mut transport = Path::Default.bind(LOOPBACK);
    let nudge = transport.nudge();
    nudge().unwrap();
    transport.receive(&mut Inbox::default()).unwrap();
    expect_wake(&mut transport);
    drop(transport);
    assert_eq!(nudge().unwrap_err().kind(), ErrorKind::NotConnected);
}

/// Takes what is in the socket as a program would, and gives each datagram's length.
fn read_directly(transport: &UdpTransport) -> Vec<usize> {
    std::iter::from_fn(|| SockRef::from(transport).recv(&mut [std::mem::MaybeUninit::uninit(); 64]).ok())
        .collect()
}

// Other systems deliver on loopback a moment after the send returns.
#[cfg(target_os = "linux")]
#[test]
fn many_nudges_leave_one_datagram_whoever_read_the_last() {
    for path in PATHS {
        let mut transport = path.bind(LOOPBACK);
        let nudge = transport.nudge();
        for _ in 0..3 {
            (0..2000).for_each(|_| nudge().unwrap());
            assert_eq!(read_directly(&transport), [0]);
        }
        nudge().unwrap();
        read(&mut transport, &mut Inbox::default(), 0, |_, datagram| panic!("got {datagram:?}"));
        nudge().unwrap();
        assert_eq!(read_directly(&transport), [0]);
    }
}

#[test]
fn a_nudge_that_needs_no_datagram_still_ends_the_next_wait() {
    let (mut sender, mut transport) = (Path::Default.unbound(), Path::Default.bind(LOOPBACK));
    send(&mut sender, route_to(&transport), &datagrams([5]));
    expect_wake(&mut transport);
    transport.nudge()().unwrap();
    assert_eq!(read_directly(&transport), [5]);
    expect_wake(&mut transport);
}

#[cfg(target_os = "linux")]
mod offload {
    use super::*;

    /// The size of the first datagram that a program would find if it read the socket itself.
    fn peek(transport: &mut UdpTransport) -> usize {
        expect_wake(transport);
        SockRef::from(&*transport).peek(&mut [std::mem::MaybeUninit::uninit(); 4096]).unwrap()
    }

    #[test]
    fn datagrams_are_merged_only_while_bursts_are_expected() {
        let (mut sender, mut receiver) = (Path::Default.bind(LOOPBACK), Path::Default.bind(LOOPBACK));
        let merged = if sender.offload() { 250 } else { 100 };
        let sent = datagrams([100, 100, 50]);
        for (expected, size) in [(false, 100), (true, merged), (false, 100)] {
            receiver.expect_bursts(expected);
            send(&mut sender, route_to(&receiver), &sent);
            assert_eq!(peek(&mut receiver), size);
            expect(&mut receiver, &sent);
        }
    }

    #[test]
    fn a_burst_that_comes_just_before_merging_ends_is_still_split() {
        let (mut sender, mut receiver) = (Path::Default.bind(LOOPBACK), Path::Default.bind(LOOPBACK));
        let sent = datagrams([100; 3]);
        receiver.expect_bursts(true);
        send(&mut sender, route_to(&receiver), &sent);
        expect_wake(&mut receiver);
        receiver.expect_bursts(false);
        expect(&mut receiver, &sent);
        send(&mut sender, route_to(&receiver), &sent);
        assert_eq!(peek(&mut receiver), 100);
    }

    #[test]
    fn of_a_merged_run_of_overlong_datagrams_only_a_short_last_one_is_taken() {
        let (mut sender, mut receiver) = (Path::Default.bind(LOOPBACK), Path::Default.bind(LOOPBACK));
        let sent = datagrams([5000, 5000, 70]);
        receiver.expect_bursts(true);
        send(&mut sender, route_to(&receiver), &sent);
        expect(&mut receiver, &sent[2..]);
    }
}
