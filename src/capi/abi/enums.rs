//! The named values of C's enums. Fields and arguments use the integers of `raw.rs` instead.

#![expect(non_camel_case_types, reason = "the variants become C's enumerators")]

pub use self::{
    ENetEventType::*, ENetPacketFlag::*, ENetPeerFlag::*, ENetPeerState::*, ENetSocketOption::*,
    ENetSocketShutdown::*, ENetSocketType::*, ENetSocketWait::*,
};

/// What an `ENetEvent` reports.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetEventType {
    /// Nothing happened.
    ENET_EVENT_TYPE_NONE = 0,
    /// `peer` has connected. On the side that was called, `data` is the caller's number.
    ENET_EVENT_TYPE_CONNECT = 1,
    /// `peer` has left, timed out or never answered. `data` is the number that it left with, or 0.
    ENET_EVENT_TYPE_DISCONNECT = 2,
    /// `packet` came from `peer` on `channelID`. It is now the program's to destroy.
    ENET_EVENT_TYPE_RECEIVE = 3,
}

/// The bits of a packet's `flags`. With none set, a packet may be lost but never overtakes another.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetPacketFlag {
    /// Resend until it is acknowledged, and deliver in order.
    ENET_PACKET_FLAG_RELIABLE = 1,
    /// Deliver on arrival, in any order. Has no effect on a reliable packet.
    ENET_PACKET_FLAG_UNSEQUENCED = 2,
    /// `data` is the program's own memory: it is neither copied nor freed.
    ENET_PACKET_FLAG_NO_ALLOCATE = 4,
    /// Stay unreliable even when too long for one datagram.
    ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT = 8,
    /// Set by the library when the last peer is done with the packet, having sent it.
    ENET_PACKET_FLAG_SENT = 256,
}

/// Where a peer is in the life of a connection.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetPeerState {
    /// The slot is free.
    ENET_PEER_STATE_DISCONNECTED = 0,
    /// We have called and wait for the answer.
    ENET_PEER_STATE_CONNECTING = 1,
    /// We have answered a call and wait for the acknowledgement.
    ENET_PEER_STATE_ACKNOWLEDGING_CONNECT = 2,
    /// An incoming connection is made; its event has not been handed out.
    ENET_PEER_STATE_CONNECTION_PENDING = 3,
    /// An outgoing connection is made; its event has not been handed out.
    ENET_PEER_STATE_CONNECTION_SUCCEEDED = 4,
    /// Packets can be sent.
    ENET_PEER_STATE_CONNECTED = 5,
    /// We will disconnect once the queues are empty.
    ENET_PEER_STATE_DISCONNECT_LATER = 6,
    /// We have said goodbye and wait for the acknowledgement.
    ENET_PEER_STATE_DISCONNECTING = 7,
    /// The other side has said goodbye and is owed an acknowledgement.
    ENET_PEER_STATE_ACKNOWLEDGING_DISCONNECT = 8,
    /// The connection is over; its event has not been handed out.
    ENET_PEER_STATE_ZOMBIE = 9,
}

/// The bits of a peer's `flags`, which are the library's own.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetPeerFlag {
    ENET_PEER_FLAG_NEEDS_DISPATCH = 1,
    ENET_PEER_FLAG_CONTINUE_SENDING = 2,
}

/// The kinds of socket.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetSocketType {
    /// TCP.
    ENET_SOCKET_TYPE_STREAM = 1,
    /// UDP.
    ENET_SOCKET_TYPE_DATAGRAM = 2,
}

/// The bits of `enet_socket_wait`'s condition.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetSocketWait {
    ENET_SOCKET_WAIT_NONE = 0,
    /// There is room to send.
    ENET_SOCKET_WAIT_SEND = 1,
    /// There is something to receive.
    ENET_SOCKET_WAIT_RECEIVE = 2,
    /// A signal came.
    ENET_SOCKET_WAIT_INTERRUPT = 4,
}

/// Socket options. `ERROR` can only be read, `TTL` can be read and set, and the rest can only be set.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetSocketOption {
    ENET_SOCKOPT_NONBLOCK = 1,
    ENET_SOCKOPT_BROADCAST = 2,
    ENET_SOCKOPT_RCVBUF = 3,
    ENET_SOCKOPT_SNDBUF = 4,
    ENET_SOCKOPT_REUSEADDR = 5,
    /// In milliseconds.
    ENET_SOCKOPT_RCVTIMEO = 6,
    /// In milliseconds.
    ENET_SOCKOPT_SNDTIMEO = 7,
    ENET_SOCKOPT_ERROR = 8,
    ENET_SOCKOPT_NODELAY = 9,
    ENET_SOCKOPT_TTL = 10,
}

/// Which directions `enet_socket_shutdown` closes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ENetSocketShutdown {
    ENET_SOCKET_SHUTDOWN_READ = 0,
    ENET_SOCKET_SHUTDOWN_WRITE = 1,
    ENET_SOCKET_SHUTDOWN_READ_WRITE = 2,
}
