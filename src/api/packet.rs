//! A packet's bytes.

use std::fmt;
use std::ops::Deref;

use bytes::{Buf, Bytes, BytesMut};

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
        match self.0.as_ref().map(|storage| &storage.content) {
            Some(Content::Copied(bytes)) => bytes,
            Some(Content::Owned(bytes)) => bytes,
            Some(Content::Shared(bytes)) => bytes,
            None => &[],
        }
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
    fn remaining(&self) -> usize {
        self.len()
    }

    fn chunk(&self) -> &[u8] {
        self
    }

    fn advance(&mut self, count: usize) {
        let mut bytes = self.take_bytes();
        bytes.advance(count);
        *self = bytes.into();
    }
}

impl Packet {
    #[inline]
    fn content(&mut self) -> Option<&mut Content> {
        self.0.as_mut().map(|storage| &mut storage.content)
    }

    fn take_bytes(&mut self) -> Bytes {
        match self.content() {
            Some(Content::Copied(bytes)) => std::mem::take(bytes).into(),
            Some(Content::Owned(bytes)) => std::mem::take(bytes).into(),
            Some(Content::Shared(bytes)) => std::mem::take(bytes),
            None => Bytes::new(),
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
        packet.take_bytes()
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
