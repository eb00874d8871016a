//! Each setting has its effect.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use enet::{Bandwidth, Config, Delivery, ThrottleSettings};

use crate::pair::{Pair, ms};

#[test]
fn the_channel_limit_holds_for_later_callers() {
    let mut pair = Pair::with(Config { channel_limit: 1, ..Config::default() }, Config::default());
    pair.server.host.set_channel_limit(5).unwrap();
    assert_eq!(pair.guest("10.0.0.3:0", 255).peer().channel_count(), 5);
    assert_eq!(pair.client.peer().channel_count(), 1);
}

#[test]
fn both_ends_keep_to_the_lower_mtu() {
    let mut pair = Pair::with(Config::default(), Config { mtu: 600, ..Config::default() });
    let longest = Arc::new(AtomicUsize::new(0));
    let seen = longest.clone();
    pair.network.set_filter(move |datagram| {
        seen.fetch_max(datagram.data.len(), Ordering::Relaxed);
        true
    });
    pair.server.send(Delivery::Reliable, vec![0; 5000]);
    pair.run(100);
    assert_eq!((pair.server.peer().mtu(), longest.load(Ordering::Relaxed)), (600, 600));
}

#[test]
fn one_address_gets_no_more_than_its_share_of_slots() {
    let mut pair = Pair::with(Config { peers_per_address: 1, ..Config::default() }, Config::default());
    assert_eq!(pair.guest("10.0.0.2:0", 1).take(), []);
    assert_eq!(pair.guest("10.0.0.3:0", 1).take().len(), 1);
}

#[test]
fn a_packet_over_the_maximum_is_not_taken() {
    let mut pair = Pair::with(Config { maximum_packet_size: 5000, ..Config::default() }, Config::default());
    pair.client.send(Delivery::Reliable, vec![0; 5000]);
    pair.client.send(Delivery::Reliable, vec![0; 5001]);
    pair.run(1000);
    assert_eq!(pair.server.packets(), [vec![0; 5000]]);
}

#[test]
fn no_more_is_taken_while_too_much_waits() {
    let mut pair = Pair::with(Config { maximum_waiting_data: 3000, ..Config::default() }, Config::default());
    (0..20).for_each(|_| pair.client.send(Delivery::Reliable, vec![0; 1000]));
    pair.client.host.flush().unwrap();
    pair.server.host.service(ms(100)).unwrap().unwrap();
    let taken = 1 + std::iter::from_fn(|| pair.server.host.check_events()).count();
    assert!(taken <= 4, "{taken}");
    pair.run(10_000);
    assert_eq!(taken + pair.server.packets().len(), 20);
}

#[test]
fn pings_leave_when_asked_and_at_their_interval() {
    let mut pair = Pair::connected();
    let acknowledged = |pair: &mut Pair, milliseconds| {
        let before = pair.client.peer().statistics().commands_acknowledged;
        pair.run(milliseconds);
        pair.client.peer().statistics().commands_acknowledged - before
    };
    assert!((17..=20).contains(&acknowledged(&mut pair, 10_000)));
    pair.client.peer().set_ping_interval(ms(60_000));
    pair.run(100);
    assert_eq!(acknowledged(&mut pair, 10_000), 0);
    pair.client.peer().ping();
    assert_eq!(acknowledged(&mut pair, 100), 1);
}

/// Sends 100 kB a second, unreliably, and gives how many packets of 500 were held back.
fn throttled(pair: &mut Pair) -> u64 {
    let before = pair.client.peer().statistics().packets_throttled;
    for _ in 0..500 {
        pair.client.send(Delivery::Unreliable, vec![0; 1000]);
        pair.client.send(Delivery::Reliable, "tick");
        pair.run(10);
    }
    pair.client.peer().statistics().packets_throttled - before
}

#[test]
fn bandwidth_limits_drop_unreliable_packets_until_they_are_lifted() {
    let bandwidth = Bandwidth { incoming: 0, outgoing: 10_000 };
    let mut pair = Pair::with(Config::default(), Config { bandwidth, ..Config::default() });
    assert!(throttled(&mut pair) > 250);
    pair.client.host.set_bandwidth(Bandwidth { incoming: 0, outgoing: 1_000_000 });
    throttled(&mut pair);
    assert_eq!(throttled(&mut pair), 0);
    pair.server.host.set_bandwidth(Bandwidth { incoming: 10_000, outgoing: 0 });
    assert!(throttled(&mut pair) > 200);
}

#[test]
fn the_remote_can_turn_the_throttle_off() {
    let usual = ThrottleSettings::default();
    assert_eq!(usual, ThrottleSettings { interval: 5000, acceleration: 2, deceleration: 2 });
    for (settings, drops) in [(usual, true), (ThrottleSettings { deceleration: 0, ..usual }, false)] {
        let mut pair = Pair::connected();
        pair.server.peer().set_throttle(settings);
        pair.run(100);
        pair.impair("rate=400kbit queue=10kB");
        assert_eq!(throttled(&mut pair) > 0, drops);
    }
}
