//! libc's clocks and its source of randomness.

use libc::{c_int, c_uint, c_void, clockid_t, time_t, timespec, timeval};

use crate::world;

const MILLION: i64 = 1_000_000;

/// What `clock` shows, in microseconds. Clocks of processor time stay real.
pub(crate) fn read(clock: clockid_t) -> Option<i64> {
    world::if_active(|world| {
        let start = match clock {
            libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => world.wall_start,
            libc::CLOCK_MONOTONIC | libc::CLOCK_MONOTONIC_COARSE => world.monotonic_start,
            libc::CLOCK_MONOTONIC_RAW | libc::CLOCK_BOOTTIME => world.monotonic_start,
            _ => return None,
        };
        Some(start + world.network.now().as_micros() as i64)
    })?
}

interpose! {
    fn clock_gettime(clock: clockid_t, reading: *mut timespec) -> c_int {
        let micros = read(clock)?;
        // SAFETY: the caller gives a `timespec` to fill.
        unsafe {
            (*reading).tv_sec = (micros / MILLION) as _;
            (*reading).tv_nsec = (micros % MILLION * 1000) as _;
        }
        Some(0)
    }

    fn gettimeofday(reading: *mut timeval, _zone: *mut c_void) -> c_int {
        let micros = read(libc::CLOCK_REALTIME)?;
        // SAFETY: the caller gives a `timeval` to fill.
        unsafe { reading.write(timeval { tv_sec: (micros / MILLION) as _, tv_usec: (micros % MILLION) as _ }) };
        Some(0)
    }

    fn time(copy: *mut time_t) -> time_t {
        let seconds = (read(libc::CLOCK_REALTIME)? / MILLION) as time_t;
        if !copy.is_null() {
            // SAFETY: the caller gives NULL or a `time_t` to fill.
            unsafe { copy.write(seconds) };
        }
        Some(seconds)
    }

    fn getrandom(buffer: *mut c_void, length: usize, _flags: c_uint) -> isize {
        world::if_active(|world| {
            for offset in 0..length {
                // SAFETY: the caller gives `length` bytes to fill.
                unsafe { buffer.cast::<u8>().add(offset).write(world.system_random.u8(..)) };
            }
            length as isize
        })
    }
}
