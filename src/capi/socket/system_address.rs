//! Addresses in the form that system calls take.

use std::net::{SocketAddr, SocketAddrV4};

use socket2::SockAddr;

use super::system::{self, sockaddr, socklen_t};
use crate::capi::abi::ENetAddress;

/// The address in the `length` bytes at `place`, if it is of either IP family. It is in the form in which a datagram
/// from there would be reported: a mapped address as IPv4, and with a scope only where that means something.
///
/// # Safety
/// The bytes are readable.
pub(crate) unsafe fn read(place: *const sockaddr, length: usize) -> Option<SocketAddr> {
    // SAFETY: the caller's promise. The storage is zeroed, and no more is written than it has.
    let ((), copy) = unsafe {
        SockAddr::try_init(|storage, room| {
            storage.cast::<u8>().copy_from_nonoverlapping(place.cast(), length.min(*room as usize));
            Ok(())
        })
    }
    .ok()?;
    let mut address = copy.as_socket().filter(|&address| length >= SockAddr::from(address).len() as usize)?;
    address.set_ip(address.ip().to_canonical());
    if let SocketAddr::V6(v6) = &mut address {
        v6.set_flowinfo(0);
        if !v6.ip().is_unicast_link_local() && !v6.ip().is_multicast() {
            v6.set_scope_id(0);
        }
    }
    Some(address)
}

/// Runs a system call that reports an address. If it succeeds, the program gets what `show` makes of that.
///
/// # Safety
/// `address` is null or writable.
pub(super) unsafe fn report<T, E>(
    address: *mut ENetAddress,
    show: fn(SocketAddr) -> ENetAddress,
    call: impl FnOnce(*mut sockaddr, &mut socklen_t) -> Result<T, E>,
) -> Result<T, E> {
    const LENGTH: usize = size_of::<system::sockaddr_in6>();
    // SAFETY: `sockaddr_in6` is plain integers.
    let mut found: system::sockaddr_in6 = unsafe { std::mem::zeroed() };
    let place = (&raw mut found).cast::<sockaddr>();
    let value = call(place, &mut (LENGTH as socklen_t))?;
    if !address.is_null() {
        // SAFETY: `place` has that length, and `address` is writable. Writing field by field leaves the padding
        // alone, which programs compare with `memcmp`.
        unsafe {
            // A read from a stream reports no address.
            let shown =
                show(read(place, LENGTH).unwrap_or(SocketAddrV4::from(ENetAddress::default()).into()));
            ((*address).host, (*address).port) = (shown.host, shown.port);
        }
    }
    Ok(value)
}

/// The pointer and length with which a system call is given an address or none.
pub(crate) fn argument(address: Option<&SockAddr>) -> (*const sockaddr, socklen_t) {
    address.map_or((std::ptr::null(), 0), |address| (address.as_ptr().cast(), address.len()))
}
