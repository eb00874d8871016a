//! The wire format as `protocol.h` shows it to programs. The library itself parses with `wire`.

/// The range of a connection's MTU, in bytes.
pub const ENET_PROTOCOL_MINIMUM_MTU: usize = 576;
pub const ENET_PROTOCOL_MAXIMUM_MTU: usize = 4096;
/// The most commands that libenet puts in a datagram. A receiver takes any number.
pub const ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS: usize = 32;
/// The range of the window in a handshake, in bytes.
pub const ENET_PROTOCOL_MINIMUM_WINDOW_SIZE: u32 = 4096;
pub const ENET_PROTOCOL_MAXIMUM_WINDOW_SIZE: u32 = 65536;
/// The range of a connection's number of channels.
pub const ENET_PROTOCOL_MINIMUM_CHANNEL_COUNT: usize = 1;
pub const ENET_PROTOCOL_MAXIMUM_CHANNEL_COUNT: usize = 255;
/// The most peers that a host can have, and the ID that stands for none.
pub const ENET_PROTOCOL_MAXIMUM_PEER_ID: usize = 4095;
/// The most fragments that a packet can have.
pub const ENET_PROTOCOL_MAXIMUM_FRAGMENT_COUNT: u32 = 1024 * 1024;

/// The low four bits of a command's first byte.
#[repr(C)]
#[expect(non_camel_case_types, reason = "the variants become C's enumerators")]
pub enum ENetProtocolCommand {
    ENET_PROTOCOL_COMMAND_NONE = 0,
    ENET_PROTOCOL_COMMAND_ACKNOWLEDGE = 1,
    ENET_PROTOCOL_COMMAND_CONNECT = 2,
    ENET_PROTOCOL_COMMAND_VERIFY_CONNECT = 3,
    ENET_PROTOCOL_COMMAND_DISCONNECT = 4,
    ENET_PROTOCOL_COMMAND_PING = 5,
    ENET_PROTOCOL_COMMAND_SEND_RELIABLE = 6,
    ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE = 7,
    ENET_PROTOCOL_COMMAND_SEND_FRAGMENT = 8,
    ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED = 9,
    ENET_PROTOCOL_COMMAND_BANDWIDTH_LIMIT = 10,
    ENET_PROTOCOL_COMMAND_THROTTLE_CONFIGURE = 11,
    ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE_FRAGMENT = 12,
    ENET_PROTOCOL_COMMAND_COUNT = 13,
    ENET_PROTOCOL_COMMAND_MASK = 0x0F,
}

/// The high bits of a command's first byte, and of a datagram's `peerID`.
#[repr(C)]
#[expect(non_camel_case_types, reason = "the variants become C's enumerators")]
pub enum ENetProtocolFlag {
    ENET_PROTOCOL_COMMAND_FLAG_ACKNOWLEDGE = 1 << 7,
    ENET_PROTOCOL_COMMAND_FLAG_UNSEQUENCED = 1 << 6,
    ENET_PROTOCOL_HEADER_FLAG_COMPRESSED = 1 << 14,
    ENET_PROTOCOL_HEADER_FLAG_SENT_TIME = 1 << 15,
    ENET_PROTOCOL_HEADER_FLAG_MASK = 3 << 14,
    ENET_PROTOCOL_HEADER_SESSION_MASK = 3 << 12,
    ENET_PROTOCOL_HEADER_SESSION_SHIFT = 12,
}

/// Starts a datagram. `sentTime` is present only if its flag is set.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolHeader {
    pub peer_id: u16,
    pub sent_time: u16,
}

/// Starts every command.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolCommandHeader {
    pub command: u8,
    pub channel_id: u8,
    pub reliable_sequence_number: u16,
}

/// Confirms one command, and echoes the time of the datagram that it came in.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolAcknowledge {
    pub header: ENetProtocolCommandHeader,
    pub received_reliable_sequence_number: u16,
    pub received_sent_time: u16,
}

/// Asks for a connection, on the caller's terms.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolConnect {
    pub header: ENetProtocolCommandHeader,
    pub outgoing_peer_id: u16,
    pub incoming_session_id: u8,
    pub outgoing_session_id: u8,
    pub mtu: u32,
    pub window_size: u32,
    pub channel_count: u32,
    pub incoming_bandwidth: u32,
    pub outgoing_bandwidth: u32,
    pub packet_throttle_interval: u32,
    pub packet_throttle_acceleration: u32,
    pub packet_throttle_deceleration: u32,
    pub connect_id: u32,
    pub data: u32,
}

/// Accepts a connection, on the agreed terms.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolVerifyConnect {
    pub header: ENetProtocolCommandHeader,
    pub outgoing_peer_id: u16,
    pub incoming_session_id: u8,
    pub outgoing_session_id: u8,
    pub mtu: u32,
    pub window_size: u32,
    pub channel_count: u32,
    pub incoming_bandwidth: u32,
    pub outgoing_bandwidth: u32,
    pub packet_throttle_interval: u32,
    pub packet_throttle_acceleration: u32,
    pub packet_throttle_deceleration: u32,
    pub connect_id: u32,
}

/// Announces the sender's limits, in bytes a second.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolBandwidthLimit {
    pub header: ENetProtocolCommandHeader,
    pub incoming_bandwidth: u32,
    pub outgoing_bandwidth: u32,
}

/// Sets the receiver's throttle parameters.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolThrottleConfigure {
    pub header: ENetProtocolCommandHeader,
    pub packet_throttle_interval: u32,
    pub packet_throttle_acceleration: u32,
    pub packet_throttle_deceleration: u32,
}

/// Ends a connection.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolDisconnect {
    pub header: ENetProtocolCommandHeader,
    pub data: u32,
}

/// Asks for nothing but an acknowledgement.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolPing {
    pub header: ENetProtocolCommandHeader,
}

/// Comes before the `dataLength` bytes of a reliable packet.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolSendReliable {
    pub header: ENetProtocolCommandHeader,
    pub data_length: u16,
}

/// Comes before the `dataLength` bytes of an unreliable packet.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolSendUnreliable {
    pub header: ENetProtocolCommandHeader,
    pub unreliable_sequence_number: u16,
    pub data_length: u16,
}

/// Comes before the `dataLength` bytes of an unsequenced packet.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolSendUnsequenced {
    pub header: ENetProtocolCommandHeader,
    pub unsequenced_group: u16,
    pub data_length: u16,
}

/// Comes before `dataLength` bytes of a packet that takes several datagrams.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub struct ENetProtocolSendFragment {
    pub header: ENetProtocolCommandHeader,
    pub start_sequence_number: u16,
    pub data_length: u16,
    pub fragment_count: u32,
    pub fragment_number: u32,
    pub total_length: u32,
    pub fragment_offset: u32,
}

/// Any command.
#[repr(C, packed)]
#[derive(Clone, Copy)]
pub union ENetProtocol {
    pub header: ENetProtocolCommandHeader,
    pub acknowledge: ENetProtocolAcknowledge,
    pub connect: ENetProtocolConnect,
    pub verify_connect: ENetProtocolVerifyConnect,
    pub disconnect: ENetProtocolDisconnect,
    pub ping: ENetProtocolPing,
    pub send_reliable: ENetProtocolSendReliable,
    pub send_unreliable: ENetProtocolSendUnreliable,
    pub send_unsequenced: ENetProtocolSendUnsequenced,
    pub send_fragment: ENetProtocolSendFragment,
    pub bandwidth_limit: ENetProtocolBandwidthLimit,
    pub throttle_configure: ENetProtocolThrottleConfigure,
}
