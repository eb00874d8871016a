//! A rate that drifts, as a radio's does with its signal and its neighbours.

use std::time::Duration;

use super::schedule::{Purpose, Schedule};
use crate::Time;

/// The rate heads for a new random value this often. That is several round trips, so a sender has to follow it.
const LEG: Duration = Duration::from_millis(500);
/// It gets there in steps of this length, so that a queue is served at a steady rate between two events.
const STEP: Duration = Duration::from_millis(50);

/// What multiplies the rate at `now`, within `share` of 1, and until when.
pub(super) fn factor(schedule: Schedule, share: f64, now: Time) -> (f64, Time) {
    if share <= 0.0 {
        return (1.0, Time::NEVER);
    }
    let [leg, step] = [LEG, STEP].map(|length| schedule.period(Purpose::Wander, length, now));
    let progress = step.start.since(leg.start).div_duration_f64(LEG);
    let level = leg.draw() + (leg.next().draw() - leg.draw()) * progress;
    (1.0 + share * (2.0 * level - 1.0), step.next().start)
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::{SCHEDULE, at};
    use super::*;

    #[test]
    fn the_rate_drifts_through_its_range_and_keeps_its_mean() {
        let factors: Vec<f64> = (0..20_000).map(|step| factor(SCHEDULE, 0.5, at(50 * step)).0).collect();
        assert!(factors.iter().all(|factor| (0.5..=1.5).contains(factor)));
        assert!(factors.iter().any(|&factor| factor < 0.55) && factors.iter().any(|&factor| factor > 1.45));
        assert!(factors.windows(2).all(|pair| (pair[1] - pair[0]).abs() <= 0.1));
        assert!((factors.iter().sum::<f64>() / 20_000.0 - 1.0).abs() < 0.02);
    }

    #[test]
    fn it_holds_until_the_time_given() {
        assert_eq!(factor(SCHEDULE, 0.5, at(100)), (factor(SCHEDULE, 0.5, at(149)).0, at(150)));
        assert_eq!(factor(SCHEDULE, 0.0, at(100)), (1.0, Time::NEVER));
    }
}
