//! Datagrams on their way between the engine and a transport.

#![forbid(unsafe_code)]

mod outbox;

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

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

/// What limits count as one address: an IPv4 address, or an IPv6 network.
pub fn network_of(address: IpAddr) -> IpAddr {
    /// The bits of an IPv6 address that name its network. A home gets at least that network, and picks the rest.
    const IPV6_NETWORK: u128 = !0 << 64;
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & IPV6_NETWORK).into(),
        IpAddr::V4(_) => address,
    }
}
