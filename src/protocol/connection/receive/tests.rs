//! The order of delivery and the waiting limit, command by command.

use super::{ReassemblyBudget, Receiver, Refusal};
use crate::protocol::HostSettings;
use crate::protocol::testing::{OUT_OF_MEMORY, Packet, fragment, pattern};
use crate::wire::{Fragment, Sequence};

/// The length of each fragment here.
const STRIDE: usize = 100;

struct Fixture {
    receiver: Receiver<Packet>,
    settings: HostSettings,
    budget: ReassemblyBudget,
    /// The channel that commands arrive on.
    channel: u8,
}

impl Fixture {
    fn new() -> Self {
        Self::with_limit(HostSettings::DEFAULT.maximum_waiting_data)
    }

    fn with_limit(maximum_waiting_data: usize) -> Self {
        let settings = HostSettings { maximum_waiting_data, ..HostSettings::DEFAULT };
        Self { receiver: Receiver::new(), settings, budget: ReassemblyBudget::default(), channel: 0 }
    }

    fn on(&mut self, channel: u8) -> &mut Self {
        self.channel = channel;
        self
    }

    fn reliable(&mut self, sequence: u32, payload: &[u8]) -> Result<(), Refusal> {
        self.receiver.reliable(self.channel, Sequence::of(sequence), payload, &self.settings)
    }

    fn unreliable(&mut self, after: u16, number: u16, payload: &[u8]) -> Result<(), Refusal> {
        self.receiver.unreliable(self.channel, Sequence(after), number, payload, &self.settings)
    }

    fn unsequenced(&mut self, group: u16, payload: &[u8]) -> Result<(), Refusal> {
        self.receiver.unsequenced(self.channel, Sequence(group), payload, &self.settings)
    }

    fn fragment(&mut self, start: u16, packet: &[u8], number: u32) -> Result<(), Refusal> {
        let fragment = Fragment { start, ..fragment(packet, STRIDE, number) };
        self.receiver.reliable_fragment(self.channel, &fragment, &self.settings, &self.budget)
    }

    fn unreliable_fragment(
        &mut self,
        (after, start): (u16, u16),
        packet: &[u8],
        number: u32,
    ) -> Result<(), Refusal> {
        let fragment = Fragment { start, ..fragment(packet, STRIDE, number) };
        self.receiver.unreliable_fragment(
            self.channel,
            Sequence(after),
            &fragment,
            &self.settings,
            &self.budget,
        )
    }

    /// The packets that are ready, joined together.
    fn collect(&mut self) -> Vec<u8> {
        std::iter::from_fn(|| self.receiver.waiting.take()).flat_map(|(packet, _)| packet.bytes).collect()
    }

    #[track_caller]
    fn assert_empty(&self) {
        assert_eq!((self.receiver.waiting.bytes(), self.receiver.waiting.memory()), (0, 0));
    }
}

type TestResult = Result<(), Refusal>;

#[test]
fn reliable_packets_wait_for_earlier_ones_and_arrive_once() -> TestResult {
    let mut test = Fixture::new();
    for (sequence, payload) in [(3, b"c"), (2, b"b"), (3, b"c"), (5, b"e")] {
        test.reliable(sequence, payload)?;
    }
    assert_eq!(test.collect(), b"");
    test.reliable(1, b"a")?;
    test.reliable(2, b"b")?;
    assert_eq!(test.collect(), b"abc");
    test.reliable(4, b"d")?;
    assert_eq!(test.collect(), b"de");
    test.assert_empty();
    Ok(())
}

#[test]
fn a_gap_in_one_channel_does_not_hold_up_another() -> TestResult {
    let mut test = Fixture::new();
    test.on(0).reliable(2, b"late")?;
    test.on(254).reliable(1, b"prompt")?;
    let (packet, channel) = test.receiver.waiting.take().unwrap();
    assert_eq!((&packet.bytes[..], channel), (&b"prompt"[..], 254));
    Ok(())
}

