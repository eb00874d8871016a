//! Sizing the window from what each quarter of a round trip showed.

use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};

/// Stock's window with the headers of full datagrams.
const STOCK_WINDOW: f64 = 66_700.0;
const LARGEST_WINDOW: f64 = 24e6;
const LEAST_DATAGRAMS: f64 = 4.0;
/// The queue that a window above stock's may cause. A stock client's throttle reacts to about 6 ms.
const FAST_TARGET: f64 = 3e3;
/// The queue that a smaller window may cause. There stock would cause more.
const SLOW_TARGET: f64 = 12e3;
/// The most delay that is put down to jitter or frames when it does not answer to the window.
const FOREIGN_ALLOWANCE: f64 = 30e3;
const CONGESTION_MEMORY: Micros = 10 * SECOND;
/// A stock receiver's socket holds about 200 full datagrams, and may be emptied once a frame.
const BURST_CEILING: u32 = 160;
const FASTEST_GROWTH: f64 = 0.5;

/// What the acknowledgements of a short time showed.
pub struct Interval {
    pub start: Time,
    pub acknowledged: usize,
    pub lost: usize,
    pub samples: u32,
    pub least_round_trip: Micros,
    pub unattended: Micros,
    pub largest_burst: u32,
    /// Whether data waited for the window.
    pub was_limited: bool,
}

impl Interval {
    pub fn starting(start: Time) -> Self {
        Self {
            start,
            acknowledged: 0,
            lost: 0,
            samples: 0,
            least_round_trip: Micros::MAX,
            unattended: 0,
            largest_burst: 0,
            was_limited: false,
        }
    }
}

#[derive(Clone, Copy)]
enum Phase {
    Growing,
    /// The window was cut, and what was sent after `until` will show the effect.
    Draining {
        until: Time,
        window_before: f64,
        queue_before: f64,
        attempts: u8,
        growth_before: f64,
    },
    /// Another flow keeps the queue full, so only loss counts.
    Competing {
        until: Time,
        recovered_at: Time,
    },
}

pub struct WindowControl {
    window: f64,
    phase: Phase,
    /// Delay above the base that is not of our making.
    foreign: f64,
    /// The share by which the window grows each round trip.
    growth: f64,
    /// The window at the last sign of congestion.
    ceiling: f64,
    rate: f64,
    loss: f64,
    /// A window and the delivery rate that it gave.
    checkpoint: (f64, f64),
    congested_until: Time,
    last_limited: Time,
    is_at_minimum: bool,
}

impl WindowControl {
    pub fn new(now: Time) -> Self {
        Self {
            window: STOCK_WINDOW,
            phase: Phase::Growing,
            foreign: 0.0,
            growth: FASTEST_GROWTH,
            ceiling: 0.0,
            rate: 0.0,
            loss: 0.0,
            checkpoint: (0.0, 0.0),
            congested_until: Time::ZERO,
            last_limited: now,
            is_at_minimum: false,
        }
    }

    pub fn window(&self) -> usize {
        self.window as usize
    }

    pub fn has_shown_congestion(&self, now: Time) -> bool {
        self.window < STOCK_WINDOW && now < self.congested_until
    }

    pub fn is_at_minimum(&self) -> bool {
        self.is_at_minimum
    }

    /// The pacer runs faster than the window by one part in this many.
    pub fn pacing_margin(&self) -> u64 {
        8
    }

