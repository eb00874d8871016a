//! Ending a connection.

use super::receive::Receiver;
use super::{Connection, Context, DisconnectReason, Phase, Successor};
use crate::protocol::Interface;
use crate::wire::{Body, CONTROL_CHANNEL, Command, Sequence};

impl<I: Interface> Connection<I> {
    /// Drops all that is queued, and asks the remote to disconnect.
    pub fn disconnect(&mut self, data: u32, context: &mut Context<I>) {
        self.discard_queues(context);
        self.lingers = false;
        if self.is_open() {
            self.phase = Phase::Closing;
            self.sender.queue_control(Body::Disconnect { data });
        }
    }

    /// Delivers no more packets, and disconnects once all that is queued has been acknowledged. False, with no
    /// effect, if there is nothing to wait for.
    pub fn drain(&mut self, data: u32) -> bool {
        let must_wait = self.is_open() && self.is_announced && !self.sender.is_idle();
        if must_wait {
            (self.phase, self.data) = (Phase::Draining, data);
            self.receiver = Receiver::new();
        }
        must_wait
    }

    /// Disconnects if the connection was draining and has nothing left to send. Says whether it did.
    pub fn disconnect_if_drained(&mut self, context: &mut Context<I>) -> bool {
        let is_drained = self.phase == Phase::Draining && self.sender.is_idle() && self.acks.is_empty();
        if is_drained {
            self.disconnect(self.data, context);
        }
        is_drained
    }

    /// A DISCONNECT that is sent once and not acknowledged; `None` if the remote needs none.
    pub fn unreliable_disconnect(&self, data: u32) -> Option<Command<'static>> {
        let is_needed =
            !matches!(self.phase, Phase::Closing | Phase::Closed(_)) && self.successor == Successor::None;
        let sequence = Sequence::of(self.sender.last_control.wrapping_add(1));
        let body = Body::Disconnect { data };
        is_needed.then_some(Command { channel: CONTROL_CHANNEL, sequence, wants_ack: false, body })
    }

    /// Drops all packets and commands in both directions, and the channels with them.
    pub fn discard_queues(&mut self, context: &mut Context<I>) {
        self.stop_sending(context);
        self.receiver = Receiver::new();
        self.channels = 0;
    }

    /// Ends the connection. The program gets what was delivered so far, and then an event with `data`.
    pub fn close(&mut self, reason: DisconnectReason, data: u32, context: &mut Context<I>) {
        self.stop_sending(context);
        self.receiver.drop_held();
        self.lingers = self.receiver.waiting.ready() > 0 || self.has_connect_event();
        if !self.lingers {
            self.channels = 0;
        }
        (self.phase, self.disconnect_data) = (Phase::Closed(reason), data);
    }

    /// Takes the remote's DISCONNECT. False if it was left over from an earlier connection.
    pub(super) fn take_disconnect(&mut self, wants_ack: bool, data: u32, context: &mut Context<I>) -> bool {
        let reason = match self.phase {
            // Only a remote that is connected asks for an acknowledgement.
            Phase::Calling(_) if wants_ack => return false,
            Phase::Calling(_) | Phase::Answering => DisconnectReason::NeverConnected,
            Phase::Closing => DisconnectReason::Local,
            _ => DisconnectReason::Remote,
        };
        self.close(reason, data, context);
        true
    }

    /// Why the connection ended, if it has.
    pub fn disconnect_reason(&self) -> Option<DisconnectReason> {
        if let Phase::Closed(reason) = self.phase { Some(reason) } else { None }
    }

    pub(super) fn stop_sending(&mut self, context: &mut Context<I>) {
        self.sender.discard(&mut self.path, &mut context.released);
        self.acks.clear();
        self.backoff = None;
    }
}
