//! Ending a blocked service call from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io};

use crate::net::Nudge;

/// Wakes a host from any thread. It does not keep the host open.
#[derive(Clone)]
pub struct Waker {
    is_woken: Arc<AtomicBool>,
    nudge: Nudge,
}

impl Waker {
    pub(super) fn new(nudge: Nudge) -> Self {
        Self { is_woken: Arc::default(), nudge }
    }

    /// Makes the service call that is waiting, or else the next one that would wait, return without an event.
    /// The host's socket also becomes readable, for an event loop that waits on it, unless its port is shared.
    ///
    /// # Errors
    /// If the host is gone, or cannot send to itself.
    pub fn wake(&self) -> io::Result<()> {
        self.is_woken.store(true, Ordering::Release);
        // The host's thread may take the wake and drop the host before the nudge, which is then needless.
        self.nudge().or_else(|error| if self.is_woken.load(Ordering::Acquire) { Err(error) } else { Ok(()) })
    }

    /// Ends a wait, but not the service call.
    pub(crate) fn nudge(&self) -> io::Result<()> {
        (self.nudge)()
    }

    /// Whether a wake is pending, which this uses up.
    pub(super) fn take(&self) -> bool {
        self.is_woken.load(Ordering::Relaxed) && self.is_woken.swap(false, Ordering::Acquire)
    }
}

impl fmt::Debug for Waker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Waker").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wake_that_was_taken_succeeds_though_its_nudge_fails() {
        for is_taken in [false, true] {
            let is_woken = Arc::<AtomicBool>::default();
            let flag = is_woken.clone();
            let nudge: Nudge = Arc::new(move || {
                flag.store(!is_taken, Ordering::Release);
                Err(io::ErrorKind::NotConnected.into())
            });
            assert_eq!(Waker { is_woken, nudge }.wake().is_ok(), is_taken);
        }
    }
}