#[test]
fn the_order_holds_where_the_numbers_wrap() -> TestResult {
    let mut test = Fixture::new();
    for sequence in 1..65_535 {
        test.reliable(sequence, b"")?;
    }
    for (sequence, payload) in [(65_537, b"c"), (65_536, b"b"), (65_535, b"a")] {
        test.reliable(sequence, payload)?;
    }
    assert_eq!(test.collect(), b"abc");
    Ok(())
}

#[test]
fn a_command_beyond_the_window_is_not_acknowledged() {
    let mut test = Fixture::new();
    assert_eq!(test.reliable(28_672, b"a"), Ok(()));
    assert_eq!(test.reliable(28_673, b"b"), Err(Refusal::NoRoom));
    assert_eq!(test.fragment(28_673, &pattern(200), 0), Err(Refusal::NoRoom));
}

#[test]
fn the_window_moves_on_within_a_long_packet() -> TestResult {
    let (mut test, packet) = (Fixture::new(), vec![7; 30_000 * STRIDE]);
    (0..30_000).try_for_each(|number| test.fragment(1, &packet, number))?;
    assert_eq!(test.receiver.waiting.ready(), 1);
    Ok(())
}

#[test]
fn an_unreliable_packet_is_dropped_after_a_later_one() -> TestResult {
    let mut test = Fixture::new();
    test.unreliable(0, 2, b"a")?;
    test.unreliable(0, 2, b"duplicate")?;
    test.unreliable(0, 1, b"overtaken")?;
    test.reliable(1, b"b")?;
    test.unreliable(0, 3, b"overtaken")?;
    test.unreliable(1, 1, b"c")?;
    assert_eq!(test.collect(), b"abc");
    Ok(())
}

#[test]
fn an_unreliable_packet_waits_for_the_reliable_one_before_it() -> TestResult {
    let mut test = Fixture::new();
    for (after, number, payload) in [(2, 1, b"e"), (1, 2, b"c"), (1, 1, b"b"), (1, 1, b"b")] {
        test.unreliable(after, number, payload)?;
    }
    assert_eq!(test.collect(), b"");
    test.reliable(1, b"a")?;
    assert_eq!(test.collect(), b"abc");
    test.reliable(2, b"d")?;
    assert_eq!(test.collect(), b"de");
    test.assert_empty();
    Ok(())
}

#[test]
fn unsequenced_packets_wait_for_nothing_and_arrive_once() -> TestResult {
    let mut test = Fixture::new();
    test.reliable(2, b"held")?;
    for (group, payload) in [(2, b"a"), (1, b"b"), (2, b"a")] {
        test.unsequenced(group, payload)?;
    }
    assert_eq!(test.collect(), b"ab");
    Ok(())
}

#[test]
fn any_order_of_fragments_and_copies_gives_the_same_packets() -> TestResult {
    let (mut random, packet) = (fastrand::Rng::with_seed(1), pattern(3 * STRIDE));
    for _ in 0..100 {
        // Twice each: a packet in three fragments, a whole one, and another in three.
        let (mut test, mut commands) = (Fixture::new(), Vec::from_iter((1..=7).chain(1..=7)));
        random.shuffle(&mut commands);
        for sequence in commands {
            match sequence {
                1..=3 => test.fragment(1, &packet, sequence - 1)?,
                4 => test.reliable(4, b"whole")?,
                _ => test.fragment(5, &packet, sequence - 5)?,
            }
        }
        assert_eq!(test.collect(), [&packet[..], b"whole", &packet].concat());
        test.assert_empty();
    }
    Ok(())
}

#[test]
fn commands_that_claim_the_numbers_of_another_packet_are_not_delivered() -> TestResult {
    let (mut test, packet) = (Fixture::new(), pattern(4 * STRIDE));
    test.reliable(2, b"inside")?;
    test.unreliable(2, 1, b"inside")?;
    test.fragment(3, &packet, 0)?;
    test.fragment(1, &packet, 3)?;
    assert_eq!(test.reliable(1, b"at its start"), Err(Refusal::Invalid));
    (0..3).try_for_each(|number| test.fragment(1, &packet, number))?;
    assert_eq!(test.fragment(4, &packet, 1), Err(Refusal::Invalid));
    assert_eq!(test.collect(), packet);
    test.assert_empty();
    Ok(())
}

