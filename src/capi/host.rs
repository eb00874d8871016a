//! Making, setting up and destroying hosts.

use std::collections::VecDeque;
use std::ptr::null_mut;

use super::abi::{ENetAddress, ENetCompressor, ENetEventType, ENetHost, ENetPacket, ENetPeer};
use super::frontend::{Structs, from_enet, to_enet};
use super::handle::{Block, Handle, State, Yielded};
use super::list::enet_list_clear;
use super::marker::{Marker, PEER_LISTS};
use super::memory::{allocate, release};
use super::packet::enet_packet_destroy;
use super::peer::send;
use crate::driver::{Station, SystemTransport, log};
use crate::net::{Transport, UdpTransport};
use crate::protocol::{Frontend, MAXIMUM_CHANNELS, MAXIMUM_PEERS, Metrics, Settings};

/// Makes a host with `peerCount` slots, at most 4,095. Returns NULL on failure, for example if the port is
/// taken.
///
/// It listens on `address`; with NULL it gets a port when it first sends. Callers are granted at most
/// `channelLimit` channels, and 0 means 255. The bandwidths are in bytes a second, and 0 means no limit.
///
/// # Safety
/// `address` is NULL or readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_create(
    address: *const ENetAddress,
    peer_count: usize,
    channel_limit: usize,
    incoming_bandwidth: u32,
    outgoing_bandwidth: u32,
) -> *mut ENetHost {
    if peer_count > MAXIMUM_PEERS {
        return null_mut();
    }
    let block = allocate(size_of::<Block>()).cast::<Block>();
    if block.is_null() {
        return null_mut();
    }
    let (host, peers) =
        (block.cast::<ENetHost>(), allocate((peer_count * size_of::<ENetPeer>()).max(1)).cast::<ENetPeer>());
    // SAFETY: `address` is the caller's promise. The blocks are new, and are initialised before they are used.
    unsafe {
        let address = address.as_ref().copied();
        let Some(transport) = (!peers.is_null()).then(|| open(address)).flatten() else {
            if !peers.is_null() {
                release(peers.cast());
            }
            release(block.cast());
            return null_mut();
        };
        initialise(host, peers, peer_count);
        if let Some(asked) = address {
            (*host).address = transport.local_address().map_or(asked, to_enet);
        }
        (*host).socket = descriptor(transport.socket());
        ((*host).incoming_bandwidth, (*host).outgoing_bandwidth) = (incoming_bandwidth, outgoing_bandwidth);
        enet_host_channel_limit(host, channel_limit);

        let mut station = Station::new(Structs::new(host, peers, peer_count), peer_count, transport);
        (0..peer_count)
            .for_each(|slot| *station.engine.frontend.metrics_mut(slot) = Metrics::new((*host).mtu));
        station.log_start(SystemTransport::description);
        (*host).random_seed = (station.engine.now().as_micros() as usize ^ host.addr()) as u32;
        let event_marker = &raw mut (*block).event_marker;
        Marker::prepare(event_marker, &raw mut (*host).dispatch_queue, null_mut());
        (&raw mut (*block).waker).write(station.waker.clone());
        let state = State {
            station,
            yielded: VecDeque::new(),
            socket: (*host).socket,
            shown_counts: [0; 2],
            event_marker,
        };
        (*block).state = Box::into_raw(Box::new(state));
    }
    host
}

fn open(address: Option<ENetAddress>) -> Option<SystemTransport> {
    let socket = UdpTransport::inheritable(address.map(from_enet)).ok()?;
    SystemTransport::from_environment(socket).inspect_err(|message| log::line(format_args!("{message}"))).ok()
}

#[cfg(unix)]
fn descriptor(socket: &UdpTransport) -> super::abi::ENetSocket {
    std::os::fd::AsRawFd::as_raw_fd(socket)
}

#[cfg(windows)]
fn descriptor(socket: &UdpTransport) -> super::abi::ENetSocket {
    std::os::windows::io::AsRawSocket::as_raw_socket(socket) as _
}

/// # Safety
/// `host` and `count` `peers` are writable.
unsafe fn initialise(host: *mut ENetHost, peers: *mut ENetPeer, count: usize) {
    let defaults = Settings::DEFAULT;
    // SAFETY: the caller's promise. All zeros is a value of both structs.
    unsafe {
        host.write_bytes(0, 1);
        ((*host).peers, (*host).peer_count, (*host).mtu) = (peers, count, defaults.mtu);
        (*host).duplicate_peers = defaults.peers_per_address;
        (*host).maximum_packet_size = defaults.maximum_packet_size;
        (*host).maximum_waiting_data = defaults.maximum_waiting_data;
        enet_list_clear(&raw mut (*host).dispatch_queue);
        peers.write_bytes(0, count);
        for (slot, peer) in (0..count).map(|slot| (slot, peers.add(slot))) {
            ((*peer).host, (*peer).incoming_peer_id, (*peer).outgoing_peer_id) =
                (host, slot as u16, crate::wire::NO_PEER);
            ((*peer).incoming_session_id, (*peer).outgoing_session_id) = (u8::MAX, u8::MAX);
            PEER_LISTS.into_iter().for_each(|(offset, _)| enet_list_clear(peer.byte_add(offset).cast()));
        }
    }
}

