//! A connection's figures, for programs.

use std::time::Duration;

use super::Connection;
use crate::protocol::Interface;

/// A snapshot of one connection. Totals count from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The smoothed round trip.
    pub round_trip: Duration,
    /// The lowest recent round trip; zero until one has been measured.
    pub minimum_round_trip: Duration,
    /// Datagrams sent.
    pub datagrams_sent: u64,
    /// Datagrams received.
    pub datagrams_received: u64,
    /// Bytes of the datagrams sent, before compression.
    pub bytes_sent: u64,
    /// Bytes of the datagrams received, after decompression.
    pub bytes_received: u64,
    /// Reliable commands acknowledged. A command is a packet, a fragment or a ping.
    pub commands_acknowledged: u64,
    /// Those of them whose first copy, or its acknowledgement, was lost.
    pub commands_lost: u64,
    /// Copies sent again after a loss or a timeout.
    pub commands_resent: u64,
    /// Copies sent ahead of need on a lossy path.
    pub commands_repeated: u64,
    /// Unreliable packets that were dropped here instead of being sent.
    pub packets_throttled: u64,
    /// Payload bytes that have not been sent yet.
    pub bytes_queued: u64,
    /// Reliable payload bytes that were sent and are not yet acknowledged.
    pub bytes_in_flight: u64,
    /// The bytes that congestion control allows in flight.
    pub congestion_window: u64,
}

impl Statistics {
    /// The share of reliable commands that did not get there and back at the first try, from 0 to 1.
    pub fn loss(&self) -> f64 {
        self.commands_lost as f64 / self.commands_acknowledged.max(1) as f64
    }
}

/// A snapshot of what one channel has to send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChannelStatistics {
    /// Payload bytes that have not been sent yet.
    pub bytes_queued: u64,
    /// Reliable payload bytes that were sent and are not yet acknowledged.
    pub bytes_in_flight: u64,
}

/// A count of datagrams in one direction, and of their uncompressed bytes.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub datagrams: u64,
    pub bytes: u64,
}

impl Traffic {
    pub fn count(&mut self, length: usize) {
        self.datagrams += 1;
        self.bytes += length as u64;
    }
}

/// One of a connection's queues, as ENet's structs show them.
#[cfg(feature = "capi")]
#[derive(Clone, Copy)]
pub enum Queue {
    Acknowledgements,
    InFlight,
    UnsentReliable,
    /// All commands that wait to be sent, reliable or not.
    Unsent,
    Delivered,
}

impl<I: Interface> Connection<I> {
    pub fn statistics(&self) -> Statistics {
        let totals = &self.sender.totals;
        let channels = || (0..self.channels).map(|channel| self.sender.channel_statistics(channel));
        Statistics {
            round_trip: Duration::from_micros(self.path.rtt.smoothed()),
            minimum_round_trip: Duration::from_micros(self.path.congestion.minimum_round_trip()),
            datagrams_sent: self.sent.datagrams,
            datagrams_received: self.received.datagrams,
            bytes_sent: self.sent.bytes,
            bytes_received: self.received.bytes,
            commands_acknowledged: totals.commands_acknowledged,
            commands_lost: totals.commands_lost,
            commands_resent: totals.commands_resent,
            commands_repeated: totals.commands_repeated,
            packets_throttled: totals.packets_dropped,
            bytes_queued: channels().map(|channel| channel.bytes_queued).sum(),
            bytes_in_flight: channels().map(|channel| channel.bytes_in_flight).sum(),
            congestion_window: self.path.congestion.window() as u64,
        }
    }

    pub fn channel_statistics(&self, channel: u8) -> Option<ChannelStatistics> {
        (channel < self.channels).then(|| self.sender.channel_statistics(channel))
    }

    #[cfg(feature = "capi")]
    #[inline]
    pub fn queue_length(&self, queue: Queue) -> usize {
        match queue {
            Queue::Acknowledgements => self.acks.len(),
            Queue::InFlight => self.sender.commands_in_flight(),
            Queue::UnsentReliable => self.sender.pending().reliable,
            Queue::Unsent => self.sender.pending().total(),
            Queue::Delivered => self.receiver.waiting.ready(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Delivery;
    use crate::protocol::testing::{CHANNELS, DELAY, Pair};

    #[test]
    fn both_ends_count_the_datagrams_and_bytes_on_the_wire() {
        let mut pair = Pair::new();
        (pair.client.settings().checksummed, pair.server.settings().checksummed) = (true, true);
        pair.connect();
        pair.client.queue(0, &[0; 5000], Delivery::Reliable);
        pair.run_for(2 * DELAY);
        for (sender, receiver) in [(&pair.client, &pair.server), (&pair.server, &pair.client)] {
            let datagrams = pair.history.iter().filter(|datagram| datagram.from == sender.address);
            let wire =
                (datagrams.clone().count() as u64, datagrams.map(|sent| sent.bytes.len() as u64).sum());
            let (sent, received) = (sender.peer().statistics(), receiver.peer().statistics());
            assert_eq!((sent.datagrams_sent, sent.bytes_sent), wire);
            assert_eq!((received.datagrams_received, received.bytes_received), wire);
        }
    }

    #[test]
    fn the_loss_is_a_share_of_the_acknowledged_commands() {
        assert_eq!(Statistics::default().loss(), 0.0);
        assert_eq!(
            Statistics { commands_lost: 2, commands_acknowledged: 8, ..Default::default() }.loss(),
            0.25
        );
    }

    #[test]
    fn only_channels_that_exist_have_figures() {
        let pair = Pair::connected();
        assert_eq!(pair.client.peer().channel_statistics(CHANNELS - 1), Some(ChannelStatistics::default()));
        assert_eq!(pair.client.peer().channel_statistics(CHANNELS), None);
    }

    #[cfg(feature = "capi")]
    #[test]
    fn the_queues_that_c_programs_see_follow_the_commands() {
        let mut pair = Pair::connected();
        (0..2).for_each(|_| pair.client.queue(0, b"sent", Delivery::Reliable));
        pair.step();
        pair.client.queue(0, b"", Delivery::Reliable);
        (0..3).for_each(|_| pair.client.queue(0, b"", Delivery::Unreliable));
        let peer = pair.client.peer();
        let queues = [Queue::InFlight, Queue::UnsentReliable, Queue::Unsent, Queue::Acknowledgements];
        assert_eq!(queues.map(|queue| peer.queue_length(queue)), [2, 1, 4, 0]);
        assert_eq!(peer.sender.payload_in_flight(), 8);
    }
}
