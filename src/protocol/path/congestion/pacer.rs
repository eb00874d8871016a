//! A token bucket that spreads a window over its round trip.

use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};

/// Timers have a grain of a millisecond, and batches save system calls.
const LEAST_BURST_TIME: Micros = 2 * MILLISECOND;

/// Stock's window leaves unpaced, and is paid for afterwards.
const MOST_DEBT: i64 = (64 << 10) * SECOND as i64;

pub struct Pacer {
    /// Bytes a second.
    rate: u64,
    /// Bytes times a million, so that short intervals add up. What leaves without asking puts them below zero.
    tokens: i64,
    refilled: Time,
    /// How long the program leaves the host alone. What falls due meanwhile has to leave in one burst.
    frame: Micros,
    /// The most datagrams in that burst.
    most_burst: u64,
    /// The datagrams that are kept until the frame's acknowledgements have been read, and when the last ones were.
    reserve: (u64, Time),
}

impl Pacer {
    pub fn new(now: Time) -> Self {
        Self { rate: 1, tokens: 0, refilled: now, frame: 0, most_burst: 2, reserve: (0, now) }
    }

    pub fn configure(&mut self, rate: u64, frame: Micros, most_burst: u64) {
        (self.rate, self.frame, self.most_burst) = (rate.max(1), frame, most_burst.max(2));
    }

    /// A service call sends before it reads. If that burst filled a short queue, the acknowledgements that follow
    /// it would be dropped in every frame, until the remote timed out. So half of it waits for the read.
    pub fn keep_reserve(&mut self, now: Time, is_queue_short: bool, datagram_size: usize) {
        let burst =
            (self.rate.saturating_mul(self.frame) / SECOND / datagram_size as u64).min(self.most_burst);
        self.reserve = (if is_queue_short { burst / 2 } else { 0 }, now);
    }

    /// Cancels the debt, which a smaller window would take too long to pay.
    pub fn forgive(&mut self) {
        self.tokens = self.tokens.max(0);
    }

    pub fn admits(&mut self, now: Time, datagram_size: usize) -> bool {
        let datagram = datagram_size as u64 * SECOND;
        if now > self.refilled {
            let burst = self.rate.saturating_mul(LEAST_BURST_TIME.max(self.frame + self.frame / 4));
            let capacity = burst.saturating_add(datagram).clamp(2 * datagram, self.most_burst * datagram);
            let earned = self.rate.saturating_mul(now.micros_since(self.refilled));
            self.tokens = self.tokens.saturating_add_unsigned(earned).min(capacity as i64);
            self.refilled = now;
        }
        let (datagrams, heard) = self.reserve;
        let reserve = if now.micros_since(heard) > self.frame / 2 { datagrams * datagram } else { 0 };
        self.tokens >= (datagram + reserve) as i64
    }

    pub fn spend(&mut self, bytes: usize) {
        self.tokens = self.tokens.saturating_sub_unsigned(bytes as u64 * SECOND).max(-MOST_DEBT);
    }

    /// When the next datagram will be admitted.
    pub fn deadline(&self, datagram_size: usize) -> Time {
        let missing = (datagram_size as u64 * SECOND).saturating_add_signed(-self.tokens);
        self.refilled.plus_micros(missing.div_ceil(self.rate).max(LEAST_BURST_TIME / 2))
    }
}
