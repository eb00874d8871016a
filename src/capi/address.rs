//! Addresses to and from text.

use std::ffi::{CStr, c_char, c_int};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::ptr::{null, null_mut};

use super::abi::ENetAddress;
use super::socket::SystemAddress;
use super::socket::system;

/// Stores what `find` makes of `name` as the host of `address`, and leaves that alone on failure.
///
/// # Safety
/// `address` is null or writable; `name` is null or a C string.
unsafe fn set_host(
    address: *mut ENetAddress,
    name: *const c_char,
    find: fn(&CStr) -> Option<Ipv4Addr>,
) -> c_int {
    if address.is_null() || name.is_null() {
        return -1;
    }
    // SAFETY: `name` is a C string.
    let Some(ip) = find(unsafe { CStr::from_ptr(name) }) else {
        return -1;
    };
    // SAFETY: `address` is writable.
    unsafe { (*address).host = ENetAddress::from(SocketAddrV4::new(ip, 0)).host };
    0
}

/// Reads dotted decimal text as stock does on this system.
fn parse(text: &CStr) -> Option<Ipv4Addr> {
    let text = text.to_str().ok()?;
    if cfg!(windows) { parse_leniently(text) } else { text.parse().ok() }
}

/// On Windows, stock lets blanks and a sign precede a number, within three characters.
fn parse_leniently(text: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| {
        let is_allowed = part == "0" || (part.len() <= 3 && !part.starts_with('0'));
        u8::try_from(part.trim_ascii_start().parse::<i16>().ok().filter(|_| is_allowed)?).ok()
    };
    let numbers: Vec<_> = text.split('.').map(number).collect::<Option<_>>()?;
    <[u8; 4]>::try_from(numbers).ok().map(Ipv4Addr::from)
}

/// Asks only about IPv4, since some resolvers never answer about IPv6. The standard library cannot do that.
fn look_up(name: &CStr) -> Option<Ipv4Addr> {
    // Stock refuses every IPv6 literal, but glibc would convert one such as `::ffff:192.0.2.1`.
    if name.to_bytes().contains(&b':') {
        return None;
    }
    // SAFETY: `addrinfo` is integers and pointers. The system makes a list that is valid until it is freed, in
    // which each address is of the family asked for.
    unsafe {
        let mut hints: system::addrinfo = std::mem::zeroed();
        (hints.ai_family, hints.ai_socktype) = (system::AF_INET as _, system::SOCK_DGRAM as _);
        let mut list = null_mut();
        if system::getaddrinfo(name.as_ptr().cast(), null(), &hints, &mut list) != 0 {
            return None;
        }
        let first = list.as_ref().and_then(|entry| entry.ai_addr.cast::<system::sockaddr_in>().as_ref());
        let found = first.map(|address| (&raw const address.sin_addr).cast::<[u8; 4]>().read().into());
        system::freeaddrinfo(list);
        found
    }
}

/// Sets `address->host` from dotted decimal text, such as "192.0.2.1". Returns 0, or -1 for anything else.
///
/// # Safety
/// `address` is writable, and `hostName` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_set_host_ip(
    address: *mut ENetAddress,
    host_name: *const c_char,
) -> c_int {
    // SAFETY: the caller's promise is the same.
    unsafe { set_host(address, host_name, parse) }
}

/// Sets `address->host` to the first IPv4 address of a name or number. Returns 0, or -1 if it has none.
///
/// It blocks while the system looks the name up.
///
/// # Safety
/// `address` is writable, and `hostName` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_set_host(address: *mut ENetAddress, host_name: *const c_char) -> c_int {
    // SAFETY: the caller's promise is the same.
    unsafe { set_host(address, host_name, |name| look_up(name).or_else(|| parse(name))) }
}

/// Writes `address->host` as dotted decimal text. Returns 0, or -1 if it does not fit; 16 bytes always do.
///
/// # Safety
/// `address` is readable, and `hostName` has room for `nameLength` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_get_host_ip(
    address: *const ENetAddress,
    host_name: *mut c_char,
    name_length: usize,
) -> c_int {
    if address.is_null() {
        return -1;
    }
    let room = room(host_name, name_length);
    // SAFETY: `host` is an `in_addr`, and the system writes at most `room` bytes.
    let text = unsafe {
        system::inet_ntop(
            system::AF_INET as _,
            (&raw const (*address).host).cast(),
            host_name.cast(),
            room as _,
        )
    };
    if text.is_null() { -1 } else { 0 }
}

/// Writes the name of `address->host`, or its number if it has none. Returns 0, or -1 on failure.
///
/// It blocks while the system looks the name up.
///
/// # Safety
/// `address` is readable, and `hostName` has room for `nameLength` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_get_host(
    address: *const ENetAddress,
    host_name: *mut c_char,
    name_length: usize,
) -> c_int {
    // SAFETY: `address` is null or readable.
    let Some(wanted) = (unsafe { SystemAddress::read(address) }) else {
        return -1;
    };
    // SAFETY: the system reads `wanted` and writes at most the room that it is told of.
    let outcome = unsafe {
        system::getnameinfo(
            wanted.as_ptr(),
            SystemAddress::LENGTH,
            host_name.cast(),
            room(host_name, name_length) as _,
            null_mut(),
            0,
            system::NI_NAMEREQD as _,
        )
    };
    match outcome {
        // With no room, the system skips the lookup and reports success. libenet passes that on only on Unix.
        0 if cfg!(windows) && room(host_name, name_length) == 0 => -1,
        0 => 0,
        // SAFETY: the caller's promise is the same.
        error if system::means_nameless(error) => unsafe {
            enet_address_get_host_ip(address, host_name, name_length)
        },
        _ => -1,
    }
}

/// The length of a program's buffer, in a range that every system's length types can hold.
fn room(buffer: *mut c_char, length: usize) -> c_int {
    if buffer.is_null() { 0 } else { length.try_into().unwrap_or(c_int::MAX) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_takes_what_stock_takes_there() {
        for text in ["1.2.3.0", " 1.+2.3.0", "1. 02.3.-0"] {
            assert_eq!(parse_leniently(text), Some(Ipv4Addr::new(1, 2, 3, 0)), "{text}");
        }
        for text in ["", "1.2.3", "1.2.3.4.5", "1.2.3.04", " 100.2.3.4", "1.2.3.256", "1.2.3.-1", "1.2.3.4 "]
        {
            assert_eq!(parse_leniently(text), None, "{text}");
        }
    }
}
