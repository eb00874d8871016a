//! The bound on what all peers together can make a host hold.
//!
//! Below the budget, only each peer's own limit applies. At the budget, a peer that holds more than its share
//! has to wait, and its commands come again. The waiting peers may all need more memory before they can give any
//! back, so one of them at a time has the turn to go on.

use super::Slot;
use crate::Time;
use crate::protocol::{HostSettings, Micros, SECOND};

/// The budget, in peers that each hold all that they may. It is 256 MiB, which ordinary games never reach, unless
/// the program has raised a peer's limits. Lowering them leaves it alone, or honest uploads would have to wait.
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
        let most = |settings: &HostSettings| settings.maximum_waiting_data.max(settings.maximum_packet_size);
        let budget = most(settings).max(most(&HostSettings::DEFAULT)).saturating_mul(FULL_PEERS);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::testing::{Pair, START, pattern, reliable};
    use crate::protocol::{Delivery, DisconnectReason};

    /// These give ten slots a budget of 8,000 bytes, and a share of 200 each.
    const SETTINGS: HostSettings =
        HostSettings { maximum_waiting_data: 1000, maximum_packet_size: 500, ..HostSettings::DEFAULT };

    /// A budget that is used up, in which peer 1 has the turn and held 500 bytes when it got it.
    fn with_turn() -> MemoryBudget {
        let mut budget = MemoryBudget::new(10);
        budget.replace(0, 8000);
        assert_eq!(budget.on_refused(1, START, |_| 500), None);
        budget
    }

    #[test]
    fn at_the_budget_only_peers_within_their_share_may_grow() {
        let mut budget = MemoryBudget::new(10);
        budget.replace(0, 7999);
        assert!(budget.admits(0, 7999, &SETTINGS));
        budget.replace(1, 2);
        assert!(budget.admits(0, 200, &SETTINGS) && !budget.admits(0, 201, &SETTINGS));
        assert!(budget.admits(0, 201, &HostSettings { maximum_packet_size: 1001, ..SETTINGS }));
    }

    #[test]
    fn one_peer_at_a_time_has_the_turn() {
        let mut budget = with_turn();
        assert_eq!(budget.on_refused(2, START, |_| 500), None);
        budget.forget(2);
        budget.end_finished_turn(2, 0);
        budget.end_finished_turn(1, 500);
        assert!(budget.admits(1, 500, &SETTINGS) && !budget.admits(2, 500, &SETTINGS));
    }

    #[test]
    fn the_turn_ends_when_its_peer_gives_memory_back_or_leaves() {
        assert!(!with_turn().admits(1, 499, &SETTINGS));
        let ends: [fn(&mut MemoryBudget); 3] = [
            |budget| budget.end_finished_turn(1, 499),
            |budget| budget.forget(1),
            |budget| assert_eq!(budget.on_refused(2, START, |_| 499), None),
        ];
        for end in ends {
            let mut budget = with_turn();
            end(&mut budget);
            assert!(!budget.admits(1, 500, &SETTINGS));
        }
    }

    #[test]
    fn a_peer_that_keeps_the_turn_too_long_is_dropped() {
        let mut budget = with_turn();
        assert_eq!(budget.on_refused(2, START.plus_micros(10 * SECOND - 1), |_| 500), None);
        assert_eq!(budget.on_refused(2, START.plus_micros(10 * SECOND), |_| 500), Some(1));
        assert!(budget.admits(2, 500, &SETTINGS));
    }

    /// Two connections to a server whose budget peer 0 has used up, with packets that wait for a missing one.
    fn hoarded() -> Pair {
        let mut pair = Pair::connected();
        pair.connect();
        (pair.server.settings().maximum_waiting_data, pair.server.settings().maximum_packet_size) =
            (5000, 5000);
        for sequence in 2..200 {
            pair.server.inject(&[reliable(0, sequence, b"")]);
        }
        pair
    }

    #[test]
    fn a_hoarder_neither_holds_up_a_quiet_peer_nor_a_busy_one_for_ever() {
        let mut pair = hoarded();
        pair.client.send(1, 0, (b"quiet".to_vec(), 5, Delivery::Reliable)).unwrap();
        assert!(pair.run_until(|pair| pair.server.packets.len() == 1) < SECOND);
        pair.client.send(1, 0, (pattern(5000), 5000, Delivery::Reliable)).unwrap();
        pair.run_until(|pair| pair.server.packets.len() == 2);
        assert_eq!(pair.server.disconnects, [(0, 0, DisconnectReason::TimedOut)]);
    }
}
