//! The order of one channel's incoming packets.
//!
//! The rare paths are marked `inline(never)`. Without that, taking an unreliable packet costs a tenth more.

use std::collections::BTreeMap;

use super::reassembly::Reassembly;
use super::waiting::{Cost, Waiting};
use crate::protocol::Incoming;
use crate::wire::Sequence;

/// Stock sends at most seven blocks of 4,096 commands from its oldest unacknowledged one on.
const RECEIVE_WINDOW: i64 = 7 * 4096;

/// An unreliable packet that has lost a fragment never finishes. So a channel keeps this many, enough for packets
/// that overtake one another, and then drops the oldest.
const MOST_UNFINISHED: usize = 8;

/// Orders all the packets of a channel, reliable or not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PacketNumber {
    /// The last reliable command up to and including the packet, counted without wrapping.
    pub reliable: u64,
    /// Counts the unreliable packets since that command; zero for a reliable packet.
    pub unreliable: u16,
}

impl PacketNumber {
    pub const MAX: Self = Self { reliable: u64::MAX, unreliable: u16::MAX };

    /// That of the reliable packet which ends with command `last`.
    pub fn of_reliable(last: u64) -> Self {
        Self { reliable: last, unreliable: 0 }
    }
}

/// A reliable packet that cannot be delivered yet.
pub enum Held<P> {
    /// With the count of sequence numbers that it takes up.
    Whole(P, u32),
    Unfinished(Box<Reassembly<P>>),
}

/// Where a reliable command stands in the receive window.
pub enum WindowPosition {
    /// It has arrived before.
    Seen,
    /// Its number, counted without wrapping.
    Ahead(u64),
    OutOfWindow,
}

pub struct ReceiveChannel<P> {
    id: u8,
    /// The last packet delivered.
    pub delivered: PacketNumber,
    /// The held reliable packets, by their first command.
    pub reliable: BTreeMap<u64, Held<P>>,
    /// Boxed, because few channels ever hold an unreliable packet.
    unreliable: Option<Box<HeldUnreliable<P>>>,
}

/// The unreliable packets that cannot be delivered yet.
struct HeldUnreliable<P> {
    whole: BTreeMap<PacketNumber, P>,
    unfinished: Vec<(PacketNumber, Reassembly<P>)>,
}

impl<P: Incoming> ReceiveChannel<P> {
    pub fn new(id: u8) -> Self {
        Self { id, delivered: PacketNumber::of_reliable(0), reliable: BTreeMap::new(), unreliable: None }
    }

    /// The number of the reliable command that delivery waits for.
    pub fn next(&self) -> u64 {
        self.delivered.reliable + 1
    }

    /// The last command received without a gap. Counting from here, and not from the last whole packet,
    /// lets a packet have any number of fragments.
    fn last_contiguous(&self) -> u64 {
        match self.reliable.first_key_value() {
            Some((&start, Held::Unfinished(packet))) if start == self.next() => {
                self.delivered.reliable + u64::from(packet.contiguous())
            }
            _ => self.delivered.reliable,
        }
    }

    pub fn locate(&self, sequence: Sequence) -> WindowPosition {
        let last_contiguous = self.last_contiguous();
        match sequence.offset_from(last_contiguous) {
            ..=0 => WindowPosition::Seen,
            ahead @ ..=RECEIVE_WINDOW => WindowPosition::Ahead(last_contiguous + ahead as u64),
            _ => WindowPosition::OutOfWindow,
        }
    }

    /// The full number of an unreliable packet, unless it is stale or already here.
    #[inline]
    pub fn locate_unreliable(&self, after: Sequence, unreliable: u16) -> Option<PacketNumber> {
        if after == Sequence::of(self.delivered.reliable) {
            return (unreliable > self.delivered.unreliable)
                .then_some(PacketNumber { unreliable, ..self.delivered });
        }
        self.locate_unreliable_ahead(after, unreliable)
    }

    #[inline(never)]
    fn locate_unreliable_ahead(&self, after: Sequence, unreliable: u16) -> Option<PacketNumber> {
        let WindowPosition::Ahead(reliable) = self.locate(after) else { return None };
        Some(PacketNumber { reliable, unreliable })
            .filter(|number| self.unreliable.as_ref().is_none_or(|held| !held.whole.contains_key(number)))
    }

    /// Takes a whole reliable packet that spans `count` numbers from `start`.
    pub fn accept_reliable(&mut self, start: u64, count: u32, packet: P, waiting: &mut Waiting<P>) {
        if start != self.next() {
            waiting.add_held(Cost::of_whole(&packet));
            return self.hold_reliable(start, Held::Whole(packet, count));
        }
        self.deliver(PacketNumber::of_reliable(self.delivered.reliable + u64::from(count)), packet, waiting);
        if !self.holds_nothing() {
            self.deliver_held(waiting);
        }
    }

