//! How many key exchanges callers may cost.

use crate::Time;
use crate::protocol::{MILLISECOND, Micros, TokenBucket};

/// Exchanges that may come at once, as when all the players of a match join.
const BURST: u64 = 64;
/// Between exchanges with callers that may have forged their address. This takes a few percent of a core.
const UNPROVEN_INTERVAL: Micros = 5 * MILLISECOND;
/// Between exchanges with one network that has returned a cookie.
const PROVEN_INTERVAL: Micros = 50 * MILLISECOND;

pub struct RateLimit {
    unproven: TokenBucket<UNPROVEN_INTERVAL>,
    /// Networks share these by a hash, so that many of them need no more memory.
    proven: [TokenBucket<PROVEN_INTERVAL>; 1 << u8::BITS],
}

impl RateLimit {
    pub fn new() -> Self {
        Self { unproven: TokenBucket::FULL, proven: [TokenBucket::FULL; 1 << u8::BITS] }
    }

    pub fn admit_unproven(&mut self, now: Time) -> bool {
        self.unproven.take(BURST, now)
    }

    pub fn admit_proven(&mut self, network_hash: u8, now: Time) -> bool {
        self.proven[usize::from(network_hash)].take(BURST, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::SECOND;

    #[test]
    fn a_network_gets_a_burst_and_then_its_rate_and_leaves_the_others_theirs() {
        let mut limit = RateLimit::new();
        let mut admitted =
            |network, now| (0..1000).filter(|_| limit.admit_proven(network, Time::from_micros(now))).count();
        assert_eq!([admitted(1, 0), admitted(1, SECOND), admitted(2, SECOND)], [64, 20, 64]);
    }
}
