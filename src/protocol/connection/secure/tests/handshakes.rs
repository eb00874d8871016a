use super::*;
use crate::codec::RangeCoder;
use crate::protocol::testing::{CLIENT, DELAY, SERVER};
use crate::protocol::{ConnectError, DisconnectReason, EncryptionError, PeerState, SECOND};
use crate::wire::{Header, Kind, NO_PEER};

const DATA: u32 = 0xC0FF_EE42;
/// The bytes of a call that stock reads.
const PLAIN_CALL: usize = Header::MAXIMUM_SIZE + Kind::Connect.size();

fn call_with_data(pair: &mut Pair) {
    pair.client.connect(SERVER, 2, DATA, 77).unwrap();
}

/// Why the client's call fails, which must be soon and without a connection at either end.
fn failure(mut pair: Pair) -> DisconnectReason {
    call_with_data(&mut pair);
    assert!(pair.run_until(|pair| !pair.client.disconnects.is_empty()) < 3 * SECOND);
    assert!(pair.client.connects.is_empty() && pair.server.connects.is_empty());
    assert!(!pair.history.iter().any(|sent| contains(&sent.bytes, &DATA.to_be_bytes())));
    pair.client.disconnects[0].2
}

#[test]
fn each_pattern_connects_in_the_usual_three_trips_and_hides_the_data() {
    for keys in matching_keys() {
        let mut pair = pair_with(keys);
        call_with_data(&mut pair);
        assert!(pair.run_until(|pair| !pair.server.connects.is_empty()) < 4 * DELAY);
        assert_eq!(pair.server.connects, [(0, DATA)]);
        assert!(pair.client.peer().is_encrypted() && pair.server.peer().is_encrypted());
        assert!(!pair.history.iter().any(|sent| contains(&sent.bytes, &DATA.to_be_bytes())));
    }
}

#[test]
fn the_loss_of_any_datagram_only_delays_the_handshake() {
    for lost in 0..1 << 5 {
        let (mut pair, mut index) = (pair_with((secret(1), secret(1))), 0);
        pair.set_filter(move |_| {
            index += 1;
            index > 5 || lost >> (index - 1) & 1 == 0
        });
        pair.call();
        assert!(pair.run_until(|pair| !pair.server.connects.is_empty()) < 4 * SECOND, "{lost:b}");
    }
}

#[test]
fn keys_that_do_not_match_are_reported() {
    let [_, _, (_, both)] = matching_keys();
    for keys in [
        (secret(1), secret(2)),
        (server_key(1), private_key(2)),
        (secret(1), private_key(1)),
        (server_key(1), secret(1)),
        (server_key(2), both),
        (server_key(1), server_key(1)),
    ] {
        assert_eq!(failure(pair_with(keys)), DisconnectReason::WrongKey);
    }
}

#[test]
fn a_server_without_keys_is_reported_whatever_its_framing() {
    for (checksummed, compresses) in [(false, false), (true, false), (true, true)] {
        let mut pair = pair_with((secret(1), Encryption::default()));
        for host in [&mut pair.client, &mut pair.server] {
            host.settings().checksummed = checksummed;
            host.context.interface.compressor = compresses.then(RangeCoder::new);
        }
        assert_eq!(failure(pair), DisconnectReason::NotEncrypted);
    }
}

#[test]
fn a_stripped_handshake_gives_no_plain_connection() {
    let mut pair = pair_with((server_key(1), private_key(1)));
    pair.set_filter(|datagram| {
        datagram.bytes.truncate(PLAIN_CALL);
        true
    });
    assert_eq!(failure(pair), DisconnectReason::NotEncrypted);
}

#[test]
fn only_a_public_server_admits_plain_callers() {
    let required = Encryption { required: true, ..private_key(1) };
    for (keys, admits) in
        [(private_key(1), true), (required, false), (secret(1), false), (server_key(1), false)]
    {
        let mut pair = pair_with((Encryption::default(), keys));
        pair.call();
        pair.run_for(SECOND);
        assert_eq!(pair.server.connects.len(), usize::from(admits));
        assert_eq!(pair.history.iter().any(|sent| sent.from == SERVER), admits);
        assert!(pair.server.slots.iter().all(|(_, peer)| !peer.is_encrypted()));
    }
}

#[test]
fn a_changed_call_is_refused_unless_only_its_header_or_cookie_changed() {
    let cookie = PLAIN_CALL + 4..PLAIN_CALL + 20;
    for (client, server) in matching_keys().into_iter().take(2) {
        let mut pair = pair_with((client, Encryption { required: true, ..server }));
        call_with_data(&mut pair);
        let call = only_datagram(&mut pair.client);
        for changed in damaged(&call) {
            pair.now = pair.now.plus_micros(SECOND);
            pair.server.set_time(pair.now);
            pair.server.receive(CLIENT, &changed);
            if pair.server.slots.get(0).is_some() {
                assert_eq!(
                    changed[Header::MAXIMUM_SIZE..cookie.start],
                    call[Header::MAXIMUM_SIZE..cookie.start]
                );
                assert_eq!(changed[cookie.end..], call[cookie.end..]);
                pair.server.reset(0);
            }
        }
    }
}

