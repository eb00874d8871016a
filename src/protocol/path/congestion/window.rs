//! Sizing the window from what each quarter of a round trip showed.
//!
//! It grows until a queue or persistent loss appears, and is then cut. A cut is also an experiment: if the delay
//! outlasts it, the delay is not ours. A little such delay is jitter, and is accepted. More of it is a flow that
//! fills the queue, and beside that one the window behaves as Reno's does.

use super::gauge::{Gauge, Interval};
use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};

/// Stock's window, with the headers of full datagrams. A window above it is called large.
const STOCK_WINDOW: f64 = 66_700.0;
const LARGEST_WINDOW: f64 = 24e6;
const LEAST_DATAGRAMS: f64 = 2.0;
/// How long stock's window stays suspect after it proved too much, and how long an unused window stays valid.
const MEMORY: Micros = 10 * SECOND;
/// How often a cut empties the queue altogether, so that the base delay stays true.
const DEEP_CUT_PERIOD: Micros = 4 * SECOND;
/// A stock receiver's socket holds about 200 full datagrams, and may be emptied once a frame.
const BURST_CEILING: f64 = 128.0;
/// A pause between service calls is a frame from this length on.
const LEAST_FRAME: f64 = 4e3;
const FASTEST_GROWTH: f64 = 0.5;
/// The most delay that is put down to a remote's frames, and to strong jitter.
const FOREIGN_ALLOWANCE: f64 = 30e3;
const JITTER_ALLOWANCE: f64 = 45e3;
/// Ineffectual cuts in a row that show a competitor.
const CUTS_TO_COMPETE: u8 = 3;

/// The figures that every decision uses. Times are in microseconds.
#[derive(Clone, Copy)]
struct Moment {
    now: Time,
    round_trip: f64,
    base: f64,
    /// The interval's length in round trips, at most one.
    rounds: f64,
    datagram: f64,
    frame: f64,
}

impl Moment {
    /// The time after so many round trips, and no sooner than `least` from now.
    fn after(self, rounds: f64, least: Micros) -> Time {
        self.now.plus_micros(least.max((rounds * self.round_trip) as Micros))
    }
}

/// How things stood before a series of cuts.
#[derive(Clone, Copy)]
struct Before {
    window: f64,
    growth: f64,
    rate: f64,
}

/// The latest of a series of cuts.
#[derive(Clone, Copy)]
struct Cut {
    before: Before,
    count: u8,
    /// What is sent after this will show its effect.
    settles: Time,
    /// The most delay that should be left by then, if the queue is ours alone.
    expected_delay: f64,
}

#[derive(Clone, Copy)]
enum Phase {
    /// With whether the last interval showed a queue. One alone may be a hiccup.
    Growing {
        is_wary: bool,
    },
    Draining(Cut),
    /// Another flow keeps the queue full, so only loss counts until it is time to look again.
    Competing {
        until: Time,
        recovered_at: Time,
    },
}

const GROWING: Phase = Phase::Growing { is_wary: false };

pub struct WindowControl {
    window: f64,
    phase: Phase,
    gauge: Gauge,
    /// The share by which the window grows each round trip, once it is past the ceiling.
    growth: f64,
    /// The window that the path was last seen to hold without a queue.
    ceiling: f64,
    /// The window that loss alone would allow, which is the one to compete with.
    shadow: f64,
    /// The datagrams that the path's queue takes from one of our frames.
    burst_limit: f64,
    ineffectual_cuts: u8,
    /// A first alarm of overflow may be false. Another before this time confirms it.
    alarm_until: Time,
    /// After a confirmed overflow, a small window grows slowly until then.
    calm_until: Time,
    congested_until: Time,
    last_limited: Time,
    next_deep_cut: Time,
}

