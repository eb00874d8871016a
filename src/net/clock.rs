//! The system's monotonic clock.

use std::time::Duration;

use crate::Time;

/// The current time. It never goes back, and is the same on every thread.
#[cfg(unix)]
#[inline]
pub fn now() -> Time {
    // `Instant` reads the same clock, but needs a shared starting point and a checked subtraction.
    // SAFETY: `timespec` is plain integers.
    let mut reading: libc::timespec = unsafe { std::mem::zeroed() };
    // SAFETY: the call writes only through the pointer that it is given.
    if unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut reading) } != 0 {
        return calendar_time();
    }
    Time::from_micros(reading.tv_sec as u64 * 1_000_000 + u64::from(reading.tv_nsec as u32 / 1000))
}

/// Stock's clock, for a sandbox that allows no other. It stands still while the calendar repeats itself.
#[cfg(unix)]
#[cold]
fn calendar_time() -> Time {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    static LATEST: AtomicU64 = AtomicU64::new(0);
    let micros = since_epoch().as_micros() as u64;
    Time::from_micros(LATEST.fetch_max(micros, Relaxed).max(micros))
}

/// The calendar time, by stock's system call. `SystemTime` panics where its own is refused.
#[cfg(unix)]
pub(crate) fn since_epoch() -> Duration {
    let mut reading = libc::timeval { tv_sec: 0, tv_usec: 0 };
    // SAFETY: the call writes only through the pointer that it is given.
    unsafe { libc::gettimeofday(&mut reading, std::ptr::null_mut()) };
    Duration::new(u64::try_from(reading.tv_sec).unwrap_or(0), reading.tv_usec as u32 * 1000)
}

/// The calendar time.
#[cfg(not(unix))]
pub(crate) fn since_epoch() -> Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The current time. It never goes back, and is the same on every thread.
#[cfg(not(unix))]
pub fn now() -> Time {
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Time::ZERO + START.elapsed()
}

/// Sleeps for less than a second. It may end early: `thread::sleep` would panic where a sandbox refuses it.
#[cfg(all(feature = "capi", unix))]
pub(crate) fn pause(length: Duration) {
    // SAFETY: `timespec` is plain integers, and the call only reads it.
    unsafe {
        let mut request: libc::timespec = std::mem::zeroed();
        request.tv_nsec = length.subsec_nanos() as _;
        libc::nanosleep(&request, std::ptr::null_mut());
    }
}

#[cfg(all(feature = "capi", windows))]
pub(crate) use std::thread::sleep as pause;
