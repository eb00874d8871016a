//! The driver for a library with ENet's C interface.

use std::ffi::{c_char, c_int, c_void};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::{hint, mem, slice};

use enet_c_tests::sys::{self, ENetAddress, ENetBuffer, ENetEvent, ENetHost, ENetPacket, ENetPeer};

use super::transport::{self, SetTransport};
use super::{CHANNELS, Coder, Event, Host, Library, Mode, Settings, SharedHost};

macro_rules! library {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of one libenet.
        pub struct CLibrary {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            /// Stock lacks it.
            set_transport: Option<SetTransport>,
        }

        impl CLibrary {
            /// The shared library at `path`, which stays loaded.
            pub fn load(path: &Path) -> Self {
                let loaded = mem::ManuallyDrop::new(enet_c_tests::load(path));
                let lacks = |name| -> ! { panic!("{} lacks {name}", path.display()) };
                let set_transport = transport::setter_in(path);
                Self { $($name: *loaded.$name.as_ref().unwrap_or_else(|_| lacks(stringify!($name))),)* set_transport }
            }

            /// The library that this program was linked with. Only a caller needs one.
            #[inline]
            pub fn linked() -> Self {
                unsafe extern "C" {
                    $(fn $name($(_: $argument),*) $(-> $result)?;)*
                    fn enet_host_set_transport(_: *mut ENetHost, _: *const c_void) -> c_int;
                }
                Self { $($name,)* set_transport: Some(enet_host_set_transport) }
            }
        }
    };
}

library! {
    enet_address_set_host_ip(*mut ENetAddress, *const c_char) -> c_int;
    enet_host_create(*const ENetAddress, usize, usize, u32, u32) -> *mut ENetHost;
    enet_host_destroy(*mut ENetHost);
    enet_host_connect(*mut ENetHost, *const ENetAddress, usize, u32) -> *mut ENetPeer;
    enet_host_service(*mut ENetHost, *mut ENetEvent, u32) -> c_int;
    enet_host_check_events(*mut ENetHost, *mut ENetEvent) -> c_int;
    enet_host_flush(*mut ENetHost);
    enet_host_broadcast(*mut ENetHost, u8, *mut ENetPacket);
    enet_host_compress_with_range_coder(*mut ENetHost) -> c_int;
    enet_peer_send(*mut ENetPeer, u8, *mut ENetPacket) -> c_int;
    enet_peer_disconnect(*mut ENetPeer, u32);
    enet_peer_ping_interval(*mut ENetPeer, u32);
    enet_packet_create(*const c_void, usize, u32) -> *mut ENetPacket;
    enet_packet_destroy(*mut ENetPacket);
    enet_crc32(*const ENetBuffer, usize) -> u32;
    enet_range_coder_create() -> *mut c_void;
    enet_range_coder_destroy(*mut c_void);
    enet_range_coder_compress(*mut c_void, *const ENetBuffer, usize, usize, *mut u8, usize) -> usize;
    enet_range_coder_decompress(*mut c_void, *const u8, usize, *mut u8, usize) -> usize;
}

impl CLibrary {
    /// Like [`Library::host`], for callers that read a peer's fields.
    pub fn c_host(&self, settings: Settings) -> CHost<'_> {
        let address = if settings.ipv6 { self.ipv6_loopback() } else { address(settings.ip(), 0) };
        let address = if settings.shared_port.is_some() { ptr::null() } else { &raw const address };
        // SAFETY: the address outlives the call.
        let host = unsafe { (self.enet_host_create)(address, settings.slots, CHANNELS, 0, 0) };
        assert!(!host.is_null(), "enet_host_create failed");
        // SAFETY: the host is live, and these are fields for programs to set.
        unsafe {
            (*host).checksum = settings.checksum.then_some(self.enet_crc32);
            (*host).intercept = settings.intercept.then_some(look_at_datagram);
            assert!(!settings.compress || (self.enet_host_compress_with_range_coder)(host) == 0);
        }
        if let Some(port) = settings.shared_port {
            // SAFETY: the host is live. Stock has no call for this, so both libraries get it done from outside.
            unsafe {
                (*host).address.port =
                    bind_shared(BorrowedFd::borrow_raw((*host).socket), settings.ip(), port)
            };
        }
        if settings.own_transport {
            // SAFETY: the host is live, and has no peers yet.
            unsafe { transport::install(self.set_transport.expect("the library is ours"), host) };
        }
        let loopback =
            if settings.ipv6 { self.ipv6_loopback() } else { self::address(Ipv4Addr::LOCALHOST, 0) };
        CHost { library: self, host, loopback, received: None }
    }

    fn ipv6_loopback(&self) -> ENetAddress {
        let mut address = ENetAddress::default();
        // SAFETY: both arguments outlive the call.
        assert_eq!(unsafe { (self.enet_address_set_host_ip)(&mut address, c"::1".as_ptr()) }, 0);
        address
    }

    fn packet(&self, mode: Mode, data: &[u8]) -> *mut ENetPacket {
        let flags = match mode {
            Mode::Reliable => sys::ENET_PACKET_FLAG_RELIABLE,
            Mode::Unreliable => sys::ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT,
            Mode::Unsequenced => {
                sys::ENET_PACKET_FLAG_UNSEQUENCED | sys::ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT
            }
        };
        // SAFETY: the library copies `data` during the call.
        let packet = unsafe { (self.enet_packet_create)(data.as_ptr().cast(), data.len(), flags) };
        assert!(!packet.is_null(), "enet_packet_create failed");
        packet
    }
}

