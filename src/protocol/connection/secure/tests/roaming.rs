use std::cell::Cell;
use std::net::Ipv6Addr;
use std::rc::Rc;

use super::*;
use crate::datagram::Route;
use crate::protocol::testing::{CLIENT, DELAY, SERVER, pattern};
use crate::protocol::{Delivery, DisconnectReason, MILLISECOND, SECOND};

const NEW_PORT: SocketAddr = SocketAddr::new(CLIENT.ip(), 1001);
const IPV6: SocketAddr = SocketAddr::new(IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1)), 1000);

/// Has the other side see `own` as `seen` from now on, and loses what is sent to the old address. Gives the number
/// of datagrams to `seen` that are yet to be lost.
fn move_host(pair: &mut Pair, own: SocketAddr, seen: SocketAddr) -> Rc<Cell<u32>> {
    let losses = Rc::new(Cell::new(0u32));
    let left = losses.clone();
    pair.in_transit.retain(|datagram| datagram.to != own);
    pair.set_filter(move |datagram| {
        if datagram.from == own {
            datagram.from = seen;
            return true;
        }
        std::mem::replace(&mut datagram.to, own) == seen && left.replace(left.get().saturating_sub(1)) == 0
    });
    losses
}

fn remote(host: &TestHost) -> SocketAddr {
    host.peer().path.route.remote
}

#[test]
fn play_resumes_within_two_round_trips_of_a_move() {
    for address in [NEW_PORT, STRANGER, IPV6] {
        let mut pair = connected();
        move_host(&mut pair, CLIENT, address);
        pair.server.queue(0, b"down", Delivery::Reliable);
        pair.run_for(300 * MILLISECOND);
        pair.client.queue(0, b"up", Delivery::Reliable);
        assert!(pair.run_until(|pair| !pair.client.packets.is_empty()) <= 4 * DELAY);
        assert_eq!(pair.server.take_received(), [b"up"]);
        assert_eq!(remote(&pair.server), address);
    }
}

#[test]
fn transfers_survive_a_move_of_either_side_and_lost_challenges() {
    for (own, lost) in [(CLIENT, 0), (CLIENT, 3), (SERVER, 0), (SERVER, 3)] {
        let mut pair = connected();
        pair.client.queue(0, &pattern(500_000), Delivery::Reliable);
        pair.server.queue(0, &pattern(500_000), Delivery::Reliable);
        pair.run_for(3 * DELAY);
        move_host(&mut pair, own, IPV6).set(lost);
        let has_arrived = |pair: &Pair| pair.client.packets.len() + pair.server.packets.len() == 2;
        assert!(pair.run_until(has_arrived) < 2 * SECOND);
        assert_eq!(
            [pair.client.take_received(), pair.server.take_received()],
            [[pattern(500_000)], [pattern(500_000)]]
        );
    }
}

#[test]
fn the_new_path_is_measured_afresh() {
    let mut pair = pair_with((secret(1), secret(1)));
    (pair.client.settings().mtu, pair.server.settings().mtu) = (1400, 1400);
    pair.connect();
    pair.server.queue(0, &pattern(50_000), Delivery::Reliable);
    pair.run_for(SECOND);
    assert!(pair.server.peer().path.full_size.is_trusted());

    move_host(&mut pair, CLIENT, IPV6);
    pair.delay = 100 * MILLISECOND;
    pair.run_until(|pair| remote(&pair.server) == IPV6);
    assert!(!pair.server.peer().path.full_size.is_trusted());
    assert!(pair.server.peer().path.rtt.smoothed() >= 2 * pair.delay);
}

#[test]
fn a_peer_that_moves_no_longer_counts_as_delayed() {
    let mut pair = connected();
    pair.server.queue(0, &pattern(5_000_000), Delivery::Reliable);
    pair.run_for(6 * DELAY);
    pair.delay = 10 * DELAY;
    pair.run_until(|pair| pair.server.context.delayed_peers == 1);
    move_host(&mut pair, CLIENT, IPV6);
    pair.run_until(|pair| remote(&pair.server) == IPV6 || pair.server.context.delayed_peers == 0);
    assert_eq!((remote(&pair.server), pair.server.context.delayed_peers), (IPV6, 0));
}

