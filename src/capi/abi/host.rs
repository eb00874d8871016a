//! Hosts, their callbacks and their events.

use std::ffi::{c_int, c_void};

use super::{
    ENET_BUFFER_MAXIMUM, ENET_PROTOCOL_MAXIMUM_MTU, ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS, ENetAddress,
    ENetBuffer, ENetList, ENetPacket, ENetPeer, ENetProtocol, ENetSocket, RawEventType,
};

/// A way to compress datagrams, for `enet_host_compress`. Its functions must not call the library on that host.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ENetCompressor {
    /// Passed to each function. NULL turns compression off.
    pub context: *mut c_void,
    /// Packs the `in_limit` bytes of the buffers into `out_data`. Returns the length, or 0 to send them as they are.
    pub compress: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            in_buffers: *const ENetBuffer,
            in_buffer_count: usize,
            in_limit: usize,
            out_data: *mut u8,
            out_limit: usize,
        ) -> usize,
    >,
    /// Unpacks `in_limit` bytes into `out_data`. Returns the length, or 0 to drop the datagram.
    pub decompress: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            in_data: *const u8,
            in_limit: usize,
            out_data: *mut u8,
            out_limit: usize,
        ) -> usize,
    >,
    /// Called when the host is done with `context`; may be NULL.
    pub destroy: Option<unsafe extern "C" fn(context: *mut c_void)>,
}

/// Sums a datagram that is given in pieces. `enet_crc32` is one.
pub type ENetChecksumCallback =
    Option<unsafe extern "C" fn(buffers: *const ENetBuffer, buffer_count: usize) -> u32>;

/// Sees each datagram first, in the host's `receivedData`, `receivedDataLength` and `receivedAddress`.
///
/// Returns 0 to pass it on, 1 to take it, or -1 to make `enet_host_service` fail. It may call the library,
/// and may fill in `event` unless that is NULL.
pub type ENetInterceptCallback =
    Option<unsafe extern "C" fn(host: *mut ENetHost, event: *mut ENetEvent) -> c_int>;

/// A socket and the peers that are reached through it. Any thread may call the library on it.
#[repr(C)]
pub struct ENetHost {
    /// A non-blocking UDP socket, which the program may poll and send on.
    pub socket: ENetSocket,
    /// What the socket was bound to by `enet_host_create`.
    pub address: ENetAddress,
    /// See `enet_host_bandwidth_limit` for this and the next.
    pub incoming_bandwidth: u32,
    pub outgoing_bandwidth: u32,
    pub bandwidth_throttle_epoch: u32,
    /// The longest datagram that new connections offer, in bytes. The program may set it.
    pub mtu: u32,
    pub random_seed: u32,
    pub recalculate_bandwidth_limits: c_int,
    /// The `peerCount` slots, in use or not. If you lower `peerCount`, the slots beyond it get no new connections.
    pub peers: *mut ENetPeer,
    pub peer_count: usize,
    /// See `enet_host_channel_limit`.
    pub channel_limit: usize,
    /// `enet_time_get` at the latest service or flush.
    pub service_time: u32,
    pub dispatch_queue: ENetList,
    pub total_queued: u32,
    pub packet_size: usize,
    pub header_flags: u16,
    pub commands: [ENetProtocol; ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS],
    pub command_count: usize,
    pub buffers: [ENetBuffer; ENET_BUFFER_MAXIMUM],
    pub buffer_count: usize,
    /// The program may set this, to the same function at both ends.
    pub checksum: ENetChecksumCallback,
    /// See `enet_host_compress`.
    pub compressor: ENetCompressor,
    pub packet_data: [[u8; ENET_PROTOCOL_MAXIMUM_MTU]; 2],
    /// This and the next two describe the datagram that `intercept` is called for.
    pub received_address: ENetAddress,
    pub received_data: *mut u8,
    pub received_data_length: usize,
    /// This and the next three count bytes and datagrams. They wrap, and the program may reset them.
    pub total_sent_data: u32,
    pub total_sent_packets: u32,
    pub total_received_data: u32,
    pub total_received_packets: u32,
    /// The program may set this.
    pub intercept: ENetInterceptCallback,
    /// How many peers have had their connect event and are still connected.
    pub connected_peers: usize,
    pub bandwidth_limited_peers: usize,
    /// The most connections that are accepted from one IP address. The program may set it.
    pub duplicate_peers: usize,
    /// The longest packet that is sent or accepted, in bytes. The program may set it.
    pub maximum_packet_size: usize,
    /// The most undelivered bytes that are kept for one peer. The program may set it.
    pub maximum_waiting_data: usize,
}

/// Something that happened on a host. `type` says which of the other members mean anything.
///
/// cbindgen:field-names=[type, peer, channelID, data, packet]
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ENetEvent {
    pub kind: RawEventType,
    pub peer: *mut ENetPeer,
    pub channel_id: u8,
    pub data: u32,
    pub packet: *mut ENetPacket,
}