/// Binds `socket` to a port that others may share, and gives that port.
fn bind_shared(socket: BorrowedFd<'_>, ip: Ipv4Addr, port: u16) -> u16 {
    let socket = socket2::SockRef::from(&socket);
    socket.set_reuse_port(true).expect("the socket is open");
    socket.bind(&SocketAddr::from((ip, port)).into()).expect("the port can be shared");
    socket.local_addr().ok().and_then(|bound| bound.as_socket()).expect("the socket is bound").port()
}

impl Library for CLibrary {
    fn host(&self, settings: Settings) -> Box<dyn Host + '_> {
        Box::new(self.c_host(settings))
    }

    fn cycle_packet(&self, data: &[u8]) {
        // SAFETY: nothing else has the new packet.
        unsafe { (self.enet_packet_destroy)(self.packet(Mode::Reliable, data)) }
    }

    fn crc32(&self, data: &[u8]) -> u32 {
        // SAFETY: the one buffer describes `data`, which is only read.
        unsafe { (self.enet_crc32)(&buffer(data), 1) }
    }

    fn range_coder(&self) -> Box<dyn Coder + '_> {
        // SAFETY: the function has no requirements.
        let context = unsafe { (self.enet_range_coder_create)() };
        assert!(!context.is_null(), "enet_range_coder_create failed");
        Box::new(CCoder { library: self, context })
    }
}

/// An `ENetHost`, and the packet of its last event.
pub struct CHost<'a> {
    library: &'a CLibrary,
    host: *mut ENetHost,
    loopback: ENetAddress,
    received: Option<NonNull<ENetPacket>>,
}

impl CHost<'_> {
    /// A peer's public fields.
    pub fn peer(&self, peer: usize) -> &ENetPeer {
        // SAFETY: the slot is live, and only calls that take `&mut self` change it.
        unsafe { &*self.slot(peer) }
    }

    pub fn socket(&self) -> sys::ENetSocket {
        // SAFETY: the host is live.
        unsafe { (*self.host).socket }
    }

    fn slot(&self, peer: usize) -> *mut ENetPeer {
        // SAFETY: the host is live and has `peerCount` slots.
        unsafe {
            assert!(peer < (*self.host).peerCount);
            (*self.host).peers.add(peer)
        }
    }

    fn release_received(&mut self) {
        if let Some(packet) = self.received.take() {
            // SAFETY: an event's packet is ours, and the borrow of its data has ended.
            unsafe { (self.library.enet_packet_destroy)(packet.as_ptr()) }
        }
    }
}

