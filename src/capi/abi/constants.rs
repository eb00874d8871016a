//! The version, and the defaults and scales of hosts and peers.

/// The release of libenet whose interface this is.
pub const ENET_VERSION_MAJOR: u32 = 1;
pub const ENET_VERSION_MINOR: u32 = 3;
pub const ENET_VERSION_PATCH: u32 = 18;

/// A version as one number: major, minor and patch, a byte each.
pub type ENetVersion = u32;

/// As an address's `host`: every interface of this machine.
pub const ENET_HOST_ANY: u32 = 0;
/// As an address's `host`: the local network. `enet_host_connect` takes the first server that answers.
pub const ENET_HOST_BROADCAST: u32 = 0xFFFF_FFFF;
/// As an address's `port`: one that the system chooses.
pub const ENET_PORT_ANY: u16 = 0;

/// What a host asks of the system for its socket, in bytes.
pub const ENET_HOST_RECEIVE_BUFFER_SIZE: usize = 256 * 1024;
pub const ENET_HOST_SEND_BUFFER_SIZE: usize = 256 * 1024;
/// How often bandwidth limits are shared out among peers, in milliseconds.
pub const ENET_HOST_BANDWIDTH_THROTTLE_INTERVAL: u32 = 1000;
/// The first values of a host's `mtu`, `maximumPacketSize` and `maximumWaitingData`, in bytes.
pub const ENET_HOST_DEFAULT_MTU: u32 = 1392;
pub const ENET_HOST_DEFAULT_MAXIMUM_PACKET_SIZE: usize = 32 * 1024 * 1024;
pub const ENET_HOST_DEFAULT_MAXIMUM_WAITING_DATA: usize = 32 * 1024 * 1024;

/// A peer's `roundTripTime` before the first measurement, in milliseconds.
pub const ENET_PEER_DEFAULT_ROUND_TRIP_TIME: u32 = 500;
pub const ENET_PEER_DEFAULT_PACKET_THROTTLE: u32 = 32;
/// The `packetThrottle` at which every unreliable packet is sent.
pub const ENET_PEER_PACKET_THROTTLE_SCALE: u32 = 32;
pub const ENET_PEER_PACKET_THROTTLE_COUNTER: u32 = 7;
/// The defaults of `enet_peer_throttle_configure`.
pub const ENET_PEER_PACKET_THROTTLE_ACCELERATION: u32 = 2;
pub const ENET_PEER_PACKET_THROTTLE_DECELERATION: u32 = 2;
pub const ENET_PEER_PACKET_THROTTLE_INTERVAL: u32 = 5000;
/// The `packetLoss` that means everything is lost.
pub const ENET_PEER_PACKET_LOSS_SCALE: u32 = 65536;
/// How often `packetLoss` is brought up to date, in milliseconds.
pub const ENET_PEER_PACKET_LOSS_INTERVAL: u32 = 10000;
pub const ENET_PEER_WINDOW_SIZE_SCALE: u32 = 64 * 1024;
/// The defaults of `enet_peer_timeout`.
pub const ENET_PEER_TIMEOUT_LIMIT: u32 = 32;
pub const ENET_PEER_TIMEOUT_MINIMUM: u32 = 5000;
pub const ENET_PEER_TIMEOUT_MAXIMUM: u32 = 30000;
/// The default of `enet_peer_ping_interval`.
pub const ENET_PEER_PING_INTERVAL: u32 = 500;
/// How the 16-bit sequence numbers are divided into windows.
pub const ENET_PEER_UNSEQUENCED_WINDOWS: usize = 64;
pub const ENET_PEER_UNSEQUENCED_WINDOW_SIZE: usize = 1024;
pub const ENET_PEER_FREE_UNSEQUENCED_WINDOWS: usize = 32;
pub const ENET_PEER_RELIABLE_WINDOWS: usize = 16;
pub const ENET_PEER_RELIABLE_WINDOW_SIZE: usize = 4096;
pub const ENET_PEER_FREE_RELIABLE_WINDOWS: usize = 8;
