//! Addresses to and from text.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::ptr::{null, null_mut};

use socket2::{Domain, SockAddr, Socket, Type};

use super::abi::ENetAddress;
use super::alias::{self, Source};
use super::socket::{system, system_address};

/// Any port but 0 does for asking whether there is a route. This is the discard service's.
const SOME_PORT: u16 = 9;

/// Stores what `find` makes of `name` as the host of `address`, and leaves that alone on failure.
///
/// # Safety
/// `address` is null or writable; `name` is null or a C string.
unsafe fn set_host(
    address: *mut ENetAddress,
    name: *const c_char,
    find: fn(&CStr) -> Option<SocketAddr>,
) -> c_int {
    if address.is_null() || name.is_null() {
        return -1;
    }
    // SAFETY: `name` is a C string.
    let Some(found) = find(unsafe { CStr::from_ptr(name) }) else {
        return -1;
    };
    let shown = match found {
        // It may be an alias that a getter has printed, and must then come back as that alias.
        SocketAddr::V4(v4) => v4.into(),
        SocketAddr::V6(_) => alias::to_enet(found, Source::Program),
    };
    // SAFETY: `address` is writable.
    unsafe { (*address).host = shown.host };
    0
}

/// Reads a literal address: dotted decimal as stock does on this system, or IPv6.
fn parse(text: &CStr) -> Option<SocketAddr> {
    let text = text.to_str().ok()?;
    if text.contains(':') {
        return parse_ipv6(text);
    }
    let ip = if cfg!(windows) { parse_leniently(text) } else { text.parse().ok() };
    Some(SocketAddrV4::new(ip?, 0).into())
}

fn parse_ipv6(text: &str) -> Option<SocketAddr> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    // Some systems would take a port as well.
    bare.split('%').next()?.parse::<std::net::Ipv6Addr>().ok()?;
    // The system knows the names of interfaces, as in `fe80::1%eth0`. Without one, no answer would match.
    let found =
        first_address(&CString::new(bare).ok()?, system::AF_INET6 as _, system::AI_NUMERICHOST as _).ok()?;
    match found {
        SocketAddr::V6(v6) if v6.ip().is_unicast_link_local() && v6.scope_id() == 0 => None,
        _ => Some(found),
    }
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

/// Asks about IPv6 only if IPv4 is of no use, since some resolvers never answer that question.
fn look_up(name: &CStr) -> Option<SocketAddr> {
    if name.to_bytes().contains(&b':') {
        return parse(name);
    }
    let ipv6 = || first_address(name, system::AF_INET6 as _, 0).ok().filter(|&address| has_route(address));
    match (first_address(name, system::AF_INET as _, 0), parse(name)) {
        (Ok(ipv4), None) if !has_route(ipv4) => ipv6().or(Some(ipv4)),
        (Ok(ipv4), _) | (Err(_), Some(ipv4)) => Some(ipv4),
        // A resolver that is down would make the program wait as long again.
        (Err(system::EAI_AGAIN), None) => None,
        (Err(_), None) => ipv6(),
    }
}

/// The system's choice among the addresses of one family, or its error. The standard library always asks for both.
fn first_address(name: &CStr, family: c_int, flags: c_int) -> Result<SocketAddr, c_int> {
    // SAFETY: `addrinfo` is integers and pointers. The system makes a list that is valid until it is freed.
    unsafe {
        let mut hints: system::addrinfo = std::mem::zeroed();
        (hints.ai_family, hints.ai_socktype, hints.ai_flags) = (family, system::SOCK_DGRAM as _, flags);
        let mut list = null_mut();
        let outcome = system::getaddrinfo(name.as_ptr().cast(), null(), &hints, &mut list);
        if outcome != 0 {
            return Err(outcome);
        }
        let found =
            list.as_ref().and_then(|first| system_address::read(first.ai_addr, first.ai_addrlen as _));
        system::freeaddrinfo(list);
        found.ok_or(outcome)
    }
}

/// Connecting a UDP socket sends nothing. Where the system will not say, IPv4 is taken to work, and IPv6 not to.
fn has_route(mut address: SocketAddr) -> bool {
    address.set_port(SOME_PORT);
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None);
    match socket.and_then(|socket| socket.connect(&address.into())).map_err(|error| error.kind()) {
        Ok(()) => true,
        Err(ErrorKind::NetworkUnreachable | ErrorKind::HostUnreachable | ErrorKind::AddrNotAvailable) => {
            false
        }
        Err(_) => address.is_ipv4(),
    }
}

/// Sets `address->host` from a literal such as "192.0.2.1", "2001:db8::1", "[::1]" or "fe80::1%eth0". Returns 0,
/// or -1 for anything else. An IPv6 address gets an alias from 240.0.0.0/4, which every function takes.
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

/// Sets `address->host` from a name or a literal. A name gives its first IPv4 address, unless there is a route only
/// to its IPv6 address. Returns 0, or -1 if it has neither.
///
/// It blocks while the system looks the name up.
///
/// # Safety
/// `address` is writable, and `hostName` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_set_host(address: *mut ENetAddress, host_name: *const c_char) -> c_int {
    // SAFETY: the caller's promise is the same.
    unsafe { set_host(address, host_name, look_up) }
}

/// Writes `address->host` as a literal. Returns 0, or -1 if it does not fit; 16 bytes always do. An alias gives its
/// IPv6 address if that fits, as it always does in 64 bytes.
///
/// # Safety
/// `address` is readable, and `hostName` has room for `nameLength` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_address_get_host_ip(
    address: *const ENetAddress,
    host_name: *mut c_char,
    name_length: usize,
) -> c_int {
    // SAFETY: `address` is null or readable.
    let Some(&shown) = (unsafe { address.as_ref() }) else { return -1 };
    let room = room(host_name, name_length);
    if let SocketAddr::V6(v6) = alias::from_enet(shown) {
        let text = match v6.scope_id() {
            0 => format!("{}\0", v6.ip()),
            scope => format!("{}%{scope}\0", v6.ip()),
        };
        if text.len() <= room as usize {
            // SAFETY: the buffer has that much room.
            unsafe { host_name.copy_from_nonoverlapping(text.as_ptr().cast(), text.len()) };
            return 0;
        }
    }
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
    let Some(&shown) = (unsafe { address.as_ref() }) else { return -1 };
    let wanted = SockAddr::from(alias::from_enet(shown));
    // SAFETY: the system reads `wanted` and writes at most the room that it is told of.
    let outcome = unsafe {
        system::getnameinfo(
            wanted.as_ptr().cast(),
            wanted.len(),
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
        error if system::means_nameless(error) || wanted.is_ipv6() => unsafe {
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
