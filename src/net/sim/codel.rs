//! CoDel (RFC 8289): a queue that drops ever more often while its delay stays above a target.

use std::time::Duration;

use crate::Time;

/// How long the delay may stay above the target: the RFC's allowance for a sender to react.
const INTERVAL: Duration = Duration::from_millis(100);
/// A queue of one full datagram is never too long, however slow the link is.
const MTU_BYTES: u64 = 1500;
/// If the delay is back within this time, dropping resumes at the pace that last cured it.
const MEMORY: Duration = INTERVAL.saturating_mul(16);

#[derive(Debug, Default)]
pub(super) struct Codel {
    above_target_since: Option<Time>,
    is_dropping: bool,
    next_drop: Time,
    /// The RFC's `count`, which sets the pace of drops, and its value when dropping last began.
    count: u32,
    first_count: u32,
}

impl Codel {
    /// Whether to drop a datagram that has `waited` for its turn, and has `bytes_behind` it.
    pub(super) fn drops(&mut self, now: Time, waited: Duration, bytes_behind: u64, target: Duration) -> bool {
        if waited < target || bytes_behind <= MTU_BYTES {
            (self.above_target_since, self.is_dropping) = (None, false);
            return false;
        }
        let since = *self.above_target_since.get_or_insert(now);
        if now < if self.is_dropping { self.next_drop } else { since + INTERVAL } {
            return false;
        }
        if self.is_dropping {
            self.count = self.count.saturating_add(1);
        } else {
            let is_relapse = now.since(self.next_drop) < MEMORY;
            self.count = if is_relapse { (self.count - self.first_count).max(1) } else { 1 };
            (self.first_count, self.next_drop, self.is_dropping) = (self.count, now, true);
        }
        self.next_drop += INTERVAL.div_f64(f64::from(self.count).sqrt());
        true
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::super::schedule::tests::{at, millis};
    use super::*;

    /// The milliseconds in which it drops, with a datagram in each.
    fn drops(codel: &mut Codel, times: Range<u64>, waited: u64, bytes_behind: u64) -> Vec<u64> {
        times.filter(|&now| codel.drops(at(now), millis(waited), bytes_behind, millis(5))).collect()
    }

    #[test]
    fn a_standing_queue_meets_drops_at_the_interval_over_the_root_of_their_count() {
        assert_eq!(drops(&mut Codel::default(), 0..400, 5, 9000), [100, 200, 271, 329, 379]);
    }

    #[test]
    fn short_delays_short_queues_and_passing_bursts_are_spared() {
        let mut codel = Codel::default();
        assert_eq!(drops(&mut codel, 0..1000, 4, 9000), []);
        assert_eq!(drops(&mut codel, 1000..1099, 50, 9000), []);
        assert_eq!(drops(&mut codel, 1099..2000, 50, 1500), []);
    }

    #[test]
    fn only_an_early_relapse_resumes_at_the_old_pace() {
        for (relapse, gap) in [(500, 50), (5000, 100)] {
            let mut codel = Codel::default();
            drops(&mut codel, 0..400, 5, 9000);
            drops(&mut codel, 400..401, 0, 0);
            assert_eq!(
                drops(&mut codel, relapse..relapse + 300, 5, 9000)[..2],
                [relapse + 100, relapse + 100 + gap]
            );
        }
    }
}
