//! The little that a measurement needs from an ENet, so that each workload is written once.
//!
//! A call that fails panics: a figure from a run that went wrong would mean nothing.

pub mod c;
pub mod payload;
mod transport;

use std::net::Ipv4Addr;

/// How many channels each connection has.
pub const CHANNELS: usize = 4;

/// How a message is delivered. Large unreliable messages stay unreliable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Reliable,
    Unreliable,
    Unsequenced,
}

/// How to set up a host. The system gives it a port, unless it joins a shared one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub slots: usize,
    /// Binds to every address instead of 127.0.0.1.
    pub any_address: bool,
    pub checksum: bool,
    pub compress: bool,
    /// Installs a hook that looks at each datagram and lets it pass.
    pub intercept: bool,
    /// Lets other hosts share its port, which is this one or with 0 a new one.
    pub shared_port: Option<u16>,
    /// Binds to, and calls, `::1`. This and the next two are for our library only.
    pub ipv6: bool,
    /// In C, sends and receives through callbacks that use the host's socket.
    pub own_transport: bool,
    /// In Rust, lets Tokio drive the host.
    pub asynchronous: bool,
}

impl Settings {
    pub fn with_slots(slots: usize) -> Self {
        Self { slots, ..Self::default() }
    }

    pub fn ip(&self) -> Ipv4Addr {
        if self.any_address { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }
    }
}

/// What a service call gave. Peers are numbered by slot.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Connect { peer: usize },
    Disconnect { peer: usize },
    Receive { peer: usize, channel: u8, data: &'a [u8] },
}

/// One implementation of ENet.
pub trait Library: Sync {
    fn host(&self, settings: Settings) -> Box<dyn Host + '_>;
    /// Makes a packet with a copy of `data`, and destroys it.
    fn cycle_packet(&self, data: &[u8]);
    fn crc32(&self, data: &[u8]) -> u32;
    fn range_coder(&self) -> Box<dyn Coder + '_>;
}

/// A range coder. Each method returns the length of its output.
pub trait Coder {
    fn compress(&mut self, data: &[u8], output: &mut [u8]) -> usize;
    fn decompress(&mut self, data: &[u8], output: &mut [u8]) -> usize;
}

/// A host on loopback.
pub trait Host {
    fn port(&self) -> u16;
    fn socket(&self) -> std::os::fd::BorrowedFd<'_>;
    /// Starts to connect to a port on loopback, and returns the peer.
    fn connect(&mut self, port: u16) -> usize;
    /// Queues a copy of `data`.
    fn send(&mut self, peer: usize, channel: u8, mode: Mode, data: &[u8]);
    fn broadcast(&mut self, channel: u8, mode: Mode, data: &[u8]);
    fn flush(&mut self);
    /// Keeps a connected peer's throttle from falling.
    fn hold_throttle(&mut self, peer: usize);
    /// Makes a peer's ping interval longer than any run.
    fn stop_pinging(&mut self, peer: usize);
    fn disconnect(&mut self, peer: usize);
    /// Releases the last event's packet, then services the host once.
    fn service(&mut self, timeout_ms: u32) -> Option<Event<'_>>;

    /// A way to call the host from several threads. Only C hosts have one.
    fn shared(&mut self) -> Box<dyn SharedHost + '_> {
        unreachable!("only C hosts are shared");
    }
}

/// A C host. Stock's must not get two calls at once.
pub trait SharedHost: Sync {
    /// Queues a copy of `data`.
    fn send(&self, peer: usize, channel: u8, mode: Mode, data: &[u8]);
    fn service_without_event(&self, timeout_ms: u32);
    /// Takes the packets that wait, without servicing, and says how many they were.
    fn collect(&self) -> usize;
}
