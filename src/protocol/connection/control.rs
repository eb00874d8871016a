//! The order of the remote's settings.
//!
//! Commands on the control channel are applied as they arrive, so a late one could undo a newer one.

use crate::wire::Sequence;

/// The count starts one whole lap in, so that numbers from before the first stay positive.
const FIRST: u64 = 1 << u16::BITS;

/// The remote's control commands, numbered without wrapping.
pub struct ControlOrder {
    newest: u64,
    /// The command that last set the bandwidth limits.
    bandwidth: u64,
    /// The command that last set the throttle.
    throttle: u64,
}

impl ControlOrder {
    pub fn new() -> Self {
        Self { newest: FIRST, bandwidth: 0, throttle: 0 }
    }

    /// Notes any control command, and gives its number.
    pub fn note(&mut self, sequence: Sequence) -> u64 {
        let number = self.newest.wrapping_add_signed(sequence.offset_from(self.newest));
        self.newest = self.newest.max(number);
        number
    }

    /// Whether this BANDWIDTH_LIMIT is newer than all before it.
    pub fn admits_bandwidth(&mut self, sequence: Sequence) -> bool {
        let number = self.note(sequence);
        raise(&mut self.bandwidth, number)
    }

    /// Whether this THROTTLE_CONFIGURE is newer than all before it.
    pub fn admits_throttle(&mut self, sequence: Sequence) -> bool {
        let number = self.note(sequence);
        raise(&mut self.throttle, number)
    }
}

/// Raises `last` to `number`, and says whether that was higher.
fn raise(last: &mut u64, number: u64) -> bool {
    let is_newer = number > *last;
    *last = number.max(*last);
    is_newer
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_counts_only_if_it_is_the_newest_of_its_kind() {
        let mut order = ControlOrder::new();
        assert!(order.admits_throttle(Sequence(5)));
        assert!(order.admits_bandwidth(Sequence(3)));
        for stale in [1, 2, 3].map(Sequence) {
            assert!(!order.admits_throttle(stale) && !order.admits_bandwidth(stale));
        }
        assert!(order.admits_bandwidth(Sequence(4)));
    }

    #[test]
    fn a_setting_is_still_newer_after_most_of_a_lap_of_pings() {
        let mut order = ControlOrder::new();
        assert!(order.admits_throttle(Sequence(5)));
        for ping in [20_000, 40_000, 60_000] {
            order.note(Sequence(ping));
        }
        assert!(order.admits_throttle(Sequence(4)));
        assert!(!order.admits_throttle(Sequence(u16::MAX)));
    }
}
