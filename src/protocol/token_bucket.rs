//! A limit on how often something may happen.

use super::Micros;
use crate::Time;

/// A token bucket that earns a token each `INTERVAL`, kept as the time at which it is full again.
#[derive(Clone, Copy)]
pub struct TokenBucket<const INTERVAL: Micros>(Time);

impl<const INTERVAL: Micros> TokenBucket<INTERVAL> {
    pub const FULL: Self = Self(Time::ZERO);

    /// Takes a token, if there is one. The full bucket holds `burst`.
    pub fn take(&mut self, burst: u64, now: Time) -> bool {
        let full_at = self.0.max(now).plus_micros(INTERVAL);
        let has_token = full_at.micros_since(now) <= burst * INTERVAL;
        if has_token {
            self.0 = full_at;
        }
        has_token
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_then_one_in_each_interval() {
        let mut bucket = TokenBucket::<10>::FULL;
        let passed = |now| (0..100).filter(|_| bucket.take(5, Time::from_micros(now))).count();
        assert_eq!([0, 9, 10, 30, 1000].map(passed), [5, 0, 1, 2, 5]);
    }
}
