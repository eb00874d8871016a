//! Congestion control: a paced window that follows queueing delay and delivery rate.

mod delay;
mod gauge;
mod pacer;
mod window;

use delay::Delay;
use gauge::Interval;
use pacer::Pacer;
use window::WindowControl;

use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};

/// A rise of the minimum delay that, together with loss, means congestion. Jitter raises it up to threefold.
const CONGESTED_RISE: Micros = 15 * MILLISECOND;
const FLOODED_RISE: Micros = 100 * MILLISECOND;
/// How long a loss counts towards that, beside four round trips. Quiet peers report only twice a second.
const LOSS_MEMORY: Micros = 2 * SECOND;
/// An interval with fewer round trips than this lasts a whole round trip.
const LEAST_SAMPLES: u32 = 4;

/// What one datagram of acknowledgements says about the path.
pub struct Feedback {
    pub now: Time,
    pub bytes: usize,
    /// Datagrams of which this is the first news: followers, and leaders.
    pub datagrams: [u32; 2],
    /// The shortest in it.
    pub round_trip: Option<Micros>,
    pub smoothed: Micros,
    pub variation: Micros,
    /// How long it may have waited for our own program.
    pub unattended: Micros,
    pub shows_loss: bool,
    pub datagram_size: usize,
}

pub struct Congestion {
    delay: Delay,
    control: WindowControl,
    pacer: Pacer,
    interval: Interval,
    /// The datagrams acknowledged at one instant, and which.
    burst: (Time, u32),
    /// The datagram that would continue a run of losses that took a leader.
    mishap: Option<u32>,
    loss_counts_until: Time,
    /// Whether reliable data waits for the window or the pacer.
    is_holding_back: bool,
    /// The latest feedback's, which closes the interval once time has moved on.
    smoothed: Micros,
    variation: Micros,
}

impl Congestion {
    pub fn new(now: Time) -> Self {
        Self {
            delay: Delay::new(now),
            control: WindowControl::new(now),
            pacer: Pacer::new(now),
            interval: Interval::starting(now),
            burst: (now, 0),
            mishap: None,
            loss_counts_until: Time::ZERO,
            is_holding_back: false,
            smoothed: 0,
            variation: 0,
        }
    }

    /// The bytes allowed in flight.
    pub fn window(&self) -> usize {
        self.control.window()
    }

    pub fn minimum_round_trip(&self) -> Micros {
        self.delay.base()
    }

    /// Whether the window and the pacer allow another datagram.
    pub fn admits(&mut self, now: Time, in_flight: usize, datagram_size: usize) -> bool {
        self.pacer.admits(now, datagram_size) && self.has_room(in_flight, datagram_size)
    }

    /// When data that is being held back can next leave without an acknowledgement.
    pub fn deadline(&self, in_flight: usize, datagram_size: usize) -> Time {
        let is_paced = self.is_holding_back && self.has_room(in_flight, datagram_size);
        if is_paced { self.pacer.deadline(datagram_size) } else { Time::NEVER }
    }

    /// Whether stock's window has lately proved too much for the path.
    pub fn has_shown_congestion(&self, now: Time) -> bool {
        self.control.has_shown_congestion(now)
    }

    /// Whether there is loss together with a risen minimum delay.
    pub fn is_congested(&self, now: Time) -> bool {
        now < self.loss_counts_until
            && self.delay.rise() > CONGESTED_RISE + (2 * self.variation).min(2 * CONGESTED_RISE)
    }

    /// Whether the delay has risen further than frames explain. A queue this deep need not have lost anything.
    pub fn is_flooded(&self) -> bool {
        self.delay.rise() > FLOODED_RISE
    }

    /// Whether reliable data fills the window, and the window can still shrink.
    pub fn can_yield(&self, datagram_size: usize) -> bool {
        self.is_holding_back && self.window() > 2 * datagram_size
    }

    pub fn on_sent(&mut self, bytes: usize, is_holding_back: bool) {
        self.pacer.spend(bytes);
        self.is_holding_back = is_holding_back;
        self.interval.was_limited |= is_holding_back;
    }

    /// Notes the loss of datagram `serial`. A run of losses that takes a leader is one mishap, most often a lost
    /// datagram of acknowledgements, so the rest of it is not counted.
    pub fn on_lost(&mut self, serial: u32, was_leader: bool) {
        let continues_mishap = self.mishap == Some(serial);
        self.mishap = (continues_mishap || was_leader).then(|| serial.wrapping_add(1));
        self.interval.fates[usize::from(was_leader)].lost += u32::from(!continues_mishap);
    }

    pub fn on_acknowledged(&mut self, feedback: &Feedback) {
        let now = feedback.now;
        if now > self.burst.0 {
            // Closing only between instants keeps the acknowledgements of one frame together.
            self.close_interval_if_due(self.burst.0, feedback.datagram_size);
            self.burst = (now, 0);
        }
        let datagrams: u32 = feedback.datagrams.iter().sum();
        self.burst.1 += datagrams;
        self.variation = feedback.variation;
        self.smoothed = feedback.smoothed;
        if feedback.shows_loss {
            self.loss_counts_until = now.plus_micros(LOSS_MEMORY + 4 * feedback.smoothed);
        }
        let interval = &mut self.interval;
        interval.acknowledged += feedback.bytes;
        interval
            .fates
            .iter_mut()
            .zip(feedback.datagrams)
            .for_each(|(fates, arrived)| fates.arrived += arrived);
        interval.largest_burst = interval.largest_burst.max(self.burst.1);
        interval.unattended = interval.unattended.max(feedback.unattended);
        if let Some(round_trip) = feedback.round_trip {
            self.delay.sample(now, round_trip, feedback.unattended);
            interval.least_round_trip = interval.least_round_trip.min(round_trip);
            interval.samples += datagrams.max(1);
        }
        // A little above the window's own rate, so that the window and not the pacer is the limit.
        let rate = self.control.window() as u64 * SECOND / feedback.smoothed.max(1);
        self.pacer.configure(
            rate + rate / 8,
            interval.unattended,
            self.control.most_burst(interval.unattended),
        );
        self.pacer.keep_reserve(
            now,
            self.control.is_queue_short(interval.unattended),
            feedback.datagram_size,
        );
        if !self.control.is_large() {
            self.pacer.forgive();
        }
    }

    fn has_room(&self, in_flight: usize, datagram_size: usize) -> bool {
        in_flight + datagram_size / 2 <= self.window()
    }

    fn close_interval_if_due(&mut self, end: Time, datagram_size: usize) {
        let length = end.micros_since(self.interval.start);
        let shortest = if self.interval.samples < LEAST_SAMPLES { self.smoothed } else { self.smoothed / 4 };
        if self.interval.samples > 0 && length >= shortest.max(2 * MILLISECOND) {
            let interval = std::mem::replace(&mut self.interval, Interval::starting(end));
            self.interval.was_limited = self.is_holding_back;
            self.control.judge(&interval, end, self.delay.base(), self.smoothed, datagram_size);
        }
    }
}
