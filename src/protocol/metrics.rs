//! A peer's tunables and gauges, which programs both read and write.

use super::throttle::FULL_THROTTLE;
use crate::wire::{MAXIMUM_MTU, ThrottleSettings};

/// The fixed window of a path without bandwidth limits.
pub(super) const FULL_WINDOW: u32 = 65536;

const LOSS_INTERVAL: u32 = 10_000;
const LOSS_SCALE: u64 = 1 << 16;
/// Holds a handshake, and is the least that a program's own MTU is raised to.
const SMALLEST_DATAGRAM: u32 = 64;

/// Times are milliseconds on the program's clock. Any value is allowed: the engine clamps what it uses.
///
/// The order is fixed, so that an interface can keep this inside a struct of its own.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Metrics {
    pub incoming_bandwidth: u32,
    pub outgoing_bandwidth: u32,
    pub incoming_bandwidth_epoch: u32,
    pub outgoing_bandwidth_epoch: u32,
    pub incoming_data_total: u32,
    pub outgoing_data_total: u32,
    pub last_send_time: u32,
    pub last_receive_time: u32,
    pub next_timeout: u32,
    pub earliest_timeout: u32,
    pub loss_epoch: u32,
    pub commands_sent: u32,
    pub commands_lost: u32,
    pub loss: u32,
    pub loss_variance: u32,
    pub throttle: u32,
    pub throttle_limit: u32,
    pub throttle_counter: u32,
    pub throttle_epoch: u32,
    pub throttle_acceleration: u32,
    pub throttle_deceleration: u32,
    pub throttle_interval: u32,
    pub ping_interval: u32,
    pub timeout_limit: u32,
    pub timeout_minimum: u32,
    pub timeout_maximum: u32,
    pub last_rtt: u32,
    pub lowest_rtt: u32,
    pub last_rtt_variance: u32,
    pub highest_rtt_variance: u32,
    pub rtt: u32,
    pub rtt_variance: u32,
    pub mtu: u32,
    pub window: u32,
    pub reliable_in_transit: u32,
}

impl Metrics {
    /// The round trip that is assumed until one has been measured.
    pub(super) const INITIAL_RTT: u32 = 500;

    /// The metrics of a free slot.
    pub fn new(mtu: u32) -> Self {
        let mut metrics = Self {
            throttle: FULL_THROTTLE,
            throttle_limit: FULL_THROTTLE,
            throttle_acceleration: 2,
            throttle_deceleration: 2,
            throttle_interval: 5000,
            last_rtt: Self::INITIAL_RTT,
            lowest_rtt: Self::INITIAL_RTT,
            rtt: Self::INITIAL_RTT,
            mtu,
            window: FULL_WINDOW,
            ..Self::default()
        };
        metrics.set_ping_interval(0);
        metrics.set_timeouts(0, 0, 0);
        metrics
    }

    /// Zero selects the default.
    pub(super) fn set_ping_interval(&mut self, interval: u32) {
        self.ping_interval = or_default(interval, 500);
    }

    /// Zero selects the default, for each of the three.
    pub(super) fn set_timeouts(&mut self, limit: u32, minimum: u32, maximum: u32) {
        self.timeout_limit = or_default(limit, 32);
        self.timeout_minimum = or_default(minimum, 5000);
        self.timeout_maximum = or_default(maximum, 30_000);
    }

    pub fn throttle_settings(&self) -> ThrottleSettings {
        ThrottleSettings {
            interval: self.throttle_interval,
            acceleration: self.throttle_acceleration,
            deceleration: self.throttle_deceleration,
        }
    }

    pub(super) fn set_throttle_settings(&mut self, settings: ThrottleSettings) {
        self.throttle_interval = settings.interval;
        self.throttle_acceleration = settings.acceleration;
        self.throttle_deceleration = settings.deceleration;
    }

    /// The longest datagram to build.
    pub(super) fn datagram_limit(&self) -> usize {
        self.mtu.clamp(SMALLEST_DATAGRAM, MAXIMUM_MTU) as usize
    }

    /// Adds to the demand that bandwidth limits are held against.
    pub(super) fn add_demand(&mut self, bytes: usize) {
        self.outgoing_data_total =
            self.outgoing_data_total.saturating_add(bytes.try_into().unwrap_or(u32::MAX));
    }

    /// Notes that a datagram left at `clock`, and sums up the loss when an interval is over.
    pub(super) fn note_send(&mut self, clock: u32) {
        self.last_send_time = clock;
        if self.loss_epoch == 0 {
            self.loss_epoch = clock;
        } else if clock.wrapping_sub(self.loss_epoch) >= LOSS_INTERVAL && self.commands_sent > 0 {
            let lost = self.commands_lost.min(self.commands_sent);
            let sample = u64::from(lost) * LOSS_SCALE / u64::from(self.commands_sent);
            let loss = u64::from(self.loss);
            self.loss_variance = ((3 * u64::from(self.loss_variance) + sample.abs_diff(loss)) / 4) as u32;
            self.loss = ((7 * loss + sample) / 8) as u32;
            (self.loss_epoch, self.commands_sent, self.commands_lost) = (clock, 0, 0);
        }
    }

    /// Publishes a new round-trip estimate, and its extremes for each throttle interval.
    pub(super) fn note_round_trip(&mut self, rtt: u32, variance: u32, clock: u32) {
        (self.rtt, self.rtt_variance) = (rtt, variance);
        self.lowest_rtt = self.lowest_rtt.min(rtt);
        self.highest_rtt_variance = self.highest_rtt_variance.max(variance);
        if self.throttle_epoch == 0 || clock.wrapping_sub(self.throttle_epoch) >= self.throttle_interval {
            self.last_rtt = std::mem::replace(&mut self.lowest_rtt, rtt);
            self.last_rtt_variance = std::mem::replace(&mut self.highest_rtt_variance, variance).max(1);
            self.throttle_epoch = clock;
        }
    }
}

fn or_default(value: u32, default: u32) -> u32 {
    if value == 0 { default } else { value }
}
