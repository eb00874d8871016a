//! What a stock receiver can take, and how channels share what may be in flight.

use super::{STRIDE, finish, has_data_on};
use crate::datagram::Outbox;
use crate::protocol::testing::{CLIENT, DELAY, Pair, pattern};
use crate::protocol::{Delivery, SECOND};
use crate::wire::{Body, Kind};

/// Hosts whose server takes 128 KiB a second, which gives the client a fixed window of 8,192 bytes.
fn limited() -> Pair {
    let mut pair = Pair::new();
    pair.server.settings().bandwidth.incoming = 1 << 17;
    pair.connect();
    pair
}

/// Queues a packet of zeros, without the test having to allocate them.
fn queue_zeros(pair: &mut Pair, channel: u8, length: usize) {
    pair.client.send(0, channel, (Vec::new(), length, Delivery::Reliable)).unwrap();
}

fn in_flight(pair: &Pair, channel: u8) -> usize {
    pair.client.peer().channel_statistics(channel).unwrap().bytes_in_flight as usize
}

#[test]
fn under_a_bandwidth_limit_stocks_window_bounds_the_flight() {
    let mut pair = limited();
    (0..20).for_each(|_| queue_zeros(&mut pair, 0, 1024));
    pair.step();
    assert_eq!(in_flight(&pair, 0), 8192);
    assert_eq!(pair.run_until(|pair| pair.server.packets.len() == 20), 5 * DELAY);
}

#[test]
fn without_a_limit_the_first_flight_is_no_smaller_than_stocks() {
    let mut pair = Pair::connected();
    (0..1000).for_each(|_| queue_zeros(&mut pair, 0, 1024));
    pair.step();
    assert!((65_536..500_000).contains(&in_flight(&pair, 0)));
}

#[test]
fn a_full_window_holds_back_no_unreliable_packet() {
    let mut pair = limited();
    queue_zeros(&mut pair, 0, 100_000);
    pair.client.queue(1, b"position", Delivery::Unreliable);
    pair.run_for(DELAY);
    assert_eq!(pair.server.take_received(), [b"position"]);
}

#[test]
fn a_sparse_channel_does_not_queue_behind_a_download() {
    let mut pair = Pair::connected();
    queue_zeros(&mut pair, 0, 5 << 20);
    pair.step();
    pair.client.queue(1, &pattern(1000), Delivery::Reliable);
    assert_eq!(pair.run_until(|pair| !pair.server.packets.is_empty()), DELAY);
}

#[test]
fn downloads_on_two_channels_take_turns() {
    let mut pair = limited();
    (0..2).for_each(|channel| queue_zeros(&mut pair, channel, 100 * STRIDE));
    finish(&mut pair);
    let sent = pair.sent(CLIENT, Kind::Fragment);
    let turns = sent[10..190].chunk_by(|one, other| one.1.channel == other.1.channel);
    assert_eq!(turns.map(<[_]>::len).max(), Some(2));
}

#[test]
fn a_channel_runs_at_most_a_quarter_of_the_numbers_ahead_of_its_oldest_command() {
    let mut pair = Pair::connected();
    (0..17_000).for_each(|_| queue_zeros(&mut pair, 0, 0));
    pair.step();
    assert_eq!(pair.sent(CLIENT, Kind::Reliable).len(), 16_384);
    assert!(pair.run_until(|pair| pair.server.packets.len() == 17_000) < SECOND);
}

#[test]
fn an_unreliable_packet_is_dropped_if_it_is_over_half_a_lap_ahead() {
    let mut pair = Pair::connected();
    (0..32_768).for_each(|_| queue_zeros(&mut pair, 0, 0));
    pair.client.queue(0, b"sent", Delivery::Unreliable);
    queue_zeros(&mut pair, 0, 0);
    pair.client.queue(0, b"dropped", Delivery::Unreliable);
    pair.client.queue(0, b"sent", Delivery::Unsequenced);
    pair.step();
    assert_eq!([Kind::Unreliable, Kind::Unsequenced].map(|kind| pair.sent(CLIENT, kind).len()), [1, 1]);
}

#[test]
fn a_long_packet_keeps_to_the_seven_blocks_that_stock_takes() {
    const FRAGMENTS: usize = 29_000;
    let mut pair = Pair::connected();
    // The smallest datagrams, so that the test moves few bytes.
    pair.client.with_peer(|peer, _| peer.path.mtu = 64);
    queue_zeros(&mut pair, 0, FRAGMENTS * 36);
    pair.client.queue(0, b"next", Delivery::Reliable);
    finish(&mut pair);
    assert_eq!(pair.server.packets.len(), 2);
    let sent = pair.sent(CLIENT, Kind::Fragment);
    assert_eq!(sent.len(), FRAGMENTS);
    assert!(sent.iter().all(|(_, command)| command.sequence.0 <= 6 * 4096));
    let (last_left, last) = sent[FRAGMENTS - 1];
    assert!(matches!(last.body, Body::Fragment(fragment) if fragment.number as usize == FRAGMENTS - 1));
    assert_eq!(pair.sent(CLIENT, Kind::Reliable)[0].0.micros_since(last_left), 2 * DELAY);
}

#[test]
fn no_packet_is_started_while_a_stock_receiver_would_be_full() {
    for (length, starts) in [(29 << 20, true), (30 << 20, false)] {
        let mut pair = Pair::connected();
        queue_zeros(&mut pair, 0, length);
        pair.step();
        pair.client.queue(1, b"more", Delivery::Reliable);
        pair.step();
        assert_eq!(pair.history.iter().any(|datagram| has_data_on(datagram, 1)), starts);
    }
}

#[test]
fn a_goodbye_sends_what_stocks_window_would_have_let_go() {
    let mut pair = limited();
    pair.client.with_peer(|peer, _| peer.path.throttle.set_limit(16));
    (0..20).for_each(|_| queue_zeros(&mut pair, 0, 1024));
    pair.step();
    assert_eq!(in_flight(&pair, 0), 4096);
    pair.client.queue(1, b"never flushed", Delivery::Unreliable);
    let mut outbox = Outbox::default();
    pair.client.transmit_goodbye(0, &mut outbox);
    pair.client.reset(0);
    assert_eq!(outbox.runs().flat_map(|run| run.datagrams()).map(<[u8]>::len).collect::<Vec<_>>(), [1034; 4]);
}
