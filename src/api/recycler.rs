//! The storage of packets that were dropped, kept for the same thread to use again.

use std::cell::RefCell;

use bytes::Bytes;

use crate::size_class::{Quota, SizeClass};

/// Boxed wherever it goes: a packet is moved a dozen times, and one word moves for nothing.
#[derive(Clone)]
pub enum Storage {
    Owned(Vec<u8>),
    Shared(Bytes),
}

/// The shelf of boxes that have no buffer. The others are by size class.
const BARE: usize = SizeClass::COUNT;

type Shelves = [(Vec<Box<Storage>>, Quota); BARE + 1];

const EMPTY: Shelves = [const { (Vec::new(), Quota::NONE) }; BARE + 1];

thread_local! {
    static SHELVES: RefCell<Shelves> = const { RefCell::new(EMPTY) };
}

/// Storage with a copy of `bytes`.
#[inline(always)]
pub fn copy_of(bytes: &[u8]) -> Box<Storage> {
    let Some(class) = SizeClass::of(bytes.len()) else { return boxed(Storage::Owned(bytes.to_vec())) };
    let mut storage =
        take(class.index()).unwrap_or_else(|| Box::new(Storage::Owned(Vec::with_capacity(class.capacity()))));
    if let Storage::Owned(buffer) = &mut *storage {
        buffer.clear();
        buffer.extend_from_slice(bytes);
    }
    storage
}

pub fn boxed(storage: Storage) -> Box<Storage> {
    match take(BARE) {
        Some(mut bare) => {
            *bare = storage;
            bare
        }
        None => Box::new(storage),
    }
}

#[inline(always)]
fn take(shelf: usize) -> Option<Box<Storage>> {
    let kept = SHELVES.try_with(|shelves| {
        let (boxes, quota) = &mut shelves.borrow_mut()[shelf];
        *quota = quota.after_taking();
        boxes.pop()
    });
    kept.ok()?
}

/// Keeps what is worth keeping of `storage`.
#[inline(always)]
pub fn keep(mut storage: Box<Storage>) {
    let capacity = if let Storage::Owned(buffer) = &*storage { buffer.capacity() } else { 0 };
    let class = SizeClass::of(capacity).filter(|class| class.capacity() == capacity);
    if class.is_none() {
        *storage = Storage::Owned(Vec::new());
    }
    // A thread that is ending keeps nothing.
    let _ = SHELVES.try_with(|shelves| {
        let (boxes, quota) = &mut shelves.borrow_mut()[class.map_or(BARE, SizeClass::index)];
        if let Some(left) = quota.after_keeping() {
            *quota = left;
            boxes.push(storage);
        }
    });
}

/// Frees all that this thread keeps. Hosts do it once a second, which costs next to nothing.
pub fn clear() {
    let _ = SHELVES.try_with(|shelves| shelves.replace(EMPTY));
}
