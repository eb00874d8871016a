//! The share of unreliable packets that get sent, in 32nds.

use crate::wire::ThrottleSettings;

/// Coprime with 32, so that drops are spread evenly.
const COUNTER_STEP: u32 = 7;

/// Programs may write any of this, so no value is trusted to be in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throttle {
    pub value: u32,
    /// The ceiling that bandwidth limits set.
    pub limit: u32,
    /// Picks the packets to drop.
    pub counter: u32,
    pub settings: ThrottleSettings,
}

impl Throttle {
    /// The value at which nothing is dropped.
    pub const FULL: u32 = 32;

    /// Fully open, with stock's settings.
    pub const fn new() -> Self {
        let settings = ThrottleSettings { interval: 5000, acceleration: 2, deceleration: 2 };
        Self { value: Self::FULL, limit: Self::FULL, counter: 0, settings }
    }

    /// Whether the next unreliable packet may be sent.
    pub fn admits(&mut self) -> bool {
        self.counter = self.counter.wrapping_add(COUNTER_STEP) % Self::FULL;
        self.counter <= self.value
    }

    pub fn open(&mut self) {
        self.value = self.value.saturating_add(self.settings.acceleration).min(self.limit);
    }

    pub fn close(&mut self) {
        self.value = self.value.saturating_sub(self.settings.deceleration);
    }

    pub fn set_limit(&mut self, limit: u32) {
        self.limit = limit;
        self.value = self.value.min(limit);
    }
}
