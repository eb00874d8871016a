use super::*;
use crate::codec::RangeCoder;
use crate::protocol::connection::secure::format::TRAILER_SIZE;
use crate::protocol::testing::{CLIENT, DELAY, SERVER, control, pattern};
use crate::protocol::{Delivery, DisconnectReason, PeerState, SECOND};
use crate::wire::Body;

#[test]
fn packets_arrive_unreadable_on_the_way_and_within_the_mtu() {
    for (mtu, has_codecs) in [(576, false), (1392, false), (1392, true), (4096, false)] {
        let mut pair = pair_with((secret(1), secret(1)));
        for host in [&mut pair.client, &mut pair.server] {
            (host.settings().mtu, host.settings().checksummed) = (mtu, has_codecs);
            host.context.interface.compressor = has_codecs.then(RangeCoder::new);
        }
        pair.connect();
        for _ in 0..2 {
            pair.client.queue(0, &pattern(50_000), Delivery::Reliable);
            pair.run_for(SECOND);
            assert_eq!(pair.server.take_received(), [pattern(50_000)]);
        }
        assert!(!pair.history.iter().any(|sent| contains(&sent.bytes, &pattern(8))));
        assert_eq!(pair.history.iter().map(|sent| sent.bytes.len()).max(), Some(mtu as usize));
        assert_eq!(pair.client.peer().path.datagram_size(), mtu as usize - TRAILER_SIZE);
    }
}

#[test]
fn a_datagram_grows_by_24_bytes() {
    let [plain, encrypted] = [Pair::connected(), connected()].map(|mut pair| {
        pair.client.queue(0, b"hello", Delivery::Reliable);
        only_datagram(&mut pair.client).len()
    });
    assert_eq!(encrypted, plain + 24);
}

#[test]
fn a_changed_replayed_or_reflected_datagram_has_no_effect() {
    let mut pair = connected();
    pair.client.queue(0, b"hello", Delivery::Unreliable);
    pair.client.queue(0, b"again", Delivery::Reliable);
    let datagram = only_datagram(&mut pair.client);
    let ignores = |host: &mut TestHost, from, datagram: &[u8]| {
        let before = host.peer().received.bytes;
        host.receive(from, datagram);
        host.receive(STRANGER, datagram);
        host.flush().is_empty() && host.peer().received.bytes == before
    };
    assert!(damaged(&datagram).all(|changed| ignores(&mut pair.server, CLIENT, &changed)));

    // The header is authenticated, so this is the hardest case: the same peer ID and session both ways.
    let header = pair.server.incoming_header();
    let mut mirror = connected();
    mirror.server.with_peer(|peer, _| {
        (peer.framing.remote_id, peer.framing.sessions.outgoing) = (header.peer, header.session);
    });
    for _ in 0..10 {
        mirror.server.queue(0, b"hello", Delivery::Unsequenced);
        let own = only_datagram(&mut mirror.server);
        assert!(ignores(&mut mirror.server, CLIENT, &own));
    }

    assert!(!ignores(&mut pair.server, CLIENT, &datagram));
    assert!(ignores(&mut pair.server, CLIENT, &datagram));
    pair.server.collect();
    assert_eq!(pair.server.take_received(), [b"hello", b"again"]);
}

#[test]
fn a_plain_disconnect_is_ignored() {
    let mut pair = connected();
    pair.server.inject(&[control(9, Body::Disconnect { data: 1 })]);
    assert_eq!(pair.server.state(0), PeerState::Connected);
}

#[test]
fn a_plain_caller_from_the_same_address_does_not_silence_an_encrypted_one() {
    let mut pair = pair_with((server_key(1), private_key(1)));
    pair.connect();
    let id = pair.client.peer().local_id;
    pair.client = TestHost::new(CLIENT, 1);
    pair.client.connect(SERVER, 1, 0, u32::from(id) + 4095).unwrap();
    assert_eq!(pair.client.peer().local_id, id);
    pair.run_for(5 * DELAY);
    assert_eq!(pair.server.connects.len(), 2);
    pair.server.queue(0, b"still here", Delivery::Reliable);
    only_datagram(&mut pair.server);
}

#[test]
fn a_disconnect_is_acknowledged_again_only_if_it_is_authentic_and_new() {
    let mut pair = connected();
    let plain = [control(9, Body::Disconnect { data: 7 })];
    let plain = crate::protocol::testing::datagram(pair.server.incoming_header(), &plain);
    pair.client.with_peer(|peer, context| peer.disconnect(7, context));
    let disconnect = only_datagram(&mut pair.client);
    pair.server.receive(CLIENT, &disconnect);
    only_datagram(&mut pair.server);
    pair.server.collect();
    assert_eq!(pair.server.disconnects, [(0, 7, DisconnectReason::Remote)]);

    for forged in damaged(&disconnect).chain([plain, disconnect.clone()]) {
        pair.server.receive(CLIENT, &forged);
        assert!(pair.server.flush().is_empty());
    }
    assert!(pair.run_until(|pair| !pair.client.disconnects.is_empty()) < SECOND);
}

#[test]
fn last_words_use_no_nonce_twice() {
    let mut pair = connected();
    pair.client.queue_unreliable_disconnect(0, 7);
    pair.client.queue(0, b"hello", Delivery::Reliable);
    pair.run_for(2 * DELAY);
    assert_eq!(pair.server.disconnects, [(0, 7, DisconnectReason::Remote)]);
    let nonce = |index: usize| *pair.history[index].bytes.last_chunk::<8>().unwrap();
    assert!(pair.history[1].from == CLIENT && nonce(0) != nonce(1));
}
