//! Whole connections, from the call to the goodbye.

use super::testing::{CLIENT, DELAY, Pair, SERVER, control, pattern};
use super::{Delivery, DisconnectReason};
use crate::codec::RangeCoder;
use crate::wire::{Bandwidth, Body, Kind, ThrottleSettings};

#[test]
fn a_connection_opens_carries_a_packet_and_closes() {
    let mut pair = Pair::connected();
    pair.client.queue(1, &pattern(5000), Delivery::Reliable);
    pair.run_for(2 * DELAY);
    assert_eq!(pair.server.take_received(), [pattern(5000)]);
    assert_eq!(pair.client.released.len(), 1);

    pair.client.with_peer(|peer, context| peer.disconnect(7, context));
    pair.run_for(2 * DELAY);
    assert_eq!(pair.server.disconnects, [(0, 7, DisconnectReason::Remote)]);
    assert_eq!(pair.client.disconnects, [(0, 0, DisconnectReason::Local)]);
}

/// Has the client make two changes, of which the first is held up on the wire until after the second.
fn overtake(kind: Kind, mut change: impl FnMut(&mut Pair, u32)) -> Pair {
    let mut pair = Pair::connected();
    let mut is_first = true;
    pair.set_filter(move |datagram| {
        if datagram.has(kind) && std::mem::take(&mut is_first) {
            datagram.arrives_at = datagram.arrives_at.plus_micros(DELAY);
        }
        true
    });
    for value in [OLD, NEW] {
        change(&mut pair, value);
        pair.step();
    }
    pair.run_for(4 * DELAY);
    assert_eq!(pair.sent(CLIENT, kind).len(), 2);
    assert!(pair.client.peer().sender.is_idle(), "both must be acknowledged");
    pair
}

const OLD: u32 = 100_000;
const NEW: u32 = 200_000;

#[test]
fn a_late_throttle_configure_does_not_undo_a_newer_one() {
    let pair = overtake(Kind::ThrottleConfigure, |pair, interval| {
        let settings = ThrottleSettings { interval, acceleration: 1, deceleration: 1 };
        pair.client.with_peer(|peer, _| peer.configure_throttle(settings));
    });
    assert_eq!(pair.server.peer().settings().throttle.settings.interval, NEW);
}

#[test]
fn a_late_bandwidth_limit_does_not_undo_a_newer_one() {
    let pair = overtake(Kind::BandwidthLimit, |pair, incoming| {
        pair.client.with_peer(|peer, _| peer.announce_bandwidth(Bandwidth { incoming, outgoing: 0 }));
    });
    assert_eq!(pair.server.peer().remote_bandwidth.incoming, NEW);
}

#[test]
fn a_lost_ping_is_sent_again() {
    let mut pair = Pair::connected();
    pair.lose_next(1, Kind::Ping);
    pair.client.with_peer(|peer, _| peer.ping());
    pair.run_until(|pair| pair.client.peer().sender.is_idle());
    assert_eq!(pair.sent(CLIENT, Kind::Ping).len(), 2);
}

#[test]
fn a_ping_is_acknowledged_with_its_number() {
    let mut pair = Pair::connected();
    pair.server.inject(&[control(9, Body::Ping)]);
    pair.step();
    assert_eq!(pair.sent(SERVER, Kind::Acknowledge)[0].1.sequence.0, 9);
}

#[test]
fn packets_arrive_through_checksums_and_compression() {
    let mut pair = Pair::new();
    for host in [&mut pair.client, &mut pair.server] {
        host.settings().checksummed = true;
        host.context.interface.compressor = Some(RangeCoder::new());
    }
    pair.connect();
    pair.client.queue(0, &[7; 5000], Delivery::Reliable);
    pair.run_for(DELAY);
    assert_eq!(pair.server.take_received(), [[7; 5000]]);
    assert!(pair.history.iter().map(|datagram| datagram.bytes.len()).sum::<usize>() < 1000);
}
