//! A host's slots, and the bookkeeping that lets work follow traffic instead of capacity.

use std::collections::{BTreeSet, VecDeque};
use std::net::SocketAddr;

use super::bandwidth::Allocator;
use super::closing::{Departed, Stray};
use super::connection::{Connection, Context, Phase};
use super::receive::Credit;
use super::slot_set::SlotSet;
use super::timer::Timers;
use super::{Delivery, DisconnectReason, Frontend, Metrics, PeerState, Receipt, Released, SendError};
use crate::Time;
use crate::wire::{Body, NO_PEER, ThrottleSettings};

/// The index of a peer in its host, which is also its ID on the wire.
pub type Slot = usize;

/// The most slots that a host can have.
pub const MAXIMUM_PEERS: usize = NO_PEER as usize;

/// The session of a slot that has never been used.
pub(super) const NO_SESSION: u8 = 0xFF;

/// A slot, with what outlasts its connections.
pub(super) struct Peer<F: Frontend> {
    pub connection: Option<Box<Connection<F>>>,
    pub departed: Option<Box<Departed>>,
    /// Counts the connections that the slot has had.
    pub generation: u32,
    pub incoming_session: u8,
    pub outgoing_session: u8,
    /// Why the last one ended.
    pub ending: Option<DisconnectReason>,
    pub is_in_event_queue: bool,
}

/// A connection in the directory: the remote's address, the connect ID, and the slot.
pub(super) type Listing = (SocketAddr, u32, u16);

/// The protocol for one host. Slots passed in must be below its count.
pub struct Engine<F: Frontend> {
    pub frontend: F,
    /// Sent packets that the caller must now let go of.
    pub released: Vec<Released<F::Outgoing>>,
    pub(super) now: Time,
    pub(super) peers: Box<[Peer<F>]>,
    pub(super) free: SlotSet,
    pub(super) used: SlotSet,
    /// Peers that may have something to send.
    pub(super) sending: SlotSet,
    /// Peers whose alarm has rung, to be judged once the socket has been read.
    pub(super) due: SlotSet,
    /// Peers whose view has changed.
    pub(super) changed: SlotSet,
    pub(super) timers: Timers,
    /// Peers that may have an event, in turn.
    pub(super) event_queue: VecDeque<u16>,
    pub(super) directory: BTreeSet<Listing>,
    /// Calls that we have answered and that are not confirmed, oldest first.
    pub(super) unconfirmed: VecDeque<(Time, u16)>,
    pub(super) strays: VecDeque<Stray>,
    pub(super) credit: Credit,
    pub(super) allocator: Allocator,
    pub(super) connected: usize,
    pub(super) limited: usize,
}

