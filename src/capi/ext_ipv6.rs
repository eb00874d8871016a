//! The part of `enet/ext.h` that is about IPv6.

use std::ffi::c_int;

use socket2::SockAddr;

use super::abi::{ENetAddress, ENetHost};
use super::alias::{self, Source};
use super::handle::Handle;
use super::socket::system::sockaddr;
use super::socket::system_address;

/// Makes a host on `ENET_HOST_ANY`, or one without an address, take callers by IPv6 too, as `ENET_IPV6=1` does.
/// Call it right after `enet_host_create`: the socket is replaced, and on Windows `host->socket` changes.
///
/// Returns 0, or -1 with no change if the host is bound to one IPv4 address, the system lacks IPv6 or the port is
/// taken there.
///
/// # Safety
/// `host` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_enable_ipv6(host: *mut ENetHost) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { Handle::of(host) }.call(|state| state.listen_on_ipv6().ok()).flatten().map_or(-1, |()| 0)
}

/// Sets `address` from the `sockaddr_in` or `sockaddr_in6` in the `length` bytes at `source`. An IPv6 address gets
/// an alias. Returns 0, or -1 with no change for another family or too short a length.
///
/// # Safety
/// `address` is writable, and `source` has `length` readable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_from_sockaddr(
    address: *mut ENetAddress,
    source: *const sockaddr,
    length: usize,
) -> c_int {
    if address.is_null() || source.is_null() {
        return -1;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let Some(real) = system_address::read(source, length) else { return -1 };
        let shown = alias::to_enet(real, Source::Program);
        ((*address).host, (*address).port) = (shown.host, shown.port);
    }
    0
}

/// Writes what `address` stands for to `target`: a `sockaddr_in6` for an alias, and otherwise a `sockaddr_in`.
/// Returns its length, or -1 with no change if that exceeds `room`. A `sockaddr_storage` always has enough.
///
/// # Safety
/// `address` is readable, and `target` has `room` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_to_sockaddr(
    address: *const ENetAddress,
    target: *mut sockaddr,
    room: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    let Some(&address) = (unsafe { address.as_ref() }) else { return -1 };
    let real = SockAddr::from(alias::from_enet(address));
    let length = real.len() as usize;
    if target.is_null() || length > room {
        return -1;
    }
    // SAFETY: both have `length` bytes.
    unsafe { target.cast::<u8>().copy_from_nonoverlapping(real.as_ptr().cast(), length) };
    length as c_int
}
