//! A host's settings.

use std::ops::RangeInclusive;

use super::{Error, Timeouts};
use crate::protocol::{HostSettings, MAXIMUM_CHANNELS, MAXIMUM_PEERS};
use crate::wire::{Bandwidth, MAXIMUM_MTU, MINIMUM_MTU};

/// How a host is set up. Start from the default: `Config { peers: 64, ..Config::default() }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// Connections at one time, incoming and outgoing together: 1 to 65,535. The default is 32.
    pub peers: usize,
    /// The most channels that a caller is granted: 1 to 255, the default.
    pub channel_limit: usize,
    /// Limits that narrow the reliable window and drop unreliable packets. They keep the window at or below ENet's,
    /// so leave them at zero unless a program needs them. As in ENet, the incoming limit is shared only among
    /// peers that have an outgoing limit.
    pub bandwidth: Bandwidth,
    /// The longest datagram: 576 to 4,096 bytes. The default is 1,392.
    pub mtu: u32,
    /// The most connections accepted from one IPv4 address or one IPv6 /64 network. With 0, the host takes no calls at all.
    pub peers_per_address: usize,
    /// The longest packet that is sent or taken. The default is 32 MiB.
    pub maximum_packet_size: usize,
    /// The bytes that one peer's packets may hold here before no more are taken. The default is 32 MiB.
    pub maximum_waiting_data: usize,
    /// When a silent peer is dropped, and when a call without an answer is given up.
    pub timeouts: Timeouts,
}

impl Default for Config {
    fn default() -> Self {
        let settings = HostSettings::DEFAULT;
        Self {
            peers: 32,
            channel_limit: settings.channel_limit,
            bandwidth: settings.bandwidth,
            mtu: settings.mtu,
            peers_per_address: settings.peers_per_address,
            maximum_packet_size: settings.maximum_packet_size,
            maximum_waiting_data: settings.maximum_waiting_data,
            timeouts: Timeouts::default(),
        }
    }
}

impl Config {
    pub(super) fn settings(&self) -> Result<HostSettings, Error> {
        within("peers", self.peers, 1..=MAXIMUM_PEERS)?;
        within("mtu", self.mtu as usize, MINIMUM_MTU as usize..=MAXIMUM_MTU as usize)?;
        Ok(HostSettings {
            mtu: self.mtu,
            channel_limit: channel_count("channel_limit", self.channel_limit)?,
            bandwidth: self.bandwidth,
            usable_slots: MAXIMUM_PEERS,
            peers_per_address: self.peers_per_address,
            maximum_packet_size: self.maximum_packet_size,
            maximum_waiting_data: within("maximum_waiting_data", self.maximum_waiting_data, 1..=usize::MAX)?,
            ..HostSettings::DEFAULT
        })
    }
}

pub(super) fn channel_count(name: &'static str, count: usize) -> Result<usize, Error> {
    within(name, count, 1..=MAXIMUM_CHANNELS.into())
}

pub(super) fn within(
    name: &'static str,
    value: usize,
    allowed: RangeInclusive<usize>,
) -> Result<usize, Error> {
    if allowed.contains(&value) { Ok(value) } else { Err(Error::OutOfRange { name, value, allowed }) }
}
