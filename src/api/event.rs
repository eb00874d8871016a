//! What a host reports.

use super::{Packet, PeerId};
use crate::{Delivery, DisconnectReason};

/// Something that happened to a peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A connection is ready, whichever side called.
    Connect {
        /// The new peer.
        peer: PeerId,
        /// The caller's number, on the side that was called; otherwise 0.
        data: u32,
    },
    /// A packet has arrived.
    Receive {
        /// Its sender.
        peer: PeerId,
        /// Its channel.
        channel: u8,
        /// How it travelled.
        delivery: Delivery,
        /// Its bytes.
        data: Packet,
    },
    /// A connection has ended, or a call has failed.
    Disconnect {
        /// The peer, whose handle is now stale. [`Host::address_of`](super::Host::address_of) still knows it.
        peer: PeerId,
        /// The number that the remote gave as it left or refused the call; otherwise 0.
        data: u32,
        /// Why it ended.
        reason: DisconnectReason,
    },
}