impl WindowControl {
    pub fn new(now: Time) -> Self {
        Self {
            window: STOCK_WINDOW,
            phase: GROWING,
            gauge: Gauge::default(),
            growth: FASTEST_GROWTH,
            ceiling: 0.0,
            shadow: STOCK_WINDOW,
            burst_limit: BURST_CEILING,
            ineffectual_cuts: 0,
            alarm_until: Time::ZERO,
            calm_until: Time::ZERO,
            congested_until: Time::ZERO,
            last_limited: now,
            next_deep_cut: now.plus_micros(DEEP_CUT_PERIOD),
        }
    }

    pub fn window(&self) -> usize {
        self.window as usize
    }

    pub fn is_large(&self) -> bool {
        self.window > STOCK_WINDOW
    }

    /// The most datagrams to send at once, for a program that leaves the host alone for `frame`.
    pub fn most_burst(&self, frame: Micros) -> u64 {
        (if self.is_queue_short(frame) { self.burst_limit } else { BURST_CEILING }) as u64
    }

    /// Whether the bursts of such a program have lately overflowed the path's queue.
    pub fn is_queue_short(&self, frame: Micros) -> bool {
        frame as f64 >= LEAST_FRAME && self.burst_limit < BURST_CEILING
    }

    pub fn has_shown_congestion(&self, now: Time) -> bool {
        now < self.congested_until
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
        let at = Moment { now, round_trip, base: base as f64, rounds, datagram: datagram_size as f64, frame };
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

        let has_queue = self.gauge.queue() > self.target(at, self.is_large());
        // Frames hide a queue of up to their length, and drifting frames look like one. So such a delay must last,
        // and costs only what stock would not have had.
        let has_hidden_queue = self.is_large()
            && f64::from(self.gauge.suspect_intervals) * length > 8.0 * frame.max(length / 4.0);
        let is_overflowing = self.gauge.is_overflowing();
        match self.phase {
            Phase::Growing { is_wary }
                if (has_queue && is_wary) || is_overflowing || (has_hidden_queue && !has_queue) =>
            {
                let before = Before { window: self.window, growth: self.growth, rate: self.gauge.rate };
                self.cut(at, before, 1, is_overflowing);
            }
            Phase::Growing { .. } => {
                self.phase = Phase::Growing { is_wary: has_queue };
                if interval.was_limited && !has_queue {
                    self.grow(at);
                }
            }
            Phase::Draining(cut)
                if now < cut.settles.plus_micros(interval.least_round_trip + length as Micros) =>
            {
                self.gauge.forget();
            }
            Phase::Draining(cut) => self.review(at, cut, has_queue),
            Phase::Competing { until, .. } if now >= until => self.phase = GROWING,
            Phase::Competing { until, recovered_at } => {
                self.compete(at, interval.fates.iter().any(|fates| fates.lost > 0), until, recovered_at)
            }
        }
        self.window = self.window.clamp(LEAST_DATAGRAMS * at.datagram, LARGEST_WINDOW);
        let is_below_stock = self.window < STOCK_WINDOW
            || (frame >= LEAST_FRAME && self.burst_limit < BURST_CEILING.min(STOCK_WINDOW / at.datagram));
        self.congested_until = if is_below_stock { now.plus_micros(MEMORY) } else { Time::ZERO };
    }

    /// The queue that a window may cause. A stock client's throttle reacts to as little as 2 ms on a short path
    /// and 6 ms on a long one. A small window needs some slack to keep its link busy, and more so under loss.
    fn target(&self, at: Moment, is_large: bool) -> f64 {
        let path = at.round_trip - self.gauge.delay;
        let slack = 1.5 * at.datagram / self.gauge.rate.max(1e-3);
        let for_loss = if is_large { 0.0 } else { self.gauge.ambient_loss() * (path + 20e3) };
        let for_jitter = self.gauge.jitter * if is_large { 4.0 } else { 6.0 };
        (path / 4.0).clamp(1e3, 3e3) + slack + for_loss + for_jitter
    }

