//! The smoothed round trip (RFC 6298).

use crate::protocol::{MILLISECOND, Micros};

/// Stamps count milliseconds in 16 bits, so none can show a longer round trip.
const LONGEST: Micros = 65_535 * MILLISECOND;

/// The least that a resend waits beyond the round trip. A remote that has answered at once so far may still sleep
/// for a moment, and the variation gives no warning of that.
const LEAST_MARGIN: Micros = 10 * MILLISECOND;

pub struct RttEstimator {
    smoothed: Micros,
    variation: Micros,
    latest: Option<Micros>,
}

impl RttEstimator {
    /// What stock assumes until it has measured a round trip.
    pub const INITIAL: Micros = 500 * MILLISECOND;

    pub const fn new() -> Self {
        Self { smoothed: Self::INITIAL, variation: 0, latest: None }
    }

    /// Takes in a round trip with the RFC's weights: a quarter for the variation and an eighth for the average.
    pub fn sample(&mut self, sample: Micros) {
        let sample = sample.min(LONGEST);
        if self.latest.replace(sample).is_some() {
            self.variation = (3 * self.variation + self.smoothed.abs_diff(sample)) / 4;
            self.smoothed = (7 * self.smoothed + sample) / 8;
        } else {
            (self.smoothed, self.variation) = (sample, sample / 2);
        }
    }

    /// The estimate and its variation in whole milliseconds, as programs see them.
    pub fn as_millis(&self) -> (u32, u32) {
        let rounded = |time: Micros| ((time + MILLISECOND / 2) / MILLISECOND) as u32;
        (rounded(self.smoothed).max(1), rounded(self.variation))
    }

    /// Goes on from a program's figures, unless they are the ones that it was shown.
    pub fn set_millis(&mut self, (smoothed, variation): (u32, u32)) {
        if self.as_millis() != (smoothed, variation) {
            self.smoothed = (Micros::from(smoothed) * MILLISECOND).min(LONGEST);
            self.variation = (Micros::from(variation) * MILLISECOND).min(LONGEST);
        }
    }

    pub fn smoothed(&self) -> Micros {
        self.smoothed
    }

    pub fn variation(&self) -> Micros {
        self.variation
    }

    /// The round trip to expect now: the average lags when the delay jumps.
    pub fn expected(&self) -> Micros {
        self.smoothed.max(self.latest.unwrap_or(0))
    }

    /// How long an acknowledgement may take before a command is sent again. The margin is the RFC's four
    /// variations, or an eighth of the round trip on a path so steady that those come to less.
    pub fn resend_timeout(&self) -> Micros {
        match self.latest {
            Some(_) => self.expected() + (4 * self.variation).max(LEAST_MARGIN).max(self.smoothed / 8),
            None => (self.smoothed + 4 * self.variation).max(LEAST_MARGIN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An estimator that has taken `samples`, in milliseconds.
    fn after(samples: &[u64]) -> RttEstimator {
        let mut rtt = RttEstimator::new();
        samples.iter().for_each(|sample| rtt.sample(sample * MILLISECOND));
        rtt
    }

    #[test]
    fn the_first_sample_replaces_the_guess_and_later_ones_are_averaged() {
        assert_eq!(after(&[]).as_millis(), (500, 0));
        assert_eq!(after(&[80]).as_millis(), (80, 40));
        assert_eq!(after(&[80, 160]).as_millis(), (90, 50));
        assert_eq!(after(&[0]).as_millis(), (1, 0));
        assert_eq!(after(&[1_000_000]).smoothed(), 65_535_000);
    }

    #[test]
    fn the_resend_timeout_follows_a_jump_at_once() {
        assert_eq!(after(&[]).resend_timeout(), 500 * MILLISECOND);
        assert_eq!(after(&[80, 160]).resend_timeout(), (160 + 4 * 50) * MILLISECOND);
    }

    #[test]
    fn a_steady_round_trip_still_leaves_a_margin() {
        assert_eq!(after(&[8; 50]).resend_timeout(), 18 * MILLISECOND);
        assert_eq!(after(&[800; 50]).resend_timeout(), 900 * MILLISECOND);
    }

    #[test]
    fn a_programs_figures_count_only_if_it_changed_them() {
        let mut rtt = RttEstimator::new();
        rtt.sample(1600);
        rtt.set_millis((2, 1));
        assert_eq!((rtt.smoothed(), rtt.variation()), (1600, 800));
        rtt.set_millis((30, 5));
        assert_eq!((rtt.smoothed(), rtt.variation()), (30_000, 5000));
        rtt.set_millis((u32::MAX, u32::MAX));
        assert_eq!((rtt.smoothed(), rtt.variation()), (LONGEST, LONGEST));
    }

    #[test]
    fn a_programs_figures_set_the_first_resend_timeout() {
        let mut rtt = RttEstimator::new();
        rtt.set_millis((30, 5));
        assert_eq!(rtt.resend_timeout(), 50 * MILLISECOND);
    }
}
