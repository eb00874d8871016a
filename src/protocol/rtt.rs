//! The smoothed round trip (RFC 6298).

use super::{MILLISECOND, Metrics, Micros};

/// No stamp can show a longer round trip.
const LONGEST: Micros = 65_535 * MILLISECOND;
/// Covers a remote that was polling and now sleeps briefly, which no variance predicts.
const LEAST_MARGIN: Micros = 10 * MILLISECOND;

pub struct RoundTrip {
    smoothed: Micros,
    variation: Micros,
    latest: Option<Micros>,
    /// The two figures as the program last saw them.
    published: (u32, u32),
}

impl RoundTrip {
    pub fn new() -> Self {
        let initial = Metrics::INITIAL_RTT;
        Self {
            smoothed: Micros::from(initial) * MILLISECOND,
            variation: 0,
            latest: None,
            published: (initial, 0),
        }
    }

    /// Takes over figures that the program has written.
    pub fn adopt(&mut self, metrics: &Metrics) {
        if self.published != (metrics.rtt, metrics.rtt_variance) {
            self.published = (metrics.rtt, metrics.rtt_variance);
            self.smoothed = (Micros::from(metrics.rtt) * MILLISECOND).min(LONGEST);
            self.variation = (Micros::from(metrics.rtt_variance) * MILLISECOND).min(LONGEST);
        }
    }

    pub fn sample(&mut self, sample: Micros, metrics: &mut Metrics, clock: u32) {
        let sample = sample.min(LONGEST);
        self.adopt(metrics);
        if self.latest.replace(sample).is_some() {
            self.variation = (3 * self.variation + self.smoothed.abs_diff(sample)) / 4;
            self.smoothed = (7 * self.smoothed + sample) / 8;
        } else {
            (self.smoothed, self.variation) = (sample, sample / 2);
        }
        let rounded = |time: Micros| ((time + MILLISECOND / 2) / MILLISECOND) as u32;
        self.published = (rounded(self.smoothed).max(1), rounded(self.variation));
        metrics.note_round_trip(self.published.0, self.published.1, clock);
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

    /// How long an acknowledgement may take before a probe is sent.
    pub fn resend_timeout(&self) -> Micros {
        match self.latest {
            Some(_) => self.expected() + (4 * self.variation).max(LEAST_MARGIN).max(self.smoothed / 8),
            None => (self.smoothed + 4 * self.variation).max(LEAST_MARGIN),
        }
    }
}
