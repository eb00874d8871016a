//! Holding the throttle of a stock peer open while it sends little.
//!
//! Stock drops unreliable packets when its round trip rises by a few milliseconds, whatever the cause. Our
//! download or a new route would cost a player their inputs, which are too few to congest anything.

use super::Throttle;
use crate::Time;
use crate::protocol::{MILLISECOND, Micros, SECOND};
use crate::wire::ThrottleSettings;

/// A peer that sends more bytes a second than this may fill its link, and needs its throttle.
const MOST_THIN_RATE: u64 = 8000;

/// That rate is measured over at least this time.
const RATE_INTERVAL: Micros = SECOND / 2;

/// On a path whose round trip never rises by this much, the remote is left alone.
const LEAST_RISE: Micros = 10 * MILLISECOND;

/// Stock's interval is 5000 ms. We send 5003, so that this library at the other end can tell our settings from a
/// program's.
const MARKED_INTERVAL: u32 = 5003;

const HOLD: ThrottleSettings =
    ThrottleSettings { interval: MARKED_INTERVAL, acceleration: Throttle::FULL, deceleration: 0 };
const RELEASE: ThrottleSettings = ThrottleSettings { interval: MARKED_INTERVAL, ..Throttle::new().settings };

pub struct RemoteThrottle {
    is_held: bool,
    is_thin: bool,
    /// Whether the program at either end has called `enet_peer_throttle_configure`.
    is_configured: bool,
    interval_start: Time,
    received_before: u64,
}

impl RemoteThrottle {
    pub fn new(now: Time) -> Self {
        Self { is_held: false, is_thin: false, is_configured: false, interval_start: now, received_before: 0 }
    }

    /// Whether these settings come from this mechanism at the other end. Our own throttle needs no holding.
    pub fn is_automatic(settings: ThrottleSettings) -> bool {
        settings == HOLD || settings == RELEASE
    }

    pub fn on_configured(&mut self) {
        self.is_configured = true;
    }

    /// The settings to send now, if any. The remote has sent `received` bytes besides acknowledgements, the latest
    /// round trip is `rise` over the least, and `ours` are the connection's settings.
    pub fn update(
        &mut self,
        now: Time,
        received: u64,
        rise: Micros,
        ours: ThrottleSettings,
    ) -> Option<ThrottleSettings> {
        let elapsed = now.micros_since(self.interval_start);
        if elapsed >= RATE_INTERVAL {
            self.is_thin = received.saturating_sub(self.received_before) < MOST_THIN_RATE * elapsed / SECOND;
            (self.interval_start, self.received_before) = (now, received);
        }
        let is_programs = self.is_configured || ours != Throttle::new().settings;
        let must_hold = !is_programs && self.is_thin && (self.is_held || rise > LEAST_RISE);
        (std::mem::replace(&mut self.is_held, must_hold) != must_hold).then_some(match must_hold {
            true => HOLD,
            false if is_programs => ours,
            false => RELEASE,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: ThrottleSettings = Throttle::new().settings;
    const RISE: Micros = 30 * MILLISECOND;

    fn second(count: u64) -> Time {
        Time::from_micros(count * SECOND)
    }

    #[test]
    fn a_thin_peer_is_held_from_a_rise_in_delay_until_it_sends_much() {
        let mut remote = RemoteThrottle::new(second(0));
        assert_eq!(remote.update(second(1), 3000, 0, DEFAULT), None);
        assert_eq!(remote.update(second(2), 6000, RISE, DEFAULT), Some(HOLD));
        assert_eq!(remote.update(second(3), 9000, 0, DEFAULT), None);
        assert_eq!(remote.update(second(4), 20_000, RISE, DEFAULT), Some(RELEASE));
        assert!(RemoteThrottle::is_automatic(HOLD) && !RemoteThrottle::is_automatic(DEFAULT));
    }

    #[test]
    fn a_programs_settings_win() {
        let programs = ThrottleSettings { deceleration: 9, ..DEFAULT };
        let mut remote = RemoteThrottle::new(second(0));
        assert_eq!(remote.update(second(1), 0, RISE, programs), None);
        assert_eq!(remote.update(second(2), 0, RISE, DEFAULT), Some(HOLD));
        remote.on_configured();
        assert_eq!(remote.update(second(3), 0, RISE, DEFAULT), Some(DEFAULT));
        assert_eq!(remote.update(second(4), 0, RISE, DEFAULT), None);
    }
}
