//! How the engine sees a C program: it reads settings from the structs, and calls the leaf callbacks.

use std::mem::offset_of;
use std::net::{SocketAddr, SocketAddrV4};
use std::ptr::null_mut;

use super::abi::{ENetAddress, ENetBuffer, ENetChannel, ENetHost, ENetPeer};
use super::list::enet_list_clear;
use super::marker::{Marker, PEER_LISTS};
use super::packet::{Received, Sent};
use super::{memory, time};
use crate::driver::Interface;
use crate::net::Route;
use crate::protocol::{Frontend, Metrics, Settings, Slot};
use crate::wire::Bandwidth;

const METRICS: usize = offset_of!(ENetPeer, incoming_bandwidth);

/// The engine's metrics are these fields themselves, so nothing is copied and no write is missed.
const _: () = {
    assert!(METRICS + size_of::<Metrics>() == offset_of!(ENetPeer, outgoing_reliable_sequence_number));
    assert!(METRICS + offset_of!(Metrics, throttle) == offset_of!(ENetPeer, packet_throttle));
    assert!(METRICS + offset_of!(Metrics, ping_interval) == offset_of!(ENetPeer, ping_interval));
    assert!(METRICS + offset_of!(Metrics, rtt) == offset_of!(ENetPeer, round_trip_time));
};

/// What a connection shows beside its `ENetPeer`, in one block from the program's allocator.
#[repr(C)]
pub struct Annex {
    pub markers: [Marker; PEER_LISTS.len()],
    pub channels: [ENetChannel; 0],
}

/// The structs of one host. They are valid for as long as this is, and the program does not run while it is
/// borrowed, except in leaf callbacks.
pub struct Structs {
    pub host: *mut ENetHost,
    peers: *mut ENetPeer,
    /// For each slot; null while it is free.
    annexes: Box<[*mut Annex]>,
}

impl Structs {
    /// # Safety
    /// `host` and its `count` `peers` are initialised, and outlive the value.
    pub unsafe fn new(host: *mut ENetHost, peers: *mut ENetPeer, count: usize) -> Self {
        Self { host, peers, annexes: vec![null_mut(); count].into() }
    }

    /// The struct of a slot that the host has.
    #[inline]
    pub fn peer(&self, slot: Slot) -> *mut ENetPeer {
        assert!(slot < self.annexes.len());
        self.peers.wrapping_add(slot)
    }

    #[inline]
    pub fn annex(&self, slot: Slot) -> *mut Annex {
        self.annexes[slot]
    }

    /// Frees the slot's annex. The peer's struct must be shown afresh before the program sees it.
    pub fn close(&mut self, slot: Slot) {
        let annex = std::mem::replace(&mut self.annexes[slot], null_mut());
        if !annex.is_null() {
            // SAFETY: it came from `open`, and is forgotten.
            unsafe { memory::release(annex.cast()) }
        }
    }
}

pub fn to_enet(address: SocketAddr) -> ENetAddress {
    // A C host has IPv4 peers only, unless the program has swapped in another kind of socket.
    if let SocketAddr::V4(address) = address { address.into() } else { ENetAddress::default() }
}

pub fn from_enet(address: ENetAddress) -> SocketAddr {
    SocketAddrV4::from(address).into()
}

fn buffer(bytes: &[u8]) -> ENetBuffer {
    ENetBuffer { data: bytes.as_ptr().cast_mut().cast(), data_length: bytes.len() }
}

impl Frontend for Structs {
    type Outgoing = Sent;
    type Incoming = Received;

    #[inline]
    fn settings(&self) -> Settings {
        let host = self.host;
        // SAFETY: the host outlives `self`.
        unsafe {
            Settings {
                mtu: (*host).mtu,
                channel_limit: (*host).channel_limit,
                bandwidth: Bandwidth {
                    incoming: (*host).incoming_bandwidth,
                    outgoing: (*host).outgoing_bandwidth,
                },
                peers_per_address: (*host).duplicate_peers,
                maximum_packet_size: (*host).maximum_packet_size,
                maximum_waiting_data: (*host).maximum_waiting_data,
                checksummed: { (*host).checksum }.is_some(),
            }
        }
    }

    #[inline]
    fn clock_offset(&self) -> u32 {
        time::offset()
    }