/// Resets every peer without telling it, closes the socket and frees the host.
///
/// # Safety
/// `host` is NULL, or valid and not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_destroy(host: *mut ENetHost) {
    if host.is_null() {
        return;
    }
    // SAFETY: the caller gives up the host, and each part of it is freed once, after its last use.
    unsafe {
        let (handle, block) = (Handle::of(host), host.cast::<Block>());
        // One at a time, as a packet's callback may send to a later peer or make another connection.
        while let Some(slot) = handle.with(|state| state.station.engine.used_slot_from(0)) {
            handle.operate(|station| station.reset(slot));
        }
        handle.operate(Station::shut_down);
        while let Some(yielded) = handle.with(|state| state.yielded.pop_front()) {
            if let Yielded::Event(event) = yielded
                && (*event.as_ptr()).kind == ENetEventType::ENET_EVENT_TYPE_RECEIVE
            {
                enet_packet_destroy((*event.as_ptr()).packet);
            }
        }
        enet_host_compress(host, std::ptr::null());
        drop(Box::from_raw((*block).state));
        (&raw mut (*block).waker).drop_in_place();
        release((*host).peers.cast());
        release(block.cast());
    }
    super::pool::clear();
}

/// Calls `address` from the lowest free slot, asking for `channelCount` channels (1 to 255). Returns the peer,
/// or NULL if no slot is free. A connect or disconnect event follows; the remote's connect event gets `data`.
///
/// # Safety
/// `host` is valid, and `address` is readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_connect(
    host: *mut ENetHost,
    address: *const ENetAddress,
    channel_count: usize,
    data: u32,
) -> *mut ENetPeer {
    // SAFETY: the caller's promise.
    let (host, address) = unsafe { (Handle::of(host), address.as_ref().copied()) };
    host.peer(host.operate(|station| station.connect(from_enet(address?), channel_count, data).ok()?.ok()))
}

/// Queues `packet` for every connected peer that can take it. If there is none, the packet is destroyed.
///
/// # Safety
/// `host` and `packet` are valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_broadcast(host: *mut ENetHost, channel_id: u8, packet: *mut ENetPacket) {
    // SAFETY: the caller's promise; a packet without references is the library's to destroy.
    unsafe {
        Handle::of(host).with(|state| {
            let mut next = 0;
            while let Some(slot) = state.station.engine.used_slot_from(next) {
                send(state, slot, channel_id, packet);
                next = slot + 1;
            }
        });
        if (*packet).reference_count == 0 {
            enet_packet_destroy(packet);
        }
    }
}

/// Destroys the host's compressor, and puts a copy of `compressor` in its place; NULL turns compression off.
///
/// # Safety
/// `host` is valid. `compressor` is NULL, or readable with callbacks that keep to the lengths given them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_compress(host: *mut ENetHost, compressor: *const ENetCompressor) {
    // SAFETY: the caller's promise, now and when it set the old one.
    unsafe {
        let old = (*host).compressor;
        if let Some(destroy) = old.destroy.filter(|_| !old.context.is_null()) {
            destroy(old.context);
        }
        (*host).compressor =
            compressor.as_ref().copied().unwrap_or(ENetCompressor { context: null_mut(), ..old });
    }
}

/// Sets the most channels that later callers are granted; 0 means 255.
///
/// # Safety
/// `host` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_channel_limit(host: *mut ENetHost, channel_limit: usize) {
    let most = usize::from(MAXIMUM_CHANNELS);
    // SAFETY: the caller's promise.
    unsafe { (*host).channel_limit = if channel_limit == 0 { most } else { channel_limit.min(most) } }
}

/// Sets the host's limits in bytes a second; 0 means none. Peers hear of them within a second.
///
/// A limit narrows the window of reliable data and drops unreliable packets. It does not cap the rate of
/// reliable data, and it replaces congestion control.
///
/// # Safety
/// `host` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_bandwidth_limit(
    host: *mut ENetHost,
    incoming_bandwidth: u32,
    outgoing_bandwidth: u32,
) {
    // SAFETY: the caller's promise.
    unsafe {
        ((*host).incoming_bandwidth, (*host).outgoing_bandwidth) = (incoming_bandwidth, outgoing_bandwidth);
        Handle::of(host).operate(|station| station.engine.bandwidth_changed());
    }
}

/// Shares out the bandwidth limits, if a second has passed since that was last done. `enet_host_service` does
/// this by itself.
///
/// # Safety
/// `host` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_bandwidth_throttle(host: *mut ENetHost) {
    // SAFETY: the caller's promise.
    unsafe { Handle::of(host) }.operate(|station| {
        station.read_clock();
        station.end_interval_if_due();
    });
}

/// Returns the next number of a Mulberry32 generator whose state is `host->randomSeed`. It is predictable, and
/// the library does not use it.
///
/// # Safety
/// `host` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_random(host: *mut ENetHost) -> u32 {
    // SAFETY: the caller's promise.
    let state = unsafe { &mut (*host).random_seed };
    *state = state.wrapping_add(0x6D2B_79F5);
    let fold = |value: u32, shift: u32| value ^ value >> shift;
    let first = fold(*state, 15).wrapping_mul(*state | 1);
    fold(first ^ first.wrapping_add(fold(first, 7).wrapping_mul(first | 61)), 14)
}
