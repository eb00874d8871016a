//! Small packets that were destroyed, kept for the same thread to use again with their data.
//!
//! Both blocks stay ordinary ones from `malloc`, which a program may take over. Nothing is kept where a program
//! has its own allocator and could tell.

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};

use super::abi::ENetPacket;
use super::memory::uses_system_allocator;
use crate::size_class::{Quota, SizeClass};

/// The seal lies in the padding after `flags`, which only wide pointers leave.
const SEAL: usize = offset_of!(ENetPacket, flags) + size_of::<u32>();
const HAS_ROOM_FOR_SEAL: bool = SEAL + size_of::<u32>() <= offset_of!(ENetPacket, data);

/// In place of a seal: the data was replaced while a peer held the packet, so its old address proves nothing.
pub(super) const REPLACED: u32 = 1;

/// Packets of one class, linked through `user_data`.
struct Shelf {
    top: Cell<*mut ENetPacket>,
    quota: Cell<Quota>,
}

struct Pool([Shelf; SizeClass::COUNT]);

thread_local! {
    static POOL: Pool = const { Pool([const { Shelf { top: Cell::new(null_mut()), quota: Cell::new(Quota::NONE) } }; SizeClass::COUNT]) };
}

/// A size of packets that are kept.
#[derive(Clone, Copy)]
pub struct Class(SizeClass);

impl Class {
    /// The class of packets with `length` bytes of data, if such packets are kept.
    #[inline(always)]
    pub fn of(length: usize) -> Option<Self> {
        SizeClass::of(length).filter(|_| HAS_ROOM_FOR_SEAL && uses_system_allocator()).map(Self)
    }

    pub const fn capacity(self) -> usize {
        self.0.capacity()
    }

    /// A kept packet whose data has this capacity. It is still sealed, and its other fields are stale.
    #[inline(always)]
    pub fn take(self) -> Option<NonNull<ENetPacket>> {
        let shelf = self.shelf()?;
        shelf.quota.set(shelf.quota.get().after_taking());
        shelf.pop()
    }

    /// Vouches that `data` has this capacity. A program that swaps the data or changes the length much breaks it.
    #[inline(always)]
    pub fn seal(self, data: *mut u8) -> u32 {
        // The set bit keeps it apart from the other marks.
        ((data.addr() ^ self.0.index()) as u32) << 2 | 2
    }

    #[inline(always)]
    fn shelf<'a>(self) -> Option<&'a Shelf> {
        // SAFETY: the pool outlives every call on this thread that finds it alive, and no shelf leaves this file.
        POOL.try_with(|pool| &raw const pool.0[self.0.index()]).ok().map(|shelf| unsafe { &*shelf })
    }
}

/// Stores a seal in a packet; zero for none.
///
/// # Safety
/// `packet` is valid.
#[inline(always)]
pub unsafe fn mark(packet: *mut ENetPacket, seal: u32) {
    if HAS_ROOM_FOR_SEAL {
        // SAFETY: the seal lies within the packet, and is aligned.
        unsafe { packet.byte_add(SEAL).cast::<u32>().write(seal) }
    }
}

/// Whether the packet may be marked [`REPLACED`].
///
/// # Safety
/// `packet` is valid.
#[cold]
pub unsafe fn was_replaced(packet: *mut ENetPacket) -> bool {
    // SAFETY: as for `mark`.
    !HAS_ROOM_FOR_SEAL || unsafe { packet.byte_add(SEAL).cast::<u32>().read() } == REPLACED
}

/// Keeps a packet with its data, or says that it must be freed.
///
/// # Safety
/// `packet` is valid, owns its data, and is not used again.
#[inline(always)]
pub unsafe fn keep(packet: *mut ENetPacket) -> bool {
    // SAFETY: the caller's promise; a class means that there is room for a seal.
    unsafe {
        let is_sealed =
            |class: &Class| packet.byte_add(SEAL).cast::<u32>().read() == class.seal((*packet).data);
        let shelf = SizeClass::of((*packet).data_length)
            .filter(|_| HAS_ROOM_FOR_SEAL)
            .map(Class)
            .filter(is_sealed)
            .and_then(Class::shelf);
        let Some((shelf, left)) = shelf.and_then(|shelf| Some((shelf, shelf.quota.get().after_keeping()?)))
        else {
            return false;
        };
        shelf.quota.set(left);
        (*packet).user_data = shelf.top.replace(packet).cast();
    }
    true
}

/// Frees all that this thread keeps. Hosts do it once a second and when a connection ends.
pub fn clear() {
    // A thread that is ending has freed everything already.
    let _ = POOL.try_with(Pool::clear);
}

impl Shelf {
    #[inline(always)]
    fn pop(&self) -> Option<NonNull<ENetPacket>> {
        let packet = NonNull::new(self.top.get())?;
        // SAFETY: a kept packet is valid and ours.
        self.top.set(unsafe { packet.as_ref().user_data.cast() });
        Some(packet)
    }
}

impl Pool {
    #[inline(never)]
    fn clear(&self) {
        for shelf in &self.0 {
            shelf.quota.set(Quota::NONE);
            while let Some(packet) = shelf.pop() {
                // SAFETY: both blocks are ours, and came from the C library, whichever allocator is in use now.
                unsafe {
                    libc::free(packet.as_ref().data.cast());
                    libc::free(packet.as_ptr().cast());
                }
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;
    use crate::capi::library::{enet_deinitialize, enet_initialize};
    use crate::capi::packet::{enet_packet_create, enet_packet_destroy};

    #[test]
    fn deinitializing_frees_what_is_kept() {
        let is_empty = || POOL.with(|pool| pool.0.iter().all(|shelf| shelf.top.get().is_null()));
        assert_eq!(enet_initialize(), 0);
        // SAFETY: the packet is new, and nothing is copied into it.
        unsafe { enet_packet_destroy(enet_packet_create(std::ptr::null(), 100, 0)) };
        assert!(!is_empty());
        enet_deinitialize();
        assert!(is_empty());
    }
}
