//! Delivery in batches: a radio waits for its turn, and then hands over all that has gathered.

use std::time::Duration;

use super::schedule::{Purpose, Schedule};
use crate::Time;

/// When a datagram that is `ready` is handed over. Each `interval` has one batch, at a random moment.
pub(super) fn release(schedule: Schedule, interval: Duration, ready: Time) -> Time {
    if interval.is_zero() {
        return ready;
    }
    let period = schedule.period(Purpose::Batch, interval, ready);
    let batch = period.moment(Duration::ZERO);
    if ready <= batch { batch } else { period.next().moment(Duration::ZERO) }
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::{SCHEDULE, at, millis};
    use super::*;

    #[test]
    fn datagrams_gather_into_one_batch_for_each_interval() {
        let mut batches = Vec::new();
        for ready in (0..10_000).map(at) {
            let batch = release(SCHEDULE, millis(20), ready);
            assert!((ready..ready + millis(40)).contains(&batch));
            batches.push(batch);
        }
        assert!(batches.is_sorted());
        batches.dedup();
        assert!((490..=501).contains(&batches.len()), "{}", batches.len());
    }
}
