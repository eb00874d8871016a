//! This thread's [`Pool`] of C packets, each kept with its data.
//!
//! Both blocks stay ordinary ones from `malloc`, which a program may take over. Programs also swap, reallocate
//! and shorten the data, so only the allocator is believed about a block's size. Nothing is kept where a program
//! has its own allocator and could tell.

use std::ptr::{NonNull, null_mut};

use super::abi::ENetPacket;
use super::block_size;
use super::memory::uses_system_allocator;
use crate::pool::{LONGEST, Pool, Spare, block_length};

/// Allocators round a small size up by fewer bytes than this. A longer block was made for a longer packet, and
/// would take more of the pool than its length says.
const ROUNDING: usize = 32;

/// Owns a packet and its data, both from the C library.
#[repr(transparent)]
struct Kept(NonNull<ENetPacket>);

impl Spare for Kept {
    #[inline]
    fn next_spare(&mut self) -> &mut Option<Self> {
        // SAFETY: the packet is ours. An `Option<Self>` is laid out as a pointer, with null for `None`.
        unsafe { &mut *(&raw mut (*self.0.as_ptr()).user_data).cast() }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: both blocks are ours, and came from the C library, whichever allocator is in use now.
        unsafe {
            libc::free((*self.0.as_ptr()).data.cast());
            libc::free(self.0.as_ptr().cast());
        }
    }
}

thread_local! {
    static POOL: Pool<Kept> = const { Pool::new() };
}

/// A packet whose `data` has room for `length` bytes. Its other fields are stale.
#[inline]
pub fn take(length: usize) -> Option<NonNull<ENetPacket>> {
    let kept = POOL.with(|pool| if uses_system_allocator() { pool.take(length) } else { None })?;
    Some(std::mem::ManuallyDrop::new(kept).0)
}

/// How long a new block for `length` bytes must be, if it is to be kept later. This opens the pool, so that a
/// thread which only destroys packets keeps none.
#[inline]
pub fn prepare_for(length: usize) -> usize {
    if !is_wanted(length) {
        return length;
    }
    if !POOL.with(Pool::is_open) && block_size::is_known() {
        POOL.with(|pool| pool.open(clear));
    }
    block_length(length)
}

/// Takes over a packet with its data, or returns false if the caller must free them.
///
/// # Safety
/// `packet` is valid, owns its data, which is not null, and is not used again.
#[inline]
pub unsafe fn keep(packet: *mut ENetPacket) -> bool {
    // SAFETY: the caller's promise. The pool is open only if block sizes are known.
    POOL.with(|pool| unsafe {
        let length = (*packet).data_length;
        let fits = is_wanted(length)
            && pool.is_open()
            && block_size::of((*packet).data.cast()).wrapping_sub(block_length(length)) < ROUNDING;
        if fits {
            (*packet).user_data = null_mut();
            pool.keep(length, Kept(NonNull::new_unchecked(packet)));
        }
        fits
    })
}

#[inline]
fn is_wanted(length: usize) -> bool {
    (1..=LONGEST).contains(&length) && uses_system_allocator()
}

/// Frees all that this thread keeps. Hosts do it once a second and when a connection ends.
pub fn clear() {
    POOL.with(Pool::clear);
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::capi::library::{enet_deinitialize, enet_initialize};
    use crate::capi::packet::{enet_packet_create, enet_packet_destroy};

    /// Makes a packet, lets `change` at it and destroys it. Gives the lengths of the blocks that are then kept.
    fn kept_after(length: usize, change: impl FnOnce(&mut ENetPacket)) -> Vec<usize> {
        prepare_for(1);
        // SAFETY: nothing is copied into the packet, and each test leaves it fit to be destroyed.
        unsafe {
            let packet = enet_packet_create(std::ptr::null(), length, 0);
            change(&mut *packet);
            enet_packet_destroy(packet);
        }
        (0..=LONGEST).filter(|&length| take(length).map(Kept).is_some()).map(block_length).collect()
    }

    #[test]
    fn a_packet_is_kept_while_its_block_suits_its_length() {
        assert_eq!(kept_after(40, |_| {}), [64]);
        assert_eq!(kept_after(40, |packet| packet.data_length = 33), [64]);
    }

    #[test]
    fn a_block_that_is_shorter_than_its_length_is_not_kept() {
        assert_eq!(kept_after(40, |packet| packet.data_length = 200), []);
        let shrink = |packet: &mut ENetPacket| {
            // SAFETY: the data is a block from `malloc`.
            packet.data = unsafe { libc::realloc(packet.data.cast(), 8) }.cast();
        };
        assert_eq!(kept_after(200, shrink), []);
    }

    #[test]
    fn a_block_that_is_much_longer_than_its_length_is_not_kept() {
        assert_eq!(kept_after(5000, |packet| packet.data_length = 40), []);
    }

    #[test]
    fn a_packet_whose_data_was_taken_is_not_kept() {
        // SAFETY: the data is a block from `malloc`.
        let take_data =
            |packet: &mut ENetPacket| unsafe { libc::free(std::mem::take(&mut packet.data).cast()) };
        assert_eq!(kept_after(40, take_data), []);
    }

    #[test]
    fn deinitializing_frees_what_is_kept() {
        assert_eq!(enet_initialize(), 0);
        prepare_for(40);
        assert!(POOL.with(Pool::is_open));
        enet_deinitialize();
        assert!(!POOL.with(Pool::is_open));
    }
}
