//! Chance that depends only on a seed and the time.
//!
//! What a link does by itself, such as stalling, is looked up here. It is therefore the same whatever traffic the
//! link carries, and an idle link costs nothing.

use std::time::Duration;

use fastrand::Rng;

use crate::Time;

/// 2^64 over the golden ratio. Multiplying by it gives neighbouring numbers unrelated seeds.
const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// Each use of a schedule draws numbers of its own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Purpose {
    Wander,
    Batch,
    Stall,
    Dropout,
    Step,
}

/// A link's seed, and the time at which it was made.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub(super) seed: u64,
    pub(super) start: Time,
}

impl Schedule {
    /// Cuts time into periods of `length`, and gives the one that holds `now`.
    pub(super) fn period(self, purpose: Purpose, length: Duration, now: Time) -> Period {
        let micros = (Time::ZERO + length).as_micros().max(1);
        let start = self.start.plus_micros(now.micros_since(self.start) / micros * micros);
        Period { start, micros, seed: mix(self.seed, purpose as u64), origin: self.start }
    }
}

/// A stretch of time, and the random number that belongs to it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Period {
    pub(super) start: Time,
    micros: u64,
    seed: u64,
    origin: Time,
}

impl Period {
    pub(super) fn next(self) -> Self {
        Self { start: self.start.plus_micros(self.micros), ..self }
    }

    /// From 0 up to, but not including, 1.
    pub(super) fn draw(self) -> f64 {
        Rng::with_seed(mix(self.seed, self.start.micros_since(self.origin))).f64()
    }

    /// A random moment that leaves at least `room` before the period ends.
    pub(super) fn moment(self, room: Duration) -> Time {
        self.start + Duration::from_micros(self.micros).saturating_sub(room).mul_f64(self.draw())
    }
}

fn mix(seed: u64, number: u64) -> u64 {
    Rng::with_seed(seed ^ number.wrapping_mul(SPREAD)).u64(..)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub const SCHEDULE: Schedule = Schedule { seed: 1, start: Time::ZERO };

    pub fn millis(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    pub fn at(count: u64) -> Time {
        Time::ZERO + millis(count)
    }

    #[test]
    fn a_draw_depends_on_the_seed_the_purpose_and_the_period() {
        let draw =
            |seed, purpose, now| Schedule { seed, ..SCHEDULE }.period(purpose, millis(100), at(now)).draw();
        let first = draw(1, Purpose::Stall, 0);
        assert_eq!(first, draw(1, Purpose::Stall, 99));
        for other in [draw(2, Purpose::Stall, 0), draw(1, Purpose::Step, 0), draw(1, Purpose::Stall, 100)] {
            assert_ne!(first, other);
        }
    }

    #[test]
    fn time_counts_from_the_start_of_the_link() {
        let early = SCHEDULE.period(Purpose::Step, millis(100), at(250));
        let late = Schedule { start: at(7), ..SCHEDULE }.period(Purpose::Step, millis(100), at(257));
        assert_eq!((late.start, late.draw()), (at(207), early.draw()));
    }
}
