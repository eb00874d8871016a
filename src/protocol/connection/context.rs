//! What all the connections of a host share.

use super::receive::ReassemblyBudget;
use super::{ReleaseQueue, Security};
use crate::Time;
use crate::protocol::{Interface, Micros};

/// What the engine knows of the transport that carries its datagrams.
#[derive(Clone, Copy)]
pub struct TransportTraits {
    /// Whether it gives the system runs of datagrams in one piece.
    pub segments: bool,
    /// A handshake offers no higher MTU than this.
    pub longest_datagram: u32,
}

pub struct Context<I: Interface> {
    pub interface: I,
    pub now: Time,
    /// When the program last began a service call.
    pub serviced_at: Time,
    /// When a service call last began or a datagram last arrived. Stock checks its timers only at those moments,
    /// which `timeout.rs` calls polls.
    pub polled_at: Time,
    /// How long the datagrams being read may have waited in the socket for the program's next service call.
    pub service_gap: Micros,
    pub transport: TransportTraits,
    /// How many connections are [delayed](crate::protocol::path::Congestion::is_delayed).
    pub delayed_peers: usize,
    pub released: ReleaseQueue<I::Outgoing>,
    /// Allocations that failed, and that the program has not been told of.
    pub failed_allocations: u32,
    /// Present once the host has been given keys.
    pub security: Option<Box<Security>>,
    pub(super) reassembly: ReassemblyBudget,
    /// Room for one datagram, for checksums and compression. Hosts without either never allocate it.
    pub(super) scratch: Vec<u8>,
}

impl<I: Interface> Context<I> {
    pub fn new(interface: I, transport: TransportTraits, now: Time) -> Self {
        Self {
            interface,
            now,
            serviced_at: now,
            polled_at: now,
            service_gap: 0,
            transport,
            delayed_peers: 0,
            released: ReleaseQueue::new(),
            failed_allocations: 0,
            security: None,
            reassembly: ReassemblyBudget::default(),
            scratch: Vec::new(),
        }
    }

    pub fn note_failed_allocation(&mut self) {
        self.failed_allocations = self.failed_allocations.saturating_add(1);
    }
}