impl Host for CHost<'_> {
    fn socket(&self) -> std::os::fd::BorrowedFd<'_> {
        // SAFETY: the host is live, and keeps its socket open.
        unsafe { std::os::fd::BorrowedFd::borrow_raw((*self.host).socket) }
    }

    fn port(&self) -> u16 {
        // SAFETY: the host is live.
        unsafe { (*self.host).address.port }
    }

    fn connect(&mut self, port: u16) -> usize {
        let address = ENetAddress { port, ..self.loopback };
        // SAFETY: the host is live, and a peer that it returns is one of its slots.
        let peer = unsafe { (self.library.enet_host_connect)(self.host, &address, CHANNELS, 0).as_ref() };
        peer.expect("enet_host_connect failed").incomingPeerID.into()
    }

    fn send(&mut self, peer: usize, channel: u8, mode: Mode, data: &[u8]) {
        Shared(self).send(peer, channel, mode, data);
    }

    fn shared(&mut self) -> Box<dyn SharedHost + '_> {
        Box::new(Shared(self))
    }

    fn broadcast(&mut self, channel: u8, mode: Mode, data: &[u8]) {
        // SAFETY: the host is live, and takes over the new packet.
        unsafe { (self.library.enet_host_broadcast)(self.host, channel, self.library.packet(mode, data)) }
    }

    fn flush(&mut self) {
        // SAFETY: the host is live.
        unsafe { (self.library.enet_host_flush)(self.host) }
    }

    fn hold_throttle(&mut self, peer: usize) {
        // SAFETY: the peer is live. Unlike enet_peer_throttle_configure, this leaves the other end as it is.
        unsafe { (*self.slot(peer)).packetThrottleDeceleration = 0 }
    }

    fn stop_pinging(&mut self, peer: usize) {
        // SAFETY: the peer is live.
        unsafe { (self.library.enet_peer_ping_interval)(self.slot(peer), u32::MAX / 2) }
    }

    fn disconnect(&mut self, peer: usize) {
        // SAFETY: the peer is live.
        unsafe { (self.library.enet_peer_disconnect)(self.slot(peer), 0) }
    }

    fn service(&mut self, timeout_ms: u32) -> Option<Event<'_>> {
        self.release_received();
        let mut event = ENetEvent::default();
        // SAFETY: the host is live, and the event outlives the call.
        let status = unsafe { (self.library.enet_host_service)(self.host, &mut event, timeout_ms) };
        assert!(status >= 0, "enet_host_service failed");
        if status == 0 {
            return None;
        }
        // SAFETY: every event names a live peer.
        let peer = unsafe { (*event.peer).incomingPeerID }.into();
        Some(match event.type_ {
            sys::ENET_EVENT_TYPE_CONNECT => Event::Connect { peer },
            sys::ENET_EVENT_TYPE_DISCONNECT => Event::Disconnect { peer },
            _ => {
                self.received = NonNull::new(event.packet);
                // SAFETY: the packet lives until `self` is next borrowed, and no workload's is empty.
                let data = unsafe { slice::from_raw_parts((*event.packet).data, (*event.packet).dataLength) };
                Event::Receive { peer, channel: event.channelID, data }
            }
        })
    }
}

struct Shared<'a>(&'a CHost<'a>);

// SAFETY: our library takes calls from any thread, and the workloads give stock one at a time. Of the host's fields,
// only those that never change are read.
unsafe impl Sync for Shared<'_> {}

impl SharedHost for Shared<'_> {
    #[inline]
    fn send(&self, peer: usize, channel: u8, mode: Mode, data: &[u8]) {
        let packet = self.0.library.packet(mode, data);
        // SAFETY: the peer is live, and takes over the new packet.
        let status = unsafe { (self.0.library.enet_peer_send)(self.0.slot(peer), channel, packet) };
        assert!(status == 0, "enet_peer_send failed");
    }

    fn service_without_event(&self, timeout_ms: u32) {
        // SAFETY: the host is live.
        let status = unsafe { (self.0.library.enet_host_service)(self.0.host, ptr::null_mut(), timeout_ms) };
        assert!(status == 0, "enet_host_service failed");
    }

    fn collect(&self) -> usize {
        let (library, mut event, mut count) = (self.0.library, ENetEvent::default(), 0);
        // SAFETY: the host is live, the event outlives the call, and its packet is ours.
        unsafe {
            while (library.enet_host_check_events)(self.0.host, &mut event) > 0 {
                assert_eq!(event.type_, sys::ENET_EVENT_TYPE_RECEIVE);
                (library.enet_packet_destroy)(event.packet);
                count += 1;
            }
        }
        count
    }
}

impl Drop for CHost<'_> {
    fn drop(&mut self) {
        self.release_received();
        // SAFETY: the host is live, and is not used again.
        unsafe { (self.library.enet_host_destroy)(self.host) }
    }
}

struct CCoder<'a> {
    library: &'a CLibrary,
    context: *mut c_void,
}

impl Coder for CCoder<'_> {
    fn compress(&mut self, data: &[u8], output: &mut [u8]) -> usize {
        let compress = self.library.enet_range_coder_compress;
        // SAFETY: the context is live, and each length is that of its slice.
        unsafe { compress(self.context, &buffer(data), 1, data.len(), output.as_mut_ptr(), output.len()) }
    }

    fn decompress(&mut self, data: &[u8], output: &mut [u8]) -> usize {
        let decompress = self.library.enet_range_coder_decompress;
        // SAFETY: the context is live, and each length is that of its slice.
        unsafe { decompress(self.context, data.as_ptr(), data.len(), output.as_mut_ptr(), output.len()) }
    }
}

impl Drop for CCoder<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is live, and is not used again.
        unsafe { (self.library.enet_range_coder_destroy)(self.context) }
    }
}

fn address(ip: Ipv4Addr, port: u16) -> ENetAddress {
    ENetAddress { host: ip.to_bits().to_be(), port }
}

fn buffer(data: &[u8]) -> ENetBuffer {
    ENetBuffer { data: ptr::from_ref(data).cast_mut().cast(), dataLength: data.len() }
}

unsafe extern "C" fn look_at_datagram(host: *mut ENetHost, _: *mut ENetEvent) -> c_int {
    // SAFETY: the library passes a live host.
    hint::black_box(unsafe { ((*host).receivedData, (*host).receivedDataLength) });
    0
}
