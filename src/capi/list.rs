//! libenet's intrusive lists, which programs use for data of their own too.

use std::ffi::c_void;

use super::abi::{ENetList, ENetListIterator, ENetListNode};
use super::mirror::ListPlaceholder;

/// Makes `after` follow `before`.
///
/// # Safety
/// Both are writable.
#[inline]
unsafe fn link(before: *mut ENetListNode, after: *mut ENetListNode) {
    // SAFETY: the caller's promise.
    unsafe {
        (*before).next = after;
        (*after).previous = before;
    }
}

/// Puts the chain from `first` to `last` in front of `position`.
///
/// # Safety
/// `position` is in a ring, and the other two are writable.
#[inline]
unsafe fn splice(position: *mut ENetListNode, first: *mut ENetListNode, last: *mut ENetListNode) {
    // SAFETY: a node in a ring has a valid neighbour.
    unsafe {
        link((*position).previous, first);
        link(last, position);
    }
}

/// Makes `list` empty, whatever it held. A list starts with this call.
///
/// # Safety
/// `list` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_list_clear(list: *mut ENetList) {
    // SAFETY: the sentinel is the whole of the writable list.
    unsafe { link(list.cast(), list.cast()) }
}

/// Puts `data` in front of `position`, and returns its position.
///
/// # Safety
/// `position` is in a list or is its end. `data` starts with an `ENetListNode` that is in no list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_list_insert(position: ENetListIterator, data: *mut c_void) -> ENetListIterator {
    // SAFETY: the caller's promise.
    unsafe { splice(position, data.cast(), data.cast()) };
    data.cast()
}

/// Takes the member at `position` out of its list, and returns it.
///
/// # Safety
/// `position` is a member of a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_list_remove(position: ENetListIterator) -> *mut c_void {
    // SAFETY: a member has two valid neighbours.
    unsafe { link((*position).previous, (*position).next) };
    position.cast()
}

/// Moves the members from `first` to `last`, inclusive, in front of `position`. Returns the position of `first`.
///
/// # Safety
/// `first` is `last` or comes before it in one list. `position` is in a list or is its end, outside that run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_list_move(
    position: ENetListIterator,
    first: *mut c_void,
    last: *mut c_void,
) -> ENetListIterator {
    let (first, last) = (first.cast::<ENetListNode>(), last.cast::<ENetListNode>());
    // SAFETY: the run has valid neighbours, and `position` stays in a ring when it is cut out.
    unsafe {
        link((*first).previous, (*last).next);
        splice(position, first, last);
    }
    first
}

/// Counts the members of `list`; for one of a peer's queues, the commands in it.
///
/// # Safety
/// `list` has been cleared once, and all its members are alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_list_size(list: *mut ENetList) -> usize {
    // SAFETY: the caller's promise.
    if let Some(length) = unsafe { ListPlaceholder::length_behind(list) } {
        return length;
    }
    let end = list.cast::<ENetListNode>();
    // SAFETY: the walk stays within the ring.
    let following = |&node: &ENetListIterator| Some(unsafe { (*node).next }).filter(|&next| next != end);
    std::iter::successors(Some(end), following).count() - 1
}
