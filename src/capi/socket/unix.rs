//! The socket calls of Unix.

use std::ffi::{c_char, c_int, c_short, c_void};

pub(crate) use libc::{
    AF_INET, AF_INET6, AI_NUMERICHOST, EAI_AGAIN, EINPROGRESS as STILL_CONNECTING, IP_TTL, IPPROTO_IP,
    IPPROTO_TCP, NI_NAMEREQD, SO_BROADCAST, SO_ERROR, SO_RCVBUF, SO_RCVTIMEO, SO_REUSEADDR, SO_SNDBUF,
    SO_SNDTIMEO, SOCK_DGRAM, SOCK_STREAM, SOL_SOCKET, SOMAXCONN, TCP_NODELAY, accept, addrinfo, bind, close,
    connect, freeaddrinfo, getaddrinfo, getnameinfo, getsockname, getsockopt, listen, select, setsockopt,
    shutdown, sockaddr, sockaddr_in6, socket, socklen_t, timeval,
};

use super::Shortfall;
use crate::capi::abi::{
    ENET_SOCKET_WAIT_INTERRUPT, ENET_SOCKET_WAIT_RECEIVE, ENET_SOCKET_WAIT_SEND, ENetBuffer, ENetSocket,
};

// In POSIX, but not in the libc crate.
unsafe extern "C" {
    pub(crate) fn inet_ntop(
        family: c_int,
        ip: *const c_void,
        text: *mut c_char,
        room: socklen_t,
    ) -> *const c_char;
}

/// ENet's wait bits and the same in `poll`'s terms.
const CONDITIONS: [(u32, c_short); 2] =
    [(ENET_SOCKET_WAIT_SEND as u32, libc::POLLOUT), (ENET_SOCKET_WAIT_RECEIVE as u32, libc::POLLIN)];

pub(crate) fn start() -> c_int {
    0
}

pub(crate) fn stop() {}

/// Whether `getnameinfo` failed because the address has no name.
pub(crate) fn means_nameless(error: c_int) -> bool {
    error == libc::EAI_NONAME
}

pub(super) fn last_error() -> c_int {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

pub(super) fn set_nonblocking(socket: ENetSocket, on: bool) -> c_int {
    // SAFETY: these commands take only integers. Stock uses them too, so sandboxes allow them.
    unsafe {
        let others = libc::fcntl(socket, libc::F_GETFL) & !libc::O_NONBLOCK;
        libc::fcntl(socket, libc::F_SETFL, if on { others | libc::O_NONBLOCK } else { others })
    }
}

fn message(
    address: *const sockaddr,
    length: socklen_t,
    buffers: *const ENetBuffer,
    count: usize,
) -> libc::msghdr {
    // SAFETY: `msghdr` is integers and pointers. It has private padding on some systems.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    message.msg_name = address.cast_mut().cast();
    message.msg_namelen = length;
    message.msg_iov = buffers.cast_mut().cast();
    message.msg_iovlen = count as _;
    message
}

fn transferred(outcome: isize) -> Result<c_int, Shortfall> {
    match outcome {
        // Systems move less than 2 GiB in a call.
        0.. => Ok(outcome as c_int),
        _ if last_error() == libc::EWOULDBLOCK => Err(Shortfall::NotNow),
        _ => Err(Shortfall::Failed),
    }
}

/// # Safety
/// The address and the buffers are readable.
pub(super) unsafe fn send(
    socket: ENetSocket,
    (address, length): (*const sockaddr, socklen_t),
    buffers: *const ENetBuffer,
    count: usize,
) -> Result<c_int, Shortfall> {
    // SAFETY: the caller's promise; `ENetBuffer` is laid out as `iovec`.
    transferred(unsafe {
        libc::sendmsg(socket, &message(address, length, buffers, count), libc::MSG_NOSIGNAL)
    })
}

/// # Safety
/// The address and the buffers are writable.
pub(super) unsafe fn receive(
    socket: ENetSocket,
    (address, length): (*mut sockaddr, &mut socklen_t),
    buffers: *mut ENetBuffer,
    count: usize,
) -> Result<c_int, Shortfall> {
    let mut message = message(address, *length, buffers, count);
    // SAFETY: the caller's promise; `ENetBuffer` is laid out as `iovec`.
    let received = transferred(unsafe { libc::recvmsg(socket, &mut message, 0) })?;
    if message.msg_flags & libc::MSG_TRUNC == 0 { Ok(received) } else { Err(Shortfall::Truncated) }
}

/// Which of the `wanted` bits hold within `timeout` milliseconds; `None` on an error.
pub(super) fn wait(socket: ENetSocket, wanted: u32, timeout: u32) -> Option<u32> {
    let events = CONDITIONS.iter().filter(|(bit, _)| wanted & bit != 0).map(|(_, event)| event).sum();
    let mut watch = libc::pollfd { fd: socket, events, revents: 0 };
    // SAFETY: there is one `pollfd`. A timeout of 2^31 or more turns negative, which means for ever, as in libenet.
    if unsafe { libc::poll(&mut watch, 1, timeout.cast_signed()) } < 0 {
        let interrupt = wanted & ENET_SOCKET_WAIT_INTERRUPT as u32;
        return (interrupt != 0 && last_error() == libc::EINTR).then_some(interrupt);
    }
    Some(CONDITIONS.iter().filter(|(_, event)| watch.revents & event != 0).map(|(bit, _)| bit).sum())
}
