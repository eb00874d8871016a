//! How packets are cut while the path may not carry the whole MTU, and when datagrams may form a run.

use super::{STRIDE, finish};
use crate::datagram::Outbox;
use crate::protocol::testing::{CLIENT, MTU, Pair, pattern};
use crate::protocol::{Delivery, SendError, TransmitOptions};
use crate::wire::Kind;

const LARGE_MTU: usize = 1400;
const LARGE_STRIDE: usize = STRIDE + LARGE_MTU - MTU as usize;

/// Hosts that have agreed on the large MTU, on a path that carries datagrams of up to `path_mtu` bytes.
fn on_path(path_mtu: usize) -> Pair {
    let mut pair = Pair::new();
    (pair.client.settings().mtu, pair.server.settings().mtu) = (LARGE_MTU as u32, LARGE_MTU as u32);
    pair.connect();
    pair.set_filter(move |datagram| datagram.bytes.len() <= path_mtu);
    pair
}

/// Sends a packet, waits until nothing is in flight, and gives the lengths of the datagrams that had fragments.
fn transfer(pair: &mut Pair, length: usize) -> Vec<usize> {
    pair.history.clear();
    pair.client.queue(0, &pattern(length), Delivery::Reliable);
    pair.run_until(|pair| pair.client.peer().sender.awaits_no_acks());
    assert_eq!(pair.server.take_received(), [pattern(length)]);
    pair.history.iter().filter(|sent| sent.has(Kind::Fragment)).map(|sent| sent.bytes.len()).collect()
}

#[test]
fn packets_are_cut_to_the_whole_mtu_only_once_a_probe_has_arrived() {
    for (path_mtu, later) in [(LARGE_MTU, LARGE_MTU), (LARGE_MTU - 1, MTU as usize)] {
        let mut pair = on_path(path_mtu);
        assert_eq!([transfer(&mut pair, 5000)[0], transfer(&mut pair, 5000)[0]], [MTU as usize, later]);
    }
}

#[test]
fn the_whole_mtu_is_given_up_when_such_datagrams_vanish() {
    let mut pair = on_path(LARGE_MTU);
    transfer(&mut pair, 5000);
    pair.set_filter(|datagram| datagram.bytes.len() <= MTU as usize);
    pair.client.queue(0, &pattern(5000), Delivery::Reliable);
    pair.run_until(|pair| pair.client.peer().path.datagram_size() == MTU as usize);
}

#[test]
fn a_packet_that_stock_would_send_whole_never_becomes_reliable() {
    for (has_failed, delivery, kind) in [
        (false, Delivery::Unreliable, Kind::UnreliableFragment),
        (false, Delivery::Unsequenced, Kind::Unsequenced),
        (true, Delivery::Unsequenced, Kind::UnreliableFragment),
    ] {
        let mut pair = on_path(MTU as usize);
        if has_failed {
            transfer(&mut pair, 5000);
        }
        pair.client.queue(0, &pattern(LARGE_STRIDE), delivery);
        pair.step();
        assert!(!pair.sent(CLIENT, kind).is_empty(), "{delivery:?}");
        assert!(pair.client.send(0, 0, (Vec::new(), LARGE_STRIDE + 1, delivery)).unwrap().is_reliable);
    }
}

#[test]
fn a_packet_may_be_as_long_as_the_whole_mtu_allows() {
    let (mut pair, limit) = (on_path(LARGE_MTU), 32_768 * LARGE_STRIDE);
    pair.client.settings().maximum_packet_size = usize::MAX;
    let mut fragments = |length| {
        let queued = pair.client.send(0, 0, (Vec::new(), length, Delivery::Reliable))?;
        Ok((queued.size - length) / Kind::Fragment.size())
    };
    assert_eq!(fragments(32_768 * STRIDE), Ok(32_768));
    assert_eq!(fragments(1000 * STRIDE), Ok(1000));
    assert_eq!(fragments(limit), Ok(32_768));
    assert_eq!(fragments(limit + 1), Err(SendError::TooLarge { limit }));
}

#[test]
fn datagrams_form_runs_only_once_a_run_has_arrived() {
    for (length, forms_runs) in [(5000, false), (50_000, true)] {
        let mut pair = Pair::connected();
        pair.client.context.transport.segments = true;
        transfer(&mut pair, length);
        finish(&mut pair);
        pair.client.queue(0, &pattern(3 * STRIDE), Delivery::Reliable);
        let mut outbox = Outbox::default();
        pair.client.transmit(&mut outbox, TransmitOptions { one_at_a_time: false, holds_new_peers: false });
        assert_eq!(outbox.runs().len(), if forms_runs { 1 } else { 3 });
    }
}
