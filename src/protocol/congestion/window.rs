//! Sizing the window from what each quarter of a round trip showed.
//!
//! It grows until a queue or persistent loss appears, and is then cut. A cut is also an experiment: if it costs
//! delivery rate and the signal stays, the signal is not ours. A little such delay is jitter, and is accepted.
//! More of it is a flow that fills the queue, and beside that one the window behaves as Reno's does.

use super::gauge::{Gauge, Interval};
use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};

/// Stock's window, with the headers of full datagrams.
const STOCK_WINDOW: f64 = 66_700.0;
const LARGEST_WINDOW: f64 = 24e6;
const LEAST_DATAGRAMS: f64 = 2.0;
/// The most delay that is put down to jitter or frames.
const FOREIGN_ALLOWANCE: f64 = 30e3;
/// How long stock's window stays suspect after it proved too much, and how long an unused window stays valid.
const MEMORY: Micros = 10 * SECOND;
/// How often a cut empties the queue altogether, so that the base delay stays true.
const DEEP_CUT_PERIOD: Micros = 4 * SECOND;
/// A stock receiver's socket holds about 200 full datagrams, and may be emptied once a frame.
const BURST_CEILING: f64 = 128.0;
const FASTEST_GROWTH: f64 = 0.5;

/// The figures that every decision uses. Times are in microseconds.
#[derive(Clone, Copy)]
struct Moment {
    now: Time,
    round_trip: f64,
    /// The interval's length in round trips, at most one.
    rounds: f64,
    datagram: f64,
    frame: f64,
}

/// How things stood before a series of cuts.
#[derive(Clone, Copy)]
struct Before {
    window: f64,
    growth: f64,
    rate: f64,
}

#[derive(Clone, Copy)]
enum Phase {
    /// With whether the last interval showed a queue. One alone may be a hiccup.
    Growing { is_wary: bool },
    /// What is sent after `until` will show the effect of the last cut.
    Draining { until: Time, before: Before, cuts: u8 },
    /// Another flow keeps the queue full, so only loss counts until it is time to look again.
    Competing { until: Time, recovered_at: Time },
}

pub struct WindowControl {
    window: f64,
    phase: Phase,
    gauge: Gauge,
    /// The share by which the window grows each round trip, once it is past the ceiling.
    growth: f64,
    /// The window that the path was last seen to hold without a queue.
    ceiling: f64,
    congested_until: Time,
    last_limited: Time,
    next_deep_cut: Time,
}

impl WindowControl {
    pub fn new(now: Time) -> Self {
        Self {
            window: STOCK_WINDOW,
            phase: Phase::Growing { is_wary: false },
            gauge: Gauge::default(),
            growth: FASTEST_GROWTH,
            ceiling: 0.0,
            congested_until: Time::ZERO,
            last_limited: now,
            next_deep_cut: now.plus_micros(DEEP_CUT_PERIOD),
        }
    }

    pub fn window(&self) -> usize {
        self.window as usize
    }

    pub fn has_shown_congestion(&self, now: Time) -> bool {
        self.window < STOCK_WINDOW && now < self.congested_until
    }

    pub fn judge(
        &mut self,
        interval: &Interval,
        now: Time,
        base: Micros,
        smoothed: Micros,
        datagram_size: usize,
    ) {
        let (length, round_trip) =
            (now.micros_since(interval.start) as f64, smoothed.max(MILLISECOND) as f64);
        let (rounds, frame) = ((length / round_trip).min(1.0), interval.unattended as f64);
        let at = Moment { now, round_trip, rounds, datagram: datagram_size as f64, frame };
        self.gauge.read(interval, length, rounds, base, at.datagram);
        if interval.was_limited {
            self.last_limited = now;
        } else if now.micros_since(self.last_limited) > 2 * smoothed {
            // What a flow that does not fill its window sees says nothing about the window.
            if now.micros_since(self.last_limited) > MEMORY {
                *self = Self::new(self.last_limited);
            }
            return;
        }

        let has_queue = self.gauge.queue() > self.target(at, self.window);
        // Frames hide a queue of up to their length, and drifting frames look like one. So such a delay must last,
        // and costs only what stock would not have had.
        let has_hidden_queue = self.window > STOCK_WINDOW
            && f64::from(self.gauge.suspect_intervals) * length > 8.0 * frame.max(length / 4.0);
        let is_overflowing = self.gauge.is_overflowing() || self.gauge.own_loss() > 0.3;
        match self.phase {
            Phase::Growing { is_wary }
                if (has_queue && is_wary) || is_overflowing || (has_hidden_queue && !has_queue) =>
            {
                self.cut(
                    at,
                    Before { window: self.window, growth: self.growth, rate: self.gauge.rate },
                    1,
                    is_overflowing,
                );
            }
            Phase::Growing { .. } => {
                self.phase = Phase::Growing { is_wary: has_queue };
                if interval.was_limited && !has_queue {
                    self.grow(at, interval.largest_burst);
                }
            }
            Phase::Draining { until, .. }
                if now < until.plus_micros(interval.least_round_trip + length as Micros) =>
            {
                self.gauge.forget();
            }
            Phase::Draining { before, cuts, .. } if has_queue => self.review(at, before, cuts),
            Phase::Draining { before, .. } => {
                // A large window no longer fills the link after a cut, so what delay is left is not its queue.
                if self.window > STOCK_WINDOW
                    && self.gauge.rate < 0.9 * before.rate
                    && self.gauge.delay <= FOREIGN_ALLOWANCE
                {
                    self.gauge.disown();
                }
                self.phase = Phase::Growing { is_wary: false };
            }
            Phase::Competing { until, .. } if now >= until => self.phase = Phase::Growing { is_wary: false },
            Phase::Competing { until, recovered_at } => {
                self.compete(at, interval.fates.iter().any(|fates| fates.lost > 0), until, recovered_at)
            }
        }
        self.window = self.window.clamp(LEAST_DATAGRAMS * at.datagram, LARGEST_WINDOW);
        if self.window < STOCK_WINDOW {
            self.congested_until = now.plus_micros(MEMORY);
        }
    }

