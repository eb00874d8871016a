//! Proving a faster way of sending before it is trusted.
//!
//! Firewalls, tunnels and drivers drop some kinds of datagram without any error. So a kind is used only once
//! a probe of that kind has arrived, and is given up when several in a row vanish.

use crate::Time;
use crate::protocol::{Micros, SECOND};

/// Losses, each sent later than the one before and than any arrival, that are unlikely to be chance.
const MOST_LOSSES: u8 = 3;

/// The wait before the second probe. It doubles with each one, so a path that never works costs little.
const FIRST_RETRY: Micros = SECOND;

/// The wait stops doubling at about 17 minutes, so that a mended path is still found.
const MOST_DOUBLINGS: u8 = 10;

/// What is known about one kind of datagram on one path.
pub struct Proof {
    is_trusted: bool,
    /// When the newest datagram of this kind whose fate is known was sent.
    newest: Time,
    losses: u8,
    probes: u8,
    next_probe: Time,
}

impl Proof {
    pub const fn new() -> Self {
        Self { is_trusted: false, newest: Time::ZERO, losses: 0, probes: 0, next_probe: Time::ZERO }
    }

    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// Whether this kind has been seen to vanish, as opposed to not having been tried.
    pub fn has_failed(&self) -> bool {
        !self.is_trusted && self.losses > 0
    }

    /// Whether to send a probe now. If so, it is counted as sent.
    pub fn start_probe(&mut self, now: Time) -> bool {
        let is_due = !self.is_trusted && now >= self.next_probe;
        if is_due {
            self.next_probe = now.plus_micros(FIRST_RETRY << self.probes);
            self.probes = (self.probes + 1).min(MOST_DOUBLINGS);
        }
        is_due
    }

    /// Notes that a datagram of this kind, a probe or not, has arrived.
    pub fn on_arrived(&mut self, sent_at: Time) {
        if sent_at >= self.newest {
            (self.is_trusted, self.newest, self.losses) = (true, sent_at, 0);
        }
    }

    /// Notes that a datagram of this kind seems to be lost.
    pub fn on_lost(&mut self, sent_at: Time) {
        if sent_at > self.newest {
            self.newest = sent_at;
            self.losses = self.losses.saturating_add(1);
            self.is_trusted &= self.losses < MOST_LOSSES;
        }
    }

    /// Stops trusting this kind until another probe has arrived.
    pub fn give_up(&mut self) {
        self.is_trusted = false;
    }
}
