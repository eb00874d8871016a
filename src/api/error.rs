//! What can go wrong.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::{fmt, io};

use crate::PeerState;

/// Why a call failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// No socket could be opened on `address`, for example because the port is taken.
    Bind {
        /// The address asked for.
        address: SocketAddr,
        /// The system's reason.
        source: io::Error,
    },
    /// A name could not be turned into an address.
    Lookup(io::Error),
    /// The host's socket cannot reach this address's IP version.
    WrongFamily(SocketAddr),
    /// The transport is broken, or the system's random source is.
    Io(io::Error),
    /// An environment variable holds something that was not understood.
    Environment(String),
    /// A number is outside its range.
    OutOfRange {
        /// The setting or argument.
        name: &'static str,
        /// What it was.
        value: usize,
        /// What it may be.
        allowed: RangeInclusive<usize>,
    },
    /// Every slot of the host is in use.
    NoFreeSlot,
    /// The handle's connection has ended, or belongs to another host.
    StalePeer,
    /// The host of this [`Sender`](super::Sender) is gone.
    HostDropped,
    /// The peer is in this state, in which it cannot send.
    NotConnected(PeerState),
    /// The connection does not have that channel.
    NoSuchChannel {
        /// The channel asked for.
        channel: u8,
        /// How many there are.
        channels: u8,
    },
    /// The packet is longer than the host's maximum, or needs more fragments than the protocol can carry.
    PacketTooLarge {
        /// Its length.
        length: usize,
        /// The most that is allowed.
        limit: usize,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bind { address, source } => write!(formatter, "cannot listen on {address}: {source}"),
            Self::Lookup(source) => source.fmt(formatter),
            Self::WrongFamily(address) => {
                write!(formatter, "this host's socket has the wrong IP version for {address}")
            }
            Self::Io(source) => write!(formatter, "the network failed: {source}"),
            Self::Environment(message) => formatter.write_str(message),
            Self::OutOfRange { name, value, allowed } if *allowed.end() == usize::MAX => {
                write!(formatter, "{name} is {value}, but must be at least {}", allowed.start())
            }
            Self::OutOfRange { name, value, allowed } => {
                write!(
                    formatter,
                    "{name} is {value}, but must be from {} to {}",
                    allowed.start(),
                    allowed.end()
                )
            }
            Self::NoFreeSlot => formatter.write_str("every peer slot of this host is in use"),
            Self::StalePeer => {
                formatter.write_str("the peer's connection has ended, or belongs to another host")
            }
            Self::HostDropped => formatter.write_str("the host has been dropped"),
            Self::NotConnected(state) => {
                write!(formatter, "the peer is not connected: its state is {state:?}")
            }
            Self::NoSuchChannel { channel, channels } => {
                write!(
                    formatter,
                    "there is no channel {channel}: the connection has {channels}, counted from 0"
                )
            }
            Self::PacketTooLarge { length, limit } => {
                write!(formatter, "a packet of {length} bytes is over the limit of {limit}")
            }
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Bind { source, .. } | Self::Lookup(source) | Self::Io(source) => Some(source),
            _ => None,
        }
    }
}

impl From<io::Error> for Error {
    fn from(source: io::Error) -> Self {
        Self::Io(source)
    }
}
