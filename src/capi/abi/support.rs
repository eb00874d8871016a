//! Addresses, list links and the allocator's callbacks.

use std::ffi::c_void;
use std::net::{Ipv4Addr, SocketAddrV4};

/// An IPv4 address, or the alias of an IPv6 address, and a port.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ENetAddress {
    /// In network byte order; or `ENET_HOST_ANY` or `ENET_HOST_BROADCAST`.
    pub host: u32,
    /// In this machine's byte order.
    pub port: u16,
}

impl From<ENetAddress> for SocketAddrV4 {
    fn from(address: ENetAddress) -> Self {
        Self::new(Ipv4Addr::from_bits(u32::from_be(address.host)), address.port)
    }
}

impl From<SocketAddrV4> for ENetAddress {
    fn from(address: SocketAddrV4) -> Self {
        Self { host: address.ip().to_bits().to_be(), port: address.port() }
    }
}

/// The links that make a struct a member of an `ENetList`. They come first in that struct.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ENetListNode {
    pub next: *mut ENetListNode,
    pub previous: *mut ENetListNode,
}

/// A position in an `ENetList`.
pub type ENetListIterator = *mut ENetListNode;

/// A doubly linked ring. It must not be moved, since its members point at it.
#[repr(C)]
#[derive(Debug)]
pub struct ENetList {
    /// Stands before the first member and after the last.
    pub sentinel: ENetListNode,
}

/// A program's own allocator, for `enet_initialize_with_callbacks`. A NULL member changes nothing.
///
/// cbindgen:field-names=[malloc, free, no_memory]
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ENetCallbacks {
    /// Give this and `free` together, or neither.
    pub malloc: Option<unsafe extern "C" fn(size: usize) -> *mut c_void>,
    pub free: Option<unsafe extern "C" fn(memory: *mut c_void)>,
    /// Called when `malloc` fails; by default it aborts. If it returns, the call that needed memory fails.
    pub no_memory: Option<unsafe extern "C" fn()>,
}
