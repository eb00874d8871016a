//! The work that one datagram, and one service call, can cost.

use std::time::Duration;

use enet::{Config, Delivery, Verdict};

use crate::besieged::{BATCH, Besieged};
use crate::meter::Meter;
use crate::script::{self, Fragmented};
use crate::stage::{Remote, Stage};

/// Of processor time, for a datagram of 4,096 bytes. It includes the script's share, in a build with checks.
const DATAGRAM_BUDGET: Duration = Duration::from_millis(3);
const WINDOW: u16 = 28_000;

/// Floods the host, checks what that cost, and says how many packets were delivered.
fn flood_cheaply(stage: &mut Stage, remote: &Remote, commands: impl Iterator<Item = Vec<u8>>) -> usize {
    let meter = Meter::start();
    let (datagrams, delivered) = stage.flood(remote, commands);
    let each = meter.read().time / datagrams;
    println!("{each:?} for each of {datagrams} datagrams");
    assert!(each < DATAGRAM_BUDGET, "{each:?} a datagram");
    delivered
}

/// The numbers below [`WINDOW`]: backwards, odd before even, from both ends, and shuffled.
fn orders() -> [Vec<u16>; 4] {
    let mut shuffled: Vec<u16> = (0..WINDOW).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    [
        (0..WINDOW).rev().collect(),
        (1..WINDOW).step_by(2).chain((0..WINDOW).step_by(2).rev()).collect(),
        (0..WINDOW / 2).flat_map(|number| [WINDOW - 1 - number, WINDOW / 2 - 1 - number]).collect(),
        shuffled,
    ]
}

#[test]
fn reliable_packets_in_any_order() {
    for order in orders() {
        let (mut stage, remote) = Stage::with_remote(Config::default());
        let laps = (0..10u16)
            .flat_map(|lap| order.iter().map(move |at| lap.wrapping_mul(WINDOW).wrapping_add(at + 1)));
        let delivered = flood_cheaply(&mut stage, &remote, laps.map(|at| script::reliable(0, at, &[])));
        assert_eq!(delivered, 10 * order.len());
    }
}

#[test]
fn fragments_in_any_order() {
    for order in orders() {
        let (mut stage, remote) = Stage::with_remote(Config::default());
        let commands = (0..10).flat_map(|channel| {
            let packet = Fragmented { channel, start: 1, count: WINDOW.into(), total: WINDOW.into() };
            order.iter().map(move |&number| packet.reliable(number.into(), number.into(), &[1]))
        });
        assert_eq!(flood_cheaply(&mut stage, &remote, commands), 10);
    }
}

#[test]
fn unreliable_and_unsequenced_packets_in_any_order() {
    for order in orders() {
        let (mut stage, remote) = Stage::with_remote(Config::default());
        let held = order.iter().map(|&number| script::unreliable(0, 1, number + 1, &[]));
        let delivered = flood_cheaply(&mut stage, &remote, held.chain([script::reliable(0, 1, &[])]));
        assert_eq!(delivered, order.len() + 1);
        let twice = order.iter().chain(&order).map(|&group| script::unsequenced(group + 1));
        assert!(flood_cheaply(&mut stage, &remote, twice) <= order.len());
    }
}

#[test]
fn acknowledgements_in_any_order() {
    for order in orders() {
        let (mut stage, remote) = Stage::with_remote(Config::default());
        for channel in 0..10 {
            (0..16_000).for_each(|_| stage.host.send(remote.peer, channel, Delivery::Reliable, "").unwrap());
        }
        stage.host.flush().unwrap();
        let commands = (0..10)
            .flat_map(|channel| order.iter().map(move |at| script::acknowledgement(channel, at + 1, 0)));
        flood_cheaply(&mut stage, &remote, commands);
        assert_eq!(stage.host.peer(remote.peer).unwrap().statistics().commands_acknowledged, 1 + 160_000);
    }
}

#[test]
fn fragments_at_the_far_end_of_large_packets_that_are_dropped_at_once() {
    for (first, last) in [(0, 1), (1000, 1), (0, 1000)] {
        let (mut stage, remote) = Stage::with_remote(Config::default());
        let commands = (1..3000).flat_map(|index| {
            let packet = Fragmented { channel: 0, start: 2 * index, count: 3, total: 6_000_000 };
            let opening = (first > 0).then(|| packet.unreliable(0, 0, &vec![1; first]));
            let closing = packet.unreliable(2, packet.total - last as u32, &vec![1; last]);
            opening.into_iter().chain([closing, script::unreliable(0, 0, 2 * index + 1, &[])])
        });
        assert_eq!(flood_cheaply(&mut stage, &remote, commands), 2999);
    }
}

#[test]
fn calls_from_one_address_to_a_full_host() {
    let mut stage = Stage::new(Config { peers: 4095, ..Config::default() });
    let (socket, meter) = (stage.socket(), Meter::start());
    for connect_id in 0..8000 {
        socket.send_to(&script::call(connect_id), stage.address);
        stage.events();
    }
    assert!(meter.read().time / 8000 < DATAGRAM_BUDGET, "{:?}", meter.read());
}

#[test]
fn a_service_call_returns_and_timers_run_under_an_endless_flood() {
    // Empty and overlong datagrams never reach the host, so only the limit on reads ends a pass over them.
    let stray = script::datagram(7, &script::ping(1));
    for (junk, most_reads) in
        [(vec![], 1024), (vec![0xFF; 5000], 1024), (vec![0], 1024 / BATCH), (stray, 1024 / BATCH)]
    {
        for intercepts in [false, true] {
            let stage = Stage::new(Config::default());
            let (mut host, silent) = (Besieged::host(stage.socket()), stage.socket());
            if intercepts {
                host.set_intercept(|_| Verdict::Pass);
            }
            host.connect(silent.address(), 1, 0).unwrap();
            host.transport_mut().flood = Some(junk.clone());
            for _ in 0..20 {
                stage.network.advance(Duration::from_millis(100));
                assert_eq!(host.service(Duration::ZERO).unwrap(), None);
                assert!(std::mem::take(&mut host.transport_mut().reads) <= most_reads);
            }
            assert!(silent.counters().received > 1, "the call was not repeated");
        }
    }
}
