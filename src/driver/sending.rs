//! Getting the endpoint's datagrams into a transport that may have no room for them.
//!
//! While the transport is full, reliable data and acknowledgements wait in their queues. Unreliable packets are
//! dropped, as on stock: they would be stale by the time there was room, and programs reuse their buffers.

use std::io;

use crate::Time;
use crate::net::{Outbox, Transport};
use crate::protocol::{Endpoint, Interface, MILLISECOND, Micros, SECOND, TransmitOptions};

/// How soon a transport without room is tried again.
const RETRY: Micros = MILLISECOND;

/// A transport that has no room for this long loses its batch, so that resend timers start and peers time out.
const LONGEST_STALL: Micros = 100 * MILLISECOND;

/// For this long after the transport was full, it gets one datagram at a time. A batch that did not fit would
/// keep all the other peers waiting behind it.
const SHORTAGE: Micros = SECOND;

#[derive(Default)]
pub struct Outgoing {
    /// Between flushes, it holds only what the transport had no room for.
    pub outbox: Outbox,
    stalled_since: Option<Time>,
    short_of_room_until: Time,
}

impl Outgoing {
    /// When to try again, if the transport was full.
    pub fn retry_time(&self, now: Time) -> Option<Time> {
        (!self.outbox.is_empty()).then(|| now.plus_micros(RETRY))
    }

    /// Sends all that the endpoint has. Says whether that needed a large outbox.
    pub fn flush(
        &mut self,
        endpoint: &mut Endpoint<impl Interface>,
        transport: &mut impl Transport,
        holds_new_peers: bool,
    ) -> io::Result<bool> {
        let mut was_large = false;
        let outcome = loop {
            let was_full = self.outbox.is_full();
            was_large |= self.outbox.is_large();
            match self.send_batch(transport, endpoint.now()) {
                Ok(true) if endpoint.may_transmit() => {
                    if was_full {
                        // Sending a batch takes long enough to show in the round trips of what follows.
                        endpoint.set_time(transport.now());
                    }
                    let one_at_a_time = endpoint.now() < self.short_of_room_until;
                    endpoint.transmit(&mut self.outbox, TransmitOptions { one_at_a_time, holds_new_peers });
                }
                // A fast link makes room even during the flush, so the transport is tried after each drop.
                Ok(false) if endpoint.drop_unreliable() => {}
                outcome => break outcome,
            }
        };
        endpoint.end_flush();
        outcome.map(|_| was_large)
    }

    /// Empties the outbox, and says whether that worked.
    #[inline]
    pub fn send_batch(&mut self, transport: &mut impl Transport, now: Time) -> io::Result<bool> {
        if !self.outbox.is_empty() {
            transport.send(&mut self.outbox).inspect_err(|_| self.outbox.clear())?;
            if self.outbox.is_empty() {
                self.stalled_since = None;
            } else {
                self.on_stalled(now);
            }
        }
        Ok(self.outbox.is_empty())
    }

    fn on_stalled(&mut self, now: Time) {
        self.short_of_room_until = now.plus_micros(SHORTAGE);
        if now.micros_since(*self.stalled_since.get_or_insert(now)) > LONGEST_STALL {
            self.outbox.clear();
        }
    }
}
