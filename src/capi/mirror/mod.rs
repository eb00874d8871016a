//! Keeping ENet's structs true.
//!
//! The engine owns its state, and the structs show it. What a program wrote is imported before the engine next
//! works on that peer, and what the engine changed is exported before the program runs again. Only peers that
//! were touched cost anything. The structs are reached one field at a time, never through a reference.

mod gauges;
mod host;
mod interface;
mod peer;
mod placeholder;
mod socket;
mod storage;

use std::ffi::c_void;

pub use peer::read_throttle;
pub use placeholder::ListPlaceholder;
use socket::SocketState;
use storage::PeerStorage;

use super::abi::{ENetHost, ENetPeer};
use super::alias::PeerAliases;
use super::ext::ENetAdmissionCallback;
use super::handle::State;
use super::time;
use crate::Time;
use crate::protocol::{PeerCounts, Queued, Slot};

/// The structs of one host. They are valid for as long as this is.
pub struct Mirror {
    host: *mut ENetHost,
    peers: *mut ENetPeer,
    dispatch_placeholder: *mut ListPlaceholder,
    /// For each slot; `None` while it is shown as free.
    storage: Box<[Option<PeerStorage>]>,
    aliases: PeerAliases,
    socket: SocketState,
    /// As they were last shown.
    counts: PeerCounts,
    /// The program's callback, and its context.
    pub admission: (ENetAdmissionCallback, *mut c_void),
}

impl Mirror {
    /// The struct of a slot that the host has.
    #[inline]
    fn peer(&self, slot: Slot) -> *mut ENetPeer {
        assert!(slot < self.storage.len());
        self.peers.wrapping_add(slot)
    }
}

impl State {
    /// Takes in what the program wrote to the host's fields, beyond the settings that the engine asks for.
    #[inline]
    pub fn import(&mut self) {
        socket::import(&mut self.driver);
        host::import(&mut self.driver);
    }

    /// Shows all that has changed.
    pub fn export(&mut self) {
        let endpoint = &mut self.driver.endpoint;
        while let Some(slot) = endpoint.take_touched() {
            peer::export(endpoint, slot);
        }
        host::export(endpoint);
    }

    /// Shows that a packet was queued on `channel`, which the peer has.
    #[inline]
    pub fn export_send(&mut self, slot: Slot, channel: u8, queued: &Queued) {
        peer::export_send(&self.driver.endpoint.context.interface, slot, channel, queued);
    }

    /// Shows that a packet was handed to the program.
    #[inline]
    pub fn export_receive(&mut self, slot: Slot) {
        peer::export_receive(&mut self.driver.endpoint, slot);
    }
}

/// `time` on the scale of `enet_time_get`.
fn clock(time: Time) -> u32 {
    (time.as_millis() as u32).wrapping_add(time::offset())
}
