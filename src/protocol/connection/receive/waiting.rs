//! The packets that wait for the program, and the count of all that a peer makes us hold.

use std::collections::VecDeque;

use crate::protocol::Incoming;
use crate::protocol::shrink::Shrink;

/// The bytes that holding one packet or out-of-order fragment is taken to cost beside its payload.
const ENTRY_COST: usize = 256;

/// The entries that any waiting limit allows: a small limit on bytes is not meant as one on the number of packets.
const LEAST_ENTRIES: usize = 16_384;

/// What holding something costs.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The length of the packet. `maximumWaitingData` counts an unfinished one in full, as stock does.
    pub length: usize,
    /// The bytes that are really allocated for it.
    pub allocated: usize,
    /// Packets and out-of-order fragments.
    pub entries: usize,
}

impl Cost {
    pub fn of_whole(packet: &impl Incoming) -> Self {
        Self { length: packet.length(), allocated: packet.length(), entries: 1 }
    }
}

pub struct Waiting<P> {
    /// Packets that the program can collect, each with its channel.
    ready: VecDeque<(P, u8)>,
    ready_bytes: usize,
    /// Of the packets that are unfinished or out of order.
    held: Cost,
}

impl<P: Incoming> Waiting<P> {
    pub fn new() -> Self {
        Self { ready: VecDeque::new(), ready_bytes: 0, held: Cost::default() }
    }

    /// What counts against `maximumWaitingData`.
    pub fn bytes(&self) -> usize {
        self.ready_bytes + self.held.length
    }

    /// What counts against the host's memory budget.
    pub fn memory(&self) -> usize {
        self.ready_bytes + self.held.allocated + (self.ready.len() + self.held.entries) * ENTRY_COST
    }

    /// How many packets the program can collect.
    pub fn ready(&self) -> usize {
        self.ready.len()
    }

    /// Whether another packet may be taken.
    pub fn has_room(&self, limit: usize) -> bool {
        self.bytes() < limit && self.has_room_for_entry(limit)
    }

    /// Whether another fragment may be added to a packet whose bytes are counted already.
    pub fn has_room_for_entry(&self, limit: usize) -> bool {
        self.ready.len() + self.held.entries < entry_limit(limit)
    }

    /// Whether the packets that the program could collect are within the limit by themselves.
    pub fn ready_is_within(&self, limit: usize) -> bool {
        self.ready_bytes < limit && self.ready.len() < entry_limit(limit)
    }

    pub fn add_held(&mut self, cost: Cost) {
        self.held.length += cost.length;
        self.held.allocated += cost.allocated;
        self.held.entries += cost.entries;
    }

    pub fn remove_held(&mut self, cost: Cost) {
        self.held.length -= cost.length;
        self.held.allocated -= cost.allocated;
        self.held.entries -= cost.entries;
    }

    pub fn forget_held(&mut self) {
        self.held = Cost::default();
    }

    #[inline]
    pub fn deliver(&mut self, packet: P, channel: u8) {
        self.ready_bytes += packet.length();
        self.ready.push_back((packet, channel));
    }

    #[inline]
    pub fn take(&mut self) -> Option<(P, u8)> {
        self.ready.pop_front().inspect(|(packet, _)| self.ready_bytes -= packet.length())
    }

    pub fn shrink(&mut self, recent: usize) {
        self.ready.shrink(recent);
    }
}

fn entry_limit(limit: usize) -> usize {
    (limit / ENTRY_COST).max(LEAST_ENTRIES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Delivery;
    use crate::protocol::testing::Packet;

    fn deliver(waiting: &mut Waiting<Packet>, length: usize) {
        waiting.deliver(Packet::blank(length, Delivery::Reliable).unwrap(), 0);
    }

    #[test]
    fn the_limit_counts_lengths_and_the_memory_budget_counts_allocations() {
        let mut waiting = Waiting::new();
        deliver(&mut waiting, 10);
        waiting.add_held(Cost { length: 1000, allocated: 100, entries: 2 });
        assert_eq!((waiting.bytes(), waiting.memory()), (1010, 110 + 3 * ENTRY_COST));
        assert!(waiting.has_room(1011) && !waiting.has_room(1010));
        assert!(waiting.ready_is_within(11) && !waiting.ready_is_within(10));
    }

    #[test]
    fn empty_packets_fill_the_limit_too() {
        let mut waiting = Waiting::new();
        (1..LEAST_ENTRIES).for_each(|_| deliver(&mut waiting, 0));
        assert!(waiting.has_room(1) && waiting.ready_is_within(1));
        deliver(&mut waiting, 0);
        assert!(!waiting.has_room(LEAST_ENTRIES * ENTRY_COST) && !waiting.ready_is_within(1));
        assert!(waiting.has_room((LEAST_ENTRIES + 1) * ENTRY_COST));
    }
}
