//! Datagrams on their way between the engine and a transport.

#![forbid(unsafe_code)]

mod outbox;

use std::net::{IpAddr, SocketAddr};

pub use outbox::{Outbox, Run};

/// The longest datagram that ENet sends or accepts, in bytes.
pub const MAX_DATAGRAM: usize = 4096;

/// The two ends of a datagram, as one host sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The other host.
    pub remote: SocketAddr,
    /// Which of this machine's addresses is used, where it has a choice.
    pub local: Option<IpAddr>,
}
