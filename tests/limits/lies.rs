//! Datagrams that are damaged or untrue, and packets past the limits.

use enet::{Compressor, Config, Delivery, Error};

use crate::script::{self, Fragmented};
use crate::stage::Stage;

const PACKET: Fragmented = Fragmented { channel: 0, start: 1, count: 3, total: 9 };
const PARTS: [&[u8]; 3] = [b"abc", b"def", b"ghi"];

#[test]
fn fragments_that_overlap_leave_gaps_or_disagree_are_dropped() {
    for part in [Fragmented::reliable, Fragmented::unreliable] {
        let lies = [
            part(PACKET, 1, 2, b"XXXX"),
            part(PACKET, 1, 4, b"XX"),
            part(PACKET, 1, 3, b"XXXXXX"),
            part(PACKET, 1, 3, b""),
            part(PACKET, 1, u32::MAX, b"XXX"),
            part(PACKET, 2, 3, b"XXXXXX"),
            part(PACKET, 2, 6, b"XX"),
            part(PACKET, 2, 6, b"XXXX"),
            part(PACKET, 3, 6, b"XXX"),
            part(PACKET, 0, 0, b"XXX"),
            part(Fragmented { total: 10, ..PACKET }, 1, 3, b"XXX"),
            part(Fragmented { total: u32::MAX, ..PACKET }, 1, 3, b"XXX"),
            part(Fragmented { count: 2, ..PACKET }, 1, 3, b"XXXXXX"),
            part(Fragmented { count: 0, ..PACKET }, 1, 3, b"XXX"),
            part(Fragmented { count: u32::MAX, ..PACKET }, 1, 3, b"XXX"),
        ];
        for lie in lies {
            let (mut stage, remote) = Stage::with_remote(Config::default());
            let truth = |number: u32| part(PACKET, number, 3 * number, PARTS[number as usize]);
            for commands in [truth(0)].into_iter().chain(vec![lie.clone(); 10]).chain([truth(2)]) {
                assert!(stage.deliver(&remote, &commands).is_empty(), "{lie:?}");
            }
            assert_eq!(stage.deliver(&remote, &truth(1)), ["abcdefghi"], "{lie:?}");
        }
    }
}

#[test]
fn acknowledgements_of_what_was_never_sent_settle_nothing() {
    let (mut stage, remote) = Stage::with_remote(Config::default());
    stage.host.send(remote.peer, 0, Delivery::Reliable, "sent").unwrap();
    stage.host.flush().unwrap();
    let before = stage.host.peer(remote.peer).unwrap().statistics();
    let others = [0, 1, 2, 3, 100, 127, 128, 200, 254, 255].into_iter().flat_map(|channel| {
        let numbers = (0..=u16::MAX).filter(move |&number| (channel, number) != (0, 1));
        numbers.map(move |number| script::acknowledgement(channel, number, 0))
    });
    let wrong_times = (1..=u16::MAX).map(|stamp| script::acknowledgement(0, 1, stamp));
    stage.flood(&remote, others.chain(wrong_times));
    let after = stage.host.peer(remote.peer).unwrap().statistics();
    assert_eq!((after.bytes_in_flight, after.commands_acknowledged), (4, before.commands_acknowledged));
    assert_eq!((after.round_trip, after.congestion_window), (before.round_trip, before.congestion_window));

    stage.deliver(&remote, &script::acknowledgement(0, 1, 0));
    assert_eq!(stage.host.peer(remote.peer).unwrap().statistics().bytes_in_flight, 0);
}

/// Copies its input, and claims a length of its own.
struct Boastful(usize);

impl Compressor for Boastful {
    fn compress(&mut self, _: &[u8], _: &mut [u8]) -> Option<usize> {
        Some(usize::MAX)
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        output[..input.len()].copy_from_slice(input);
        Some(self.0)
    }
}

#[test]
fn a_compressor_that_claims_too_much_is_not_believed() {
    let (mut stage, mut remote) = Stage::with_remote(Config::default());
    remote.route |= 0x4000;
    let command = script::reliable(0, 1, b"packed");
    assert!(stage.deliver(&remote, &command).is_empty(), "there is no compressor yet");
    for claim in [0, 4093, 40_960, usize::MAX - 3, usize::MAX] {
        stage.host.set_compressor(Some(Box::new(Boastful(claim))));
        assert!(stage.deliver(&remote, &command).is_empty(), "{claim}");
    }
    stage.host.set_compressor(Some(Box::new(Boastful(command.len()))));
    assert_eq!(stage.deliver(&remote, &command), ["packed"]);
    assert_eq!(remote.socket.take().unwrap().data[2..], script::acknowledgement(0, 1, 0));
}

#[test]
fn truncated_and_replayed_datagrams_deliver_nothing_twice() {
    let (mut stage, remote) = Stage::with_remote(Config::default());
    let commands = [
        script::reliable(1, 1, b"reliable"),
        script::unreliable(1, 1, 1, b"unreliable"),
        script::unsequenced(1),
        Fragmented { count: 2, total: 6, ..PACKET }.reliable(1, 3, b"def"),
        Fragmented { count: 2, total: 6, ..PACKET }.reliable(0, 0, b"abc"),
    ]
    .concat();
    let lengths = (0..10).flat_map(|_| 0..=commands.len());
    let delivered: Vec<_> = lengths.flat_map(|length| stage.deliver(&remote, &commands[..length])).collect();
    assert_eq!(delivered, ["reliable", "unreliable", "", "abcdef"]);
}

#[test]
fn one_peers_noise_does_not_touch_another() {
    let (mut stage, noisy) = Stage::with_remote(Config::default());
    let quiet = stage.connect();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 1..=20_000 {
        // Mostly zeros, so that length fields stay within the datagram.
        let mut noise: Vec<u8> =
            (0..100).map(|_| if random.u8(..3) == 0 { random.u8(..) } else { 0 }).collect();
        noise[0] = random.choice([1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12]).unwrap() | random.u8(..) & 0xC0;
        for route in [noisy.route, quiet.route] {
            noisy.socket.send_to(&script::datagram(route, &noise), stage.address);
        }
        stage.events();
        assert_eq!(stage.deliver(&quiet, &script::reliable(0, number, b"calm")), ["calm"]);
    }
}

#[test]
fn packets_past_the_limits_are_refused_with_the_limit() {
    let (mut stage, remote) = Stage::with_remote(Config { mtu: 576, ..Config::default() });
    let bytes = enet::Bytes::from(vec![0; (32 << 20) + 1]);
    for (delivery, most) in [(Delivery::Reliable, 32_768 * 548), (Delivery::UnreliableFragments, 32 << 20)] {
        let refusal = stage.host.send(remote.peer, 0, delivery, bytes.slice(..most + 1));
        assert!(matches!(refusal, Err(Error::PacketTooLarge { limit, .. }) if limit == most), "{refusal:?}");
        stage.host.send(remote.peer, 0, delivery, bytes.slice(..most)).unwrap();
    }
}
