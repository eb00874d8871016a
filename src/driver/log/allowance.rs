//! A limit on the rate of lines, so that strangers cannot fill a disk.

use crate::Time;
use crate::protocol::{MILLISECOND, Micros, TokenBucket};

/// The time that earns one line: at most about 350 MB a day.
const PER_LINE: Micros = 50 * MILLISECOND;

pub struct Allowance {
    burst: u64,
    bucket: TokenBucket<PER_LINE>,
}

impl Allowance {
    pub const fn new(burst: usize) -> Self {
        Self { burst: burst as u64, bucket: TokenBucket::FULL }
    }

    /// Whether another line may be written, which is then counted.
    pub fn take(&mut self, now: Time) -> bool {
        self.bucket.take(self.burst, now)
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