    /// Takes a whole unreliable packet.
    #[inline]
    pub fn accept_unreliable(&mut self, number: PacketNumber, packet: P, waiting: &mut Waiting<P>) {
        if number.reliable != self.delivered.reliable {
            return self.hold_unreliable(number, packet, waiting);
        }
        self.deliver(number, packet, waiting);
        if self.unreliable.is_some() {
            self.drop_unfinished_through(number, waiting);
        }
    }

    #[inline(never)]
    pub fn hold_reliable(&mut self, start: u64, packet: Held<P>) {
        self.reliable.insert(start, packet);
    }

    /// Starts on an unreliable packet, and gives its index in `unfinished`.
    pub fn start_unreliable(
        &mut self,
        number: PacketNumber,
        packet: Reassembly<P>,
        waiting: &mut Waiting<P>,
    ) -> usize {
        let unfinished = self.unfinished();
        if unfinished.len() == MOST_UNFINISHED {
            waiting.remove_held(unfinished.remove(0).1.cost());
        }
        waiting.add_held(packet.cost());
        unfinished.push((number, packet));
        unfinished.len() - 1
    }

    pub fn unfinished(&mut self) -> &mut Vec<(PacketNumber, Reassembly<P>)> {
        &mut self.unreliable().unfinished
    }

    fn unreliable(&mut self) -> &mut HeldUnreliable<P> {
        self.unreliable.get_or_insert_with(|| {
            Box::new(HeldUnreliable { whole: BTreeMap::new(), unfinished: Vec::new() })
        })
    }

    #[inline(never)]
    pub fn drop_unfinished_through(&mut self, last: PacketNumber, waiting: &mut Waiting<P>) {
        let Some(held) = &mut self.unreliable else { return };
        for (_, packet) in held.unfinished.extract_if(.., |(number, _)| *number <= last) {
            waiting.remove_held(packet.cost());
        }
    }

    /// Whether the next reliable packet would free others that wait behind it.
    pub fn is_blocked(&self) -> bool {
        !self.reliable.is_empty() || self.unreliable.as_ref().is_some_and(|held| !held.whole.is_empty())
    }

    #[inline]
    pub fn holds_nothing(&self) -> bool {
        !self.is_blocked() && self.unreliable.as_ref().is_none_or(|held| held.unfinished.is_empty())
    }

    /// Frees what the empty collections still own.
    pub fn shrink(&mut self) {
        if self.holds_nothing() {
            *self = Self { delivered: self.delivered, ..Self::new(self.id) };
        }
    }

    #[inline]
    pub fn deliver(&mut self, number: PacketNumber, packet: P, waiting: &mut Waiting<P>) {
        self.delivered = number;
        waiting.deliver(packet, self.id);
    }

    #[inline(never)]
    fn hold_unreliable(&mut self, number: PacketNumber, packet: P, waiting: &mut Waiting<P>) {
        waiting.add_held(Cost::of_whole(&packet));
        self.unreliable().whole.insert(number, packet);
    }

    /// Delivers the held packets whose turn has come, and drops those whose turn has passed.
    #[inline(never)]
    fn deliver_held(&mut self, waiting: &mut Waiting<P>) {
        loop {
            while let Some(entry) = self
                .unreliable
                .as_mut()
                .and_then(|held| held.whole.first_entry())
                .filter(|entry| entry.key().reliable <= self.delivered.reliable)
            {
                let (number, packet) = entry.remove_entry();
                waiting.remove_held(Cost::of_whole(&packet));
                if number > self.delivered {
                    self.deliver(number, packet, waiting);
                }
            }
            let next = self.next();
            let Some(entry) = self.reliable.first_entry() else { break };
            if *entry.key() > next || (*entry.key() == next && matches!(entry.get(), Held::Unfinished(_))) {
                break;
            }
            // One that starts before `next` claimed numbers inside another packet, and is dropped.
            match entry.remove_entry() {
                (start, Held::Whole(packet, count)) => {
                    waiting.remove_held(Cost::of_whole(&packet));
                    if start == next {
                        self.deliver(
                            PacketNumber::of_reliable(self.delivered.reliable + u64::from(count)),
                            packet,
                            waiting,
                        );
                    }
                }
                (_, Held::Unfinished(packet)) => waiting.remove_held(packet.cost()),
            }
        }
        self.drop_unfinished_through(self.delivered, waiting);
    }
}
