//! The packets that wait for the program, and the budget for all that a peer makes us hold.

use std::collections::VecDeque;

use crate::protocol::Incoming;
use crate::protocol::trim::Trim;

/// What holding one packet or loose fragment is taken to cost beside its payload.
const ENTRY_COST: usize = 256;
/// A small limit on data is not meant as a limit on the number of packets.
const LEAST_ENTRIES: usize = 16_384;

pub struct Waiting<I> {
    ready: VecDeque<(I, u8)>,
    ready_bytes: usize,
    /// Of packets that are unfinished or out of order. An unfinished one counts in full.
    held_bytes: usize,
    held_entries: usize,
}

impl<I: Incoming> Waiting<I> {
    pub fn new() -> Self {
        Self { ready: VecDeque::new(), ready_bytes: 0, held_bytes: 0, held_entries: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.ready_bytes + self.held_bytes
    }

    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    /// Whether another packet may be taken.
    pub fn has_room(&self, limit: usize) -> bool {
        self.bytes() < limit && self.has_room_for_entry(limit)
    }

    pub fn has_room_for_entry(&self, limit: usize) -> bool {
        self.ready.len() + self.held_entries < entry_limit(limit)
    }

    /// Whether the packets that the program could collect are within the limit by themselves.
    pub fn ready_is_within(&self, limit: usize) -> bool {
        self.ready_bytes < limit && self.ready.len() < entry_limit(limit)
    }

    pub fn hold(&mut self, bytes: usize, entries: usize) {
        self.held_bytes += bytes;
        self.held_entries += entries;
    }

    pub fn unhold(&mut self, bytes: usize, entries: usize) {
        self.held_bytes -= bytes;
        self.held_entries -= entries;
    }

    pub fn forget_held(&mut self) {
        (self.held_bytes, self.held_entries) = (0, 0);
    }

    #[inline(always)]
    pub fn deliver(&mut self, packet: I, channel: u8) {
        self.ready_bytes += packet.length();
        self.ready.push_back((packet, channel));
    }

    #[inline(always)]
    pub fn collect(&mut self) -> Option<(I, u8)> {
        self.ready.pop_front().inspect(|(packet, _)| self.ready_bytes -= packet.length())
    }

    pub fn trim(&mut self, recent: usize) {
        self.ready.trim(recent);
    }
}

fn entry_limit(limit: usize) -> usize {
    (limit / ENTRY_COST).max(LEAST_ENTRIES)
}
