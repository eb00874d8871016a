//! Putting a packet together from fragments, in memory that follows the bytes received.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Refusal;
use super::waiting::Cost;
use crate::protocol::{Delivery, Incoming};
use crate::wire::{Fragment, MAXIMUM_FRAGMENTS};

/// The bytes that a host reserves for packets, and for those and their bookkeeping together.
const PACKET_BUDGET: usize = 6 << 20;
const BOOKKEEPING_BUDGET: usize = PACKET_BUDGET + (1 << 20);
/// What an unfinished packet costs beside its bytes.
const BOOKKEEPING: usize = 640;
/// A shorter fragment neither pays for that, nor is worth a large allocation.
const SUBSTANTIAL: usize = 256;

/// The memory that one host spends on packets of which less than half has arrived. It saves them a copy.
#[derive(Default)]
pub struct ReassemblyBudget(Arc<AtomicUsize>);

struct Reservation(Arc<AtomicUsize>, usize);

impl ReassemblyBudget {
    fn reserve(&self, bytes: usize, ceiling: usize) -> Option<Reservation> {
        (bytes <= ceiling.saturating_sub(self.0.load(Relaxed))).then(|| {
            self.0.fetch_add(bytes, Relaxed);
            Reservation(Arc::clone(&self.0), bytes)
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

/// Whether a fragment's fields agree with one another.
pub fn is_plausible(fragment: &Fragment<'_>) -> bool {
    let end = u64::from(fragment.offset) + fragment.payload.len() as u64;
    let total = u64::from(fragment.total);
    !fragment.payload.is_empty()
        && fragment.number < fragment.count
        && fragment.count <= MAXIMUM_FRAGMENTS.min(fragment.total)
        && (fragment.number == 0) == (fragment.offset == 0)
        && if fragment.number + 1 == fragment.count { end == total } else { end < total }
}

/// An unfinished packet. Its fragments must tile it in the order of their numbers.
pub struct Reassembly<I> {
    count: u32,
    total: u32,
    /// The fragments that have arrived without a gap, and their bytes.
    prefix: (u32, u32),
    /// Those beyond a gap, by number.
    loose: BTreeMap<u32, Range<u32>>,
    packet: Option<I>,
    /// The bytes that have arrived.
    received: usize,
    reservation: Option<Reservation>,
    _bookkeeping: Option<Reservation>,
    /// What is not in the packet yet: the bytes in order of arrival, and where each run of them belongs.
    staged: Vec<u8>,
    runs: Vec<Range<u32>>,
}

impl<I: Incoming> Reassembly<I> {
    /// Starts on the packet that `fragment` belongs to. One that its channel waits for is never refused.
    pub fn new(
        fragment: &Fragment<'_>,
        is_awaited: bool,
        budget: &ReassemblyBudget,
    ) -> Result<Self, Refusal> {
        let needs_reservation = fragment.payload.len() < SUBSTANTIAL && !is_awaited;
        let bookkeeping =
            needs_reservation.then(|| budget.reserve(BOOKKEEPING, BOOKKEEPING_BUDGET).ok_or(Refusal::NoRoom));
        Ok(Self {
            count: fragment.count,
            total: fragment.total,
            prefix: (0, 0),
            loose: BTreeMap::new(),
            packet: None,
            received: 0,
            reservation: None,
            _bookkeeping: bookkeeping.transpose()?,
            staged: Vec::new(),
            runs: Vec::new(),
        })
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn total(&self) -> usize {
        self.total as usize
    }

    /// How many fragments have arrived without a gap.
    pub fn contiguous(&self) -> u32 {
        self.prefix.0
    }

    pub fn cost(&self) -> Cost {
        let allocated = self.staged.capacity() + if self.packet.is_some() { self.total() } else { 0 };
        Cost { length: self.total(), allocated, entries: 1 + self.loose.len() + self.runs.len() }
    }

    /// Adds a plausible fragment, and gives the packet if that finished it.
    pub fn add(
        &mut self,
        fragment: &Fragment<'_>,
        delivery: Delivery,
        budget: &ReassemblyBudget,
    ) -> Result<Option<I>, Refusal> {
        if (fragment.count, fragment.total) != (self.count, self.total) {
            return Err(Refusal::Invalid);
        }
        if fragment.number < self.prefix.0 || self.loose.contains_key(&fragment.number) {
            return Ok(None);
        }
        let place = fragment.offset..fragment.offset + fragment.payload.len() as u32;
        if !self.fits_between_neighbours(fragment.number, &place) {
            return Err(Refusal::Invalid);
        }
        self.store(&place, fragment.payload, delivery, budget)?;
        if fragment.number != self.prefix.0 {
            self.loose.insert(fragment.number, place);
            return Ok(None);
        }
        self.prefix = (fragment.number + 1, place.end);
        while let Some(next) = self.loose.first_entry().filter(|next| *next.key() == self.prefix.0) {
            self.prefix = (self.prefix.0 + 1, next.remove().end);
        }
        Ok(if self.prefix.0 == self.count { self.packet.take() } else { None })
    }

    fn fits_between_neighbours(&self, number: u32, place: &Range<u32>) -> bool {
        // Fragments with successive numbers touch; others leave room between them.
        let follows =
            |adjacent: bool, end: u32, start: u32| if adjacent { start == end } else { start > end };
        if self.loose.is_empty() {
            return follows(number == self.prefix.0, self.prefix.1, place.start);
        }
        let before = self.loose.range(..number).next_back();
        let (expected, end) = before.map_or(self.prefix, |(before, range)| (before + 1, range.end));
        let after = self.loose.range(number..).next();
        follows(number == expected, end, place.start)
            && after.is_none_or(|(&after, range)| follows(after == number + 1, place.end, range.start))
    }

    fn store(
        &mut self,
        place: &Range<u32>,
        bytes: &[u8],
        delivery: Delivery,
        budget: &ReassemblyBudget,
    ) -> Result<(), Refusal> {
        let received = self.received + bytes.len();
        let is_half_here = received >= self.total() / 2;
        if self.packet.is_none() {
            let may_reserve = !is_half_here && bytes.len() >= SUBSTANTIAL;
            let reservation = may_reserve.then(|| budget.reserve(self.total(), PACKET_BUDGET)).flatten();
            if is_half_here || reservation.is_some() {
                (self.packet, self.reservation) =
                    (Some(I::blank(self.total(), delivery).ok_or(Refusal::NoMemory)?), reservation);
            }
        }
        self.received = received;
        // A write may have to clear the gap before it, so it reaches no further than the sender has paid for.
        if let Some(packet) = self.packet.as_mut().filter(|_| place.start as usize / 4 <= received) {
            if is_half_here && !self.runs.is_empty() {
                let mut staged = &std::mem::take(&mut self.staged)[..];
                for run in std::mem::take(&mut self.runs) {
                    let (bytes, rest) = staged.split_at(run.len());
                    packet.write(run.start as usize, bytes);
                    staged = rest;
                }
            }
            packet.write(place.start as usize, bytes);
            return Ok(());
        }
        self.staged.extend_from_slice(bytes);
        match self.runs.last_mut() {
            Some(last) if last.end == place.start => last.end = place.end,
            _ => self.runs.push(place.clone()),
        }
        Ok(())
    }
}
