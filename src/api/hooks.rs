//! The program's own code on a datagram's way.

use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};

use crate::codec::{RangeCoder, crc32};
use crate::{Admission, Call};

/// A checksum over each datagram. Both ends must use the same one.
#[derive(Clone, Copy, Debug)]
pub enum Checksum {
    /// The same as ENet's `enet_crc32`.
    Crc32,
    /// A function of the parts joined together. Its value is sent big-endian.
    Custom(fn(&[&[u8]]) -> u32),
}

impl Checksum {
    pub(super) fn of(self, parts: &[&[u8]]) -> u32 {
        match self {
            Self::Crc32 => crc32(parts.iter().copied()),
            Self::Custom(function) => function(parts),
        }
    }
}

/// Compresses each datagram by itself. Both ends must use the same kind; [`RangeCoder`] is ENet's.
pub trait Compressor: Send {
    /// The length of `input` compressed into `output`, or `None` to send it as it is.
    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize>;
    /// The length of `input` expanded into `output`, or `None` to drop the datagram. Anyone can send `input`.
    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize>;
}

impl Compressor for RangeCoder {
    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        RangeCoder::compress(self, [input], output)
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        RangeCoder::decompress(self, input, output)
    }
}

/// A datagram that an intercept hook sees before the protocol does.
#[derive(Debug)]
#[non_exhaustive]
pub struct Intercepted<'a> {
    /// Its sender.
    pub from: SocketAddr,
    /// Its bytes, which the hook may change.
    pub data: &'a mut Vec<u8>,
}

/// What becomes of an intercepted datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The protocol gets it.
    Pass,
    /// It is used up.
    Consume,
    /// Its bytes, as the hook left them, go back to the sender. This answers a server browser's query.
    Reply,
}

pub(super) type Intercept = dyn FnMut(Intercepted<'_>) -> Verdict + Send;
pub(super) type Admit = dyn FnMut(Call) -> Admission + Send;

/// Lets a host be `Sync` with hooks that are only `Send`. They run under `&mut`, so the lock is never taken.
pub(super) struct Hook<F: ?Sized>(Mutex<Box<F>>);

impl<F: ?Sized> Hook<F> {
    pub fn new(hook: Box<F>) -> Self {
        Self(Mutex::new(hook))
    }

    pub fn get(&mut self) -> &mut F {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}
