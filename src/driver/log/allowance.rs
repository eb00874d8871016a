//! A limit on the rate of lines, so that strangers cannot fill a disk.

use crate::Time;
use crate::protocol::{MILLISECOND, Micros};

/// The time that earns one line: at most about 350 MB a day.
const PER_LINE: Micros = 50 * MILLISECOND;

/// A token bucket, kept as the time at which it is full again.
pub struct Allowance {
    burst: Micros,
    full_at: Time,
}

impl Allowance {
    pub const fn new(burst: usize) -> Self {
        Self { burst: burst as Micros * PER_LINE, full_at: Time::ZERO }
    }

    /// Whether another line may be written, which is then counted.
    pub fn take(&mut self, now: Time) -> bool {
        let full_at = self.full_at.max(now).plus_micros(PER_LINE);
        let is_allowed = full_at.micros_since(now) <= self.burst;
        if is_allowed {
            self.full_at = full_at;
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_then_twenty_lines_a_second() {
        let mut allowance = Allowance::new(100);
        let mut passed =
            |second: u64| (0..1000).filter(|_| allowance.take(Time::from_micros(second * 1_000_000))).count();
        assert_eq!([0, 1, 2, 1000].map(&mut passed), [100, 20, 20, 100]);
    }
}
