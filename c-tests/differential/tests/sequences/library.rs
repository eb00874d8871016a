//! The libraries under test, and the hosts that they make.

use std::ffi::CStr;
use std::path::Path;

use enet_c_tests::sys::{self, ENetAddress, ENetHost, ENetPeer, Enet};

use crate::sequence::Setup;

/// Calls a function of a library.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {{
        let function = *$library.$function.as_ref().expect(stringify!($function));
        // SAFETY: a run passes only live hosts, peers and packets, each to the library that made it, and holds
        // no reference to them meanwhile.
        unsafe { function($($argument),*) }
    }};
}

/// Reads or writes a field behind a pointer to a host, a peer or a packet.
macro_rules! field {
    ($pointer:expr, $($name:ident).+ $(= $value:expr)?) => {{
        let pointer = $pointer;
        // SAFETY: a run keeps only pointers to live structs, and no library is running.
        unsafe { (*pointer).$($name).+ $(= $value)? }
    }};
}

pub(crate) use {call, field};

pub type Library = &'static Enet;

/// Loads a library, and makes sure that its functions come from that very file.
pub fn load(path: &Path) -> Library {
    let library = Box::leak(Box::new(enet_c_tests::load(path)));
    let service = *library.enet_host_service.as_ref().expect("enet_host_service");
    // SAFETY: `Dl_info` may be zeroed, and on success it names a file.
    let origin = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        assert_ne!(libc::dladdr(service as *const _, &mut info), 0);
        CStr::from_ptr(info.dli_fname)
    };
    assert_eq!(origin.to_str().ok(), path.to_str());
    assert_eq!(call!(library, enet_initialize()), 0);
    library
}

pub fn address_of(host: usize) -> ENetAddress {
    ENetAddress { host: u32::from_ne_bytes([127, 0, 0, 1 + host as u8]), port: 7000 + host as u16 }
}

pub struct Host {
    pub library: Library,
    pub raw: *mut ENetHost,
}

impl Host {
    pub fn create(library: Library, setup: &Setup, index: usize) -> Self {
        let own = setup.hosts[index];
        let [incoming, outgoing] = own.bandwidth;
        let raw = call!(
            library,
            enet_host_create(&address_of(index), own.slots, own.channel_limit, incoming, outgoing)
        );
        assert!(!raw.is_null(), "cannot create a host");
        // This panics if the library has gone past the rig to a real socket.
        assert_eq!(enet_rig::rig_port(field!(raw, socket)), address_of(index).port);
        if let Some(mtu) = own.mtu {
            field!(raw, mtu = mtu);
        }
        if let Some(size) = setup.maximum_packet_size {
            field!(raw, maximumPacketSize = size);
        }
        if setup.checksum {
            field!(raw, checksum = library.enet_crc32.as_ref().ok().copied());
        }
        if setup.compression {
            assert_eq!(call!(library, enet_host_compress_with_range_coder(raw)), 0);
        }
        Self { library, raw }
    }

    pub fn peers(&self) -> impl Iterator<Item = *mut ENetPeer> + use<> {
        let first = field!(self.raw, peers);
        (0..field!(self.raw, peerCount)).map(move |slot| first.wrapping_add(slot))
    }

    pub fn slot_of(&self, peer: *mut ENetPeer) -> Option<usize> {
        self.peers().position(|candidate| candidate == peer)
    }

    pub fn free_slots(&self) -> usize {
        self.peers().filter(|peer| is_free(*peer)).count()
    }

    pub fn traffic(&self) -> enet_rig::RigSocketCounters {
        enet_rig::rig_socket_counters(field!(self.raw, socket))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        call!(self.library, enet_host_destroy(self.raw));
    }
}

pub fn is_free(peer: *mut ENetPeer) -> bool {
    field!(peer, state) == sys::ENET_PEER_STATE_DISCONNECTED
}

pub fn is_connected(peer: *mut ENetPeer) -> bool {
    field!(peer, state) == sys::ENET_PEER_STATE_CONNECTED
}
