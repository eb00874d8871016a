//! The 16-bit numbers that wrap.

use crate::Time;

/// A 16-bit sequence number that wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sequence(pub u16);

impl Sequence {
    /// The number that stands for a count which does not wrap.
    pub fn of(count: impl Into<u64>) -> Self {
        Self(count.into() as u16)
    }

    /// How many steps `self` is ahead of `earlier`.
    pub fn since(self, earlier: Self) -> u16 {
        self.0.wrapping_sub(earlier.0)
    }

    /// How far `self` is ahead of the count `reference`; negative if it is nearer behind.
    pub fn offset_from(self, reference: u64) -> i64 {
        i64::from(self.since(Self::of(reference)) as i16)
    }
}

/// The sender's millisecond clock, cut to 16 bits. Acknowledgements echo it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u16);

impl Stamp {
    /// The stamp of a datagram sent at `time`.
    pub fn at(time: Time) -> Self {
        Self(time.as_millis() as u16)
    }

    /// Milliseconds from `earlier` to `self`.
    pub fn since(self, earlier: Self) -> u16 {
        self.0.wrapping_sub(earlier.0)
    }
}
