//! Sudden changes of delay and rate, as when a route changes or a signal fades.

use std::time::Duration;

use super::Conditions;
use super::schedule::{Purpose, Schedule};
use crate::Time;

/// The rate at `now`, before it wanders, and until when.
pub(super) fn rate(schedule: Schedule, conditions: &Conditions, now: Time) -> (u64, Time) {
    let change = schedule.start + conditions.later_after;
    match conditions.later_rate {
        None => (conditions.rate, Time::NEVER),
        Some(_) if now < change => (conditions.rate, change),
        Some(later) => (later, Time::NEVER),
    }
}

/// The delay at `now`, before jitter.
pub(super) fn delay(schedule: Schedule, conditions: &Conditions, now: Time) -> Duration {
    let later = conditions.later_delay.filter(|_| now >= schedule.start + conditions.later_after);
    let delay = later.unwrap_or(conditions.delay);
    if conditions.step.is_zero() {
        return delay;
    }
    let period = schedule.period(Purpose::Step, conditions.step_every, now);
    delay.saturating_add(conditions.step.mul_f64(period.draw()))
}

/// No delay is ever less than this.
pub(super) fn least_delay(conditions: &Conditions) -> Duration {
    conditions.delay.min(conditions.later_delay.unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::{SCHEDULE, at, millis};
    use super::*;

    #[test]
    fn later_values_take_over_for_good() {
        let conditions = "delay=50 rate=8bit later_delay=20 later_rate=2bit later_after=3".parse().unwrap();
        let both = |now| (delay(SCHEDULE, &conditions, at(now)), rate(SCHEDULE, &conditions, at(now)));
        assert_eq!(both(2999), (millis(50), (8, at(3000))));
        assert_eq!(both(3000), (millis(20), (2, Time::NEVER)));
        assert_eq!(least_delay(&conditions), millis(20));
    }

    #[test]
    fn a_step_lasts_for_its_period() {
        let conditions = "delay=50 step=20 step_every=2".parse().unwrap();
        let mut delays: Vec<_> = (0..20_000).map(|now| delay(SCHEDULE, &conditions, at(now))).collect();
        delays.dedup();
        assert_eq!(delays.len(), 10);
        assert!(delays.iter().all(|delay| (millis(50)..=millis(70)).contains(delay)));
    }
}