#[test]
fn a_changed_answer_is_ignored_and_the_real_one_still_counts() {
    let mut pair = pair_with((secret(1), secret(1)));
    pair.call();
    pair.server.receive(CLIENT, &only_datagram(&mut pair.client));
    let answer = only_datagram(&mut pair.server);
    for changed in damaged(&answer) {
        pair.client.receive(SERVER, &changed);
        assert_eq!(pair.client.state(0), PeerState::Connecting);
    }
    pair.client.receive(SERVER, &answer);
    pair.run_for(5 * SECOND);
    assert_eq!((pair.client.state(0), pair.server.state(0)), (PeerState::Connected, PeerState::Connected));
}

#[test]
fn a_forged_refusal_does_not_end_a_call() {
    let mut pair = pair_with((secret(1), secret(1)));
    let mut impostor = TestHost::new(SERVER, 1);
    give(&mut impostor, secret(2));
    pair.call();
    impostor.receive(CLIENT, &only_datagram(&mut pair.client));
    pair.client.receive(SERVER, &only_datagram(&mut impostor));
    pair.run_for(5 * SECOND);
    assert_eq!(pair.client.state(0), PeerState::Connected);
}

#[test]
fn a_plain_answer_without_the_connect_id_neither_ends_a_slow_call_nor_changes_its_reason() {
    for compresses in [false, true] {
        let mut pair = pair_with((secret(1), secret(1)));
        pair.set_filter(|_| false);
        call_with_data(&mut pair);
        let (mut other, mut plain) = (TestHost::new(CLIENT, 1), TestHost::new(SERVER, 1));
        plain.context.interface.compressor = compresses.then(RangeCoder::new);
        // Another connect ID that gives the same peer ID.
        other.connect(SERVER, 1, 0, 77 + u32::from(NO_PEER)).unwrap();
        plain.receive(CLIENT, &only_datagram(&mut other));
        let answer = only_datagram(&mut plain);
        let header = Header::parse(&answer).unwrap();
        assert_eq!((header.peer, header.compressed), (pair.client.peer().local_id, compresses));

        pair.client.receive(SERVER, &answer);
        assert!(pair.run_until(|pair| !pair.client.disconnects.is_empty()) > 10 * SECOND);
        assert_eq!(pair.client.disconnects[0].2, DisconnectReason::NeverConnected);
    }
}

#[test]
fn a_replayed_connection_gives_no_event() {
    for keys in matching_keys() {
        let mut pair = pair_with(keys);
        pair.connect();
        pair.client.reset(0);
        // A server that has restarted gives the same peer ID and sessions again.
        let security = pair.server.context.security.take();
        pair.server = TestHost::new(SERVER, 1);
        pair.server.context.security = security;
        for sent in pair.history.clone().iter().filter(|sent| sent.from == CLIENT) {
            pair.server.receive(CLIENT, &sent.bytes);
            pair.run_for(DELAY);
        }
        assert_eq!(pair.server.state(0), PeerState::AcknowledgingConnect);
        pair.run_for(40 * SECOND);
        assert!(pair.server.connects.is_empty() && pair.server.slots.get(0).is_none());
    }
}

#[test]
fn a_call_that_is_given_up_sends_nothing_in_plain_text() {
    let mut pair = pair_with((secret(1), secret(1)));
    pair.call();
    only_datagram(&mut pair.client);
    pair.client.queue_unreliable_disconnect(0, DATA);
    pair.client.reset(0);
    assert!(pair.client.flush().is_empty());
}

#[test]
fn keys_that_protect_nothing_are_refused() {
    let configure = |keys| Security::configure(&mut None, keys, seeded);
    assert_eq!(
        configure(Encryption { required: true, ..Encryption::default() }),
        Err(EncryptionError::NoKey)
    );
    let zeros = Encryption { server_key: Some(Key([0; 32])), ..Encryption::default() };
    assert_eq!(configure(zeros), Err(EncryptionError::WeakServerKey));
}

#[test]
fn without_random_numbers_nothing_is_set_up_called_or_answered() {
    assert_eq!(Security::configure(&mut None, secret(1), |_| false), Err(EncryptionError::NoRandomness));

    let mut pair = pair_with((secret(1), secret(1)));
    pair.server.context.security.as_mut().unwrap().random = |_| false;
    assert_eq!(pair.server.connect(CLIENT, 1, 0, 1), Err(ConnectError::RandomSourceFailed));
    pair.call();
    pair.run_for(SECOND);
    assert!(pair.history.iter().all(|sent| sent.from == CLIENT));
}
