//! Random numbers, also where the system gives none.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::clock;

/// A number from the system's random source.
///
/// A sandbox may refuse that, and a chroot lack `/dev/urandom`. Stock connects there all the same, so the number
/// then comes from the time and the process's addresses, as stock's always does. It must not serve as a key.
pub fn random_u32() -> u32 {
    getrandom::u32().unwrap_or_else(|_| improvise())
}

/// Fills `bytes` from the system's random source, which makes them fit for a key. False if there is none.
pub fn random_bytes(bytes: &mut [u8]) -> bool {
    getrandom::fill(bytes).is_ok()
}

#[cold]
fn improvise() -> u32 {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let call = CALLS.fetch_add(1, Relaxed);
    let sources = (call, clock::now(), (&raw const call).addr(), (&raw const CALLS).addr());
    BuildHasherDefault::<DefaultHasher>::new().hash_one(sources) as u32
}

#[cfg(test)]
mod tests {
    #[test]
    fn improvised_numbers_differ_and_use_every_bit() {
        let numbers: std::collections::BTreeSet<_> = (0..100).map(|_| super::improvise()).collect();
        assert!(numbers.len() >= 99);
        assert_eq!(numbers.iter().fold((0, !0), |(any, all), number| (any | number, all & number)), (!0, 0));
    }
}
