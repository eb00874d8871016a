//! What a program can set on one peer.

use std::net::SocketAddr;

use super::window::FULL_WINDOW;
use super::{Connection, Phase, TimeoutSettings};
use crate::Time;
use crate::protocol::path::RttEstimator;
use crate::protocol::{Interface, Micros, Throttle};
use crate::wire::{Bandwidth, Body, Kind, ThrottleSettings};

/// A copy of a connection's settings. Any value is allowed: the engine clamps what it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PeerSettings {
    pub address: SocketAddr,
    pub mtu: u32,
    /// In milliseconds.
    pub ping_interval: u32,
    pub timeouts: TimeoutSettings,
    pub throttle: Throttle,
    /// The estimate and its variation, in milliseconds.
    pub rtt: (u32, u32),
    pub remote_bandwidth: Bandwidth,
    pub window: u32,
}

impl PeerSettings {
    /// The same as stock's.
    pub const DEFAULT_PING_INTERVAL: u32 = 500;

    /// Those of a new connection.
    pub fn new(address: SocketAddr, mtu: u32) -> Self {
        Self {
            address,
            mtu,
            ping_interval: Self::DEFAULT_PING_INTERVAL,
            timeouts: TimeoutSettings::DEFAULT,
            throttle: Throttle::new(),
            rtt: RttEstimator::new().as_millis(),
            remote_bandwidth: Bandwidth::default(),
            window: FULL_WINDOW,
        }
    }
}

impl<I: Interface> Connection<I> {
    #[cfg(any(test, feature = "capi"))]
    pub fn settings(&self) -> PeerSettings {
        PeerSettings {
            address: self.path.route.remote,
            mtu: self.path.mtu,
            ping_interval: self.ping_interval,
            timeouts: self.timeouts,
            throttle: self.path.throttle,
            rtt: self.path.rtt.as_millis(),
            remote_bandwidth: self.remote_bandwidth,
            window: self.window,
        }
    }

    /// Takes over settings without telling the remote.
    pub fn set_settings(&mut self, settings: &PeerSettings) {
        self.path.route.remote = settings.address;
        self.path.mtu = settings.mtu;
        self.ping_interval = settings.ping_interval;
        self.timeouts = settings.timeouts;
        self.path.throttle = settings.throttle;
        self.path.rtt.set_millis(settings.rtt);
        self.remote_bandwidth = settings.remote_bandwidth;
        self.window = settings.window;
    }

    /// Sets the throttle at both ends. During the handshake, the remote is told once that is over.
    pub fn configure_throttle(&mut self, settings: ThrottleSettings) {
        self.path.throttle.settings = settings;
        self.path.remote_throttle.on_configured();
        match self.phase {
            Phase::Open | Phase::Draining => self.sender.queue_control(Body::ThrottleConfigure(settings)),
            _ => self.owes_throttle_settings = true,
        }
    }

    /// Holds the remote's throttle open or lets it go, after a `round_trip` was measured.
    pub(super) fn tend_remote_throttle(&mut self, round_trip: Micros, now: Time) {
        let acks = self.sender.totals.commands_acknowledged * Kind::Acknowledge.size() as u64;
        let (path, received) = (&mut self.path, self.received.bytes.saturating_sub(acks));
        let rise = round_trip.saturating_sub(path.congestion.minimum_round_trip());
        if let Some(settings) = path.remote_throttle.update(now, received, rise, path.throttle.settings) {
            self.sender.queue_probe(Body::ThrottleConfigure(settings));
        }
    }

    /// Tells the remote our limits if they are news to it. The first time always counts: only this command
    /// makes a stock peer fit its window to a limit that it set after connecting. Says whether it did.
    pub fn announce_bandwidth(&mut self, limits: Bandwidth) -> bool {
        let is_news = self.is_open() && self.announced_bandwidth.replace(limits) != Some(limits);
        if is_news {
            self.sender.queue_control(Body::BandwidthLimit(limits));
        }
        is_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::testing::{CLIENT, DELAY, Pair};
    use crate::wire::Kind;

    const THROTTLE: ThrottleSettings = ThrottleSettings { interval: 1000, acceleration: 3, deceleration: 4 };

    #[test]
    fn every_setting_reads_back_as_it_was_written() {
        let written = PeerSettings {
            address: CLIENT,
            mtu: 1000,
            ping_interval: 1,
            timeouts: TimeoutSettings { limit: 2, minimum: 3, maximum: 4 },
            throttle: Throttle { settings: THROTTLE, ..Throttle::new() },
            rtt: (5, 6),
            remote_bandwidth: Bandwidth { incoming: 7, outgoing: 8 },
            window: 9,
        };
        let mut pair = Pair::connected();
        pair.client.with_peer(|peer, _| peer.set_settings(&written));
        assert_eq!(pair.client.peer().settings(), written);
    }

    #[test]
    fn a_throttle_that_is_set_during_the_handshake_reaches_the_remote_afterwards() {
        let mut pair = Pair::new();
        pair.call();
        pair.client.with_peer(|peer, _| peer.configure_throttle(THROTTLE));
        pair.run_for(3 * DELAY);
        assert_eq!(pair.server.peer().settings().throttle.settings, THROTTLE);
    }

    #[test]
    fn limits_are_announced_the_first_time_and_when_they_change() {
        let mut pair = Pair::connected();
        for incoming in [0, 0, 100_000, 100_000] {
            pair.client.with_peer(|peer, _| peer.announce_bandwidth(Bandwidth { incoming, outgoing: 0 }));
            pair.run_for(2 * DELAY);
        }
        assert_eq!(pair.sent(CLIENT, Kind::BandwidthLimit).len(), 2);
        assert_eq!(pair.server.peer().settings().window, 4096);
    }
}