    #[inline]
    fn metrics(&self, slot: Slot) -> &Metrics {
        // SAFETY: the peer outlives `self`, and holds a `Metrics` there, as checked above.
        unsafe { &*self.peer(slot).byte_add(METRICS).cast() }
    }

    #[inline]
    fn metrics_mut(&mut self, slot: Slot) -> &mut Metrics {
        // SAFETY: as for `metrics`; the borrow of `self` keeps the program and the rest of us out.
        unsafe { &mut *self.peer(slot).byte_add(METRICS).cast() }
    }

    #[inline]
    fn address(&self, slot: Slot) -> SocketAddr {
        // SAFETY: the peer outlives `self`.
        from_enet(unsafe { (*self.peer(slot)).address })
    }

    fn set_address(&mut self, slot: Slot, address: SocketAddr) {
        // SAFETY: the peer outlives `self`.
        unsafe { (*self.peer(slot)).address = to_enet(address) }
    }

    fn open(&mut self, slot: Slot, channels: u8) -> bool {
        let (peer, count) = (self.peer(slot), usize::from(channels));
        let annex = memory::allocate(size_of::<Annex>() + count * size_of::<ENetChannel>()).cast::<Annex>();
        if annex.is_null() {
            return false;
        }
        self.close(slot);
        self.annexes[slot] = annex;
        // SAFETY: the new block has room for the markers and `count` channels, and the lists are the peer's.
        unsafe {
            for (index, (offset, _)) in PEER_LISTS.into_iter().enumerate() {
                Marker::prepare(&raw mut (*annex).markers[index], peer.byte_add(offset).cast(), peer);
            }
            let channels = (&raw mut (*annex).channels).cast::<ENetChannel>();
            channels.write_bytes(0, count);
            for channel in (0..count).map(|index| channels.add(index)) {
                enet_list_clear(&raw mut (*channel).incoming_reliable_commands);
                enet_list_clear(&raw mut (*channel).incoming_unreliable_commands);
            }
        }
        true
    }
}

impl Interface for Structs {
    fn checksum(&mut self, parts: &[&[u8]]) -> u32 {
        let buffers = [0, 1].map(|index| buffer(parts.get(index).copied().unwrap_or_default()));
        // SAFETY: the program vouches for its callback, and the buffers are readable.
        unsafe { (*self.host).checksum.map_or(0, |checksum| checksum(buffers.as_ptr(), parts.len().min(2))) }
    }

    #[inline]
    fn compresses(&self) -> bool {
        // SAFETY: the host outlives `self`.
        !unsafe { (*self.host).compressor.context }.is_null()
    }

    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: the program vouches for its compressor, and the lengths are those of the slices.
        unsafe {
            let compressor = (*self.host).compressor;
            compressor.compress.map_or(0, |compress| {
                compress(
                    compressor.context,
                    &buffer(input),
                    1,
                    input.len(),
                    output.as_mut_ptr(),
                    output.len(),
                )
            })
        }
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> usize {
        // SAFETY: as for `compress`.
        unsafe {
            let compressor = (*self.host).compressor;
            compressor.decompress.filter(|_| self.compresses()).map_or(0, |decompress| {
                decompress(compressor.context, input.as_ptr(), input.len(), output.as_mut_ptr(), output.len())
            })
        }
    }

    #[inline]
    fn intercepts(&self) -> bool {
        // SAFETY: the host outlives `self`.
        unsafe { (*self.host).intercept }.is_some()
    }

    fn trim(&mut self) {
        super::pool::clear();
    }

    #[inline]
    fn count_sent(&mut self, length: usize) {
        let host = self.host;
        // SAFETY: the host outlives `self`.
        unsafe {
            (*host).total_sent_data = (*host).total_sent_data.wrapping_add(length as u32);
            (*host).total_sent_packets = (*host).total_sent_packets.wrapping_add(1);
        }
    }

    #[inline]
    fn count_received(&mut self, route: Route, length: usize) {
        let host = self.host;
        // SAFETY: the host outlives `self`.
        unsafe {
            (*host).received_address = to_enet(route.remote);
            (*host).total_received_data = (*host).total_received_data.wrapping_add(length as u32);
            (*host).total_received_packets = (*host).total_received_packets.wrapping_add(1);
        }
    }
}
