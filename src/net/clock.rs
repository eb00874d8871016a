//! The system's monotonic clock.

use crate::Time;

/// The current time. It never goes back, and is the same on every thread.
#[cfg(unix)]
#[inline]
pub fn now() -> Time {
    // `Instant` reads the same clock, but needs a shared starting point and a checked subtraction.
    // SAFETY: `timespec` is plain integers, and the call writes only through the pointer that it is given.
    let reading = unsafe {
        let mut reading: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut reading);
        reading
    };
    Time::from_micros(reading.tv_sec as u64 * 1_000_000 + u64::from(reading.tv_nsec as u32 / 1000))
}

/// The current time. It never goes back, and is the same on every thread.
#[cfg(not(unix))]
pub fn now() -> Time {
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Time::ZERO + START.elapsed()
}