impl<F: Frontend> Engine<F> {
    /// An engine with `slots` slots, at most [`MAXIMUM_PEERS`], whose metrics are those of free slots.
    pub fn new(frontend: F, slots: usize, now: Time) -> Self {
        let unused = || Peer {
            connection: None,
            departed: None,
            generation: 0,
            incoming_session: NO_SESSION,
            outgoing_session: NO_SESSION,
            ending: None,
            is_in_event_queue: false,
        };
        let mut free = SlotSet::empty(slots);
        (0..slots).for_each(|slot| free.insert(slot));
        Self {
            frontend,
            released: Vec::new(),
            now,
            peers: std::iter::repeat_with(unused).take(slots).collect(),
            free,
            used: SlotSet::empty(slots),
            sending: SlotSet::empty(slots),
            due: SlotSet::empty(slots),
            changed: SlotSet::empty(slots),
            timers: Timers::new(slots),
            event_queue: VecDeque::new(),
            directory: BTreeSet::new(),
            unconfirmed: VecDeque::new(),
            strays: VecDeque::new(),
            credit: Credit::default(),
            allocator: Allocator::new(now),
            connected: 0,
            limited: 0,
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Sets the time of all that follows. It never goes back.
    #[inline]
    pub fn set_time(&mut self, now: Time) {
        self.now = self.now.max(now);
    }

    /// Queues the `length` bytes of `packet`, which is dropped if it is refused. This changes only the
    /// peer's outgoing queues, and is not reported as a change of its view.
    #[inline(always)]
    pub fn send(
        &mut self,
        slot: Slot,
        channel: u8,
        packet: (F::Outgoing, usize, Delivery),
    ) -> Result<Receipt, SendError> {
        let connection = self.peers[slot].connection.as_deref_mut();
        let connection = connection.filter(|connection| connection.state() == PeerState::Connected);
        let connection = connection.ok_or(SendError::NotConnected)?;
        if channel >= connection.channels {
            return Err(SendError::NoSuchChannel { channels: connection.channels });
        }
        let settings = self.frontend.settings();
        let receipt = connection.sender.queue(channel, packet, &settings, self.frontend.metrics_mut(slot))?;
        connection.activity += 1;
        self.sending.insert(slot);
        Ok(receipt)
    }

    pub fn ping(&mut self, slot: Slot) {
        if self.state(slot) == PeerState::Connected {
            self.queue_control(slot, Body::Ping);
        }
    }

    /// Zero selects the default.
    pub fn set_ping_interval(&mut self, slot: Slot, milliseconds: u32) {
        self.frontend.metrics_mut(slot).set_ping_interval(milliseconds);
        self.settle(slot);
    }

    /// Zero selects the default, for each of the three.
    pub fn set_timeouts(&mut self, slot: Slot, limit: u32, minimum: u32, maximum: u32) {
        self.frontend.metrics_mut(slot).set_timeouts(limit, minimum, maximum);
        self.settle(slot);
    }

    /// Sets the throttle at both ends.
    pub fn configure_throttle(&mut self, slot: Slot, settings: ThrottleSettings) {
        self.frontend.metrics_mut(slot).set_throttle_settings(settings);
        match self.peers[slot].connection.as_deref_mut() {
            Some(connection) if connection.is_open() => {
                self.queue_control(slot, Body::ThrottleConfigure(settings))
            }
            Some(connection) => connection.throttle_untold = true,
            None => {}
        }
    }

    /// The lowest slot in use that is not below `start`.
    pub fn used_slot_from(&self, start: Slot) -> Option<Slot> {
        self.used.first_from(start)
    }

    pub(super) fn queue_control(&mut self, slot: Slot, body: Body<'static>) {
        if let Some((connection, context)) = self.borrow(slot) {
            connection.sender.queue_control(body, context.metrics);
            self.sending.insert(slot);
            self.changed.insert(slot);
        }
    }

    #[inline]
    pub(super) fn connection(&self, slot: Slot) -> Option<&Connection<F>> {
        self.peers[slot].connection.as_deref()
    }

    #[inline]
    pub(super) fn borrow(&mut self, slot: Slot) -> Option<(&mut Connection<F>, Context<'_, F::Outgoing>)> {
        let connection = self.peers[slot].connection.as_deref_mut()?;
        let (settings, clock) = (self.frontend.settings(), self.frontend.clock(self.now));
        let metrics = self.frontend.metrics_mut(slot);
        Some((connection, Context { now: self.now, clock, settings, metrics, released: &mut self.released }))
    }

    /// Puts a new connection in a free slot.
    pub(super) fn occupy(&mut self, slot: Slot, connection: Box<Connection<F>>, remote: SocketAddr) {
        let peer = &mut self.peers[slot];
        (peer.connection, peer.ending) = (Some(connection), None);
        peer.generation = peer.generation.wrapping_add(1);
        self.frontend.set_address(slot, remote);
        self.frontend.metrics_mut(slot).mtu = self.frontend.settings().mtu;
        self.free.remove(slot);
        self.used.insert(slot);
    }

    /// Brings the counts, the event queue and the alarm in line with a connection that was worked on.
    pub(super) fn settle(&mut self, slot: Slot) {
        self.changed.insert(slot);
        let peer = &mut self.peers[slot];
        let Some(connection) = peer.connection.as_deref_mut() else { return };
        let metrics = self.frontend.metrics(slot);
        let is_connected = connection.state().is_connected();
        let counted = (is_connected, is_connected && metrics.incoming_bandwidth != 0);
        let before = std::mem::replace(&mut connection.counted, counted);
        self.connected = self.connected + usize::from(counted.0) - usize::from(before.0);
        self.limited = self.limited + usize::from(counted.1) - usize::from(before.1);
        if connection.has_event() && !std::mem::replace(&mut peer.is_in_event_queue, true) {
            self.event_queue.push_back(slot as u16);
        }
        self.timers.ring_by(slot, connection.deadline(metrics));
    }

    /// Frees a slot, and releases all that it holds.
    pub(super) fn vacate(&mut self, slot: Slot, ending: DisconnectReason) {
        if let Some(mut connection) = self.peers[slot].connection.take() {
            connection.sender.discard(&mut self.released);
            self.connected -= usize::from(connection.counted.0);
            self.limited -= usize::from(connection.counted.1);
            if let Some(address) = connection.listed_as {
                self.directory.remove(&(address, connection.connect_id, slot as u16));
            }
            if let Phase::Answering { since } = connection.phase {
                self.forget_unconfirmed(since, slot);
            }
            self.peers[slot].ending = Some(ending);
            self.timers.cancel(slot);
            self.used.remove(slot);
            self.free.insert(slot);
            self.changed.insert(slot);
        }
        *self.frontend.metrics_mut(slot) = Metrics::new(self.frontend.settings().mtu);
    }
}
