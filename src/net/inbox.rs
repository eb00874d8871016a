//! Datagrams that have been received and not yet read.

use std::ops::Range;

use super::{MAX_DATAGRAM, Route};

/// A firewall's rule on length lets at least this much through: the MTU of Ethernet.
const ORDINARY_LENGTH: usize = 1500;

/// What [`Inbox::shrink`] keeps.
const QUIET_BYTES: usize = 28 * 1024;
const QUIET_SPANS: usize = 8;

/// One datagram, or several of `segment` bytes that the system merged. Never empty.
#[derive(Debug)]
struct Span {
    route: Route,
    bytes: Range<usize>,
    segment: usize,
}

/// A queue of datagrams, which a [`Transport`](super::Transport) fills and a host reads.
///
/// It leaves out empty datagrams and those longer than [`MAX_DATAGRAM`].
#[derive(Debug, Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    /// Those before `read` have been handed out. All are removed when the last one has.
    spans: Vec<Span>,
    read: usize,
    had_merged: bool,
}

impl Inbox {
    /// Queues a copy of `datagram`, unless there is no memory for it.
    pub fn push(&mut self, route: Route, datagram: &[u8]) {
        if datagram.len() <= MAX_DATAGRAM && self.reserve(datagram.len()) == datagram.len() {
            let start = self.end();
            self.room(datagram.len()).copy_from_slice(datagram);
            self.commit(route, start..start + datagram.len(), datagram.len());
        }
    }

    /// Where the next [`room`](Self::room) starts.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.spans.last().map_or(0, |last| last.bytes.end)
    }

    /// How much [`room`](Self::room) there is without growing.
    #[inline]
    pub(super) fn spare(&self) -> usize {
        self.bytes.len() - self.end()
    }

    /// Makes [`room`](Self::room) for `length` bytes. Says for how many there is, which is fewer without memory.
    #[inline]
    pub(super) fn reserve(&mut self, length: usize) -> usize {
        if length <= self.spare() { length } else { self.grow(length) }
    }

    /// Space to receive into, which must have been reserved.
    #[inline]
    pub(super) fn room(&mut self, length: usize) -> &mut [u8] {
        let start = self.end();
        &mut self.bytes[start..start + length]
    }

    #[cold]
    fn grow(&mut self, length: usize) -> usize {
        let used = self.end();
        // A fresh zeroed block, unlike a resized one, costs no page that is never received into.
        let Ok(mut larger) = bytemuck::try_zeroed_vec(2 * used + length) else { return self.spare() };
        larger[..used].copy_from_slice(&self.bytes[..used]);
        self.bytes = larger;
        length
    }

    /// Queues what was received into `bytes`, as datagrams of `segment` bytes and perhaps a shorter one.
    #[inline]
    pub(super) fn commit(&mut self, route: Route, mut bytes: Range<usize>, segment: usize) {
        if segment > MAX_DATAGRAM {
            bytes.start = bytes.end - bytes.len() % segment;
            if bytes.len() > MAX_DATAGRAM {
                return;
            }
        }
        self.had_merged |= bytes.len() > segment.max(ORDINARY_LENGTH);
        if !bytes.is_empty() {
            self.spans.push(Span { route, bytes, segment });
        }
    }

    /// Takes the oldest datagram. Its bytes stay where they are until the inbox is next filled or shrunk.
    #[inline]
    pub fn pop(&mut self) -> Option<(Route, &[u8])> {
        let span = self.spans.get_mut(self.read)?;
        let (route, start) = (span.route, span.bytes.start);
        let end = span.bytes.end.min(start + span.segment);
        span.bytes.start = end;
        if span.bytes.is_empty() {
            self.read += 1;
            if self.read == self.spans.len() {
                self.spans.clear();
                self.read = 0;
            }
        }
        Some((route, &self.bytes[start..end]))
    }

    /// Whether the system has merged datagrams to more than an ordinary length since the last call.
    pub(crate) fn take_had_merged(&mut self) -> bool {
        std::mem::take(&mut self.had_merged)
    }

    /// Whether nothing waits.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Gives back the memory that a burst needed, if nothing waits.
    pub fn shrink(&mut self) {
        if self.is_empty() {
            if self.bytes.len() > QUIET_BYTES {
                self.bytes = Vec::new();
            }
            self.spans.shrink_to(QUIET_SPANS);
        }
    }
}
