//! A datagram's way in: to its connection, or to a new one.

use std::net::SocketAddr;

use super::directory::Listing;
use super::{Endpoint, Slot};
use crate::datagram::Route;
use crate::protocol::connection::{Arrival, Call, Successor};
use crate::protocol::{Connection, DisconnectReason, Interface, Micros, SECOND};
use crate::wire::{Body, Commands, Handshake, NO_PEER};

/// An unconfirmed call may be a real client on a slow link, so it keeps its slot for this long in any case.
const GRACE: Micros = 2 * SECOND;

impl<I: Interface> Endpoint<I> {
    /// Takes a datagram from the network, and gives the slot of the connection that it was for, if any.
    pub fn handle_datagram(&mut self, route: Route, datagram: &[u8]) -> Option<Slot> {
        let arrival = Arrival::parse(route, datagram)?;
        if arrival.header.peer == NO_PEER {
            self.handle_call(&arrival);
            return None;
        }
        let slot = Slot::from(arrival.header.peer);
        let held = self.memory_of(slot);
        self.memory.end_finished_turn(slot, held);
        let may_grow = self.memory.admits(slot, held, &self.context.interface.settings());
        let outcome = self.update(slot, |connection, context| {
            connection.accepts(&arrival).then(|| connection.handle_datagram(&arrival, may_grow, context))
        });
        let Some(outcome) = outcome.flatten() else {
            self.departures.handle_datagram(&arrival, &mut self.context);
            return None;
        };
        if let Some((disconnect, framing, route)) = outcome.disconnect {
            self.departures.add(framing, route, &disconnect, &arrival, self.context.now);
        }
        if outcome.was_refused {
            self.ask_for_turn(slot);
        }
        Some(slot)
    }

    /// Whether a datagram could be of any use to the protocol.
    pub fn may_want(&self, route: Route, datagram: &[u8]) -> bool {
        Arrival::parse(route, datagram).is_some_and(|arrival| {
            let connection = self.slots.get(arrival.header.peer.into());
            arrival.header.peer == NO_PEER
                || connection.is_some_and(|connection| connection.accepts(&arrival))
                || self.departures.accepts(&arrival)
        })
    }

    fn memory_of(&self, slot: Slot) -> usize {
        self.slots.get(slot).map_or(0, |connection| connection.receiver.waiting.memory())
    }

    #[cold]
    fn ask_for_turn(&mut self, slot: Slot) {
        let waiting = |slot| self.slots.get(slot).map(|connection| &connection.receiver.waiting);
        let held_by = |slot| waiting(slot).map_or(0, |waiting| waiting.memory());
        if let Some(hoarder) = self.memory.on_refused(slot, self.context.now, held_by) {
            self.close(hoarder, DisconnectReason::TimedOut);
        }
    }

    /// Takes a datagram from someone who has no peer ID yet.
    #[cold]
    fn handle_call(&mut self, arrival: &Arrival<'_>) {
        let call = arrival.open(0, &mut self.context, |commands, length, _| {
            match Commands::new(commands).next()?.body {
                Body::Connect { offer, data } => Some((offer, data, length)),
                _ => None,
            }
        });
        if let Some((offer, data, length)) = call.flatten()
            && let Some(slot) = self.answer(arrival.route, &offer, data)
        {
            self.update(slot, |connection, _| connection.received.count(length));
        }
    }

    /// Answers a call, unless it is malformed, known already, or finds no place.
    fn answer(&mut self, route: Route, offer: &Handshake, data: u32) -> Option<Slot> {
        let settings = self.context.interface.settings();
        let channels = settings.channel_limit.clamp(1, Call::channels_of(offer)?.into()) as u8;
        let is_this_call = |&slot: &Slot| {
            self.slots.get(slot).is_some_and(|connection| connection.framing.connect_id == offer.connect_id)
        };
        let known = self.directory.with_remote(route.remote, offer.peer).find(is_this_call);
        if let Some(slot) = known {
            // It is still calling, so any other call with its peer ID may have been a replay.
            self.slots.get_mut(slot).filter(|known| !known.was_established)?.successor = Successor::None;
        }
        let busy_sessions = self.supersede(route.remote, offer.peer, offer.connect_id, Successor::Calling);
        if known.is_some() || self.directory.is_crowded(route.remote.ip(), settings.peers_per_address) {
            return None;
        }
        let slot = self.slots.first_free().or_else(|| self.evict_unconfirmed())?;
        let call = self.prepare(slot, route, channels, offer.connect_id, data)?;
        self.occupy(slot, Connection::answer(&call, offer, busy_sessions, &self.context));
        Some(slot)
    }

    fn evict_unconfirmed(&mut self) -> Option<Slot> {
        let (since, slot) = self.directory.oldest_unconfirmed()?;
        (self.now().micros_since(since) > GRACE).then(|| {
            self.close(slot, DisconnectReason::NeverConnected);
            slot
        })
    }

    /// Silences the connections that a caller's new one replaces, now that its handshake is complete.
    pub(super) fn on_opened(&mut self, slot: Slot, listing: &Listing) {
        if let Some(connection) = self.slots.get(slot).filter(|connection| !connection.is_caller) {
            self.supersede(
                listing.remote,
                listing.remote_id,
                connection.framing.connect_id,
                Successor::Confirmed,
            );
        }
    }

    /// Tells the other connections with the remote's peer of their successor, `connect_id`. Gives a bit for each
    /// session in which they could still send to it.
    fn supersede(&mut self, remote: SocketAddr, remote_id: u16, connect_id: u32, news: Successor) -> u8 {
        let mut sessions = 0;
        for slot in self.directory.with_remote(remote, remote_id) {
            if let Some(connection) = self.slots.get_mut(slot)
                && connection.successor != Successor::Confirmed
                && connection.framing.connect_id != connect_id
            {
                connection.successor = news;
                sessions |= 1 << (connection.framing.sessions.outgoing & 3);
            }
        }
        sessions
    }
}
