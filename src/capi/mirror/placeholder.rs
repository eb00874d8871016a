//! The stand-in that makes one of the engine's queues look like an `ENetList` with members.

use std::mem::offset_of;

use crate::capi::abi::{
    ENetHost, ENetIncomingCommand, ENetList, ENetListNode, ENetOutgoingCommand, ENetPeer,
};
use crate::capi::handle::{Handle, read_peer};
use crate::protocol::Queue;

/// Each of a peer's lists, by its place in the struct, and the queue that it shows. They are in the order of
/// [`Queue`]. `outgoingCommands` counts every unsent command, as on 1.3.17, since programs stop sending by it.
pub const PEER_LISTS: [(usize, Queue); 5] = [
    (offset_of!(ENetPeer, acknowledgements), Queue::Acknowledgements),
    (offset_of!(ENetPeer, sent_reliable_commands), Queue::InFlight),
    (offset_of!(ENetPeer, outgoing_send_reliable_commands), Queue::UnsentReliable),
    (offset_of!(ENetPeer, outgoing_commands), Queue::Unsent),
    (offset_of!(ENetPeer, dispatched_commands), Queue::Delivered),
];

const PADDING: usize = size_of::<ENetOutgoingCommand>() - size_of::<ENetListNode>();
const _: () = assert!(size_of::<ENetIncomingCommand>() <= size_of::<ENetOutgoingCommand>());

/// Walked forwards it is one member, and backwards two. No real list is like that, which is how
/// `enet_list_size` knows it. Read as a command, either member has no packet and no length.
#[repr(C)]
pub struct ListPlaceholder {
    member: ENetListNode,
    second: ENetListNode,
    padding: [u8; PADDING],
    /// Null for a host's own list.
    peer: *mut ENetPeer,
}

impl ListPlaceholder {
    /// Prepares `placeholder` to stand in `list`, which belongs to `peer`.
    ///
    /// # Safety
    /// `placeholder` is writable, and stays where it is.
    pub unsafe fn prepare(placeholder: *mut Self, list: *mut ENetList, peer: *mut ENetPeer) {
        let end = list.cast();
        // SAFETY: the caller's promise.
        unsafe {
            let member = ENetListNode { next: end, previous: &raw mut (*placeholder).second };
            placeholder.write(Self {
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
    /// `list` is writable. If it is to look occupied, `placeholder` was prepared for it.
    #[inline]
    pub unsafe fn show(placeholder: *mut Self, list: *mut ENetList, is_occupied: bool) {
        let first = if is_occupied { placeholder.cast() } else { list.cast() };
        // SAFETY: the caller's promise.
        unsafe { (*list).sentinel = ENetListNode { next: first, previous: first } }
    }

    /// The length of the queue that `list` shows, if a placeholder stands in it.
    ///
    /// # Safety
    /// `list` is well formed, or belongs to a live host.
    pub unsafe fn length_behind(list: *mut ENetList) -> Option<usize> {
        // SAFETY: only a placeholder's links are like this, and it knows its owner.
        unsafe {
            let first = (*list).sentinel.next;
            if (*first).next != list.cast() || (*first).previous == list.cast() {
                return None;
            }
            let peer = (*first.cast::<Self>()).peer;
            if peer.is_null() {
                let host = Handle::of(list.byte_sub(offset_of!(ENetHost, dispatch_queue)).cast());
                return Some(
                    host.lock().map_or(0, |state| state.driver.endpoint.peers_with_events().count()),
                );
            }
            let &(_, queue) = PEER_LISTS.iter().find(|&&(offset, _)| peer.byte_add(offset) == list.cast())?;
            Some(read_peer(peer, |connection| connection.queue_length(queue)).unwrap_or(0))
        }
    }
}
