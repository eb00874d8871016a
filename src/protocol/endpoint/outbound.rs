//! A datagram's way out: the order in which peers are served.

use super::{Endpoint, Slot};
use crate::datagram::Outbox;
use crate::protocol::{Connection, Interface};

/// The datagrams that a peer sends in one turn: as many of the default MTU as one segmented run holds.
const TURN: usize = 47;

#[derive(Clone, Copy)]
pub struct TransmitOptions {
    /// Gives one datagram a call, for a socket that is short of room. Each peer's first datagram has its
    /// acknowledgements, so those of all peers then leave ahead of anyone's bulk.
    pub one_at_a_time: bool,
    /// Passes over peers whose connect event is about to be returned. Our first acknowledgement starts the
    /// remote's short timeout, and the program may load a level on that event.
    pub holds_new_peers: bool,
}

impl<I: Interface> Endpoint<I> {
    /// Whether [`transmit`](Self::transmit) may have a datagram.
    #[inline]
    pub fn may_transmit(&self) -> bool {
        self.schedule.has_senders() || self.departures.has_output() || self.callers.has_output()
    }

    /// Queues the next batch of datagrams. A flush is any number of these calls, and then
    /// [`end_flush`](Self::end_flush).
    pub fn transmit(&mut self, outbox: &mut Outbox, options: TransmitOptions) {
        let turn = if options.one_at_a_time { 1 } else { TURN };
        while if options.one_at_a_time { outbox.is_empty() } else { !outbox.is_full() } {
            if self.departures.transmit(outbox, &mut self.context) {
                continue;
            }
            let Some(slot) = self.schedule.next_sender() else {
                // Callers without a slot come last, so that a flood takes no room from the players.
                if self.transmit_to_caller(outbox) {
                    continue;
                }
                return;
            };
            if options.holds_new_peers && self.slots.get(slot).is_some_and(Connection::has_connect_event) {
                self.schedule.defer(slot);
                continue;
            }
            let more = self.update(slot, |connection, context| {
                connection.transmit(outbox, turn, context) || connection.disconnect_if_drained(context)
            });
            if more != Some(true) {
                self.schedule.end_output(slot);
            }
        }
    }

    /// Drops the next datagram's worth of unreliable packets, in place of sending it. False if none is left.
    pub fn drop_unreliable(&mut self) -> bool {
        while let Some(slot) = self.schedule.next_sender() {
            if self.update(slot, Connection::drop_unreliable) == Some(true) {
                return true;
            }
            self.schedule.defer(slot);
        }
        false
    }

    pub fn end_flush(&mut self) {
        self.schedule.end_flush();
    }

    /// Queues what stock would have sent by now of a peer's queues, which are about to be discarded.
    pub fn transmit_goodbye(&mut self, slot: Slot, outbox: &mut Outbox) {
        self.update(slot, |connection, context| connection.transmit_goodbye(outbox, context));
    }
}
