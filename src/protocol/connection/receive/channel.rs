//! The order of one channel's incoming packets.

use std::collections::BTreeMap;

use super::reassembly::Reassembly;
use super::waiting::{Cost, Waiting};
use crate::protocol::Incoming;
use crate::wire::Sequence;

/// No sender runs further ahead of its oldest unacknowledged command.
const WINDOW: i64 = 7 * 4096;
/// More unfinished unreliable packets than this push out the oldest.
const MOST_UNFINISHED: usize = 8;

/// An unreliable packet's place: the reliable command before it, then its own number.
pub type Place = (u64, u16);

/// A reliable packet that cannot be delivered yet.
pub enum Held<I> {
    /// With the count of sequence numbers that it takes up.
    Whole(I, u32),
    Unfinished(Box<Reassembly<I>>),
}

/// Where a reliable command stands.
pub enum Position {
    Seen,
    /// Its number, counted without wrapping.
    Ahead(u64),
    OutOfWindow,
}

pub struct ReceiveChannel<I> {
    id: u8,
    /// The place of the last packet delivered.
    pub delivered: Place,
    /// By first sequence number.
    pub reliable: BTreeMap<u64, Held<I>>,
    /// Few channels ever need it.
    unreliable: Option<Box<Unreliable<I>>>,
}

/// The unreliable packets that cannot be delivered yet.
struct Unreliable<I> {
    whole: BTreeMap<Place, I>,
    unfinished: Vec<(Place, Reassembly<I>)>,
}

impl<I: Incoming> ReceiveChannel<I> {
    pub fn new(id: u8) -> Self {
        Self { id, delivered: (0, 0), reliable: BTreeMap::new(), unreliable: None }
    }

    /// The number of the reliable command that delivery waits for.
    pub fn next(&self) -> u64 {
        self.delivered.0 + 1
    }

    /// The last command received without a gap. Counting from here, and not from the last whole packet,
    /// lets a packet have any number of fragments.
    fn frontier(&self) -> u64 {
        match self.reliable.first_key_value() {
            Some((&start, Held::Unfinished(packet))) if start == self.next() => {
                self.delivered.0 + u64::from(packet.contiguous())
            }
            _ => self.delivered.0,
        }
    }

    pub fn locate(&self, sequence: Sequence) -> Position {
        let frontier = self.frontier();
        match sequence.offset_from(frontier) {
            ..=0 => Position::Seen,
            ahead @ ..=WINDOW => Position::Ahead(frontier + ahead as u64),
            _ => Position::OutOfWindow,
        }
    }

    /// The place of an unreliable packet, unless it is stale or already here.
    #[inline(always)]
    pub fn place(&self, after: Sequence, number: u16) -> Option<Place> {
        if after == Sequence::of(self.delivered.0) {
            return (number > self.delivered.1).then_some((self.delivered.0, number));
        }
        self.place_ahead(after, number)
    }

    #[inline(never)]
    fn place_ahead(&self, after: Sequence, number: u16) -> Option<Place> {
        let Position::Ahead(reliable) = self.locate(after) else { return None };
        Some((reliable, number))
            .filter(|place| self.unreliable.as_ref().is_none_or(|held| !held.whole.contains_key(place)))
    }

    /// Takes a whole reliable packet that spans `count` numbers from `start`.
    pub fn accept_reliable(&mut self, start: u64, count: u32, packet: I, waiting: &mut Waiting<I>) {
        if start != self.next() {
            waiting.hold(Cost::of_whole(&packet));
            return self.hold_reliable(start, Held::Whole(packet, count));
        }
        self.deliver((self.delivered.0 + u64::from(count), 0), packet, waiting);
        if !self.is_clear() {
            self.deliver_held(waiting);
        }
    }

    /// Takes a whole unreliable packet.
    #[inline(always)]
    pub fn accept_unreliable(&mut self, place: Place, packet: I, waiting: &mut Waiting<I>) {
        if place.0 != self.delivered.0 {
            return self.hold_unreliable(place, packet, waiting);
        }
        self.deliver(place, packet, waiting);
        if self.unreliable.is_some() {
            self.drop_unfinished_through(place, waiting);
        }
    }

    #[inline(never)]
    pub fn hold_reliable(&mut self, start: u64, packet: Held<I>) {
        self.reliable.insert(start, packet);
    }

    /// Starts on an unreliable packet, and gives its index in `unfinished`.
    pub fn start_unreliable(
        &mut self,
        place: Place,
        packet: Reassembly<I>,
        waiting: &mut Waiting<I>,
    ) -> usize {
        let unfinished = self.unfinished();
        if unfinished.len() == MOST_UNFINISHED {
            waiting.unhold(unfinished.remove(0).1.cost());
        }
        waiting.hold(packet.cost());
        unfinished.push((place, packet));
        unfinished.len() - 1
    }

    pub fn unfinished(&mut self) -> &mut Vec<(Place, Reassembly<I>)> {
        &mut self.unreliable().unfinished
    }

    fn unreliable(&mut self) -> &mut Unreliable<I> {
        self.unreliable
            .get_or_insert_with(|| Box::new(Unreliable { whole: BTreeMap::new(), unfinished: Vec::new() }))
    }

    #[inline(never)]
    pub fn drop_unfinished_through(&mut self, last: Place, waiting: &mut Waiting<I>) {
        let Some(held) = &mut self.unreliable else { return };
        for (_, packet) in held.unfinished.extract_if(.., |(place, _)| *place <= last) {
            waiting.unhold(packet.cost());
        }
    }

    /// Whether the next reliable packet would free others that wait behind it.
    pub fn is_blocked(&self) -> bool {
        !self.reliable.is_empty() || self.unreliable.as_ref().is_some_and(|held| !held.whole.is_empty())
    }

    /// Whether nothing is held.
    #[inline(always)]
    pub fn is_clear(&self) -> bool {
        !self.is_blocked() && self.unreliable.as_ref().is_none_or(|held| held.unfinished.is_empty())
    }

    /// Frees what the empty collections still own.
    pub fn shrink(&mut self) {
        if self.is_clear() {
            *self = Self { delivered: self.delivered, ..Self::new(self.id) };
        }
    }

    #[inline(always)]
    pub fn deliver(&mut self, place: Place, packet: I, waiting: &mut Waiting<I>) {
        self.delivered = place;
        waiting.deliver(packet, self.id);
    }

    #[inline(never)]
    fn hold_unreliable(&mut self, place: Place, packet: I, waiting: &mut Waiting<I>) {
        waiting.hold(Cost::of_whole(&packet));
        self.unreliable().whole.insert(place, packet);
    }

    #[inline(never)]
    fn deliver_held(&mut self, waiting: &mut Waiting<I>) {
        loop {
            while let Some(entry) = self
                .unreliable
                .as_mut()
                .and_then(|held| held.whole.first_entry())
                .filter(|entry| entry.key().0 <= self.delivered.0)
            {
                let (place, packet) = entry.remove_entry();
                waiting.unhold(Cost::of_whole(&packet));
                if place > self.delivered {
                    self.deliver(place, packet, waiting);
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
                    waiting.unhold(Cost::of_whole(&packet));
                    if start == next {
                        self.deliver((self.delivered.0 + u64::from(count), 0), packet, waiting);
                    }
                }
                (_, Held::Unfinished(packet)) => waiting.unhold(packet.cost()),
            }
        }
        self.drop_unfinished_through(self.delivered, waiting);
    }
}
