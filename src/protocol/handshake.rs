//! Making connections.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::bandwidth::window_for;
use super::connection::{Connection, Phase, Successor};
use super::engine::NO_SESSION;
use super::metrics::FULL_WINDOW;
use super::send::Acknowledged;
use super::{Arrival, DisconnectReason, Engine, Frontend, Micros, SECOND, Slot};
use crate::Time;
use crate::wire::{Body, Handshake, MAXIMUM_MTU, MINIMUM_MTU, NO_PEER};

/// The most channels that a connection can have.
pub const MAXIMUM_CHANNELS: u8 = 255;

/// An unconfirmed call may be a slow real client, so it keeps its slot for this long in any case.
const GRACE: Micros = 2 * SECOND;
const LEAST_WINDOW: u32 = 4096;

/// Why no call was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectError {
    NoFreeSlot,
    NoMemory,
}

impl<F: Frontend> Engine<F> {
    /// Calls `remote` from the lowest free slot. `connect_id` must be random.
    pub fn connect(
        &mut self,
        remote: SocketAddr,
        channels: usize,
        data: u32,
        connect_id: u32,
    ) -> Result<Slot, ConnectError> {
        let channels = channels.clamp(1, MAXIMUM_CHANNELS.into()) as u8;
        let slot = self.free.first().ok_or(ConnectError::NoFreeSlot)?;
        if !self.frontend.open(slot, channels) {
            return Err(ConnectError::NoMemory);
        }
        let (settings, throttle) =
            (self.frontend.settings(), self.frontend.metrics(slot).throttle_settings());
        let phase = Phase::Calling(throttle);
        self.occupy(slot, Connection::new(self.now, phase, connect_id, channels), remote);
        let window = window_for(settings.bandwidth.outgoing, 0);
        self.frontend.metrics_mut(slot).window = window;
        let offer = Handshake {
            peer: slot as u16,
            client_session: self.peers[slot].incoming_session,
            server_session: self.peers[slot].outgoing_session,
            mtu: settings.mtu,
            window,
            channels: channels.into(),
            bandwidth: settings.bandwidth,
            throttle,
            connect_id,
        };
        self.queue_control(slot, Body::Connect { offer, data });
        Ok(slot)
    }

    /// Answers a call that came in `length` bytes, unless it is malformed, known already, or finds no place.
    pub(super) fn answer(
        &mut self,
        arrival: &Arrival,
        offer: &Handshake,
        data: u32,
        length: usize,
    ) -> Option<()> {
        let settings = self.frontend.settings();
        let channels = channel_count(offer).filter(|_| offer.peer < NO_PEER)?;
        let channels = settings.channel_limit.clamp(1, channels.into()) as u8;
        let known = self.listed(arrival.remote, offer.connect_id);
        if let Some(slot) = known {
            // It is still calling, so any other call from its slot may have been a replay.
            let connection = self.peers[slot].connection.as_deref_mut();
            connection.filter(|known| !known.was_established)?.successor = Successor::None;
        }
        let predecessors = self.supersede(arrival.remote, offer.peer, offer.connect_id, Successor::Calling);
        if known.is_some() || self.is_crowded(arrival.remote.ip(), settings.peers_per_address) {
            return None;
        }
        let slot = self.free.first().or_else(|| self.evict_unconfirmed())?;
        if !self.frontend.open(slot, channels) {
            return None;
        }

        let phase = Phase::Answering { since: self.now };
        let mut connection = Connection::new(self.now, phase, offer.connect_id, channels);
        (connection.remote_slot, connection.local, connection.event_data) = (offer.peer, arrival.local, data);
        (connection.totals.datagrams_received, connection.totals.bytes_received) = (1, length as u64);
        connection.has_predecessor = predecessors != 0;
        self.occupy(slot, connection, arrival.remote);
        self.list(slot, arrival.remote);
        self.unconfirmed.push_back((self.now, slot as u16));

        let peer = &mut self.peers[slot];
        peer.outgoing_session = next_session(offer.client_session, peer.outgoing_session, predecessors);
        peer.incoming_session = next_session(offer.server_session, peer.incoming_session, 0);
        let metrics = self.frontend.metrics_mut(slot);
        metrics.set_throttle_settings(offer.throttle);
        metrics.take_terms(offer);
        metrics.window = window_for(settings.bandwidth.outgoing, offer.bandwidth.incoming);
        let answer = Handshake {
            peer: slot as u16,
            client_session: peer.outgoing_session,
            server_session: peer.incoming_session,
            mtu: metrics.mtu,
            window: window_for(settings.bandwidth.incoming, 0).min(offer.window).max(LEAST_WINDOW),
            channels: channels.into(),
            bandwidth: settings.bandwidth,
            ..*offer
        };
        self.queue_control(slot, Body::VerifyConnect(answer));
        Some(())
    }