    /// The queue that `window` may cause. A stock client's throttle reacts to as little as 2 ms on a short path
    /// and 6 ms on a long one. A small window needs some slack to keep its link busy, and more so under loss.
    fn target(&self, at: Moment, window: f64) -> f64 {
        let path = at.round_trip - self.gauge.delay;
        let slack = 2.0 * at.datagram / self.gauge.rate.max(1e-3);
        let for_loss = if window > STOCK_WINDOW { 0.0 } else { self.gauge.ambient_loss() * (path + 20e3) };
        (path / 4.0).clamp(1e3, 3e3) + slack + for_loss + 4.0 * self.gauge.jitter
    }

    fn grow(&mut self, at: Moment, burst: u32) {
        // The square root lets a smaller flow gain on a larger one. The round trip bounds the overshoot.
        let steady = (self.window * 5e5).sqrt() * (3e3 / at.round_trip).min(0.025);
        let steady = if self.window > STOCK_WINDOW { steady.max(at.datagram) } else { at.datagram };
        if self.window > self.ceiling * 1.03 + 2.0 * at.datagram {
            self.growth =
                (self.growth.max(steady / self.window) * (1.0 + 0.4 * at.rounds)).min(FASTEST_GROWTH);
        }
        let grown = self.window + steady.max(self.window * self.growth) * at.rounds;
        let in_use = self.gauge.rate * at.round_trip;
        // A window that the delivery rate does not follow is not the limit.
        let useful = (in_use * (1.5 + 2.0 * self.growth)).max(self.window);
        // One large burst may be a hiccup, so it only starts to shrink the window.
        let fitting =
            (in_use * BURST_CEILING / f64::from(burst.max(1))).max(self.window * (1.0 - 0.1 * at.rounds));
        self.window = grown.min(useful.min(fitting).max(STOCK_WINDOW));
    }

    fn cut(&mut self, at: Moment, before: Before, cuts: u8, is_overflowing: bool) {
        let (gauge, queue) = (&self.gauge, self.gauge.queue());
        let in_use = self.window.min(gauge.rate * at.round_trip * 1.5);
        let lossless = if is_overflowing { 1.0 - gauge.own_loss().min(0.5) } else { 1.0 };
        let without = |queue: f64| in_use * lossless * (1.0 - queue.max(0.0) / at.round_trip).max(0.5);
        self.ceiling = without(queue);

        let small_target = self.target(at, STOCK_WINDOW);
        let is_deep = at.now >= self.next_deep_cut;
        let mut small = if is_deep { self.ceiling } else { without(queue - small_target / 2.0) };
        if is_overflowing || cuts > 1 {
            small = small.min(self.ceiling).min(self.window * 0.8);
        }
        // A large window goes well below the ceiling, which leaves room for a newer flow and keeps the queue empty.
        let floor =
            if queue < small_target && !is_overflowing { STOCK_WINDOW } else { small.min(STOCK_WINDOW) };
        let window = if self.window > STOCK_WINDOW { (self.ceiling * 0.8).max(floor) } else { small };
        if is_deep {
            self.next_deep_cut = at.now.plus_micros(DEEP_CUT_PERIOD);
        }
        let until = at.now.plus_micros(queue.min(at.round_trip / 4.0) as Micros);
        (self.window, self.growth, self.phase) = (window, 0.0, Phase::Draining { until, before, cuts });
        self.gauge.forget();
    }

    /// Decides about a signal that has outlasted a cut.
    fn review(&mut self, at: Moment, mut before: Before, cuts: u8) {
        // A rate that fell by more than the window did was the link's own doing.
        before.rate = before.rate.min(self.gauge.rate * before.window / self.window);
        let is_at_minimum = self.window <= LEAST_DATAGRAMS * at.datagram;
        let is_foreign = cuts > 1 && self.gauge.rate < 0.8 * before.rate;
        if !is_foreign && is_at_minimum {
            self.phase = Phase::Growing { is_wary: false };
        } else if !is_foreign {
            self.cut(at, before, cuts.saturating_add(1), self.gauge.own_loss() > 0.1);
        } else if self.gauge.delay <= FOREIGN_ALLOWANCE {
            self.gauge.disown();
            (self.window, self.growth, self.ceiling) = (before.window, before.growth, before.window);
            self.phase = Phase::Growing { is_wary: false };
        } else {
            self.window = before.window.min(STOCK_WINDOW);
            let until = at.now.plus_micros((8 * SECOND).max(30 * at.round_trip as Micros));
            self.phase =
                Phase::Competing { until, recovered_at: at.now.plus_micros(at.round_trip as Micros) };
        }
    }

    fn compete(&mut self, at: Moment, has_lost: bool, until: Time, recovered_at: Time) {
        if has_lost && at.now >= recovered_at {
            self.window *= 0.75;
            self.phase =
                Phase::Competing { until, recovered_at: at.now.plus_micros((1.5 * at.round_trip) as Micros) };
        } else {
            // The other flow's round trip has no frames in it.
            let rounds = at.rounds * at.round_trip / (at.round_trip - at.frame).max(at.round_trip / 2.0);
            self.window = (self.window + at.datagram * rounds).min(1.15 * STOCK_WINDOW);
        }
    }
}
