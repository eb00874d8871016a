//! A packet's bytes.

use std::fmt;
use std::ops::Deref;

use bytes::{Buf, Bytes, BytesMut};

use super::receipt::{Receipt, Tracked};
use super::recycler::{self, Content, Storage};

/// The bytes of a packet, sent or received. It reads as a `[u8]` and as a [`Buf`].
///
/// Making one from a slice or a string copies into memory that the thread reuses, which is the cheapest way to
/// send something small. A `Vec`, [`Bytes`] or [`BytesMut`] is taken over without a copy, and a packet becomes
/// `Bytes` without one.
#[derive(Clone, Default)]
pub struct Packet(Option<Box<Storage>>);

impl Deref for Packet {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let Some(storage) = &self.0 else { return &[] };
        let whole: &[u8] = match &storage.content {
            Content::Owned(bytes) => bytes,
            Content::Shared(bytes) => bytes,
            Content::Tracked(tracked) => &tracked.bytes,
        };
        whole.get(storage.consumed..).unwrap_or_default()
    }
}

impl AsRef<[u8]> for Packet {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Packet {
    #[inline]
    fn drop(&mut self) {
        if let Some(storage) = self.0.take() {
            recycler::keep(storage);
        }
    }
}

impl Buf for Packet {
    #[inline]
    fn remaining(&self) -> usize {
        self.len()
    }

    #[inline]
    fn chunk(&self) -> &[u8] {
        self
    }

    #[inline]
    fn advance(&mut self, count: usize) {
        // `Buf` lets a count beyond the end stop at the end, which saves a look at the length for each field.
        if let Some(storage) = &mut self.0 {
            storage.consumed = storage.consumed.saturating_add(count);
        }
    }
}

impl Packet {
    #[inline]
    fn content(&mut self) -> Option<&mut Content> {
        self.0.as_mut().map(|storage| &mut storage.content)
    }

    /// The same bytes, with a receipt that follows their fate.
    pub(super) fn tracked(self) -> (Self, Receipt) {
        let (tracked, receipt) = Tracked::new(self.into());
        (Self(Some(recycler::boxed(Content::Tracked(tracked.into())))), receipt)
    }

    /// Tells the packet's receipt, if it has one, that it has arrived.
    #[inline]
    pub(super) fn on_acknowledged(&mut self) {
        if let Some(Content::Tracked(tracked)) = self.content() {
            tracked.on_acknowledged();
        }
    }

    /// The buffer of a packet that was made from a `Vec`, to go on filling it.
    #[inline]
    pub(super) fn buffer(&mut self) -> Option<&mut Vec<u8>> {
        if let Some(Content::Owned(buffer)) = self.content() { Some(buffer) } else { None }
    }
}

impl From<Packet> for Bytes {
    fn from(mut packet: Packet) -> Self {
        let Some(storage) = &mut packet.0 else { return Self::new() };
        let mut bytes = match &mut storage.content {
            Content::Owned(bytes) => std::mem::take(bytes).into(),
            Content::Shared(bytes) => std::mem::take(bytes),
            Content::Tracked(tracked) => tracked.bytes.clone(),
        };
        bytes.advance(storage.consumed.min(bytes.len()));
        bytes
    }
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for Packet {
    #[inline]
    fn from(bytes: &T) -> Self {
        Self(Some(recycler::copy_of(bytes.as_ref())))
    }
}

impl From<Vec<u8>> for Packet {
    #[inline]
    fn from(bytes: Vec<u8>) -> Self {
        Self(Some(recycler::boxed(Content::Owned(bytes))))
    }
}

impl From<String> for Packet {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<Bytes> for Packet {
    #[inline]
    fn from(bytes: Bytes) -> Self {
        Self(Some(recycler::boxed(Content::Shared(bytes))))
    }
}

impl From<BytesMut> for Packet {
    fn from(bytes: BytesMut) -> Self {
        bytes.freeze().into()
    }
}

impl<T: AsRef<[u8]> + ?Sized> PartialEq<T> for Packet {
    fn eq(&self, other: &T) -> bool {
        **self == *other.as_ref()
    }
}

impl Eq for Packet {}

impl fmt::Debug for Packet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "b\"{}\"", self.escape_ascii())
    }
}
