//! Peers, their channels, and the queue entries that libenet's header shows.

use std::ffi::c_void;

use super::{
    ENET_PEER_RELIABLE_WINDOWS, ENetAddress, ENetHost, ENetList, ENetListNode, ENetPacket, ENetProtocol,
    RawPeerState,
};

/// One of a connection's independently ordered streams.
#[repr(C)]
pub struct ENetChannel {
    pub outgoing_reliable_sequence_number: u16,
    pub outgoing_unreliable_sequence_number: u16,
    pub used_reliable_windows: u16,
    pub reliable_windows: [u16; ENET_PEER_RELIABLE_WINDOWS],
    pub incoming_reliable_sequence_number: u16,
    pub incoming_unreliable_sequence_number: u16,
    pub incoming_reliable_commands: ENetList,
    pub incoming_unreliable_commands: ENetList,
}

/// A host's slot for one connection. It stays at the same address for as long as the host lives.
///
/// Durations are in milliseconds, and points in time are on `enet_time_get`'s scale. The lists tell whether
/// and how much is queued, but their members do not describe it.
#[repr(C)]
pub struct ENetPeer {
    pub dispatch_list: ENetListNode,
    /// The host that this is a slot of.
    pub host: *mut ENetHost,
    /// The index of our slot at the other end.
    pub outgoing_peer_id: u16,
    /// The index of this slot in `host->peers`.
    pub incoming_peer_id: u16,
    /// A random number that both ends know the connection by.
    pub connect_id: u32,
    pub outgoing_session_id: u8,
    pub incoming_session_id: u8,
    /// Where the other end is. It outlasts the connection.
    pub address: ENetAddress,
    /// The program's own. It outlasts the connection.
    pub data: *mut c_void,
    pub state: RawPeerState,
    pub channels: *mut ENetChannel,
    /// How many channels the two ends agreed on.
    pub channel_count: usize,
    /// What the other end says it can receive, in bytes a second; 0 for no limit.
    pub incoming_bandwidth: u32,
    /// What the other end says it can send, in bytes a second; 0 for no limit.
    pub outgoing_bandwidth: u32,
    pub incoming_bandwidth_throttle_epoch: u32,
    pub outgoing_bandwidth_throttle_epoch: u32,
    pub incoming_data_total: u32,
    pub outgoing_data_total: u32,
    pub last_send_time: u32,
    /// When the latest acknowledgement came.
    pub last_receive_time: u32,
    pub next_timeout: u32,
    pub earliest_timeout: u32,
    pub packet_loss_epoch: u32,
    pub packets_sent: u32,
    pub packets_lost: u32,
    /// The smoothed share of reliable sends that were lost, out of `ENET_PEER_PACKET_LOSS_SCALE`.
    pub packet_loss: u32,
    pub packet_loss_variance: u32,
    /// The share of unreliable packets that are sent, out of `ENET_PEER_PACKET_THROTTLE_SCALE`.
    pub packet_throttle: u32,
    /// The most that bandwidth limits allow `packetThrottle` to be.
    pub packet_throttle_limit: u32,
    pub packet_throttle_counter: u32,
    pub packet_throttle_epoch: u32,
    /// See `enet_peer_throttle_configure` for this and the next two.
    pub packet_throttle_acceleration: u32,
    pub packet_throttle_deceleration: u32,
    pub packet_throttle_interval: u32,
    /// See `enet_peer_ping_interval`.
    pub ping_interval: u32,
    /// See `enet_peer_timeout` for this and the next two.
    pub timeout_limit: u32,
    pub timeout_minimum: u32,
    pub timeout_maximum: u32,
    pub last_round_trip_time: u32,
    pub lowest_round_trip_time: u32,
    pub last_round_trip_time_variance: u32,
    pub highest_round_trip_time_variance: u32,
    /// The smoothed time from a reliable send to its acknowledgement.
    pub round_trip_time: u32,
    pub round_trip_time_variance: u32,
    /// The longest datagram that we send to this peer, in bytes.
    pub mtu: u32,
    pub window_size: u32,
    /// Reliable bytes that are sent and not yet acknowledged.
    pub reliable_data_in_transit: u32,
    pub outgoing_reliable_sequence_number: u16,
    pub acknowledgements: ENetList,
    pub sent_reliable_commands: ENetList,
    pub outgoing_send_reliable_commands: ENetList,
    pub outgoing_commands: ENetList,
    pub dispatched_commands: ENetList,
    pub flags: u16,
    pub reserved: u16,
    pub incoming_unsequenced_group: u16,
    pub outgoing_unsequenced_group: u16,
    pub unsequenced_window: [u32; 32],
    pub event_data: u32,
    /// Bytes that have been received and not yet handed to the program.
    pub total_waiting_data: usize,
}

/// An entry of libenet's private queues, declared so that programs that name it compile.
#[repr(C)]
pub struct ENetAcknowledgement {
    pub acknowledgement_list: ENetListNode,
    pub sent_time: u32,
    pub command: ENetProtocol,
}

/// An entry of libenet's private queues, declared so that programs that name it compile.
#[repr(C)]
pub struct ENetOutgoingCommand {
    pub outgoing_command_list: ENetListNode,
    pub reliable_sequence_number: u16,
    pub unreliable_sequence_number: u16,
    pub sent_time: u32,
    pub round_trip_timeout: u32,
    pub queue_time: u32,
    pub fragment_offset: u32,
    pub fragment_length: u16,
    pub send_attempts: u16,
    pub command: ENetProtocol,
    pub packet: *mut ENetPacket,
}

/// An entry of libenet's private queues, declared so that programs that name it compile.
#[repr(C)]
pub struct ENetIncomingCommand {
    pub incoming_command_list: ENetListNode,
    pub reliable_sequence_number: u16,
    pub unreliable_sequence_number: u16,
    pub command: ENetProtocol,
    pub fragment_count: u32,
    pub fragments_remaining: u32,
    pub fragments: *mut u32,
    pub packet: *mut ENetPacket,
}