#[test]
fn unreliable_fragments_of_two_packets_may_mix() -> TestResult {
    let (mut test, first, second) = (Fixture::new(), [1; 150], [2; 150]);
    for number in [1, 0] {
        test.unreliable_fragment((0, 1), &first, number)?;
        test.unreliable_fragment((0, 2), &second, number)?;
    }
    assert_eq!(test.collect(), [first, second].concat());
    test.assert_empty();
    Ok(())
}

#[test]
fn an_unfinished_unreliable_packet_is_dropped_once_a_later_packet_is_delivered() -> TestResult {
    let mut test = Fixture::new();
    test.unreliable_fragment((0, 1), &pattern(200), 0)?;
    test.unreliable(0, 2, b"a")?;
    assert_eq!(test.receiver.waiting.bytes(), 1);
    test.unreliable_fragment((0, 3), &pattern(200), 0)?;
    test.reliable(1, b"b")?;
    assert_eq!(test.collect(), b"ab");
    test.assert_empty();
    Ok(())
}

#[test]
fn only_the_newest_unfinished_unreliable_packets_are_kept() -> TestResult {
    let (mut test, packet) = (Fixture::new(), pattern(200));
    (1..=20).try_for_each(|start| test.unreliable_fragment((0, start), &packet, 0))?;
    assert_eq!(test.receiver.waiting.bytes(), 8 * packet.len());
    test.unreliable_fragment((0, 13), &packet, 1)?;
    assert_eq!(test.collect(), packet);
    Ok(())
}

#[test]
fn a_packet_above_the_maximum_size_is_invalid() {
    let mut test = Fixture::new();
    test.settings.maximum_packet_size = 200;
    assert_eq!(test.reliable(1, &pattern(201)), Err(Refusal::Invalid));
    assert_eq!(test.fragment(1, &pattern(201), 0), Err(Refusal::Invalid));
    assert_eq!(test.unreliable_fragment((0, 1), &pattern(201), 0), Err(Refusal::Invalid));
    assert_eq!(test.reliable(1, &pattern(200)), Ok(()));
    assert_eq!(test.fragment(2, &pattern(200), 0), Ok(()));
}

#[test]
fn a_command_that_found_no_memory_is_taken_when_it_comes_again() -> TestResult {
    let (mut test, packet) = (Fixture::new(), pattern(200));
    OUT_OF_MEMORY.set(true);
    assert_eq!(test.reliable(1, b"a"), Err(Refusal::NoMemory));
    assert_eq!(test.fragment(2, &packet, 0), Err(Refusal::NoMemory));
    OUT_OF_MEMORY.set(false);
    test.reliable(1, b"a")?;
    (0..2).try_for_each(|number| test.fragment(2, &packet, number))?;
    assert_eq!(test.collect(), [b"a", &packet[..]].concat());
    Ok(())
}

#[test]
fn at_the_waiting_limit_nothing_is_taken_until_the_program_collects() -> TestResult {
    let (mut test, packet) = (Fixture::with_limit(2), pattern(200));
    test.reliable(1, b"ab")?;
    assert_eq!(test.reliable(2, b"c"), Err(Refusal::NoRoom));
    assert_eq!(test.fragment(2, &packet, 0), Err(Refusal::NoRoom));
    assert_eq!(test.unreliable(1, 1, b"c"), Err(Refusal::NoRoom));
    assert_eq!(test.unreliable_fragment((1, 1), &packet, 0), Err(Refusal::NoRoom));
    assert_eq!(test.unsequenced(1, b"c"), Err(Refusal::NoRoom));
    assert_eq!(test.reliable(1, b"ab"), Ok(()), "a duplicate must still be acknowledged");
    assert_eq!(test.collect(), b"ab");
    test.reliable(2, b"c")?;
    test.unsequenced(1, b"d")?;
    assert_eq!(test.collect(), b"cd");
    Ok(())
}