    fn grow(&mut self, at: Moment) {
        let is_calm = at.now < self.calm_until;
        // Slowing down near the target keeps a small window's queue even, as in LEDBAT (RFC 6817).
        let headroom =
            if self.is_large() { 1.0 } else { (1.0 - self.gauge.queue() / self.target(at, false)).max(0.25) };
        let linear = at.datagram.min(self.window / 8.0) * headroom;
        let may_hurry = self.is_large() || !is_calm;
        let steady = if !may_hurry {
            linear / 2.0
        } else if self.is_large() {
            // The square root lets a smaller flow gain on a larger one. The round trip bounds the overshoot.
            linear.max((self.window * 5e5).sqrt() * (3e3 / at.round_trip).min(0.025))
        } else {
            linear
        };
        if may_hurry && headroom > 0.4 && self.window > self.ceiling * 1.03 + 2.0 * at.datagram {
            self.growth =
                (self.growth.max(steady / self.window) * (1.0 + 0.4 * at.rounds)).min(FASTEST_GROWTH);
        }
        let grown = self.window + steady.max(self.window * self.growth) * at.rounds;
        let in_use = self.gauge.rate * at.round_trip;
        // A window that the delivery rate does not follow is not the limit.
        let useful = (in_use * (1.5 + 2.0 * self.growth)).max(self.window);
        // One large burst may be a hiccup, so it only starts to shrink the window.
        let fitting =
            (in_use * BURST_CEILING / self.gauge.burst.max(1.0)).max(self.window * (1.0 - 0.1 * at.rounds));
        // What the path cannot hold may all lie in the receiver's socket. A millisecond is no path, only a host.
        let held = BURST_CEILING * at.datagram + 3.0 * self.gauge.rate * (at.base - 1e3).max(0.0);
        self.window = grown.min(useful.min(fitting).min(held).max(STOCK_WINDOW));

        let burst_step = if is_calm { 0.15 } else { (0.03 * self.burst_limit).max(0.3) };
        self.burst_limit = (self.burst_limit + burst_step * at.rounds).min(BURST_CEILING);
    }

    fn cut(&mut self, at: Moment, before: Before, count: u8, is_overflowing: bool) {
        let (gauge, queue) = (&self.gauge, self.gauge.queue());
        let delivered = gauge.rate * at.round_trip;
        let lossless = if is_overflowing { 1.0 - gauge.own_loss().min(0.5) } else { 1.0 };
        let in_use = self.window.min(1.5 * delivered) * lossless;
        let without = |queue: f64| in_use * (1.0 - queue.max(0.0) / at.round_trip).max(0.5);
        self.ceiling = without(queue);

        let small_target = self.target(at, false);
        let is_deep = at.now >= self.next_deep_cut;
        let mut small = if is_deep { self.ceiling } else { without(queue - small_target / 2.0) };
        let has_delay = (gauge.delay - 8.0 * gauge.jitter) * gauge.rate > at.datagram;
        if is_overflowing && !has_delay && self.limits_bursts(at) {
            small = self.window;
        } else if is_overflowing {
            // With no queue to give up, a deep cut would only leave the link idle.
            small = small.min(self.window * if has_delay && at.now < self.alarm_until { 0.7 } else { 0.95 });
        } else if count > 1 {
            small = small.min(self.ceiling).min(self.window * 0.8);
        }
        // A large window goes well below the ceiling, which leaves room for a newer flow and keeps the queue empty.
        let floor =
            if queue < small_target && !is_overflowing { STOCK_WINDOW } else { small.min(STOCK_WINDOW) };
        let window = if self.is_large() { (self.ceiling * 0.8).max(floor) } else { small };
        let window = window.max(LEAST_DATAGRAMS * at.datagram);

        let drained = (at.round_trip * (1.0 - window / self.window.min(1.1 * delivered))).min(gauge.delay);
        let expected_delay = if drained > 0.0 { gauge.delay - 0.7 * drained } else { f64::INFINITY };
        let settles = at.now.plus_micros(queue.min(at.round_trip / 4.0) as Micros);
        self.phase = Phase::Draining(Cut { before, count, settles, expected_delay });
        (self.window, self.growth) = (window, 0.0);
        if is_deep {
            self.next_deep_cut = at.now.plus_micros(DEEP_CUT_PERIOD);
        }
        if is_overflowing {
            self.remember_overflow(at);
        }
        self.gauge.forget();
    }

