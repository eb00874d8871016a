//! The share of unreliable packets that get sent, in 32nds.
//!
//! Bandwidth limits and programs lower it, and a counter then picks the packets to drop. Under congestion the
//! window picks them, and the throttle is lowered to show it.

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

/// A bit for each of the last 32 unreliable packets: whether it was dropped for congestion.
#[derive(Default)]
pub struct RecentDrops(u32);

impl Throttle {
    /// The value at which nothing is dropped.
    pub const FULL: u32 = 32;

    /// Fully open, with stock's settings.
    pub const fn new() -> Self {
        let settings = ThrottleSettings { interval: 5000, acceleration: 2, deceleration: 2 };
        Self { value: Self::FULL, limit: Self::FULL, counter: 0, settings }
    }

    /// Whether the next unreliable packet may be sent. Unless it `fits` the congestion window, only a deceleration
    /// of zero lets it go.
    #[inline]
    pub fn admits(&mut self, fits: bool, drops: &mut RecentDrops) -> bool {
        let is_dropped = !fits && self.settings.deceleration > 0;
        let mut level = self.value;
        if is_dropped || drops.0 != 0 {
            level = self.record(is_dropped, drops);
        }
        self.counter = self.counter.wrapping_add(COUNTER_STEP) % Self::FULL;
        !is_dropped && self.counter <= level
    }

    /// Opens by a step for an acknowledgement. Without congestion, drops fade even if no more packets are sent.
    pub fn on_acknowledged(&mut self, is_congested: bool, drops: &mut RecentDrops) {
        if drops.0 == 0 {
            self.open();
        } else if !is_congested {
            (0..self.settings.acceleration.clamp(1, Self::FULL)).for_each(|_| _ = self.record(false, drops));
        }
    }

    /// Notes a packet's fate, and gives the value as it would be without congestion.
    fn record(&mut self, is_dropped: bool, drops: &mut RecentDrops) -> u32 {
        let level = self.value.saturating_add(drops.0.count_ones()).min(self.limit);
        drops.0 = drops.0 << 1 | u32::from(is_dropped);
        self.value = level.saturating_sub(drops.0.count_ones());
        level
    }

    pub fn open(&mut self) {
        self.value = self.value.saturating_add(self.settings.acceleration).min(self.limit);
    }

    #[cfg(feature = "capi")]
    pub fn close(&mut self) {
        self.value = self.value.saturating_sub(self.settings.deceleration);
    }

    pub fn set_limit(&mut self, limit: u32) {
        self.limit = limit;
        self.value = self.value.min(limit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 64 packets are sent, if every `spacing`th does not fit the window.
    fn sent(throttle: &mut Throttle, drops: &mut RecentDrops, spacing: u32) -> usize {
        (1..=64).filter(|number| throttle.admits(number % spacing != 0, drops)).count()
    }

    #[test]
    fn the_value_shows_drops_for_congestion_and_causes_no_more() {
        let (mut throttle, mut drops) = (Throttle::new(), RecentDrops::default());
        assert_eq!((sent(&mut throttle, &mut drops, 4), throttle.value), (48, 24));
        (0..32).for_each(|_| throttle.on_acknowledged(false, &mut drops));
        assert_eq!(throttle.value, Throttle::FULL);
    }

    #[test]
    fn without_deceleration_only_a_limit_drops() {
        let (mut throttle, mut drops) = (Throttle::new(), RecentDrops::default());
        throttle.settings.deceleration = 0;
        assert_eq!(sent(&mut throttle, &mut drops, 1), 64);
        throttle.set_limit(15);
        assert_eq!(sent(&mut throttle, &mut drops, 1), 32);
    }
}
