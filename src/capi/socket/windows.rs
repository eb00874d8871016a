//! The socket calls of Winsock, under their Unix names.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use windows_sys::Win32::Media::{timeBeginPeriod, timeEndPeriod};
use windows_sys::Win32::Networking::WinSock as winsock;
pub(crate) use windows_sys::Win32::Networking::WinSock::{
    ADDRINFOA as addrinfo, AF_INET, AF_INET6, AI_NUMERICHOST, IP_TTL, IPPROTO_IP, IPPROTO_TCP, NI_NAMEREQD,
    SO_BROADCAST, SO_ERROR, SO_RCVBUF, SO_RCVTIMEO, SO_REUSEADDR, SO_SNDBUF, SO_SNDTIMEO, SOCK_DGRAM,
    SOCK_STREAM, SOCKADDR as sockaddr, SOCKADDR_IN6 as sockaddr_in6, SOL_SOCKET, TCP_NODELAY,
    TIMEVAL as timeval, WSAEWOULDBLOCK as STILL_CONNECTING, WSATRY_AGAIN as EAI_AGAIN, accept, bind,
    closesocket as close, connect, freeaddrinfo, getaddrinfo, getnameinfo, getsockname, getsockopt,
    inet_ntop, listen, select, setsockopt, shutdown, socket, socklen_t,
};

use super::Shortfall;
use crate::capi::abi::{ENET_SOCKET_WAIT_RECEIVE, ENET_SOCKET_WAIT_SEND, ENetBuffer, ENetSocket};

/// The value in `winsock2.h`; windows-sys has Winsock 1's, which is 5.
pub(super) const SOMAXCONN: c_int = c_int::MAX;

const WINSOCK_2_2: u16 = 0x0202;

/// Without asking for this, a wait lasts a multiple of about 16 ms.
const TIMER_RESOLUTION_MS: u32 = 1;

pub(crate) fn start() -> c_int {
    let mut details = MaybeUninit::uninit();
    // SAFETY: `details` is a place for the one struct that is written.
    if unsafe { winsock::WSAStartup(WINSOCK_2_2, details.as_mut_ptr()) } != 0 {
        return -1;
    }
    // SAFETY: the call takes no pointers.
    unsafe { timeBeginPeriod(TIMER_RESOLUTION_MS) };
    0
}

pub(crate) fn stop() {
    // SAFETY: the calls take no pointers, and only fail if there was no start.
    unsafe {
        timeEndPeriod(TIMER_RESOLUTION_MS);
        winsock::WSACleanup();
    }
}

/// On Windows, libenet gives the number whatever kept it from finding a name, but not for a lack of room.
pub(crate) fn means_nameless(error: c_int) -> bool {
    matches!(error, winsock::WSAHOST_NOT_FOUND..=winsock::WSANO_DATA)
}

pub(super) fn last_error() -> c_int {
    // SAFETY: the call only reads this thread's error.
    unsafe { winsock::WSAGetLastError() }
}

pub(super) fn set_nonblocking(socket: ENetSocket, on: bool) -> c_int {
    // SAFETY: this request reads one `u32`.
    unsafe { winsock::ioctlsocket(socket, winsock::FIONBIO, &mut u32::from(on)) }
}

/// # Safety
/// The address and the buffers are readable.
pub(super) unsafe fn send(
    socket: ENetSocket,
    (address, length): (*const sockaddr, socklen_t),
    buffers: *const ENetBuffer,
    count: usize,
) -> Result<c_int, Shortfall> {
    let mut sent = 0;
    // SAFETY: the caller's promise; `ENetBuffer` can be read as `WSABUF`.
    let outcome = unsafe {
        winsock::WSASendTo(
            socket,
            buffers.cast(),
            count as u32,
            &mut sent,
            0,
            address,
            length,
            null_mut(),
            None,
        )
    };
    match outcome {
        0 => Ok(sent.cast_signed()),
        _ if last_error() == winsock::WSAEWOULDBLOCK => Err(Shortfall::NotNow),
        _ => Err(Shortfall::Failed),
    }
}

/// # Safety
/// The address and the buffers are writable.
pub(super) unsafe fn receive(
    socket: ENetSocket,
    (address, length): (*mut sockaddr, &mut socklen_t),
    buffers: *mut ENetBuffer,
    count: usize,
) -> Result<c_int, Shortfall> {
    let (mut received, mut flags) = (0, 0);
    let (buffers, count) = (buffers.cast(), count as u32);
    // SAFETY: the caller's promise; `ENetBuffer` can be read as `WSABUF`.
    let outcome = unsafe {
        winsock::WSARecvFrom(
            socket,
            buffers,
            count,
            &mut received,
            &mut flags,
            address,
            length,
            null_mut(),
            None,
        )
    };
    match outcome {
        0 if flags & winsock::MSG_PARTIAL == 0 => Ok(received.cast_signed()),
        0 => Err(Shortfall::Truncated),
        _ => Err(match last_error() {
            // A reset is how Winsock reports an ICMP error for an earlier datagram; the socket is fine.
            winsock::WSAEWOULDBLOCK | winsock::WSAECONNRESET => Shortfall::NotNow,
            winsock::WSAEMSGSIZE => Shortfall::Truncated,
            _ => Shortfall::Failed,
        }),
    }
}

/// Which of the `wanted` bits hold within `timeout` milliseconds; `None` on an error.
pub(super) fn wait(socket: ENetSocket, wanted: u32, timeout: u32) -> Option<u32> {
    let (receive, send) = (ENET_SOCKET_WAIT_RECEIVE as u32, ENET_SOCKET_WAIT_SEND as u32);
    let set = |bit: u32| winsock::FD_SET { fd_count: (wanted & bit != 0).into(), fd_array: [socket; 64] };
    let (mut readable, mut writable) = (set(receive), set(send));
    // SAFETY: all three structs outlive the call. Winsock ignores the first argument.
    let ready =
        unsafe { select(0, &mut readable, &mut writable, null_mut(), &super::timeval(timeout.into())) };
    match ready {
        ..0 => None,
        0 => Some(0),
        _ => Some(readable.fd_count * receive + writable.fd_count * send),
    }
}
