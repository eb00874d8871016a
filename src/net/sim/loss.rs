//! Random loss. Runs of losses follow Gilbert's model: a good state loses nothing, and a bad one everything.

use fastrand::Rng;

/// Whether a datagram is lost, on a link that loses `share` of them in runs with a mean length of `burst`.
pub(super) fn loses(random: &mut Rng, share: f64, burst: f64, lost_the_last: bool) -> bool {
    if burst > 1.0 && share > 0.0 && share < 1.0 {
        let odds = share / (1.0 - share);
        // At a high loss, runs must be longer than was asked for.
        let ending = 1.0 / burst.max(odds);
        happens(random, if lost_the_last { 1.0 - ending } else { ending * odds })
    } else {
        happens(random, share)
    }
}

/// Draws no number for what cannot happen, so that an unused setting leaves a seeded run as it is.
pub(super) fn happens(random: &mut Rng, chance: f64) -> bool {
    chance > 0.0 && random.f64() < chance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loss_has_the_share_and_the_runs_asked_for() {
        for (share, burst, expected_run) in [(0.05, 1.0, 1.0 / 0.95), (0.05, 4.0, 4.0), (0.8, 2.0, 4.0)] {
            let (mut random, mut last, mut lost, mut runs) = (Rng::with_seed(1), false, 0.0, 0.0);
            for _ in 0..200_000 {
                let is_lost = loses(&mut random, share, burst, last);
                lost += f64::from(is_lost);
                runs += f64::from(is_lost && !last);
                last = is_lost;
            }
            assert!((lost / 200_000.0 / share - 1.0).abs() < 0.08, "lost {lost}");
            assert!((lost / runs / expected_run - 1.0).abs() < 0.08, "{runs} runs");
        }
    }
}
