//! A transport such as a C program would bring, which here only passes each datagram to the host's socket.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::FromRawFd;
use std::path::Path;
use std::{ptr, slice};

use enet_c_tests::sys::{ENetAddress, ENetHost};

pub type SetTransport = unsafe extern "C" fn(*mut ENetHost, *const c_void) -> c_int;

/// As in `enet/ext.h`. The context is the socket's descriptor.
#[repr(C)]
struct ENetTransport {
    context: usize,
    send: unsafe extern "C" fn(usize, &ENetAddress, *const u8, usize) -> c_int,
    receive: unsafe extern "C" fn(usize, *mut ENetAddress, *mut u8, usize) -> c_int,
    poll_interval: u32,
}

/// `enet_host_set_transport`, if the library at `path`, which stays loaded, has it.
pub fn setter_in(path: &Path) -> Option<SetTransport> {
    // SAFETY: the library is loaded already, and the type is the one in its header.
    unsafe { libloading::Library::new(path).ok()?.get(b"enet_host_set_transport").ok().map(|symbol| *symbol) }
}

/// # Safety
/// `host` is live.
pub unsafe fn install(set: SetTransport, host: *mut ENetHost) {
    // SAFETY: the caller's promise. The library copies the struct.
    unsafe {
        let transport = ENetTransport { context: (*host).socket as usize, send, receive, poll_interval: 0 };
        assert_eq!(set(host, ptr::from_ref(&transport).cast()), 0);
    }
}

unsafe fn borrow(socket: usize) -> ManuallyDrop<UdpSocket> {
    // SAFETY: the host keeps its socket open while it calls the transport.
    ManuallyDrop::new(unsafe { UdpSocket::from_raw_fd(socket as c_int) })
}

unsafe extern "C" fn send(socket: usize, to: &ENetAddress, data: *const u8, length: usize) -> c_int {
    let to = (Ipv4Addr::from_bits(u32::from_be(to.host)), to.port);
    // SAFETY: the library passes its context and a datagram.
    unsafe { borrow(socket).send_to(slice::from_raw_parts(data, length), to) }.is_ok().into()
}

unsafe extern "C" fn receive(socket: usize, from: *mut ENetAddress, data: *mut u8, room: usize) -> c_int {
    // SAFETY: the library passes its context and places to write to.
    unsafe {
        let received = borrow(socket).recv_from(slice::from_raw_parts_mut(data, room));
        let Ok((length, SocketAddr::V4(sender))) = received else { return 0 };
        from.write(ENetAddress { host: sender.ip().to_bits().to_be(), port: sender.port() });
        length as c_int
    }
}
