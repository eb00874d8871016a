//! What one run is made of, and what it measures. Times are microseconds; rates are bytes a second.

use serde::{Deserialize, Serialize};

pub const MS: u64 = 1000;
pub const SECOND: u64 = 1000 * MS;
/// The data in a full datagram of ENet's, and that datagram's size on the link.
pub const FULL_PAYLOAD: usize = 1364;
pub const FULL_ON_WIRE: usize = 1420;
/// IPv4's and UDP's headers.
pub const HEADERS: usize = 28;

/// A path between server and client, alike in both directions.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub mbit: f64,
    pub rtt_ms: f64,
    /// How long the full queue takes to empty.
    pub queue_ms: f64,
    /// Each datagram takes up to this much longer.
    pub jitter_ms: f64,
    pub loss_percent: f64,
    /// The mean length of a run of losses.
    pub burst: f64,
}

impl Path {
    pub fn rate(&self) -> f64 {
        self.mbit * 125e3
    }

    /// Even the slowest link holds a few datagrams.
    pub fn queue_bytes(&self) -> f64 {
        (self.rate() * self.queue_ms / 1e3).max(6.0 * FULL_ON_WIRE as f64)
    }
}

/// What sends. The receiver of an ENet flow is always stock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Subject,
    Stock,
    Reno,
}

/// Reliable packets of `chunk` bytes, queued until `ahead` bytes are undelivered.
#[derive(Clone, Copy, Debug)]
pub struct Download {
    pub chunk: usize,
    pub ahead: usize,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub path: Path,
    /// Each client has a path of its own, which all flows share.
    pub clients: usize,
    /// Each flow, and when it starts.
    pub flows: Vec<(Sender, u64)>,
    pub download: Option<Download>,
    /// Reliable game messages a second, from the server.
    pub message_hz: u64,
    /// Unreliable inputs a second, from each client.
    pub input_hz: u64,
    /// How often ENet hosts are serviced.
    pub frame: u64,
    pub length: u64,
    /// Goodput and the queue are measured from here on.
    pub settled: u64,
    /// When the rate falls to a tenth. The queue keeps its size in bytes.
    pub fall: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FlowOutcome {
    pub goodput: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    /// All the data that reached the clients.
    pub delivered: usize,
    pub inputs_sent: usize,
    pub inputs_arrived: usize,
    pub disconnected: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub flows: Vec<FlowOutcome>,
    pub queue_p50_ms: f64,
    pub queue_p99_ms: f64,
    /// The share of the servers' datagrams that met a full queue.
    pub queue_drops: f64,
    /// The share of them that met a full socket.
    pub socket_drops: f64,
    /// Bytes on the wire, both ways, for each byte delivered.
    pub wire_per_byte: f64,
}

/// The value that `fraction` of `values` do not exceed, or 0 if there are none.
pub fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let index = (fraction * (values.len() - 1) as f64) as usize;
    *values.select_nth_unstable_by(index, f64::total_cmp).1
}
