//! Finding connections by their remote, and the callers that have not finished their handshake.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use super::Slot;
use crate::Time;
use crate::protocol::{Connection, Interface, PeerState};

/// What the host's books say about one connection. They are corrected whenever this changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    pub remote: SocketAddr,
    /// The peer ID that the remote gave us.
    pub remote_id: u16,
    pub state: PeerState,
    /// Whether it is connected, and limits what we send it.
    pub is_limited: bool,
}

impl Listing {
    #[inline]
    pub fn of(connection: &Connection<impl Interface>) -> Self {
        let (state, remote_id) = (connection.state(), connection.framing.remote_id);
        let is_limited = state.is_connected() && connection.remote_bandwidth.incoming != 0;
        Self { remote: connection.path.route.remote, remote_id, state, is_limited }
    }

    pub fn is_in_handshake(&self) -> bool {
        matches!(self.state, PeerState::Connecting | PeerState::AcknowledgingConnect)
    }
}

#[derive(Default)]
pub struct Directory {
    /// Each connection whose remote has answered or called: its address, its peer ID there, and our slot.
    by_remote: BTreeSet<(SocketAddr, u16, u16)>,
    /// The calls that we have answered and that are not confirmed: when each came, and its slot.
    unconfirmed: BTreeSet<(Time, u16)>,
}

impl Directory {
    pub fn insert(&mut self, slot: Slot, listing: &Listing, created_at: Time) {
        if listing.state != PeerState::Connecting {
            self.by_remote.insert((listing.remote, listing.remote_id, slot as u16));
        }
        if listing.state == PeerState::AcknowledgingConnect {
            self.unconfirmed.insert((created_at, slot as u16));
        }
    }

    pub fn remove(&mut self, slot: Slot, listing: &Listing, created_at: Time) {
        self.by_remote.remove(&(listing.remote, listing.remote_id, slot as u16));
        self.unconfirmed.remove(&(created_at, slot as u16));
    }

    /// The connections with one peer of one remote host. There are several if that peer has reconnected.
    pub fn with_remote(&self, remote: SocketAddr, remote_id: u16) -> impl Iterator<Item = Slot> {
        self.by_remote
            .range((remote, remote_id, 0)..=(remote, remote_id, u16::MAX))
            .map(|entry| entry.2.into())
    }

    /// Whether `address` has `limit` connections or more, from any port.
    pub fn is_crowded(&self, address: IpAddr, limit: usize) -> bool {
        let from_there = self.by_remote.range((SocketAddr::new(address, 0), 0, 0)..);
        limit <= self.len()
            && from_there.take_while(|entry| entry.0.ip() == address).take(limit).count() == limit
    }

    /// The oldest unconfirmed call: when it came, and its slot.
    pub fn oldest_unconfirmed(&self) -> Option<(Time, Slot)> {
        self.unconfirmed.first().map(|&(since, slot)| (since, slot.into()))
    }

    pub fn len(&self) -> usize {
        self.by_remote.len()
    }
}
