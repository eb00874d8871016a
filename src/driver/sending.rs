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
pub struct Transmitter {
    /// Between flushes, it holds only what the transport had no room for.
    pub outbox: Outbox,
    stalled_since: Option<Time>,
    short_of_room_until: Time,
}

impl Transmitter {
    /// When to try again, if the transport was full.
    pub fn retry_time(&self, now: Time) -> Option<Time> {
        (!self.outbox.is_empty()).then(|| now.plus_micros(RETRY))
    }

    /// Sends all that the endpoint has. Says whether that needed a large outbox.
    #[inline(never)]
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
    #[inline(always)]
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::testing::TestTransport;
    use crate::protocol::Delivery;
    use crate::protocol::testing::{Pair, TestHost};
    use crate::wire::Header;

    /// Has the host send `count` packets to `slot`, each of which needs a datagram.
    fn queue(host: &mut TestHost, slot: usize, count: usize, delivery: Delivery) {
        (0..count).for_each(|_| _ = host.send(slot, 0, (Vec::new(), 1000, delivery)).unwrap());
    }

    /// A host with two peers, and a transport that has had no room for the one datagram in the outbox.
    fn stalled() -> (TestHost, Transmitter, TestTransport) {
        let (mut pair, mut outgoing, mut transport) =
            (Pair::connected(), Transmitter::default(), TestTransport::default());
        pair.connect();
        queue(&mut pair.client, 0, 1, Delivery::Reliable);
        outgoing.flush(&mut pair.client, &mut transport, false).unwrap();
        (pair.client, outgoing, transport)
    }

    #[test]
    fn while_the_transport_is_full_reliable_packets_wait_and_unreliable_ones_are_dropped() {
        let (mut host, mut outgoing, mut transport) = stalled();
        queue(&mut host, 0, 5, Delivery::Unreliable);
        queue(&mut host, 0, 2, Delivery::Reliable);
        outgoing.flush(&mut host, &mut transport, false).unwrap();
        assert_eq!(outgoing.retry_time(host.now()), Some(host.now().plus_micros(RETRY)));
        transport.room = 100;
        outgoing.flush(&mut host, &mut transport, false).unwrap();
        assert_eq!((transport.sent.len(), outgoing.retry_time(host.now())), (3, None));
    }

    #[test]
    fn for_a_while_after_a_stall_peers_send_one_datagram_each_in_turn() {
        for (wait, peers) in [(SHORTAGE - 1, [0, 1, 0, 1]), (SHORTAGE, [0, 0, 1, 1])] {
            let (mut host, mut outgoing, mut transport) = stalled();
            (0..2).for_each(|slot| queue(&mut host, slot, 2, Delivery::Unreliable));
            let later = host.now().plus_micros(wait);
            host.set_time(later);
            transport.room = 100;
            outgoing.flush(&mut host, &mut transport, false).unwrap();
            assert!(
                transport.sent[1..].iter().map(|datagram| Header::parse(datagram).unwrap().peer).eq(peers)
            );
        }
    }

    #[test]
    fn a_batch_that_finds_no_room_for_too_long_is_dropped() {
        let (host, mut outgoing, mut transport) = stalled();
        for (wait, is_dropped) in [(LONGEST_STALL, false), (LONGEST_STALL + 1, true)] {
            assert_eq!(
                outgoing.send_batch(&mut transport, host.now().plus_micros(wait)).unwrap(),
                is_dropped
            );
        }
    }

    #[test]
    fn a_broken_transport_gives_its_error_and_loses_the_batch() {
        let (mut host, mut outgoing, mut transport) = stalled();
        transport.is_broken = true;
        assert_eq!(
            outgoing.flush(&mut host, &mut transport, false).unwrap_err().kind(),
            io::ErrorKind::BrokenPipe
        );
        assert!(outgoing.outbox.is_empty());
    }

    #[test]
    fn a_flush_sends_any_number_of_batches_and_says_whether_they_were_large() {
        for (count, was_large) in [(1, false), (200, true)] {
            let (mut host, mut transport) =
                (Pair::connected().client, TestTransport { room: 1000, ..Default::default() });
            queue(&mut host, 0, count, Delivery::Unreliable);
            assert_eq!(Transmitter::default().flush(&mut host, &mut transport, false).unwrap(), was_large);
            // A burst ends with a ping.
            assert_eq!(transport.sent.len(), count + usize::from(was_large));
        }
    }
}
