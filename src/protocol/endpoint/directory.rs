//! Finding connections by their remote or by the peer ID that we gave them.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::Slot;
use crate::Time;
use crate::datagram::network_of;
use crate::protocol::{Connection, Interface, PeerState};

/// The lowest address in the order of the sets.
const LOWEST: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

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
    /// The connections whose peer ID here is not their slot's number: that ID, the address, and the slot.
    by_id: BTreeSet<(u16, SocketAddr, u16)>,
    /// The calls that we have answered and that are not confirmed: when each came, and its slot.
    unconfirmed: BTreeSet<(Time, u16)>,
}

impl Directory {
    /// Enters `connection` as `listing` describes it.
    pub fn insert(&mut self, slot: Slot, listing: &Listing, connection: &Connection<impl Interface>) {
        let slot = slot as u16;
        if listing.state != PeerState::Connecting {
            self.by_remote.insert((listing.remote, listing.remote_id, slot));
        }
        if connection.local_id != slot {
            self.by_id.insert((connection.local_id, listing.remote, slot));
        }
        if listing.state == PeerState::AcknowledgingConnect {
            self.unconfirmed.insert((connection.created_at, slot));
        }
    }

    pub fn remove(&mut self, slot: Slot, listing: &Listing, connection: &Connection<impl Interface>) {
        let slot = slot as u16;
        self.by_remote.remove(&(listing.remote, listing.remote_id, slot));
        self.by_id.remove(&(connection.local_id, listing.remote, slot));
        self.unconfirmed.remove(&(connection.created_at, slot));
    }

    /// The connections with one peer of one remote host. There are several if that peer has reconnected.
    pub fn with_remote(&self, remote: SocketAddr, remote_id: u16) -> impl Iterator<Item = Slot> {
        self.by_remote
            .range((remote, remote_id, 0)..=(remote, remote_id, u16::MAX))
            .map(|entry| entry.2.into())
    }

    /// How many connections `remote` has, not counting our calls that it has yet to answer.
    pub fn count_with(&self, remote: SocketAddr) -> usize {
        self.by_remote.range((remote, 0, 0)..=(remote, u16::MAX, u16::MAX)).count()
    }

    /// The connection with `remote` that was given `id`, unless that is its slot's number.
    pub fn with_id_and_remote(&self, id: u16, remote: SocketAddr) -> Option<Slot> {
        self.by_id.range((id, remote, 0)..=(id, remote, u16::MAX)).next().map(|entry| entry.2.into())
    }

    /// The connections that were given `id`, other than one in the slot of that number.
    pub fn with_id(&self, id: u16) -> impl Iterator<Item = Slot> {
        self.by_id.range((id, LOWEST, 0)..(id + 1, LOWEST, 0)).map(|entry| entry.2.into())
    }

    /// Whether `address` has `limit` connections or more, from any port. An IPv6 network counts as one address.
    pub fn is_crowded(&self, address: IpAddr, limit: usize) -> bool {
        let network = network_of(address);
        let from_there = self.by_remote.range((SocketAddr::new(network, 0), 0, 0)..);
        let from_there = from_there.take_while(|entry| network_of(entry.0.ip()) == network);
        from_there.take(limit).count() == limit
    }

    /// How many calls are unconfirmed.
    pub fn unconfirmed(&self) -> usize {
        self.unconfirmed.len()
    }

    /// The oldest unconfirmed call: when it came, and its slot.
    pub fn oldest_unconfirmed(&self) -> Option<(Time, Slot)> {
        self.unconfirmed.first().map(|&(since, slot)| (since, slot.into()))
    }

    /// The connections whose remote has answered or called.
    pub fn len(&self) -> usize {
        self.by_remote.len()
    }
}