#[test]
fn a_server_answers_from_the_address_that_was_called_and_a_client_from_any() {
    let mut pair = connected();
    let pass = |from: &mut TestHost, to: &mut TestHost, remote, local| {
        for sent in from.flush() {
            to.handle_datagram(Route { remote, local: Some(local) }, &sent.bytes);
        }
    };
    let own = IpAddr::V6(Ipv6Addr::LOCALHOST);
    pair.client.queue(0, b"hello", Delivery::Reliable);
    for _ in 0..2 {
        pass(&mut pair.client, &mut pair.server, IPV6, own);
        pass(&mut pair.server, &mut pair.client, SERVER, IPV6.ip());
    }
    assert_eq!(pair.server.peer().path.route, Route { remote: IPV6, local: Some(own) });
    assert_eq!(pair.client.peer().path.route, Route { remote: SERVER, local: None });
}

#[test]
fn a_replayed_or_overtaken_datagram_moves_nothing() {
    let mut pair = connected();
    let [overtaken, newest] = [(); 2].map(|()| {
        pair.client.queue(0, b"hello", Delivery::Unsequenced);
        only_datagram(&mut pair.client)
    });
    pair.server.receive(CLIENT, &newest);
    pair.server.receive(STRANGER, &newest);
    pair.server.receive(STRANGER, &overtaken);
    pair.run_for(SECOND);
    assert_eq!(pair.server.packets.len(), 2);
    assert!(pair.history.iter().all(|sent| sent.to != STRANGER));
}

#[test]
fn a_copy_that_arrives_first_earns_its_address_only_a_challenge() {
    let mut pair = connected();
    pair.client.queue(0, b"hello", Delivery::Reliable);
    pair.server.receive(STRANGER, &only_datagram(&mut pair.client));
    let (challenges, others): (Vec<_>, _) =
        pair.server.flush().into_iter().partition(|sent| sent.to == STRANGER);
    assert_eq!((challenges.len(), others.len()), (1, 1));

    // Neither does it help to return the challenge, or to pass it on to the client.
    pair.server.receive(STRANGER, &challenges[0].bytes);
    pair.client.receive(STRANGER, &challenges[0].bytes);
    pair.run_for(5 * SECOND);
    assert_eq!(remote(&pair.server), CLIENT);
    assert!(pair.history.iter().all(|sent| sent.to != STRANGER));
}

#[test]
fn a_client_cannot_turn_the_server_on_an_address_where_it_does_not_listen() {
    let mut pair = connected();
    let challenged_at = |pair: &mut Pair, address| {
        pair.client.queue(0, b"hello", Delivery::Unsequenced);
        pair.server.receive(address, &only_datagram(&mut pair.client));
        only_datagram(&mut pair.server)
    };
    let own = challenged_at(&mut pair, NEW_PORT);
    challenged_at(&mut pair, STRANGER);
    pair.client.receive(SERVER, &own);
    pair.server.receive(STRANGER, &only_datagram(&mut pair.client));
    assert_eq!(remote(&pair.server), CLIENT);
}

#[test]
fn a_move_does_not_pass_the_limit_for_an_address() {
    let mut pair = connected();
    pair.server.settings().peers_per_address = 1;
    let mut other = TestHost::new(STRANGER, 1);
    give(&mut other, secret(1));
    other.connect(SERVER, 1, 0, 5).unwrap();
    pair.server.receive(STRANGER, &only_datagram(&mut other));
    for (address, expected) in [(SocketAddr::new(STRANGER.ip(), 1), CLIENT), (NEW_PORT, NEW_PORT)] {
        move_host(&mut pair, CLIENT, address);
        pair.run_for(2 * SECOND);
        assert_eq!(remote(&pair.server), expected);
    }
}

#[test]
fn a_disconnect_from_a_new_address_is_acknowledged_there() {
    let mut pair = connected();
    move_host(&mut pair, CLIENT, NEW_PORT).set(1);
    pair.client.with_peer(|peer, context| peer.disconnect(7, context));
    assert!(pair.run_until(|pair| !pair.client.disconnects.is_empty()) < SECOND);
    assert_eq!(pair.server.disconnects, [(0, 7, DisconnectReason::Remote)]);
}

#[test]
fn a_plain_connection_does_not_roam() {
    let mut pair = pair_with((Encryption::default(), private_key(1)));
    pair.connect();
    move_host(&mut pair, CLIENT, NEW_PORT);
    pair.run_for(2 * SECOND);
    assert_eq!(remote(&pair.server), CLIENT);
}
