//! Reading and writing the structs as programs do. Each function takes a live host, or a peer of one.

use enet::fuzzing::c::*;
use enet_fuzz::Choices;

use crate::{SLOTS, choose, ipv6};

pub unsafe fn write_host(host: *mut ENetHost) {
    let (field, value) = choose(|choices| (choices.below(6), choices.number()));
    // SAFETY: the host is alive.
    unsafe {
        match field {
            0 => (*host).mtu = value,
            1 => (*host).duplicate_peers = value as usize,
            // A damaged fragment may reserve this much.
            2 => (*host).maximum_packet_size = value.min(64 << 20) as usize,
            3 => (*host).maximum_waiting_data = value as usize,
            4 => (*host).channel_limit = value as usize,
            _ => (*host).total_sent_data = value,
        }
    }
}

/// Writes any of the run of 32-bit fields that hold a peer's settings and gauges.
pub unsafe fn write_peer(peer: *mut ENetPeer) {
    // SAFETY: the peer is alive, and the fields between these two are all of one type.
    unsafe {
        let (first, last) = (&raw mut (*peer).incoming_bandwidth, &raw mut (*peer).reliable_data_in_transit);
        let index = choose(|choices| choices.below(last.offset_from_unsigned(first) + 1));
        first.add(index).write(choose(Choices::number));
    }
}

/// Follows every pointer that a program may follow, and compares the figures that must agree.
pub unsafe fn check(host: *mut ENetHost) {
    use ENetPeerState::*;
    // SAFETY: the host is alive, and the library promises the rest.
    unsafe {
        let mut connected = 0;
        for peer in (0..SLOTS).map(|slot| (*host).peers.add(slot)) {
            let state = (*peer).state;
            ipv6::check((*peer).address);
            connected +=
                usize::from(state == ENET_PEER_STATE_CONNECTED || state == ENET_PEER_STATE_DISCONNECT_LATER);
            let queued = length(&raw mut (*peer).acknowledgements)
                + length(&raw mut (*peer).sent_reliable_commands)
                + length(&raw mut (*peer).outgoing_send_reliable_commands)
                + length(&raw mut (*peer).outgoing_commands)
                + length(&raw mut (*peer).dispatched_commands);
            if state == ENET_PEER_STATE_DISCONNECTED {
                assert_eq!((queued, (*peer).channel_count, (*peer).total_waiting_data), (0, 0, 0));
            }
            for index in 0..(*peer).channel_count {
                length(&raw mut (*(*peer).channels.add(index)).incoming_reliable_commands);
            }
        }
        assert_eq!((*host).connected_peers, connected);
        assert!(length(&raw mut (*host).dispatch_queue) <= SLOTS);
    }
}

unsafe fn length(list: *mut ENetList) -> usize {
    // SAFETY: the list belongs to a live host.
    let (length, looks_empty) = unsafe { (enet_list_size(list), (*list).sentinel.next == list.cast()) };
    assert_eq!(length == 0, looks_empty);
    length
}