    /// Takes the answer to our call. `None` if it is for another attempt, or ends this one.
    pub(super) fn take_answer(&mut self, slot: Slot, arrival: &Arrival, answer: &Handshake) -> Option<()> {
        let (connection, mut context) = self.borrow(slot)?;
        if answer.connect_id != connection.connect_id {
            return None;
        }
        let Phase::Calling(throttle) = connection.phase else { return Some(()) };
        let Some(channels) =
            channel_count(answer).filter(|_| answer.throttle == throttle && answer.peer < NO_PEER)
        else {
            self.close(slot, DisconnectReason::NeverConnected, 0);
            return None;
        };
        let mut acknowledged = Acknowledged::NOTHING;
        connection.sender.acknowledge_connect(&mut acknowledged, &mut context);
        if acknowledged.is_empty() {
            return None;
        }
        connection.sender.conclude(&acknowledged, arrival.unattended, &mut connection.totals, &mut context);
        connection.channels = connection.channels.min(channels);
        connection.remote_slot = answer.peer;
        context.metrics.take_terms(answer);
        context.metrics.window = context.metrics.window.min(answer.window.clamp(LEAST_WINDOW, FULL_WINDOW));
        let peer = &mut self.peers[slot];
        (peer.incoming_session, peer.outgoing_session) =
            (answer.client_session & 3, answer.server_session & 3);
        // This is what a call to the broadcast address learns.
        self.frontend.set_address(slot, arrival.remote);
        self.list(slot, arrival.remote);
        self.establish(slot);
        Some(())
    }

    /// Opens a connection whose handshake is complete.
    pub(super) fn establish(&mut self, slot: Slot) {
        let Some((connection, context)) = self.borrow(slot) else { return };
        let before = std::mem::replace(&mut connection.phase, Phase::Open);
        connection.was_established = true;
        let (remote_slot, connect_id) = (connection.remote_slot, connection.connect_id);
        let succeeds_at = connection.listed_as.filter(|_| connection.has_predecessor);
        if connection.throttle_untold {
            let settings = context.metrics.throttle_settings();
            self.queue_control(slot, Body::ThrottleConfigure(settings));
        }
        if let Phase::Answering { since } = before {
            self.forget_unconfirmed(since, slot);
        } else {
            // Programs see this ping in flight: a stock caller sends one with its confirmation.
            self.queue_control(slot, Body::Ping);
        }
        if let Some(remote) = succeeds_at {
            self.supersede(remote, remote_slot, connect_id, Successor::Confirmed);
        }
    }

    pub(super) fn forget_unconfirmed(&mut self, since: Time, slot: Slot) {
        let first = self.unconfirmed.partition_point(|&(time, _)| time < since);
        let offset = self.unconfirmed.range(first..).position(|&(_, other)| usize::from(other) == slot);
        offset.and_then(|offset| self.unconfirmed.remove(first + offset));
    }

    fn evict_unconfirmed(&mut self) -> Option<Slot> {
        let &(_, slot) =
            self.unconfirmed.front().filter(|&&(since, _)| self.now.micros_since(since) > GRACE)?;
        self.vacate(slot.into(), DisconnectReason::NeverConnected);
        Some(slot.into())
    }

    /// Tells the other connections with the remote's slot of their successor, `connect_id`. Gives a bit for each
    /// session in which they could still send to it.
    fn supersede(&mut self, remote: SocketAddr, remote_slot: u16, connect_id: u32, news: Successor) -> u8 {
        let mut sessions = 0;
        for &(_, id, slot) in self.directory.range((remote, 0, 0)..=(remote, u32::MAX, u16::MAX)) {
            let peer = &mut self.peers[usize::from(slot)];
            if let Some(connection) = peer.connection.as_deref_mut()
                && connection.remote_slot == remote_slot
                && connection.successor != Successor::Confirmed
                && id != connect_id
            {
                connection.successor = news;
                sessions |= 1 << (peer.outgoing_session & 3);
            }
        }
        sessions
    }

    fn list(&mut self, slot: Slot, remote: SocketAddr) {
        if let Some(connection) = self.peers[slot].connection.as_deref_mut() {
            connection.listed_as = Some(remote);
            self.directory.insert((remote, connection.connect_id, slot as u16));
        }
    }

    fn listed(&self, remote: SocketAddr, connect_id: u32) -> Option<Slot> {
        let mut listings = self.directory.range((remote, connect_id, 0)..=(remote, connect_id, u16::MAX));
        listings.next().map(|listing| listing.2.into())
    }

    fn is_crowded(&self, address: IpAddr, limit: usize) -> bool {
        let listings = self.directory.range((SocketAddr::new(address, 0), 0, 0)..);
        limit <= self.directory.len()
            && listings.take_while(|listing| listing.0.ip() == address).take(limit).count() == limit
    }
}

impl super::Metrics {
    fn take_terms(&mut self, terms: &Handshake) {
        self.incoming_bandwidth = terms.bandwidth.incoming;
        self.outgoing_bandwidth = terms.bandwidth.outgoing;
        // Releases through 1.3.5 mis-encode this in their answer, so it is clamped and never refused.
        self.mtu = self.mtu.min(terms.mtu.clamp(MINIMUM_MTU, MAXIMUM_MTU));
    }
}

/// Whether a call to `address` takes an answer from anyone.
pub(super) fn is_broadcast(address: SocketAddr) -> bool {
    address.ip() == Ipv4Addr::BROADCAST
}

fn channel_count(terms: &Handshake) -> Option<u8> {
    u8::try_from(terms.channels).ok().filter(|&count| count > 0)
}

/// A session that differs from the last one at both ends, and if possible from those with a bit in `busy`.
fn next_session(theirs: u8, ours: u8, busy: u8) -> u8 {
    let last = if theirs == NO_SESSION { ours } else { theirs };
    let candidates = (1..4).map(|step| last.wrapping_add(step) & 3).filter(|&session| session != ours);
    candidates.min_by_key(|session| busy >> session & 1).unwrap_or_default()
}
