//! What a program can set on one peer.

use std::net::SocketAddr;

use super::window::FULL_WINDOW;
use super::{Connection, Phase, TimeoutSettings};
use crate::protocol::path::RttEstimator;
use crate::protocol::{Interface, Throttle};
use crate::wire::{Bandwidth, Body, ThrottleSettings};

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
        match self.phase {
            Phase::Open | Phase::Draining => self.sender.queue_control(Body::ThrottleConfigure(settings)),
            _ => self.owes_throttle_settings = true,
        }
    }

    /// Tells the remote our limits if they are news to it. The first time always counts: only this command
    /// makes a stock peer fit its window to a limit that it set after connecting.
    pub fn announce_bandwidth(&mut self, limits: Bandwidth) {
        if self.is_open() && self.announced_bandwidth.replace(limits) != Some(limits) {
            self.sender.queue_control(Body::BandwidthLimit(limits));
        }
    }
}
