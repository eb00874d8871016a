//! Sent packets that the engine has finished with, on their way back to the interface.
//!
//! Dropping a C packet can run the program's callback, so the engine never drops a packet that it has queued.

use std::collections::{TryReserveError, VecDeque};

use crate::protocol::shrink::Shrink;

/// The packets that a quiet host keeps room for, so that light traffic never allocates.
const KEPT: usize = 64;

pub struct Released<P> {
    pub packet: P,
    /// Whether it went out or was acknowledged, as opposed to being discarded.
    pub sent: bool,
}

/// Room is reserved when a packet is queued, so that releasing it works even when memory has run out.
pub struct ReleaseQueue<P> {
    queue: VecDeque<Released<P>>,
    /// Packets that the engine still holds.
    reserved: usize,
}

impl<P> ReleaseQueue<P> {
    pub fn new() -> Self {
        Self { queue: VecDeque::new(), reserved: 0 }
    }

    /// Makes room for one more packet that the engine is about to hold.
    #[inline]
    pub(super) fn reserve(&mut self) -> Result<(), TryReserveError> {
        self.queue.try_reserve(self.reserved + 1)?;
        self.reserved += 1;
        Ok(())
    }

    pub(super) fn push(&mut self, packet: P, sent: bool) {
        self.reserved -= 1;
        self.queue.push_back(Released { packet, sent });
    }

    /// The packets that the engine still holds.
    pub fn reserved(&self) -> usize {
        self.reserved
    }

    #[cfg(feature = "capi")]
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Takes the oldest packet after the first `skipped`.
    #[inline]
    pub fn take(&mut self, skipped: usize) -> Option<Released<P>> {
        if skipped == 0 { self.queue.pop_front() } else { self.take_from_middle(skipped) }
    }

    #[cold]
    fn take_from_middle(&mut self, index: usize) -> Option<Released<P>> {
        self.queue.remove(index)
    }

    pub fn shrink(&mut self) {
        self.queue.shrink(self.reserved + KEPT);
    }
}
