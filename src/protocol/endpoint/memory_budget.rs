//! The bound on what all peers together can make a host hold.
//!
//! Below the budget, only each peer's own limit applies. At the budget, a peer that holds more than its share
//! has to wait, and its commands come again. The waiting peers may all need more memory before they can give any
//! back, so one of them at a time has the turn to go on.

use super::Slot;
use crate::Time;
use crate::protocol::{HostSettings, Micros, SECOND};

/// The budget, in peers that each hold all that they may: 256 MiB by default. Ordinary games never reach it.
const FULL_PEERS: usize = 8;

/// The shares of all slots together add this fraction of the budget.
const SHARES_DIVISOR: usize = 4;

/// A peer that keeps the turn for longer while others wait is dropped, or they would all time out in its place.
const LONGEST_TURN: Micros = 10 * SECOND;

#[derive(Clone, Copy)]
struct Turn {
    slot: Slot,
    since: Time,
    /// What the peer held then. The turn ends when it holds less, so turns cannot add up.
    held: usize,
}

pub struct MemoryBudget {
    slots: usize,
    /// The bytes that all peers hold.
    used: usize,
    turn: Option<Turn>,
}

impl MemoryBudget {
    pub fn new(slots: usize) -> Self {
        Self { slots, used: 0, turn: None }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Notes that a peer which held `before` bytes now holds `after`.
    #[inline]
    pub fn replace(&mut self, before: usize, after: usize) {
        self.used = self.used - before + after;
    }

    /// Whether a peer that holds `held` bytes may take more.
    #[inline]
    pub fn admits(&self, slot: Slot, held: usize, settings: &HostSettings) -> bool {
        let budget =
            settings.maximum_waiting_data.max(settings.maximum_packet_size).saturating_mul(FULL_PEERS);
        self.used < budget
            || held <= budget / SHARES_DIVISOR / self.slots
            || self.turn.is_some_and(|turn| turn.slot == slot && held >= turn.held)
    }

    /// Notes that a peer was refused, and gives it the turn if that is free. `held_by` tells what a peer holds.
    /// Returns the peer that must be dropped for having kept the turn too long, if any.
    pub fn on_refused(&mut self, slot: Slot, now: Time, held_by: impl Fn(Slot) -> usize) -> Option<Slot> {
        let holder = self.turn.filter(|turn| held_by(turn.slot) >= turn.held);
        if holder.is_some_and(|turn| now.micros_since(turn.since) < LONGEST_TURN) {
            return None;
        }
        self.turn = Some(Turn { slot, since: now, held: held_by(slot) });
        holder.map(|turn| turn.slot)
    }

    /// Ends a peer's turn, if it has it.
    pub fn forget(&mut self, slot: Slot) {
        self.turn.take_if(|turn| turn.slot == slot);
    }

    /// Ends the turn if its peer has given memory back.
    pub fn end_finished_turn(&mut self, slot: Slot, held: usize) {
        self.turn.take_if(|turn| turn.slot == slot && held < turn.held);
    }
}
