//! The twelve commands.

use super::{Sequence, Stamp};

pub(super) const WANTS_ACK: u8 = 1 << 7;
pub(super) const UNSEQUENCED: u8 = 1 << 6;

/// A command's number: the low four bits of its first byte. Number 13 must stay free, for encryption's marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Acknowledge = 1,
    Connect,
    VerifyConnect,
    Disconnect,
    Ping,
    Reliable,
    Unreliable,
    Fragment,
    Unsequenced,
    BandwidthLimit,
    ThrottleConfigure,
    UnreliableFragment,
}

impl Kind {
    /// The kind of the command whose first byte is `first`.
    #[inline]
    pub fn of(first: u8) -> Option<Self> {
        Some(match first & 0x0F {
            1 => Self::Acknowledge,
            2 => Self::Connect,
            3 => Self::VerifyConnect,
            4 => Self::Disconnect,
            5 => Self::Ping,
            6 => Self::Reliable,
            7 => Self::Unreliable,
            8 => Self::Fragment,
            9 => Self::Unsequenced,
            10 => Self::BandwidthLimit,
            11 => Self::ThrottleConfigure,
            12 => Self::UnreliableFragment,
            _ => return None,
        })
    }

    /// The command's length without its payload.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Ping => 4,
            Self::Reliable => 6,
            Self::Acknowledge | Self::Disconnect | Self::Unreliable | Self::Unsequenced => 8,
            Self::BandwidthLimit => 12,
            Self::ThrottleConfigure => 16,
            Self::Fragment | Self::UnreliableFragment => 24,
            Self::VerifyConnect => 44,
            Self::Connect => 48,
        }
    }
}

/// One command of a datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command<'a> {
    pub channel: u8,
    /// A reliable command's own number; for an unreliable one, that of the reliable command before it.
    pub sequence: Sequence,
    pub wants_ack: bool,
    pub body: Body<'a>,
}

/// What a command says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body<'a> {
    Acknowledge { sequence: Sequence, stamp: Stamp },
    Connect { offer: Handshake, data: u32 },
    VerifyConnect(Handshake),
    Disconnect { data: u32 },
    Ping,
    Reliable(&'a [u8]),
    Unreliable { number: u16, payload: &'a [u8] },
    Fragment(Fragment<'a>),
    Unsequenced { group: Sequence, payload: &'a [u8] },
    BandwidthLimit(Bandwidth),
    ThrottleConfigure(ThrottleSettings),
    UnreliableFragment(Fragment<'a>),
}

impl Command<'static> {
    /// The acknowledgement of command `sequence` on `channel`, which came in a datagram with `stamp`.
    #[inline]
    pub fn acknowledgement(channel: u8, sequence: Sequence, stamp: Stamp) -> Self {
        Self { channel, sequence, wants_ack: false, body: Body::Acknowledge { sequence, stamp } }
    }
}

impl Body<'_> {
    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Acknowledge { .. } => Kind::Acknowledge,
            Self::Connect { .. } => Kind::Connect,
            Self::VerifyConnect(_) => Kind::VerifyConnect,
            Self::Disconnect { .. } => Kind::Disconnect,
            Self::Ping => Kind::Ping,
            Self::Reliable(_) => Kind::Reliable,
            Self::Unreliable { .. } => Kind::Unreliable,
            Self::Fragment(_) => Kind::Fragment,
            Self::Unsequenced { .. } => Kind::Unsequenced,
            Self::BandwidthLimit(_) => Kind::BandwidthLimit,
            Self::ThrottleConfigure(_) => Kind::ThrottleConfigure,
            Self::UnreliableFragment(_) => Kind::UnreliableFragment,
        }
    }
}

/// The terms that a client offers and a server answers with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handshake {
    /// The peer ID to put in datagrams to the sender.
    pub peer: u16,
    /// The session of datagrams to the client.
    pub client_session: u8,
    /// The session of datagrams to the server.
    pub server_session: u8,
    pub mtu: u32,
    pub window: u32,
    pub channels: u32,
    pub bandwidth: Bandwidth,
    pub throttle: ThrottleSettings,
    /// Opaque bytes, held in this machine's order.
    pub connect_id: u32,
}

/// A host's limits in bytes a second; zero means none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bandwidth {
    /// What the host can take in.
    pub incoming: u32,
    /// What the host can send.
    pub outgoing: u32,
}

/// How fast the share of unreliable packets that get sent follows congestion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThrottleSettings {
    /// Milliseconds over which round trips are summed up.
    pub interval: u32,
    /// The step up on a clear path, in 32nds.
    pub acceleration: u32,
    /// The step down under congestion, in 32nds. Zero turns the throttle off.
    pub deceleration: u32,
}

/// A part of a packet that is too long for one datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment<'a> {
    /// The first fragment's reliable number, or the packet's unreliable number.
    pub start: u16,
    pub count: u32,
    pub number: u32,
    pub total: u32,
    pub offset: u32,
    pub payload: &'a [u8],
}
