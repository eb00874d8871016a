//! What is sent first, and what rides along, between whole hosts.

use crate::protocol::testing::{CLIENT, DELAY, Datagram, Pair, pattern};
use crate::protocol::{Delivery, MILLISECOND};
use crate::wire::Kind;

/// A pair whose client has a download going on each of two connections, with a window well beyond stock's.
fn downloading() -> Pair {
    let mut pair = Pair::connected();
    pair.connect();
    for slot in 0..2 {
        let packet = (pattern(4 << 20), 4 << 20, Delivery::Reliable);
        assert!(pair.client.send(slot, 0, packet).is_ok());
    }
    pair.run_for(9 * DELAY);
    pair
}

/// Lets the client read what has come in the next `millis`, and send nothing.
fn read_for(pair: &mut Pair, millis: u64) {
    let now = pair.now.plus_micros(millis * MILLISECOND);
    pair.client.set_time(now);
    for datagram in pair.in_transit.extract_if(.., |sent| sent.to == CLIENT && sent.arrives_at <= now) {
        pair.client.receive(datagram.from, &datagram.bytes);
    }
}

fn fragments(datagrams: &[Datagram]) -> usize {
    datagrams.iter().filter(|datagram| datagram.has(Kind::Fragment)).count()
}

#[test]
fn every_peers_unreliable_packets_leave_before_any_bulk() {
    let mut pair = downloading();
    read_for(&mut pair, 15);
    assert!(pair.client.send(1, 1, (pattern(100), 100, Delivery::Unreliable)).is_ok());
    let datagrams = pair.client.flush();
    assert!(datagrams[0].has(Kind::Unreliable) && fragments(&datagrams) > 0);
}

#[test]
fn bulk_waits_for_the_flush_of_a_program_that_flushes_each_frame() {
    for (may_wait, is_deferred) in [(false, true), (true, false)] {
        let mut pair = downloading();
        pair.client.on_flush_call();
        read_for(&mut pair, 15);
        pair.client.on_service_call(may_wait);
        assert_eq!(fragments(&pair.client.flush()) == 0, is_deferred);
        pair.client.on_flush_call();
        assert_eq!(fragments(&pair.client.flush()) > 0, is_deferred);
    }
}

#[test]
fn a_ping_follows_a_burst_of_unreliable_packets_but_not_a_trickle() {
    for (length, pings) in [(100, 0), (5000, 1)] {
        let mut pair = Pair::connected();
        pair.client.queue(0, &pattern(length), Delivery::UnreliableFragments);
        pair.run_for(3 * DELAY);
        let followers =
            pair.history.iter().filter(|sent| sent.has(Kind::UnreliableFragment) && sent.has(Kind::Ping));
        assert_eq!(followers.count(), pings);
        let flight = pair.client.peer().sender.queues.in_flight.flight();
        assert_eq!(flight.unreliable == 0, pings > 0);
    }
}
