//! Packets.

use std::ffi::c_void;

/// Called just before a packet's memory is released. It may call the library.
pub type ENetPacketFreeCallback = Option<unsafe extern "C" fn(packet: *mut ENetPacket)>;

/// One message, of any length. Make it with `enet_packet_create`.
#[repr(C)]
#[derive(Debug)]
pub struct ENetPacket {
    /// Above zero while a peer holds the packet. The library destroys a packet when it lowers this to zero.
    pub reference_count: usize,
    /// `ENetPacketFlag` bits.
    pub flags: u32,
    pub data: *mut u8,
    /// The number of bytes at `data`.
    pub data_length: usize,
    /// The program's to set; may be NULL.
    pub free_callback: ENetPacketFreeCallback,
    /// The program's own.
    pub user_data: *mut c_void,
}