    /// Whether the burst limit, and not the window, is what holds the flow back.
    fn limits_bursts(&self, at: Moment) -> bool {
        at.frame >= LEAST_FRAME
            && self.burst_limit * at.round_trip / at.frame < 1.25 * self.window / at.datagram
    }

    fn remember_overflow(&mut self, at: Moment) {
        self.shadow = self.window.min(STOCK_WINDOW);
        if at.now >= std::mem::replace(&mut self.alarm_until, at.after(40.0, 2 * SECOND)) {
            return;
        }
        self.calm_until = at.after(20.0, SECOND);
        if at.frame >= LEAST_FRAME && self.gauge.burst * at.datagram < STOCK_WINDOW {
            // What was acknowledged at once is what the queue took.
            self.burst_limit = (self.burst_limit * 0.96).min(self.gauge.burst + 1.0).max(LEAST_DATAGRAMS);
        }
    }

    /// Decides what a cut has shown.
    fn review(&mut self, at: Moment, cut: Cut, has_queue: bool) {
        let (gauge, mut before) = (&self.gauge, cut.before);
        // A small window loses little by competing needlessly, and starves if it yields to every steady delay.
        let least_allowance = if before.window > STOCK_WINDOW { FOREIGN_ALLOWANCE } else { 10e3 };
        let allowance = (10e3 + 20.0 * gauge.jitter).clamp(least_allowance, JITTER_ALLOWANCE);
        let may_be_jitter = gauge.delay <= allowance;
        // A rate that fell by more than the window did was the link's own doing.
        let rate_uncut = gauge.rate * before.window / self.window;
        let was_ineffectual = gauge.delay > cut.expected_delay.max(allowance)
            && self.window < 0.95 * before.window
            && rate_uncut > 0.7 * before.rate;
        self.ineffectual_cuts = if was_ineffectual { self.ineffectual_cuts.saturating_add(1) } else { 0 };

        self.phase = GROWING;
        if self.ineffectual_cuts >= CUTS_TO_COMPETE {
            self.window = self.shadow;
            self.phase =
                Phase::Competing { until: at.after(20.0, 4 * SECOND), recovered_at: at.after(1.0, 0) };
        } else if !has_queue {
            // A large window no longer fills the link after a cut, so what delay is left is not its queue.
            if may_be_jitter && self.is_large() && gauge.rate < 0.9 * before.rate {
                self.gauge.disown();
            } else if !self.is_large() {
                self.gauge.disown_hidden();
            }
        } else {
            before.rate = before.rate.min(rate_uncut);
            if may_be_jitter && cut.count > 1 && gauge.rate < 0.8 * before.rate {
                self.gauge.disown();
                (self.window, self.growth, self.ceiling) = (before.window, before.growth, before.window);
            } else if self.window > LEAST_DATAGRAMS * at.datagram {
                self.cut(at, before, cut.count.saturating_add(1), gauge.own_loss() > 0.1);
            }
        }
    }

    /// Reno's rule, with a gentler decrease for large windows and a gentler increase for small ones, beside which a
    /// TCP flow spends much of its time in timeouts.
    fn compete(&mut self, at: Moment, has_lost: bool, until: Time, recovered_at: Time) {
        if has_lost && at.now >= recovered_at {
            self.window = 0.75 * self.window - at.datagram;
            self.phase = Phase::Competing { until, recovered_at: at.after(1.5, 0) };
        } else {
            // The other flow's round trip has no frames in it.
            let rounds = at.rounds * at.round_trip / (at.round_trip - at.frame).max(at.round_trip / 2.0);
            self.window =
                (self.window + at.datagram.min(self.window / 12.0) * rounds).min(1.15 * STOCK_WINDOW);
        }
        self.shadow = self.window;
    }
}
