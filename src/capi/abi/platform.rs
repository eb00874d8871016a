//! The types that differ between Unix and Windows. `unix.h` and `win32.h` declare them by hand.

use std::ffi::c_void;

/// A file descriptor.
#[cfg(unix)]
pub type ENetSocket = std::ffi::c_int;
/// A Winsock `SOCKET`.
#[cfg(windows)]
pub type ENetSocket = usize;

/// No socket: -1 on Unix, `INVALID_SOCKET` on Windows.
pub const ENET_SOCKET_NULL: ENetSocket = !0;

/// The system's `fd_set`, which only the system looks into.
pub type ENetSocketSet = c_void;

/// A run of bytes, laid out as `iovec`.
#[cfg(unix)]
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ENetBuffer {
    pub data: *mut c_void,
    pub data_length: usize,
}

/// A run of bytes, laid out so that it can be read as a `WSABUF`.
#[cfg(windows)]
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ENetBuffer {
    pub data_length: usize,
    pub data: *mut c_void,
}

/// How many buffers `ENetHost` has room for: a header, and two for each command.
pub const ENET_BUFFER_MAXIMUM: usize = 1 + 2 * super::ENET_PROTOCOL_MAXIMUM_PACKET_COMMANDS;
