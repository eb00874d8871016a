//! The path's delay without a queue, and how much has been added to it lately.

use crate::Time;
use crate::protocol::{Micros, SECOND};

/// The base is the least round trip of the last one or two of these, so that it follows a new route.
const BASE_PERIOD: Micros = 10 * SECOND;
/// The recent delay is the least of between one and two times this many samples.
const RECENT_SAMPLES: u8 = 4;

/// The minimum of the current and the previous batch of samples.
#[derive(Clone, Copy)]
struct RunningMinimum([Micros; 2]);

impl RunningMinimum {
    const EMPTY: Self = Self([Micros::MAX; 2]);

    fn add(&mut self, sample: Micros, starts_batch: bool) {
        self.0 = if starts_batch { [sample, self.0[0]] } else { [self.0[0].min(sample), self.0[1]] };
    }

    fn get(self) -> Option<Micros> {
        Some(self.0[0].min(self.0[1])).filter(|&least| least != Micros::MAX)
    }
}

pub struct Delay {
    base: RunningMinimum,
    base_since: Time,
    recent: RunningMinimum,
    samples: u8,
}

impl Delay {
    pub fn new(now: Time) -> Self {
        Self { base: RunningMinimum::EMPTY, base_since: now, recent: RunningMinimum::EMPTY, samples: 0 }
    }

    /// Takes a round trip, of which up to `unattended` was spent waiting for our own program.
    pub fn sample(&mut self, now: Time, round_trip: Micros, unattended: Micros) {
        let expired = now.micros_since(self.base_since) >= BASE_PERIOD;
        if expired {
            self.base_since = now;
        }
        self.base.add(round_trip, expired);
        self.samples = (self.samples + 1) % RECENT_SAMPLES;
        self.recent.add(round_trip.saturating_sub(unattended), self.samples == 0);
    }

    pub fn base(&self) -> Micros {
        self.base.get().unwrap_or(0)
    }

    /// How far the recent minimum is above the base.
    pub fn rise(&self) -> Micros {
        self.recent.get().unwrap_or(0).saturating_sub(self.base())
    }
}
