//! A token bucket that spreads a window over its round trip.

use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};

/// Timers have a grain of a millisecond, and batches save system calls.
const LEAST_BURST_TIME: Micros = 2 * MILLISECOND;
/// A stock receiver's socket holds about 200 full datagrams.
const MOST_BURST_DATAGRAMS: usize = 128;

pub struct Pacer {
    /// Bytes a second.
    rate: u64,
    /// Bytes times a million, so that short intervals add up.
    tokens: u64,
    refilled: Time,
    /// How long the program leaves the host alone. What falls due meanwhile has to leave in one burst.
    frame: Micros,
}

impl Pacer {
    pub fn new(now: Time) -> Self {
        Self { rate: 1, tokens: 0, refilled: now, frame: 0 }
    }

    pub fn configure(&mut self, rate: u64, frame: Micros) {
        (self.rate, self.frame) = (rate.max(1), frame);
    }

    pub fn admits(&mut self, now: Time, datagram_size: usize) -> bool {
        let datagram = datagram_size as u64 * SECOND;
        if now > self.refilled {
            let burst = self.rate.saturating_mul(LEAST_BURST_TIME.max(self.frame + self.frame / 4));
            let capacity =
                burst.saturating_add(datagram).clamp(2 * datagram, MOST_BURST_DATAGRAMS as u64 * datagram);
            let earned = self.rate.saturating_mul(now.micros_since(self.refilled));
            self.tokens = self.tokens.saturating_add(earned).min(capacity);
            self.refilled = now;
        }
        self.tokens >= datagram
    }

    pub fn spend(&mut self, bytes: usize) {
        self.tokens = self.tokens.saturating_sub(bytes as u64 * SECOND);
    }

    /// When the next datagram will be admitted.
    pub fn deadline(&self, datagram_size: usize) -> Time {
        let missing = (datagram_size as u64 * SECOND).saturating_sub(self.tokens);
        self.refilled.plus_micros(missing.div_ceil(self.rate).max(LEAST_BURST_TIME / 2))
    }
}
