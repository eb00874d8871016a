//! A connection's figures, for programs.

use std::time::Duration;

use super::Connection;
use super::window::throttled;
use crate::protocol::path::Throttle;
use crate::protocol::{HostSettings, Interface};
use crate::wire::Kind;

/// The share of the recent past that is forgotten each second. A quiet peer's pings then make some 16 samples.
const FADING: f64 = 1.0 / 8.0;

/// The unit of a share that is kept as an integer.
const MILLION: f64 = 1e6;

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
    /// How far a round trip strays from the smoothed one, on average.
    pub jitter: Duration,
    recent_loss_in_a_million: u32,
}

impl Statistics {
    /// The share of reliable commands that did not get there and back at the first try, from 0 to 1.
    pub fn loss(&self) -> f64 {
        self.commands_lost as f64 / self.commands_acknowledged.max(1) as f64
    }

    /// As [`loss`](Self::loss), over about the last eight seconds.
    pub fn recent_loss(&self) -> f64 {
        f64::from(self.recent_loss_in_a_million) / MILLION
    }
}

/// A snapshot of what one channel has to send, and of the large packet that it is receiving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChannelStatistics {
    /// Payload bytes that have not been sent yet.
    pub bytes_queued: u64,
    /// Reliable payload bytes that were sent and are not yet acknowledged.
    pub bytes_in_flight: u64,
    /// The length of the reliable packet that is arriving in fragments and is next in order; zero if none is.
    pub incoming_length: u64,
    /// The bytes of that packet that have arrived.
    pub incoming_received: u64,
}

/// The part of a connection's totals that no longer counts as recent.
#[derive(Default)]
pub struct Faded {
    acknowledged: f64,
    lost: f64,
}

/// What keeps a connection from sending more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// All that it is given leaves.
    Program,
    Path,
    /// A limit that either end has set.
    Bandwidth,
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
        let (totals, (acknowledged, lost)) = (&self.sender.totals, self.recent_commands());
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
            jitter: Duration::from_micros(self.path.rtt.variation()),
            recent_loss_in_a_million: (lost / acknowledged.max(1.0) * MILLION) as u32,
        }
    }

    pub fn maximum_unfragmented_size(&self, settings: &HostSettings) -> usize {
        self.path.datagram_size() - settings.overhead() - Kind::Fragment.size()
    }

    /// Lets a second pass for the recent loss.
    pub fn fade_loss(&mut self) {
        let (acknowledged, lost) = self.recent_commands();
        self.faded.acknowledged += acknowledged * FADING;
        self.faded.lost += lost * FADING;
    }

    /// The commands lately acknowledged, and those of them that had been lost.
    fn recent_commands(&self) -> (f64, f64) {
        let (totals, faded) = (&self.sender.totals, &self.faded);
        (totals.commands_acknowledged as f64 - faded.acknowledged, totals.commands_lost as f64 - faded.lost)
    }

    /// What holds the connection back, if data waits now or if it `has_dropped` packets lately.
    pub fn limit(&self, settings: &HostSettings, has_dropped: bool) -> Limit {
        if !self.sender.has_backlog() && !has_dropped {
            Limit::Program
        } else if self.has_bandwidth_limit(settings) && self.has_reached_bandwidth_limit() {
            Limit::Bandwidth
        } else {
            Limit::Path
        }
    }

    /// Whether the limit drops unreliable packets, or its window has no room for another datagram.
    fn has_reached_bandwidth_limit(&self) -> bool {
        let (throttle, size) = (&self.path.throttle, self.path.datagram_size());
        throttle.limit < Throttle::FULL
            || self.sender.payload_in_flight() + size > throttled(self.window, throttle, size)
    }

    pub fn channel_statistics(&self, channel: u8) -> Option<ChannelStatistics> {
        let (incoming_received, incoming_length) = self.receiver.progress(channel).unwrap_or_default();
        let sending = self.sender.channel_statistics(channel);
        (channel < self.channels).then_some(ChannelStatistics {
            incoming_length,
            incoming_received,
            ..sending
        })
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
    fn a_bandwidth_setting_is_blamed_only_once_it_is_reached() {
        let mut pair = Pair::connected();
        pair.client.settings().bandwidth.outgoing = 10_000_000;
        let settings = *pair.client.settings();
        assert!(pair.client.peer().limit(&settings, true) == Limit::Path);
        pair.client.queue(0, &[0; 200_000], Delivery::Reliable);
        pair.client.flush();
        assert!(pair.client.peer().limit(&settings, false) == Limit::Bandwidth);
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
