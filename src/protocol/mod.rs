//! The protocol engine. It takes time and datagrams, and gives back datagrams, events and a deadline.

#![forbid(unsafe_code)]

mod bandwidth;
mod closing;
mod congestion;
mod connection;
mod deadlines;
mod engine;
mod events;
mod frontend;
mod handshake;
mod inbound;
mod metrics;
mod outbound;
mod receive;
mod rtt;
mod send;
mod slot_set;
mod statistics;
mod throttle;
mod timeout;
mod timer;
mod trim;
mod view;

pub use closing::DisconnectReason;
pub use connection::PeerState;
pub use engine::{Engine, MAXIMUM_PEERS, Slot};
pub use events::Event;
pub use frontend::{Delivery, Frontend, Incoming, Outgoing, Released, Settings};
pub use handshake::{ConnectError, MAXIMUM_CHANNELS};
pub use inbound::Arrival;
pub use metrics::Metrics;
pub use outbound::{DATAGRAM_ROOM, Transmit};
pub use send::{Receipt, SendError};
pub use statistics::{ChannelStatistics, Statistics};
#[cfg(feature = "capi")]
pub use view::Queue;

/// A length of time in microseconds.
type Micros = u64;

const MILLISECOND: Micros = 1000;
const SECOND: Micros = 1000 * MILLISECOND;
