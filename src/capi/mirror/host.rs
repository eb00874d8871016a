//! The fields of `ENetHost`.

use std::ptr::null_mut;

use super::{ListPlaceholder, Mirror, SocketState, clock, peer};
use crate::capi::abi::{ENET_PROTOCOL_MAXIMUM_PEER_ID, ENetPeer, ENetSocket};
use crate::capi::alias::PeerAliases;
use crate::capi::handle::{HostBlock, HostDriver};
use crate::capi::list::enet_list_clear;
use crate::protocol::{Endpoint, HostSettings, PeerCounts};

impl Mirror {
    /// Fills in a new host's structs.
    ///
    /// # Safety
    /// `block` and `count` `peers` are writable, and outlive the value.
    pub unsafe fn new(
        block: *mut HostBlock,
        peers: *mut ENetPeer,
        count: usize,
        socket: ENetSocket,
        is_ipv6: bool,
    ) -> Self {
        let defaults = HostSettings::DEFAULT;
        // SAFETY: the caller's promise. All zeros is a value of `ENetHost`.
        unsafe {
            let (host, dispatch_placeholder) =
                (&raw mut (*block).host, &raw mut (*block).dispatch_placeholder);
            host.write_bytes(0, 1);
            ((*host).socket, (*host).peers, (*host).peer_count) = (socket, peers, count);
            (*host).mtu = defaults.mtu;
            (*host).duplicate_peers = count.max(ENET_PROTOCOL_MAXIMUM_PEER_ID);
            (*host).maximum_packet_size = defaults.maximum_packet_size;
            (*host).maximum_waiting_data = defaults.maximum_waiting_data;
            enet_list_clear(&raw mut (*host).dispatch_queue);
            ListPlaceholder::prepare(dispatch_placeholder, &raw mut (*host).dispatch_queue, null_mut());
            (0..count).for_each(|slot| peer::initialise(peers.add(slot), host, slot));
            let storage = std::iter::repeat_with(|| None).take(count).collect();
            let (aliases, socket) = (PeerAliases::default(), SocketState::new(socket, is_ipv6));
            Self {
                host,
                peers,
                dispatch_placeholder,
                storage,
                aliases,
                socket,
                counts: PeerCounts::default(),
                admission: (None, null_mut()),
            }
        }
    }
}

#[inline]
pub fn import(driver: &mut HostDriver) {
    // SAFETY: the host outlives its mirror.
    let recalculate = unsafe { (*driver.endpoint.context.interface.host).recalculate_bandwidth_limits };
    driver.endpoint.bandwidth.must_announce |= recalculate != 0;
}

pub fn export(endpoint: &mut Endpoint<Mirror>) {
    let (host, counts) = (endpoint.context.interface.host, endpoint.counts());
    let before = std::mem::replace(&mut endpoint.context.interface.counts, counts);
    // By difference, since `enet_peer_on_connect` lets a program count peers of its own.
    let moved = |shown: usize, before: usize, after: usize| shown.wrapping_add(after).wrapping_sub(before);
    // SAFETY: the host outlives its mirror.
    unsafe {
        if counts != before {
            (*host).connected_peers = moved((*host).connected_peers, before.connected, counts.connected);
            (*host).bandwidth_limited_peers =
                moved((*host).bandwidth_limited_peers, before.limited, counts.limited);
        }
        (*host).service_time = clock(endpoint.now());
        (*host).bandwidth_throttle_epoch = clock(endpoint.bandwidth.start);
        (*host).recalculate_bandwidth_limits = endpoint.bandwidth.must_announce.into();
    }
    export_dispatch_queue(endpoint);
}

#[inline]
pub fn export_dispatch_queue(endpoint: &mut Endpoint<Mirror>) {
    let (is_occupied, mirror) = (endpoint.has_events(), &endpoint.context.interface);
    // SAFETY: the host outlives its mirror, and the placeholder was prepared for this list.
    unsafe {
        ListPlaceholder::show(
            mirror.dispatch_placeholder,
            &raw mut (*mirror.host).dispatch_queue,
            is_occupied,
        )
    }
}
