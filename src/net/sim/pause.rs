//! When a link stalls or drops out, as it does while a radio scans or changes its mast.

use std::ops::Range;
use std::time::Duration;

use super::schedule::{Purpose, Schedule};
use crate::Time;

/// The pause that holds `now`, or else the next. Each period of `every` has one, at a random moment.
pub(super) fn current_or_next(
    schedule: Schedule,
    purpose: Purpose,
    length: Duration,
    every: Duration,
    now: Time,
) -> Range<Time> {
    if length.is_zero() {
        return Time::NEVER..Time::NEVER;
    }
    // The link is up at least half of the time, so that what waits gets through in the end.
    let period = schedule.period(purpose, every.max(length.saturating_mul(2)), now);
    let start = period.moment(length);
    let start = if now < start + length { start } else { period.next().moment(length) };
    start..start + length
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::{SCHEDULE, at, millis};
    use super::*;

    fn paused_millis_in_a_minute(length: u64, every: u64) -> usize {
        let is_paused = |now: &Time| {
            let pause = current_or_next(SCHEDULE, Purpose::Stall, millis(length), millis(every), *now);
            assert!(pause.end > *now);
            pause.contains(now)
        };
        (0..60_000).map(at).filter(is_paused).count()
    }

    #[test]
    fn each_period_has_one_pause_of_the_length_asked_for() {
        assert_eq!(paused_millis_in_a_minute(150, 3000), 20 * 150);
        assert_eq!(paused_millis_in_a_minute(0, 3000), 0);
    }

    #[test]
    fn pauses_take_at_most_half_of_the_time() {
        assert_eq!(paused_millis_in_a_minute(1000, 0), 30_000);
    }
}
