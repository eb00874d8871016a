//! The smoothed round trip (RFC 6298).

use crate::protocol::{MILLISECOND, Micros};

/// No stamp can show a longer round trip.
const LONGEST: Micros = 65_535 * MILLISECOND;

/// Covers a remote that was polling and now sleeps briefly, which no variation predicts.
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

    /// How long an acknowledgement may take before a command is sent again.
    pub fn resend_timeout(&self) -> Micros {
        match self.latest {
            Some(_) => self.expected() + (4 * self.variation).max(LEAST_MARGIN).max(self.smoothed / 8),
            None => (self.smoothed + 4 * self.variation).max(LEAST_MARGIN),
        }
    }
}
