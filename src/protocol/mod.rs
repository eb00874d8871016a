//! The protocol engine. It takes the time and datagrams, and gives back datagrams, events and a deadline.
//!
//! [`endpoint`] has what belongs to a host, [`connection`] what belongs to one peer, and [`path`] what is known
//! of the network between the two. Each imports only from those after it.

#![forbid(unsafe_code)]

mod connection;
mod endpoint;
mod interface;
mod path;
mod shrink;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod token_bucket;

pub use connection::{
    ChannelStatistics, Connection, DisconnectReason, Encryption, EncryptionError, Key, Limit,
    MAXIMUM_CHANNELS, PeerSettings, PeerState, Security, SendError, Statistics, TimeoutSettings,
    TransportTraits,
};
#[cfg(feature = "capi")]
pub use connection::{Context, Queue, Queued, Released, Sessions};
#[cfg(feature = "capi")]
pub use endpoint::PeerCounts;
pub use endpoint::{
    ConnectError, Endpoint, Event, MAXIMUM_PEERS, Slot, Tally, TransmitOptions, UnplacedCalls,
};
pub use interface::{Admission, Call, Delivery, HostSettings, Incoming, Interface, Outgoing};
pub use path::{Proof, Throttle};
pub use token_bucket::TokenBucket;

/// A length of time in microseconds.
pub type Micros = u64;

pub const MILLISECOND: Micros = 1000;
pub const SECOND: Micros = 1000 * MILLISECOND;