#[test]
fn the_packet_that_frees_a_full_channel_is_let_past_the_limit() -> TestResult {
    let mut test = Fixture::with_limit(3);
    test.on(1).reliable(1, b"a")?;
    test.on(0).reliable(3, b"de")?;
    assert_eq!(test.reliable(2, b"c"), Err(Refusal::NoRoom));
    assert_eq!(test.on(1).reliable(2, b"frees nothing"), Err(Refusal::NoRoom));
    test.on(0).reliable(1, b"b")?;
    test.reliable(2, b"c")?;
    assert_eq!(test.collect(), b"abcde");
    Ok(())
}

#[test]
fn a_gap_is_no_way_past_the_limit_while_the_program_does_not_collect() -> TestResult {
    let mut test = Fixture::with_limit(3);
    test.reliable(9, b"z")?;
    test.reliable(1, b"abc")?;
    assert_eq!(test.reliable(2, b"d"), Err(Refusal::NoRoom));
    Ok(())
}

#[test]
fn only_one_unfinished_packet_at_a_time_is_let_past_the_limit() -> TestResult {
    let (mut test, packet) = (Fixture::with_limit(1), pattern(200));
    test.on(0).fragment(1, &packet, 0)?;
    test.on(1).fragment(1, &packet, 0)?;
    assert_eq!(test.on(2).fragment(1, &packet, 0), Err(Refusal::NoRoom));
    test.on(0).fragment(1, &packet, 1)?;
    assert_eq!(test.collect(), packet);
    assert_eq!(test.on(2).fragment(1, &packet, 0), Err(Refusal::NoRoom));
    test.on(1).fragment(1, &packet, 1)?;
    assert_eq!(test.collect(), packet);
    test.on(0).reliable(4, b"fills the limit")?;
    test.on(2).fragment(1, &packet, 0)
}

#[test]
fn unfinished_unreliable_packets_give_way_at_the_limit() -> TestResult {
    let mut test = Fixture::with_limit(200);
    test.on(1).unreliable_fragment((0, 1), &pattern(200), 0)?;
    test.on(0).unsequenced(1, b"a")?;
    assert_eq!(test.collect(), b"a");
    test.assert_empty();
    Ok(())
}

#[test]
fn with_too_many_entries_only_fragments_in_order_are_taken() -> TestResult {
    let (mut test, packet) = (Fixture::with_limit(1000), pattern(3 * STRIDE));
    test.fragment(1, &packet, 0)?;
    test.on(1).unreliable_fragment((0, 1), &packet, 0)?;
    let mut sequences = 2..;
    while test.receiver.waiting.has_room(1000) {
        test.on(2).reliable(sequences.next().unwrap(), b"")?;
    }
    assert_eq!(test.on(1).unreliable_fragment((0, 1), &packet, 1), Err(Refusal::NoRoom));
    assert_eq!(test.on(0).fragment(1, &packet, 2), Err(Refusal::NoRoom));
    (1..3).try_for_each(|number| test.fragment(1, &packet, number))?;
    assert_eq!(test.collect(), packet);
    Ok(())
}

#[test]
fn dropping_the_held_packets_keeps_the_ready_ones() -> TestResult {
    let mut test = Fixture::new();
    test.reliable(1, b"ready")?;
    test.reliable(3, b"held")?;
    test.receiver.drop_held();
    assert_eq!(test.collect(), b"ready");
    test.assert_empty();
    Ok(())
}

#[test]
fn shrinking_loses_neither_packets_nor_the_order() -> TestResult {
    let mut test = Fixture::new();
    test.reliable(1, b"a")?;
    test.receiver.shrink(0);
    test.reliable(3, b"c")?;
    test.receiver.shrink(0);
    test.reliable(2, b"b")?;
    assert_eq!(test.collect(), b"abc");
    Ok(())
}

#[cfg(feature = "capi")]
#[test]
fn the_interface_learns_which_channels_have_moved() -> TestResult {
    let mut test = Fixture::new();
    test.on(3).reliable(1, b"")?;
    test.on(2).unreliable(0, 5, b"")?;
    let changed = test.receiver.take_changed_channels();
    let delivered = Vec::from_iter(test.receiver.last_delivered(changed));
    assert_eq!(delivered, [(2, (Sequence(0), 5)), (3, (Sequence(1), 0))]);
    assert!(test.receiver.take_changed_channels().is_empty());
    Ok(())
}
