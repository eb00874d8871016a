//! The clock that programs see: the monotonic one, shifted. Timers never depend on the shift.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::net::clock;

/// Starts at the calendar time, as libenet's clock does: programs seed random numbers with it.
static OFFSET: LazyLock<AtomicU32> = LazyLock::new(|| {
    AtomicU32::new((clock::since_epoch().as_millis() as u32).wrapping_sub(monotonic_millis()))
});

/// What to add, wrapping, to the monotonic clock's milliseconds to get `enet_time_get`'s.
#[inline]
pub(crate) fn offset() -> u32 {
    OFFSET.load(Relaxed)
}

fn monotonic_millis() -> u32 {
    clock::now().as_millis() as u32
}

/// Returns a count of milliseconds that wraps at 32 bits. Changes of the calendar time do not move it.
#[unsafe(no_mangle)]
pub extern "C" fn enet_time_get() -> u32 {
    offset().wrapping_add(monotonic_millis())
}

/// Makes `enet_time_get` count on from `time`, on every thread. Connections are not disturbed.
#[unsafe(no_mangle)]
pub extern "C" fn enet_time_set(time: u32) {
    OFFSET.store(time.wrapping_sub(monotonic_millis()), Relaxed);
}
