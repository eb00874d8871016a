//! The memory that remotes can make a host hold.

use std::time::Duration;

use enet::{Config, Event};

use crate::besieged::Besieged;
use crate::meter::Meter;
use crate::script::{self, Fragmented};
use crate::stage::{Stage, packed};
use crate::{KIB, MIB};

/// The packets and loose fragments that one peer may have waiting, by default.
const ENTRIES: u32 = 131_072;
const BOOKKEEPING: usize = 32 * MIB;

/// Floods a host with `commands`, and checks its memory then and after the peer has gone.
fn assert_holds_at_most(limit: usize, config: Config, commands: impl Iterator<Item = Vec<u8>>) {
    let (mut stage, remote) = Stage::with_remote(config);
    let meter = Meter::start();
    stage.flood(&remote, commands);
    let peak = meter.read().peak;
    println!("{peak} bytes held for {} received", stage.received);
    assert!(peak <= limit, "{peak} bytes");
    stage.assert_serves_others();
    stage.host.peer(remote.peer).unwrap().reset();
    assert!(meter.read().held < 128 * KIB, "{:?} after the reset", meter.read());
}

/// Places behind a missing first packet, on each of 255 channels in turn.
fn places_behind_gaps(count: u32) -> impl Iterator<Item = (u8, u16)> {
    (0..count).map(|index| ((index % 255) as u8, 2 + 2 * (index / 255) as u16))
}

#[test]
fn empty_packets_behind_gaps_on_every_channel() {
    let commands = places_behind_gaps(10 * ENTRIES).map(|(channel, at)| script::reliable(channel, at, &[]));
    assert_holds_at_most(BOOKKEEPING, Config::default(), commands);
}

#[test]
fn unreliable_packets_behind_a_reliable_one_that_never_comes() {
    let commands =
        places_behind_gaps(10 * ENTRIES).map(|(channel, at)| script::unreliable(channel, 1, at, &[1]));
    assert_holds_at_most(BOOKKEEPING, Config::default(), commands);
}

#[test]
fn full_packets_behind_gaps() {
    let commands = places_behind_gaps(80_000).map(|(channel, at)| script::reliable(channel, at, &[1; 4000]));
    // The waiting limit, the packet that crosses it, and 256 bytes of bookkeeping for each.
    let packets = 32 * MIB / 4000 + 1;
    assert_holds_at_most(packets * (4000 + 256), Config::default(), commands);
}

#[test]
fn one_byte_fragments_that_each_start_a_packet() {
    let commands = places_behind_gaps(10 * ENTRIES)
        .map(|(channel, start)| Fragmented { channel, start, count: 2, total: 9 }.reliable(1, 8, &[1]));
    assert_holds_at_most(8 * MIB, Config::default(), commands);
}

#[test]
fn one_byte_fragments_with_gaps_between_them() {
    let packet = |channel| Fragmented { channel, start: 1, count: 1 << 20, total: 1 << 20 };
    let commands = (0..10 * ENTRIES).map(|index| {
        let number = 1 + index / 3 * 2;
        packet((index % 3) as u8).unreliable(number, number, &[1])
    });
    assert_holds_at_most(BOOKKEEPING, Config::default(), commands);
}

#[test]
fn a_small_waiting_limit_holds_against_unfinished_packets_on_every_channel() {
    let config = Config { maximum_waiting_data: MIB, maximum_packet_size: MIB, ..Config::default() };
    // Each packet is the one that its channel waits for, and lacks only its last fragment.
    let commands = (0..50).flat_map(|channel| {
        let packet = Fragmented { channel, start: 1, count: 263, total: MIB as u32 };
        (0..262).map(move |number| packet.reliable(number, number * 4000, &[1; 4000]))
    });
    assert_holds_at_most(2 * MIB + 3 * MIB, config, commands);
}

#[test]
fn reassembly_takes_four_times_what_was_received_and_eight_mebibytes() {
    for (total, length) in
        [(32 << 20, 1), (32 << 20, 1000), (1 << 20, 1000), (9, 1), (1200, 256), (2000, 1000)]
    {
        let mut stage = Stage::new(Config::default());
        let remotes: Vec<_> = (0..10).map(|_| stage.connect()).collect();
        let meter = Meter::start();
        for remote in &remotes {
            let parts = places_behind_gaps(5000).flat_map(|(channel, start)| {
                let packet = Fragmented { channel, start, count: 2, total };
                let (offset, payload) = (total - length, vec![1; length as usize]);
                [packet.reliable(1, offset, &payload), packet.unreliable(1, offset, &payload)]
            });
            stage.flood(remote, parts.take(if length == 1 { 10_000 } else { 1000 }));
            let (peak, received) = (meter.read().peak, stage.received);
            assert!(
                peak <= 4 * received + 8 * MIB,
                "{peak} bytes for {received}, in parts of {length} of {total}"
            );
        }
    }
}

#[test]
fn acknowledgements_that_cannot_leave() {
    let mut stage = Stage::new(Config::default());
    let mut jammed = Besieged::host(stage.socket());
    let address = jammed.local_address().unwrap();
    jammed.connect(stage.address, 1, 0).unwrap();
    jammed.flush().unwrap();
    // The call is taken on its way, because it names the peer ID that the client has picked.
    let call = stage.host.transport().take().unwrap().data;
    let route = u16::from_be_bytes([call[8], call[9]]);
    jammed.transport().socket.send_to(&call, stage.address);
    stage.events();
    assert!(matches!(jammed.service(Duration::ZERO), Ok(Some(Event::Connect { .. }))));
    jammed.transport_mut().is_jammed = true;

    let meter = Meter::start();
    for body in packed((0..10 * ENTRIES).map(|_| script::ping(2))) {
        stage.host.transport().send_to(&script::datagram(route, &body), address);
        assert_eq!(jammed.service(Duration::ZERO).unwrap(), None);
    }
    assert!((512 * KIB..2 * MIB).contains(&meter.read().peak), "{:?}", meter.read());
}

#[test]
fn callers_that_never_confirm() {
    let mut stage = Stage::new(Config { peers: 1000, ..Config::default() });
    let (socket, meter) = (stage.socket(), Meter::start());
    for connect_id in 0..10_000 {
        socket.send_to(&script::call(connect_id), stage.address);
        assert_eq!(stage.run_for(Duration::from_millis(1)), []);
        while socket.take().is_some() {}
    }
    assert!(meter.read().peak < 1000 * 3 * KIB, "{:?}", meter.read());
}
