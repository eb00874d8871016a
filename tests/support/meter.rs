//! What the calling thread has spent: heap memory and processor time. Other tests and a loaded machine do not
//! show in either.

mod heap;

use std::time::Duration;

use heap::{HELD, PEAK};

/// Measures from its start. One runs at a time on a thread.
pub struct Meter {
    held: isize,
    processor_time: Duration,
}

/// What was spent since a meter's start.
#[derive(Clone, Copy, Debug)]
pub struct Spent {
    /// Bytes allocated and not freed.
    pub held: usize,
    /// The most that `held` has been.
    pub peak: usize,
    pub time: Duration,
}

impl Meter {
    pub fn start() -> Self {
        PEAK.set(HELD.get());
        Self { held: HELD.get(), processor_time: processor_time() }
    }

    pub fn read(&self) -> Spent {
        let above_start = |bytes: isize| (bytes - self.held).max(0) as usize;
        let time = processor_time() - self.processor_time;
        Spent { held: above_start(HELD.get()), peak: above_start(PEAK.get()), time }
    }
}

fn processor_time() -> Duration {
    // SAFETY: `timespec` is plain integers, and the call writes only through the pointer that it is given.
    let reading = unsafe {
        let mut reading: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut reading);
        reading
    };
    Duration::new(reading.tv_sec as u64, reading.tv_nsec as u32)
}
