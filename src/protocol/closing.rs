//! Ending connections.

use std::fmt;

use super::connection::{Phase, Successor};
use super::outbound::Envelope;
use super::receive::Receiver;
use super::{Arrival, Engine, Frontend, Micros, SECOND, Slot};
use crate::Time;
use crate::wire::{Body, CONTROL_CHANNEL, Command, Commands, Sequence};

/// How long a remote may go on asking for the confirmation of its disconnect.
const REMEMBERED: Micros = 30 * SECOND;

/// Why a connection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// This program asked for it.
    Local,
    /// The remote program asked for it.
    Remote,
    /// The remote stopped answering.
    TimedOut,
    /// The handshake got no usable answer.
    NeverConnected,
}

impl fmt::Display for DisconnectReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Local => "asked by this side",
            Self::Remote => "asked by the other side",
            Self::TimedOut => "timed out",
            Self::NeverConnected => "never connected",
        })
    }
}

/// What it takes to confirm a disconnect again after the connection is gone.
pub(super) struct Departed {
    pub envelope: Envelope,
    pub session: u8,
    pub until: Time,
}

/// A command that is sent once, in a datagram of its own, without a connection behind it.
pub(super) struct Stray {
    pub envelope: Envelope,
    pub command: Command<'static>,
}

impl<F: Frontend> Engine<F> {
    /// Drops all that is queued for a peer that shows as connected, and asks the remote to disconnect.
    pub fn disconnect(&mut self, slot: Slot, data: u32) {
        self.discard_queues(slot);
        let Some(connection) = self.peers[slot].connection.as_deref_mut() else { return };
        connection.lingers = false;
        if connection.is_open() {
            connection.phase = Phase::Closing;
            self.queue_control(slot, Body::Disconnect { data });
        }
        self.settle(slot);
    }

    /// Disconnects once all that is queued has been acknowledged, and delivers no more packets. False, with no
    /// effect, if there is nothing to wait for.
    pub fn finish(&mut self, slot: Slot, data: u32) -> bool {
        match self.peers[slot].connection.as_deref_mut() {
            Some(connection)
                if connection.is_open() && connection.is_announced && !connection.sender.is_idle() =>
            {
                (connection.phase, connection.event_data) = (Phase::Finishing, data);
                connection.receiver = Receiver::new();
                self.settle(slot);
                true
            }
            _ => false,
        }
    }

    /// Queues one unreliable disconnect that outlives the connection. False if the remote needs none.
    pub fn give_notice(&mut self, slot: Slot, data: u32) -> bool {
        let Some(connection) = self.connection(slot) else { return false };
        let is_needed = !matches!(connection.phase, Phase::Closing | Phase::Closed(_))
            && connection.successor == Successor::None;
        if is_needed {
            let sequence = Sequence::of(connection.sender.last_control.wrapping_add(1));
            let command = Command {
                channel: CONTROL_CHANNEL,
                sequence,
                wants_ack: false,
                body: Body::Disconnect { data },
            };
            self.strays.push_back(Stray { envelope: self.envelope(slot, connection), command });
        }
        is_needed
    }

    /// Frees the slot, with no word to the remote and no event.
    pub fn reset(&mut self, slot: Slot) {
        self.vacate(slot, self.ending(slot).unwrap_or(DisconnectReason::Local));
    }

    /// Drops all that is queued in both directions, and the channels.
    pub fn discard_queues(&mut self, slot: Slot) {
        if let Some((connection, mut context)) = self.borrow(slot) {
            connection.discard(&mut context);
            self.changed.insert(slot);
        }
    }

    /// Why the slot's connection ended, from then until the slot is used again.
    pub fn ending(&self, slot: Slot) -> Option<DisconnectReason> {
        match self.connection(slot).map(|connection| connection.phase) {
            Some(Phase::Closed(reason)) => Some(reason),
            _ => self.peers[slot].ending,
        }
    }

    /// Ends a connection. The program gets what was delivered so far, and then an event with `data`.
    pub(super) fn close(&mut self, slot: Slot, reason: DisconnectReason, data: u32) {
        let Some((connection, context)) = self.borrow(slot) else { return };
        if let Phase::Answering { .. } = connection.phase {
            return self.vacate(slot, DisconnectReason::NeverConnected);
        }
        connection.lingers = connection.receiver.waiting.ready() > 0 || connection.awaits_announcement();
        if !connection.lingers {
            connection.channels = 0;
        }
        (connection.phase, connection.closing_data) = (Phase::Closed(reason), data);
        connection.sender.discard(context.released);
        connection.receiver.drop_held();
        connection.forget_acks();
        context.metrics.reliable_in_transit = 0;
        self.settle(slot);
    }

    /// Takes the remote's DISCONNECT.
    pub(super) fn take_disconnect(
        &mut self,
        slot: Slot,
        arrival: &Arrival,
        command: &Command<'_>,
        data: u32,
    ) {
        let Some(connection) = self.connection(slot) else { return };
        let reason = match connection.phase {
            // Only a connected remote asks for an acknowledgement, so this is left over from an earlier attempt.
            Phase::Calling(_) if command.wants_ack => return,
            Phase::Calling(_) => DisconnectReason::NeverConnected,
            Phase::Closing => DisconnectReason::Local,
            _ => DisconnectReason::Remote,
        };
        if command.wants_ack {
            let (envelope, session) = (self.envelope(slot, connection), self.peers[slot].incoming_session);
            let until = self.now.plus_micros(REMEMBERED);
            self.peers[slot].departed = Some(Box::new(Departed { envelope, session, until }));
            self.confirm_disconnect(slot, arrival, command);
        }
        self.close(slot, reason, data);
    }

    /// Takes a datagram for a connection that the remote has ended, whose confirmation may have been lost.
    pub(super) fn take_from_departed(&mut self, slot: Slot, arrival: &Arrival, commands: &[u8]) {
        if let Some(command) =
            Commands::new(commands).find(|command| matches!(command.body, Body::Disconnect { .. }))
        {
            self.confirm_disconnect(slot, arrival, &command);
        }
    }

    fn confirm_disconnect(&mut self, slot: Slot, arrival: &Arrival, command: &Command<'_>) {
        if let (Some(departed), Some(stamp)) = (&self.peers[slot].departed, arrival.header.stamp)
            && command.wants_ack
            && self.strays.len() < 2 * self.peers.len()
        {
            let command = Command::acknowledgement(command.channel, command.sequence, stamp);
            self.strays.push_back(Stray { envelope: departed.envelope, command });
        }
    }
}
