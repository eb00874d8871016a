//! How long a silent peer is given.
//!
//! Programs are tuned to stock's schedule: it doubles its resend timeout, and gives up at the first resend
//! that is past the minimum time and has doubled up to the limit. Our probes come faster, so the verdict is
//! worked out from that schedule and not from them.

use super::{MILLISECOND, Metrics, Micros};

/// Stock's whole-millisecond averages stick up to 7 ms above the round trip and 3 ms above its variance.
const STICKING: u64 = 7 + 4 * 3;

/// The silence after which a peer that has ignored `probes` probes is dropped.
pub fn patience(metrics: &Metrics, probes: u32) -> Micros {
    let maximum = u64::from(metrics.timeout_maximum);
    let doublings = u64::from(metrics.timeout_limit).next_power_of_two().ilog2();
    if probes < doublings {
        return maximum * MILLISECOND;
    }
    // A longer resend timeout can end stock's schedule sooner, so take the latest end over all likely ones.
    let shortest = u64::from(metrics.rtt).saturating_sub(7).max(1);
    let longest = u64::from(metrics.rtt) + 4 * u64::from(metrics.rtt_variance) + STICKING;
    let timeouts_until = |resend: u32| (2u64 << resend) - 1;
    let before_minimum = u64::from(metrics.timeout_minimum).saturating_sub(1);
    let later_ends = (doublings + 1..=32).map_while(|resend| {
        let timeout = longest.min(before_minimum / timeouts_until(resend - 1));
        (timeout >= shortest).then(|| timeout * timeouts_until(resend))
    });
    later_ends.fold(longest.saturating_mul(timeouts_until(doublings)), u64::max).min(maximum) * MILLISECOND
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patience_at(rtt: u32) -> Micros {
        patience(&Metrics { rtt, ..Metrics::new(1392) }, 100) / MILLISECOND
    }

    #[test]
    fn default_settings_give_stocks_times() {
        assert!((9000..=10_000).contains(&patience_at(20)));
        assert!((16_000..17_000).contains(&patience_at(250)));
        assert_eq!(patience_at(500), 30_000);
    }

    #[test]
    fn extreme_settings_stay_within_the_maximum() {
        for value in [0, 1, u32::MAX] {
            let extreme =
                Metrics { rtt: value, rtt_variance: value, timeout_limit: value, ..Metrics::new(0) };
            assert!(
                patience(&Metrics { timeout_minimum: value, ..extreme }, u32::MAX) <= 30_000 * MILLISECOND
            );
        }
    }
}
