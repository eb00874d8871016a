//! What belongs to a host: its slots, who is in them, and which of them have something to do.
//!
//! All work on a connection goes through [`Endpoint::update`], which keeps the host's books in step with it.
//! Only queueing and collecting a packet have a shorter way, because they happen for every message.

mod bandwidth;
mod departures;
mod directory;
mod events;
mod inbound;
mod invariants;
mod memory_budget;
mod outbound;
mod schedule;
mod slot_set;
mod slots;
mod timers;

use std::net::SocketAddr;

use bandwidth::{BandwidthInterval, Demand};
use departures::Departures;
use directory::{Directory, Listing};
pub use events::Event;
use events::EventQueue;
use memory_budget::MemoryBudget;
pub use outbound::TransmitOptions;
use schedule::Schedule;
use slots::Slots;

use super::connection::{Call, Context, Phase, Receipt, Sessions};
use super::{
    Connection, Delivery, DisconnectReason, Interface, MAXIMUM_CHANNELS, PeerSettings, PeerState, SendError,
};
use crate::Time;
use crate::datagram::Route;
use crate::wire::{Bandwidth, NO_PEER};

/// The index of a peer in its host.
pub type Slot = usize;

/// The most slots that a host can have.
pub const MAXIMUM_PEERS: usize = NO_PEER as usize;

/// Why no call was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectError {
    NoFreeSlot,
    NoMemory,
}

/// Counts of a host's peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeerCounts {
    pub connected: usize,
    /// Those of them that limit what we send them.
    pub limited: usize,
}

/// The protocol for one host. Slots passed in must be below its count.
pub struct Endpoint<I: Interface> {
    pub context: Context<I>,
    pub slots: Slots<I>,
    directory: Directory,
    schedule: Schedule,
    events: EventQueue,
    departures: Departures,
    memory: MemoryBudget,
    pub bandwidth: BandwidthInterval,
    counts: PeerCounts,
}

impl<I: Interface> Endpoint<I> {
    /// An endpoint with `slots` slots, at most [`MAXIMUM_PEERS`].
    pub fn new(interface: I, slots: usize, now: Time) -> Self {
        Self {
            context: Context::new(interface, now),
            slots: Slots::new(slots),
            directory: Directory::default(),
            schedule: Schedule::new(slots),
            events: EventQueue::new(slots),
            departures: Departures::default(),
            memory: MemoryBudget::new(slots),
            bandwidth: BandwidthInterval::new(now),
            counts: PeerCounts::default(),
        }
    }

    pub fn now(&self) -> Time {
        self.context.now
    }

    /// Sets the time of all that follows. It never goes back.
    pub fn set_time(&mut self, now: Time) {
        self.context.now = self.context.now.max(now);
    }

    pub fn counts(&self) -> PeerCounts {
        self.counts
    }

    /// Does `work` on the slot's connection, if it has one. Beforehand it takes in what the program has written,
    /// and afterwards it brings the directory, the counts, the event queue and the timer up to date.
    #[inline]
    pub fn update<R>(
        &mut self,
        slot: Slot,
        work: impl FnOnce(&mut Connection<I>, &mut Context<I>) -> R,
    ) -> Option<R> {
        let connection = self.slots.get_mut(slot)?;
        let (listing, memory) = (Listing::of(connection), connection.receiver.waiting.memory());
        if self.schedule.touch(slot)
            && let Some(settings) = self.context.interface.peer_settings(slot)
        {
            connection.set_settings(&settings);
        }
        let result = work(connection, &mut self.context);

        self.memory.replace(memory, connection.receiver.waiting.memory());
        self.schedule.reschedule(slot, connection, self.context.now);
        if connection.has_event() {
            self.events.push(slot);
        }
        if Listing::of(connection) != listing {
            self.on_listing_changed(slot, Some(listing));
        }
        Some(result)
    }

    /// A peer that [`update`](Self::update) has worked on since it was last given here. Its settings are taken
    /// in again when it is next worked on.
    #[cfg(feature = "capi")]
    pub fn take_touched(&mut self) -> Option<Slot> {
        self.schedule.take_touched()
    }

