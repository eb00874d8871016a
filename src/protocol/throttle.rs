//! The share of unreliable packets that get sent, in 32nds.

use super::Metrics;

/// The throttle at which nothing is dropped.
pub const FULL_THROTTLE: u32 = 32;
/// Coprime with 32, so that drops are spread evenly.
const COUNTER_STEP: u32 = 7;

impl Metrics {
    /// Whether the next unreliable packet may be sent.
    pub(super) fn throttle_admits(&mut self) -> bool {
        self.throttle_counter = self.throttle_counter.wrapping_add(COUNTER_STEP) % FULL_THROTTLE;
        self.throttle_counter <= self.throttle
    }

    pub(super) fn open_throttle(&mut self) {
        self.throttle = self.throttle.saturating_add(self.throttle_acceleration).min(self.throttle_limit);
    }

    pub(super) fn close_throttle(&mut self) {
        self.throttle = self.throttle.saturating_sub(self.throttle_deceleration);
    }

    /// Applies the ceiling that bandwidth limits set.
    pub(super) fn limit_throttle(&mut self, limit: u32) {
        self.throttle_limit = limit;
        self.throttle = self.throttle.min(limit);
    }

    /// Steps the throttle by a round trip that the program measured, judged against the last interval's.
    /// Gives the direction of the step.
    #[cfg(feature = "capi")]
    pub fn step_throttle(&mut self, rtt: u32) -> i32 {
        let (usual, spread) = (u64::from(self.last_rtt), u64::from(self.last_rtt_variance));
        if usual <= spread {
            self.throttle = self.throttle_limit;
            return 0;
        }
        match u64::from(rtt) {
            fast if fast <= usual => {
                self.open_throttle();
                1
            }
            slow if slow > usual + 2 * spread => {
                self.close_throttle();
                -1
            }
            _ => 0,
        }
    }
}
