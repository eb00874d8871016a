//! An engine with its transport and buffers, and the operations that need both.

use std::io;
use std::net::SocketAddr;

use super::bursts::Bursts;
use super::framing::Framer;
use super::{Interface, Waker, log};
use crate::Time;
use crate::net::{Inbox, Outbox, Transport};
use crate::protocol::{ConnectError, DisconnectReason, Engine, Event, PeerState, Slot};

/// How soon a transport without room is tried again.
const RETRY: u64 = 1000;
/// A transport that has no room for this long loses datagrams, so that timers go on and queues do not grow.
const LONGEST_STALL: u64 = 100_000;

/// What both interfaces drive. After any operation, the caller lets go of the engine's released packets.
pub struct Station<F: Interface, T> {
    pub engine: Engine<F>,
    pub transport: T,
    pub waker: Waker,
    pub(super) inbox: Inbox,
    pub(super) outbox: Outbox,
    pub(super) framer: Framer,
    pub(super) bursts: Bursts,
    pub(super) logs: bool,
    /// When the transport was last known to be watched.
    pub(super) attended: Time,
    /// How long the datagrams in the inbox may have waited for the program.
    pub(super) unattended: u64,
    /// Passes in a row that left datagrams unread, counted anew whenever losses have been judged.
    pub(super) unfinished_passes: u32,
    stalled_since: Option<Time>,
}

impl<F: Interface, T: Transport> Station<F, T> {
    pub fn new(interface: F, slots: usize, transport: T) -> Self {
        let now = transport.now();
        Self {
            engine: Engine::new(interface, slots, now),
            waker: Waker::new(transport.nudge()),
            transport,
            inbox: Inbox::default(),
            outbox: Outbox::default(),
            framer: Framer::default(),
            bursts: Bursts::default(),
            logs: log::is_wanted(),
            attended: now,
            unattended: 0,
            unfinished_passes: 0,
            stalled_since: None,
        }
    }

    #[inline]
    pub fn read_clock(&mut self) {
        self.engine.set_time(self.transport.now());
    }

    /// When the host next needs service, if no datagram comes.
    pub fn deadline(&self) -> Time {
        let now = self.engine.now();
        let own = if self.outbox.is_empty() { self.engine.deadline() } else { now.plus_micros(RETRY) };
        if self.inbox.is_empty() {
            self.transport.next_deadline().map_or(own, |other| own.min(other))
        } else {
            now
        }
    }

    /// As [`deadline`](Self::deadline), from now and counting events to collect. `None` if there is no need.
    pub fn time_until_service(&mut self) -> Option<std::time::Duration> {
        self.read_clock();
        // An edge-triggered loop is not told again of datagrams that were left unread.
        let has_work = self.unfinished_passes > 0 || self.engine.has_events();
        let deadline = if has_work { Time::ZERO } else { self.deadline() };
        (deadline != Time::NEVER).then(|| deadline.since(self.engine.now()))
    }

    /// The outer error is the system's random source failing.
    pub fn connect(
        &mut self,
        remote: SocketAddr,
        channels: usize,
        data: u32,
    ) -> Result<Result<Slot, ConnectError>, getrandom::Error> {
        self.read_clock();
        Ok(self.engine.connect(remote, channels, data, getrandom::u32()?))
    }

    /// The next event. The slot of a disconnect is free when this returns.
    #[inline(always)]
    pub fn next_event(&mut self) -> Option<Event<F::Incoming>> {
        let event = self.engine.next_event()?;
        match event {
            Event::Connect { slot, .. } if self.logs => self.log_peer(slot, None),
            Event::Disconnect { slot, .. } => self.reset(slot),
            _ => {}
        }
        Some(event)
    }

    /// Sends all that may leave now, without reading or judging anything.
    pub fn flush(&mut self) -> io::Result<()> {
        self.read_clock();
        self.engine.ring_alarms();
        self.send()
    }

