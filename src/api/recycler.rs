//! The storage of Rust packets, and this thread's [`Pool`] of it.

use std::sync::Arc;

use bytes::Bytes;

use super::receipt::Tracked;
use crate::pool::{LONGEST, Pool, Spare, block_length};

#[derive(Clone)]
pub enum Content {
    Owned(Vec<u8>),
    Shared(Bytes),
    Tracked(Arc<Tracked>),
}

/// Boxed wherever it goes: a packet is moved a dozen times, and one word moves for nothing.
#[derive(Clone)]
pub struct Storage {
    pub content: Content,
    /// The bytes at the front that have been read through [`Buf`](bytes::Buf).
    pub consumed: usize,
    next_spare: Option<Box<Self>>,
}

impl Spare for Box<Storage> {
    #[inline]
    fn next_spare(&mut self) -> &mut Option<Self> {
        &mut self.next_spare
    }
}

thread_local! {
    static POOL: Pool<Box<Storage>> = const { Pool::new() };
}

/// Storage with a copy of `bytes`.
#[inline]
pub fn copy_of(bytes: &[u8]) -> Box<Storage> {
    if bytes.len() > LONGEST {
        return boxed(Content::Owned(bytes.to_vec()));
    }
    let new = || allocate(Content::Owned(Vec::with_capacity(block_length(bytes.len()))));
    let mut storage = POOL.with(|pool| pool.take(bytes.len())).unwrap_or_else(new);
    if let Content::Owned(buffer) = &mut storage.content {
        buffer.extend_from_slice(bytes);
    }
    storage
}

pub fn boxed(content: Content) -> Box<Storage> {
    match POOL.with(|pool| pool.take(0)) {
        Some(mut storage) => {
            storage.content = content;
            storage
        }
        None => allocate(content),
    }
}

/// Opens the pool too, so that a thread that only drops packets keeps none.
#[inline(never)]
fn allocate(content: Content) -> Box<Storage> {
    if !POOL.with(Pool::is_open) {
        POOL.with(|pool| pool.open(clear));
    }
    Box::new(Storage { content, consumed: 0, next_spare: None })
}

/// Keeps what is worth keeping of `storage`: the box, and a buffer that suits a shelf.
#[inline]
pub fn keep(mut storage: Box<Storage>) {
    storage.consumed = 0;
    let length = match &mut storage.content {
        Content::Owned(buffer) if buffer.capacity() == block_length(buffer.len().min(LONGEST)) => {
            buffer.clear();
            buffer.capacity()
        }
        other => {
            *other = Content::Owned(Vec::new());
            0
        }
    };
    POOL.with(|pool| pool.keep(length, storage));
}

/// Frees all that this thread keeps. Hosts do it once a second, which costs next to nothing.
pub fn clear() {
    POOL.with(Pool::clear);
}

#[cfg(test)]
mod tests {
    use crate::{Bytes, Packet};

    #[test]
    fn a_copy_reuses_the_buffer_of_one_of_a_similar_length() {
        let first = Packet::from("first").as_ptr();
        let others = (Packet::from(&[7; 40][..]), Packet::from(b"owned".to_vec()), vec![0u8; 32]);
        let again = Packet::from("second");
        assert_eq!((again.as_ptr(), &*again, &*others.0), (first, &b"second"[..], &[7; 40][..]));
    }

    #[test]
    fn storage_whose_buffer_has_left_holds_no_old_bytes() {
        let bytes = Bytes::from(Packet::from("first"));
        drop(Packet::from(b"owned".to_vec()));
        assert_eq!([Packet::from(""), Packet::from(""), Packet::from("again")], ["", "", "again"]);
        assert_eq!(bytes, "first");
    }
}
