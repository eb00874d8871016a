//! A connection's figures, for programs.

use std::time::Duration;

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

/// The running totals behind [`Statistics`].
#[derive(Default)]
pub(super) struct Totals {
    pub datagrams_sent: u64,
    pub datagrams_received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub commands_acknowledged: u64,
    pub commands_lost: u64,
    pub commands_resent: u64,
    pub commands_repeated: u64,
    pub packets_throttled: u64,
}
