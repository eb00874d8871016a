//! A token bucket, with which a provider holds a fast line to the rate that was paid for (RFC 2697).
//!
//! It drops what exceeds the rate and delays nothing, so a sender gets no warning from the round trip.

use super::queue::microbits;
use crate::Time;

#[derive(Debug, Default)]
pub(super) struct Policer {
    /// How far below full the bucket was at `updated`, in millionths of a bit.
    spent: u128,
    updated: Time,
}

impl Policer {
    /// Whether `bytes` may pass a bucket of `bucket` bytes that refills at `rate` bits a second.
    pub(super) fn admits(&mut self, now: Time, bytes: u64, rate: u64, bucket: usize) -> bool {
        self.spent = self.spent.saturating_sub(now.since(self.updated).as_micros() * u128::from(rate));
        self.updated = now;
        let spent = self.spent + microbits(bytes);
        // A full bucket admits any one datagram, or a small bucket would close the link.
        let admitted = self.spent == 0 || spent <= microbits(bucket as u64);
        if admitted {
            self.spent = spent;
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::at;
    use super::*;

    #[test]
    fn a_burst_gets_the_bucket_and_a_stream_gets_the_rate() {
        let mut policer = Policer::default();
        let mut offer = |now| (0..50).filter(|_| policer.admits(at(now), 1000, 8_000_000, 10_000)).count();
        assert_eq!(offer(0), 10);
        assert_eq!((1..=100).map(&mut offer).sum::<usize>(), 100);
        assert_eq!(offer(60_000), 10);
    }

    #[test]
    fn a_bucket_smaller_than_a_datagram_still_gives_the_rate() {
        let mut policer = Policer::default();
        assert_eq!((0..100).filter(|&now| policer.admits(at(now), 1000, 800_000, 0)).count(), 10);
    }
}