    /// The peer's channels that may have delivered since the last call.
    #[cfg(feature = "capi")]
    pub fn take_changed_channels(&mut self, slot: Slot) -> std::ops::Range<usize> {
        self.slots.get_mut(slot).map_or(0..0, |connection| connection.receiver.take_changed_channels())
    }

    /// Calls `remote` from the lowest free slot. `connect_id` must be random.
    pub fn connect(
        &mut self,
        remote: SocketAddr,
        channels: usize,
        data: u32,
        connect_id: u32,
    ) -> Result<Slot, ConnectError> {
        let slot = self.slots.first_free().ok_or(ConnectError::NoFreeSlot)?;
        let channels = channels.clamp(1, MAXIMUM_CHANNELS.into()) as u8;
        let route = Route { remote, local: None };
        let call = self.prepare(slot, route, channels, connect_id, data).ok_or(ConnectError::NoMemory)?;
        self.occupy(slot, Connection::call(&call, &self.context));
        Ok(slot)
    }

    /// Queues the `length` bytes of a packet, which is dropped if it is refused. The peer does not count as
    /// touched: the receipt says all that has changed.
    #[inline]
    pub fn send(
        &mut self,
        slot: Slot,
        channel: u8,
        packet: (I::Outgoing, usize, Delivery),
    ) -> Result<Receipt, SendError> {
        let connection = self.slots.get_mut(slot).ok_or(SendError::NotConnected)?;
        if let Some(settings) = self.context.interface.peer_settings(slot) {
            connection.path.mtu = settings.mtu;
        }
        let receipt = connection.send(channel, packet, &mut self.context);
        match receipt {
            Ok(_) => self.schedule.note_output(slot),
            Err(SendError::NoMemory) => self.context.note_failed_allocation(),
            Err(_) => {}
        }
        receipt
    }

    /// The peer's next packet and its channel. The peer does not count as touched.
    #[inline]
    pub fn take_packet(&mut self, slot: Slot) -> Option<(I::Incoming, u8)> {
        let connection = self.slots.get_mut(slot)?;
        let memory = connection.receiver.waiting.memory();
        let packet = connection.take_packet()?;
        self.memory.replace(memory, connection.receiver.waiting.memory());
        Some(packet)
    }

    /// Queues one unreliable DISCONNECT that outlives the connection. False if the remote needs none.
    pub fn queue_unreliable_disconnect(&mut self, slot: Slot, data: u32) -> bool {
        let notice = self.update(slot, |connection, _| {
            Some((connection.framing, connection.path.route, connection.unreliable_disconnect(data)?))
        });
        notice
            .flatten()
            .map(|(framing, route, command)| self.departures.queue(framing, route, command))
            .is_some()
    }

    /// Frees the slot and releases all that it holds, with no word to the remote and no event.
    pub fn reset(&mut self, slot: Slot) {
        self.schedule.touch(slot);
        let Some(mut connection) = self.slots.vacate(slot) else { return };
        self.unlist(slot, &Listing::of(&connection), connection.created_at);
        self.memory.replace(connection.receiver.waiting.memory(), 0);
        self.memory.forget(slot);
        self.schedule.remove(slot);
        connection.discard_queues(&mut self.context);
    }

    /// When there is next something to do without a datagram or a call from the program.
    pub fn deadline(&self) -> Time {
        if self.may_transmit() {
            return self.now();
        }
        // A host without limits has nothing to share out, and need not wake for that.
        let has_limits =
            self.counts.limited > 0 || self.context.interface.settings().bandwidth != Bandwidth::default();
        let must_share = self.counts.connected > 0 && (has_limits || self.bandwidth.must_announce);
        self.schedule.deadline().min(if must_share { self.bandwidth.end() } else { Time::NEVER })
    }

    /// Lets the peers whose timer has expired send what is due. Losses wait for
    /// [`handle_timeouts`](Self::handle_timeouts).
    #[inline]
    pub fn expire_timers(&mut self) {
        while let Some(slot) = self.schedule.expire_timer(self.now()) {
            self.update(slot, |connection, context| connection.keep_alive(context.now));
        }
    }

