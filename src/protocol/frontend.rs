//! What the engine needs from the interface that shows it to a program.

use std::net::SocketAddr;

use super::{MAXIMUM_CHANNELS, MAXIMUM_PEERS, Metrics, Slot};
use crate::Time;
use crate::wire::{Bandwidth, CHECKSUM_SIZE, Header};

/// How a packet travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// Arrives exactly once, in its channel's order.
    Reliable,
    /// May be lost, but never arrives after a later packet of its channel. If it does not fit in one
    /// datagram, it is sent reliably.
    Unreliable,
    /// As `Unreliable`, at any length: it is lost if any fragment is.
    UnreliableFragments,
    /// May be lost or overtaken, but arrives at most once. If it does not fit in one datagram, it is sent
    /// reliably.
    Unsequenced,
    /// As `Unsequenced` if it fits in one datagram, and otherwise as `UnreliableFragments`.
    UnsequencedFragments,
}

/// A handle to a packet that the program has sent.
pub trait Outgoing {
    /// The packet's bytes as they are now. It had `length` when it was sent; what is missing goes as zeros.
    fn bytes(&self, length: usize) -> &[u8];
}

/// A packet on its way to the program. Each constructor gives `None` if there is no memory.
pub trait Incoming: Sized {
    /// A packet that holds a copy of `bytes`.
    fn copy_of(bytes: &[u8], delivery: Delivery) -> Option<Self>;
    /// A packet of `length` bytes, all of which will be written before it is delivered.
    fn blank(length: usize, delivery: Delivery) -> Option<Self>;
    /// Writes a part of a blank packet.
    fn write(&mut self, offset: usize, bytes: &[u8]);
    /// The length of a finished packet.
    fn length(&self) -> usize;
}

/// A sent packet that the engine has finished with.
#[cfg_attr(not(feature = "capi"), expect(dead_code, reason = "the Rust interface only drops it"))]
pub struct Released<P> {
    pub packet: P,
    /// Whether it went out or was acknowledged, as opposed to being discarded.
    pub sent: bool,
}

/// Holds all that a program may change behind the engine's back, so that there is one copy of it.
pub trait Frontend {
    type Outgoing: Outgoing;
    type Incoming: Incoming;

    fn settings(&self) -> Settings;
    fn metrics(&self, slot: Slot) -> &Metrics;
    fn metrics_mut(&mut self, slot: Slot) -> &mut Metrics;
    fn address(&self, slot: Slot) -> SocketAddr;
    fn set_address(&mut self, slot: Slot, address: SocketAddr);
    /// Prepares to show a new connection with this many channels. Failure refuses the connection.
    fn open(&mut self, slot: Slot, channels: u8) -> bool;

    /// What to add to the engine's milliseconds to get the program's clock.
    fn clock_offset(&self) -> u32 {
        0
    }

    /// `time` on the program's clock.
    #[inline]
    fn clock(&self, time: Time) -> u32 {
        (time.as_millis() as u32).wrapping_add(self.clock_offset())
    }
}

/// A host's settings. Any value is allowed: the engine clamps what it uses.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub mtu: u32,
    pub channel_limit: usize,
    pub bandwidth: Bandwidth,
    pub peers_per_address: usize,
    pub maximum_packet_size: usize,
    pub maximum_waiting_data: usize,
    pub checksummed: bool,
}

impl Settings {
    pub const DEFAULT: Self = Self {
        mtu: 1392,
        channel_limit: MAXIMUM_CHANNELS as usize,
        bandwidth: Bandwidth { incoming: 0, outgoing: 0 },
        peers_per_address: MAXIMUM_PEERS,
        maximum_packet_size: 32 << 20,
        maximum_waiting_data: 32 << 20,
        checksummed: false,
    };

    /// The length of the checksum in each datagram.
    pub fn checksum_size(&self) -> usize {
        if self.checksummed { CHECKSUM_SIZE } else { 0 }
    }

    /// The bytes that a datagram keeps free for what precedes its commands.
    pub fn overhead(&self) -> usize {
        Header::MAXIMUM_SIZE + self.checksum_size()
    }
}
