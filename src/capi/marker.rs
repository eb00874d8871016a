//! The stand-in that makes one of the engine's queues look like an `ENetList` with members.

use std::mem::offset_of;

use super::abi::{ENetHost, ENetIncomingCommand, ENetList, ENetListNode, ENetOutgoingCommand, ENetPeer};
use super::handle::Handle;
use crate::protocol::Queue;

/// Each of a peer's lists, by its place in the struct, and the queue that it shows.
pub const PEER_LISTS: [(usize, Queue); 5] = [
    (offset_of!(ENetPeer, acknowledgements), Queue::Acknowledgements),
    (offset_of!(ENetPeer, sent_reliable_commands), Queue::InFlight),
    (offset_of!(ENetPeer, outgoing_send_reliable_commands), Queue::UnsentReliable),
    (offset_of!(ENetPeer, outgoing_commands), Queue::UnsentOther),
    (offset_of!(ENetPeer, dispatched_commands), Queue::Delivered),
];

const PADDING: usize = size_of::<ENetOutgoingCommand>() - size_of::<ENetListNode>();
const _: () = assert!(size_of::<ENetIncomingCommand>() <= size_of::<ENetOutgoingCommand>());

/// Walked forwards it is one member, and backwards two. No real list is like that, which is how
/// `enet_list_size` knows it. Read as a command, either member has no packet and no length.
#[repr(C)]
pub struct Marker {
    member: ENetListNode,
    second: ENetListNode,
    padding: [u8; PADDING],
    /// Null for a host's own list.
    peer: *mut ENetPeer,
}

impl Marker {
    /// Prepares `marker` to stand in `list`, which belongs to `peer`.
    ///
    /// # Safety
    /// `marker` is writable, and stays where it is.
    pub unsafe fn prepare(marker: *mut Self, list: *mut ENetList, peer: *mut ENetPeer) {
        let end = list.cast();
        // SAFETY: the caller's promise.
        unsafe {
            let member = ENetListNode { next: end, previous: &raw mut (*marker).second };
            marker.write(Self {
                member,
                second: ENetListNode { next: end, previous: end },
                padding: [0; PADDING],
                peer,
            });
        }
    }

    /// Makes `list` look occupied or empty.
    ///
    /// # Safety
    /// `list` is writable. If it is to look occupied, `marker` was prepared for it.
    #[inline]
    pub unsafe fn show(marker: *mut Self, list: *mut ENetList, is_occupied: bool) {
        let first = if is_occupied { marker.cast() } else { list.cast() };
        // SAFETY: the caller's promise.
        unsafe { (*list).sentinel = ENetListNode { next: first, previous: first } }
    }

    /// The length of the queue that `list` shows, if a marker stands in it.
    ///
    /// # Safety
    /// `list` is well formed, or belongs to a live host whose state is not borrowed.
    pub unsafe fn length_behind(list: *mut ENetList) -> Option<usize> {
        // SAFETY: only a marker's links are like this, and it knows its owner.
        unsafe {
            let first = (*list).sentinel.next;
            if (*first).next != list.cast() || (*first).previous == list.cast() {
                return None;
            }
            let peer = (*first.cast::<Self>()).peer;
            if peer.is_null() {
                let host = Handle::of(list.byte_sub(offset_of!(ENetHost, dispatch_queue)).cast());
                return Some(host.with(|state| state.station.engine.peers_with_events().count()));
            }
            let &(_, queue) = PEER_LISTS.iter().find(|&&(offset, _)| peer.byte_add(offset) == list.cast())?;
            let (host, slot) = Handle::of_peer(peer);
            Some(host.with(|state| state.station.engine.queue_length(slot, queue)))
        }
    }
}