    /// Declares losses and timeouts. Call it after reading, as the acknowledgements may be waiting.
    #[inline]
    pub fn handle_timeouts(&mut self) {
        self.expire_timers();
        while let Some(slot) = self.schedule.take_expired() {
            self.update(slot, Connection::handle_timeout);
        }
    }

    /// Once a second, shares out the bandwidth limits and gives back unused memory. Says whether it was time.
    #[inline]
    pub fn end_interval_if_due(&mut self) -> bool {
        let is_due = self.now() >= self.bandwidth.end();
        if is_due {
            self.end_interval();
        }
        is_due
    }

    #[cold]
    fn end_interval(&mut self) {
        let limits = self.context.interface.settings().bandwidth;
        let connected = self.slots.iter().filter(|(_, connection)| connection.state().is_connected());
        let demands = connected.map(|(_, connection)| Demand::of(connection));
        let shares = self.bandwidth.share_out(self.context.now, limits, demands);
        let mut next = 0;
        while let Some(slot) = self.slots.first_used_from(next) {
            self.update(slot, |connection, _| {
                shares.apply(connection);
                connection.shrink();
            });
            next = slot + 1;
        }
        self.departures.forget_expired(self.context.now);
    }

    /// Has the interface prepare `slot`, and gathers our terms for a connection in it. `None` without memory.
    fn prepare(
        &mut self,
        slot: Slot,
        route: Route,
        channels: u8,
        connect_id: u32,
        data: u32,
    ) -> Option<Call> {
        let interface = &mut self.context.interface;
        let (address, mtu) = (route.remote, interface.settings().mtu);
        if !interface.open(slot, channels) {
            self.context.note_failed_allocation();
            return None;
        }
        // A program may have tuned the slot while it was free.
        let settings = interface.peer_settings(slot).unwrap_or(PeerSettings::new(address, mtu));
        let settings = PeerSettings { address, mtu, ..settings };
        let last_sessions: Sessions = self.slots.sessions(slot);
        Some(Call { route, local_id: slot as u16, channels, connect_id, data, last_sessions, settings })
    }

    fn occupy(&mut self, slot: Slot, connection: Box<Connection<I>>) {
        self.schedule.touch(slot);
        self.schedule.reschedule(slot, &connection, self.context.now);
        self.slots.occupy(slot, connection);
        self.on_listing_changed(slot, None);
    }

    /// Follows a connection to a new address or state.
    #[cold]
    fn on_listing_changed(&mut self, slot: Slot, before: Option<Listing>) {
        let Some(connection) = self.slots.get(slot) else { return };
        let (listing, created_at) = (Listing::of(connection), connection.created_at);
        // The program has not heard of a caller that never finished its handshake, and gets no event for it.
        let is_abandoned = !connection.is_caller
            && !connection.was_established
            && matches!(connection.phase, Phase::Closed(_));
        let has_opened = connection.was_established && before.is_some_and(|before| before.is_in_handshake());
        if let Some(before) = before {
            self.unlist(slot, &before, created_at);
        }
        self.directory.insert(slot, &listing, created_at);
        self.counts.connected += usize::from(listing.state.is_connected());
        self.counts.limited += usize::from(listing.is_limited);
        if is_abandoned {
            self.reset(slot);
        } else if has_opened {
            self.on_opened(slot, &listing);
        }
    }

    fn unlist(&mut self, slot: Slot, listing: &Listing, created_at: Time) {
        self.directory.remove(slot, listing, created_at);
        self.counts.connected -= usize::from(listing.state.is_connected());
        self.counts.limited -= usize::from(listing.is_limited);
    }

    /// Where the peer in `slot` stands, as its program sees it.
    pub fn state(&self, slot: Slot) -> PeerState {
        self.slots.get(slot).map_or(PeerState::Disconnected, Connection::state)
    }

    /// Ends the connection in `slot`, with an event for the program.
    fn close(&mut self, slot: Slot, reason: DisconnectReason) {
        self.update(slot, |connection, context| connection.close(reason, 0, context));
    }
}