    pub fn disconnect(&mut self, slot: Slot, data: u32) -> io::Result<()> {
        match self.engine.state(slot) {
            PeerState::Disconnected | PeerState::Disconnecting | PeerState::Zombie => Ok(()),
            PeerState::Connected | PeerState::DisconnectLater => {
                self.say_goodbye(slot);
                self.engine.disconnect(slot, data);
                self.stop_merging_if_alone();
                Ok(())
            }
            // The program has had no connect event, so it gets no disconnect event either.
            _ => self.disconnect_now(slot, data),
        }
    }

    pub fn disconnect_later(&mut self, slot: Slot, data: u32) -> io::Result<()> {
        if self.engine.finish(slot, data) { Ok(()) } else { self.disconnect(slot, data) }
    }

    pub fn disconnect_now(&mut self, slot: Slot, data: u32) -> io::Result<()> {
        if self.engine.state(slot) == PeerState::Disconnected {
            return Ok(());
        }
        let has_notice = self.engine.give_notice(slot, data);
        self.reset(slot);
        if has_notice { self.flush() } else { Ok(()) }
    }

    #[inline(never)]
    pub fn reset(&mut self, slot: Slot) {
        self.say_goodbye(slot);
        if self.logs {
            self.log_peer(slot, Some(self.engine.ending(slot).unwrap_or(DisconnectReason::Local)));
        }
        self.engine.reset(slot);
        self.engine.frontend.trim();
        self.stop_merging_if_alone();
    }

    /// Resets every peer, before the host is dropped.
    pub fn shut_down(&mut self) {
        self.bursts = Bursts::default();
        while let Some(slot) = self.engine.used_slot_from(0) {
            self.reset(slot);
        }
        if !self.outbox.is_empty() {
            // There is no one left to tell of an error.
            let _ = self.send_batch();
        }
    }

    /// Sends a datagram that is no part of the protocol.
    pub fn send_raw(&mut self, route: crate::net::Route, datagram: &[u8]) -> io::Result<()> {
        self.outbox.push(route, datagram);
        self.send_batch().map(drop)
    }

    /// Sends what the engine has, until the transport runs out of room.
    #[inline]
    pub(super) fn send(&mut self) -> io::Result<()> {
        if self.engine.may_transmit() || !self.outbox.is_empty() { self.send_all() } else { Ok(()) }
    }

    fn send_all(&mut self) -> io::Result<()> {
        if !self.outbox.is_empty() && !self.send_batch()? {
            return Ok(());
        }
        while self.engine.may_transmit()
            && self.framer.pack(&mut self.engine, &mut self.outbox, Engine::transmit)
        {
            if self.outbox.is_full() {
                self.bursts.was_busy = true;
                if !self.send_batch()? {
                    return Ok(());
                }
                // Sending takes long enough to show in the round trips of what follows.
                self.read_clock();
            }
        }
        if !self.outbox.is_empty() {
            self.bursts.was_busy |= self.outbox.is_large();
            self.send_batch()?;
        }
        self.stop_merging_if_alone();
        Ok(())
    }

    /// Empties the outbox, and says whether that worked.
    #[inline(never)]
    fn send_batch(&mut self) -> io::Result<bool> {
        self.transport.send(&mut self.outbox).inspect_err(|_| self.outbox.clear())?;
        if self.outbox.is_empty() {
            self.stalled_since = None;
        } else if self.engine.now().micros_since(*self.stalled_since.get_or_insert(self.engine.now()))
            > LONGEST_STALL
        {
            self.outbox.clear();
        }
        Ok(self.outbox.is_empty())
    }

    /// Programs send, flush and disconnect, and expect what stock's window allows to have left.
    fn say_goodbye(&mut self, slot: Slot) {
        if self.engine.begin_goodbye(slot) {
            self.read_clock();
            let write = |engine: &mut Engine<F>, body: &mut [u8]| engine.transmit_goodbye(slot, body);
            while self.framer.pack(&mut self.engine, &mut self.outbox, write) {}
            // The next service call meets a broken socket again, and reports it.
            let _ = self.send_batch();
        }
    }
}
