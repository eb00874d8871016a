//! Deciding on calls before they take a slot.

use std::sync::mpsc;

use enet::{Admission, Checksum, Config, DisconnectReason, Event, PeerId};

use crate::pair::{Pair, ms};

fn refusal(peer: PeerId, data: u32) -> [Event; 1] {
    [Event::Disconnect { peer, data, reason: DisconnectReason::NeverConnected }]
}

#[test]
fn a_refused_caller_hears_the_number_in_one_round_trip() {
    for checksum in [None, Some(Checksum::Crc32)] {
        let mut pair = Pair::apart(Config::default(), Config::default());
        pair.server.host.set_checksum(checksum);
        pair.client.host.set_checksum(checksum);
        let (seen, calls) = mpsc::channel();
        pair.server.host.set_admission(move |call| {
            seen.send((call.address, call.data, call.has_room)).unwrap();
            if call.data == 2 { Admission::Accept } else { Admission::Refuse(426) }
        });
        let peer = pair.call(1, 1);
        assert!(pair.wait_for_client() <= ms(42));
        assert_eq!((pair.client.take(), pair.server.take()), (refusal(peer, 426).into(), vec![]));

        pair.call(1, 2);
        pair.run(2000);
        assert_eq!(pair.server.take(), [Event::Connect { peer: pair.server.id(), data: 2 }]);
        assert!(calls.try_iter().eq([1, 2].map(|data| (pair.client.address(), data, true))));
    }
}

#[test]
fn an_ignored_caller_hears_nothing_and_gets_in_once_the_hook_is_gone() {
    let mut pair = Pair::apart(Config::default(), Config::default());
    pair.server.host.set_admission(|_| Admission::Ignore);
    let peer = pair.call(1, 0);
    pair.run(2000);
    assert_eq!(pair.client.host.statistics(peer).unwrap().datagrams_received, 0);
    assert_eq!(pair.client.take(), []);
    pair.server.host.clear_admission();
    pair.wait_for_client();
    assert_eq!(pair.client.take(), [Event::Connect { peer, data: 0 }]);
}

#[test]
fn a_host_without_room_can_refuse_but_not_accept() {
    for config in
        [Config { peers: 1, ..Config::default() }, Config { peers_per_address: 1, ..Config::default() }]
    {
        let mut pair = Pair::with(config, Config::default());
        pair.server.host.set_admission(|_| Admission::Accept);
        let peer = pair.call(1, 0);
        pair.run(300);
        assert_eq!(pair.client.take(), []);
        pair.server.host.set_admission(|call| Admission::Refuse(call.has_room.into()));
        pair.wait_for_client();
        assert_eq!((pair.client.take(), pair.server.host.peers().len()), (refusal(peer, 0).into(), 1));
    }
}

#[test]
fn refusing_a_late_copy_of_an_old_call_spares_the_new_connection() {
    let mut pair = Pair::apart(Config::default(), Config::default());
    pair.server
        .host
        .set_admission(|call| if call.data == 1 { Admission::Refuse(1) } else { Admission::Accept });
    // A slot's first connection has a random peer ID, and the later ones share theirs.
    pair.connect();
    pair.client.peer().reset();
    pair.server.peer().reset();
    let old = pair.call(1, 1);
    pair.client.host.flush().unwrap();
    pair.network.advance(ms(20));
    let copy = pair.server.host.transport().take().unwrap();
    pair.client.host.peer(old).unwrap().reset();
    // Successive connections go through all the sessions.
    for _ in 0..4 {
        pair.connect();
        pair.network.inject(copy.clone());
        pair.run(200);
        assert_eq!(pair.client.take(), []);
        pair.client.peer().disconnect(0).unwrap();
        pair.run(200);
        pair.client.take();
        pair.server.take();
    }
}
