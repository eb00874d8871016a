//! How connections begin and end, and what their handles are worth afterwards.

use std::time::Duration;

use enet::{Config, Delivery, DisconnectReason, Error, Event, PeerState, Timeouts};

use crate::pair::{End, Pair, ms};

fn ending(end: &End, data: u32, reason: DisconnectReason) -> Event {
    Event::Disconnect { peer: end.id(), data, reason }
}

#[test]
fn the_called_side_gets_the_callers_number() {
    let mut pair = Pair::apart(Config::default(), Config::default());
    let called = pair.call(3, 42);
    assert_eq!(pair.client.host.peer(called).unwrap().state(), PeerState::Connecting);
    assert_eq!(pair.client.host.peers().len(), 0);
    pair.run(200);
    assert_eq!(pair.client.take(), [Event::Connect { peer: called, data: 0 }]);
    assert_eq!(pair.server.take(), [Event::Connect { peer: pair.server.id(), data: 42 }]);

    let caller = pair.client.address();
    let peer = pair.server.peer();
    assert_eq!((peer.address(), peer.channel_count(), peer.state()), (caller, 3, PeerState::Connected));
    assert!(peer.state().is_connected());
    assert_eq!(format!("{peer:?}"), format!("Peer {{ address: {caller}, state: Connected, .. }}"));
    drop(peer);
    assert_eq!(format!("{:?}", pair.server.host), "Host { address: Some(10.0.0.1:7777), connected: 1, .. }");
}

#[test]
fn disconnect_discards_the_queue_and_tells_both_sides() {
    let mut pair = Pair::connected();
    pair.client.send(Delivery::Reliable, "discarded");
    pair.client.peer().disconnect(7).unwrap();
    assert_eq!(pair.client.peer().state(), PeerState::Disconnecting);
    pair.run(100);
    assert_eq!(pair.server.take(), [ending(&pair.server, 7, DisconnectReason::Remote)]);
    assert_eq!(pair.client.take(), [ending(&pair.client, 0, DisconnectReason::Local)]);
}

#[test]
fn disconnect_later_delivers_the_queue_first() {
    let mut pair = Pair::connected();
    pair.impair("loss=10");
    pair.client.send(Delivery::Reliable, vec![1; 100_000]);
    pair.client.peer().disconnect_later(8).unwrap();
    assert_eq!(pair.client.peer().state(), PeerState::DisconnectLater);
    pair.wait_for_client();
    assert_eq!(pair.server.events.pop_back(), Some(ending(&pair.server, 8, DisconnectReason::Remote)));
    assert_eq!(pair.server.packets(), [vec![1; 100_000]]);
    assert_eq!(pair.client.take(), [ending(&pair.client, 0, DisconnectReason::Local)]);
}

#[test]
fn disconnect_now_tells_only_the_remote() {
    let mut pair = Pair::connected();
    pair.client.peer().disconnect_now(9).unwrap();
    assert!(matches!(pair.client.host.peer(pair.client.id()), Err(Error::StalePeer)));
    pair.run(100);
    assert_eq!(pair.server.take(), [ending(&pair.server, 9, DisconnectReason::Remote)]);
    assert_eq!(pair.client.take(), []);
}

#[test]
fn after_a_reset_the_remote_times_out_as_its_settings_say() {
    let brief = Timeouts { minimum: ms(200), maximum: ms(1000), ..Timeouts::default() };
    assert_eq!(Timeouts::default(), Timeouts { limit: 32, minimum: ms(5000), maximum: ms(30_000) });
    for (timeouts, expected) in [(Timeouts::default(), ms(5000)..ms(31_000)), (brief, ms(200)..ms(1600))] {
        let mut pair = Pair::connected();
        pair.client.peer().set_timeouts(timeouts);
        pair.server.peer().reset();
        let waited = pair.wait_for_client();
        assert!(expected.contains(&waited), "{waited:?}");
        assert_eq!(pair.client.take(), [ending(&pair.client, 0, DisconnectReason::TimedOut)]);
        assert_eq!(pair.server.take(), []);
    }
}

#[test]
fn a_call_without_an_answer_ends_in_an_event() {
    let mut pair = Pair::apart(Config { peers_per_address: 0, ..Config::default() }, Config::default());
    let peer = pair.call(1, 0);
    pair.wait_for_client();
    assert_eq!(
        pair.client.take(),
        [Event::Disconnect { peer, data: 0, reason: DisconnectReason::NeverConnected }]
    );
}

#[test]
fn a_call_that_is_given_up_has_no_event() {
    let mut pair = Pair::apart(Config::default(), Config::default());
    let peer = pair.call(1, 0);
    pair.client.host.peer(peer).unwrap().disconnect(0).unwrap();
    pair.run(1000);
    assert_eq!((pair.client.take(), pair.server.take()), (vec![], vec![]));
}

#[test]
fn a_stale_handle_never_names_the_slots_next_connection() {
    let mut pair = Pair::connected();
    let former = [pair.server.id(), pair.client.id()];
    pair.client.peer().disconnect(0).unwrap();
    pair.run(100);
    assert_eq!((pair.server.take().len(), pair.client.take().len()), (1, 1));
    assert!(matches!(pair.server.host.peer(former[0]), Err(Error::StalePeer)));

    pair.connect();
    for (end, former) in [&mut pair.server, &mut pair.client].into_iter().zip(former) {
        assert_eq!(end.id().index(), former.index());
        assert_ne!(end.id(), former);
        assert!(matches!(end.host.send(former, 0, Delivery::Reliable, "astray"), Err(Error::StalePeer)));
    }
}

#[test]
fn another_hosts_handle_is_refused() {
    let mut pair = Pair::with(Config::default(), Config { peers: 1, ..Config::default() });
    let in_the_same_slot = pair.server.id();
    pair.guest("10.0.0.3:0", 1);
    for foreign in [in_the_same_slot, pair.server.id()] {
        assert!(matches!(pair.client.host.peer(foreign), Err(Error::StalePeer)));
    }
}

#[test]
fn peers_can_be_changed_while_they_are_visited() {
    let mut pair = Pair::connected();
    pair.guest("10.0.0.3:0", 1);
    let host = &mut pair.server.host;
    assert_eq!(host.peers().map(|peer| peer.index()).collect::<Vec<_>>(), [0, 1]);
    for peer in host.peers() {
        host.peer(peer).unwrap().reset();
    }
    assert_eq!(host.peers().len(), 0);
}

/// A server that answers with `?` must not be ended by a client that leaves in a hurry.
#[test]
fn the_sender_of_a_packet_can_always_be_answered() {
    let mut pair = Pair::connected();
    pair.client.send(Delivery::Reliable, "last words");
    pair.client.host.flush().unwrap();
    pair.client.peer().disconnect_now(0).unwrap();
    pair.network.advance(ms(100));
    assert!(matches!(pair.server.host.service(Duration::ZERO), Ok(Some(Event::Receive { .. }))));
    pair.server.send(Delivery::Reliable, "answer");
    assert_eq!(pair.server.host.check_events(), Some(ending(&pair.server, 0, DisconnectReason::Remote)));
}

#[test]
fn dropping_a_host_frees_its_address() {
    let Pair { network, server, .. } = Pair::connected();
    let address = server.address();
    assert!(network.bind(address).is_err());
    drop(server);
    assert!(network.bind(address).is_ok());
}
