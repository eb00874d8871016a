//! Messages that cost nothing to make and can be checked on arrival.
//!
//! Each is a slice of one long pattern that compresses as game state does: a counter, a noisy
//! byte, a small number and zeros. The counter at its start says where the slice begins.

use std::sync::LazyLock;

/// The sizes that a message can have.
pub const SIZES: std::ops::RangeInclusive<usize> = 2..=16 << 20;
const RECORD: usize = 8;
const STARTS: usize = 4096;

static PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let record = |index: usize| {
        let [low, high] = ((index % STARTS) as u16).to_le_bytes();
        [low, high, random.u8(..), random.u8(..8), 0, 0, 0, 0]
    };
    (0..SIZES.end() / RECORD + STARTS).flat_map(record).collect()
});

/// The message with this serial number and size.
#[inline]
pub fn message(serial: usize, size: usize) -> &'static [u8] {
    &PATTERN[serial % STARTS * RECORD..][..size]
}

/// Returns the message that `data` is a copy of, and panics if there is none.
#[inline]
pub fn check(data: &[u8]) -> &'static [u8] {
    let original = message(u16::from_le_bytes([data[0], data[1]]).into(), data.len());
    assert!(data == original, "a message is damaged");
    original
}

/// Panics unless `data` is the message with this serial number and size.
#[inline]
pub fn check_in_order(data: &[u8], serial: usize, size: usize) {
    assert!(data == message(serial, size), "message {serial} is damaged or out of order");
}

/// The serial number of `data`, taken to be the first from `earliest` on that fits. Panics if it is damaged.
pub fn serial(data: &[u8], earliest: usize) -> usize {
    check(data);
    earliest + usize::from(u16::from_le_bytes([data[0], data[1]])).wrapping_sub(earliest) % STARTS
}