    pub fn judge(
        &mut self,
        interval: &Interval,
        now: Time,
        base: Micros,
        smoothed: Micros,
        datagram_size: usize,
    ) {
        let length = now.micros_since(interval.start) as f64;
        let round_trip = smoothed.max(MILLISECOND) as f64;
        let rounds = (length / round_trip).min(1.0);
        let datagram = datagram_size as f64;
        self.rate += (interval.acknowledged as f64 / length - self.rate) * (2.0 * rounds).min(1.0);
        let loss = interval.lost as f64 / (interval.lost + interval.acknowledged).max(1) as f64;
        self.loss += (loss - self.loss) * rounds / 2.0;
        if interval.was_limited {
            self.last_limited = now;
        } else if now.micros_since(self.last_limited) > 2 * smoothed {
            if now.micros_since(self.last_limited) > CONGESTION_MEMORY {
                *self = Self::new(self.last_limited);
            }
            return;
        }

        let risen = interval.least_round_trip.saturating_sub(base) as f64;
        let certain = (risen - interval.unattended as f64).max(0.0);
        self.foreign = self.foreign.min(certain);
        let queue = certain - self.foreign;
        let slow_target = SLOW_TARGET + 2.0 * datagram / self.rate.max(1e-3);
        let target = if self.window > STOCK_WINDOW { FAST_TARGET } else { slow_target };
        let signal = queue > target || (interval.lost > 0 && queue > FAST_TARGET / 2.0) || self.loss > 0.35;

        match self.phase {
            Phase::Growing if signal => {
                self.drain(now, queue, slow_target, round_trip, (self.window, self.growth), 0)
            }
            Phase::Growing if interval.largest_burst > BURST_CEILING => self.window *= 1.0 - 0.05 * rounds,
            Phase::Growing if interval.was_limited => self.grow(rounds, datagram, round_trip),
            Phase::Growing => {}
            Phase::Draining { until, .. }
                if interval.start < until.plus_micros(interval.least_round_trip) => {}
            Phase::Draining { .. } if !signal => self.phase = Phase::Growing,
            Phase::Draining { window_before, queue_before, attempts, growth_before, .. } => {
                if attempts == 0 || queue < queue_before * 0.7 || self.loss > 0.35 {
                    self.drain(
                        now,
                        queue,
                        slow_target,
                        round_trip,
                        (window_before, growth_before),
                        attempts + 1,
                    );
                } else if certain <= FOREIGN_ALLOWANCE {
                    (self.foreign, self.window, self.growth) = (certain, window_before, growth_before);
                    self.phase = Phase::Growing;
                } else {
                    self.window = window_before.min(STOCK_WINDOW);
                    let until = now.plus_micros((5 * SECOND).max(20 * smoothed));
                    self.phase = Phase::Competing { until, recovered_at: now };
                }
            }
            Phase::Competing { until, .. } if now >= until => self.phase = Phase::Growing,
            Phase::Competing { until, recovered_at } if interval.lost > 0 && now >= recovered_at => {
                self.window *= 0.7;
                self.phase = Phase::Competing { until, recovered_at: now.plus_micros(smoothed) };
            }
            Phase::Competing { .. } => {
                self.window = (self.window + 0.6 * datagram * rounds).min(STOCK_WINDOW)
            }
        }
        self.is_at_minimum = self.window <= LEAST_DATAGRAMS * datagram;
        self.window = self.window.clamp(LEAST_DATAGRAMS * datagram, LARGEST_WINDOW);
        if self.window < STOCK_WINDOW {
            self.congested_until = now.plus_micros(CONGESTION_MEMORY);
        }
    }

    fn grow(&mut self, rounds: f64, datagram: f64, round_trip: f64) {
        if self.window > self.ceiling * 1.05 {
            self.growth = (self.growth * (1.0 + 0.5 * rounds)).clamp(0.005, FASTEST_GROWTH);
        }
        let catching_up = ((self.ceiling - self.window) / 8.0).max(0.0);
        self.window += (datagram.max(self.window * self.growth) + catching_up) * rounds;
        // A window that the delivery rate does not follow only feeds a queue too short to be seen.
        let useful = self.rate * round_trip * (1.3 + 2.0 * self.growth) / (1.0 - self.loss.min(0.2));
        self.checkpoint = (self.window, self.rate);
        self.window = self.window.min(useful.max(STOCK_WINDOW + datagram));
    }

    fn drain(
        &mut self,
        now: Time,
        queue: f64,
        slow_target: f64,
        round_trip: f64,
        before: (f64, f64),
        attempts: u8,
    ) {
        let in_use = self.window.min(self.rate * round_trip * 1.2);
        let mut drained = in_use * (1.0 - queue / round_trip).clamp(0.3, 1.0) * 0.95;
        if self.window > STOCK_WINDOW && queue < slow_target && self.loss < 0.35 {
            drained = drained.max(STOCK_WINDOW);
        }
        self.ceiling = drained / 0.95;
        self.window = drained;
        self.growth = 0.0;
        self.phase = Phase::Draining {
            until: now.plus_micros(queue as Micros),
            window_before: before.0,
            queue_before: queue,
            attempts,
            growth_before: before.1,
        };
    }
}
