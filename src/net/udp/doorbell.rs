//! Waking a host whose port is shared. A datagram to that port would reach any one of its sockets.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::Duration;

use super::shortcut::Shortcuts;
use super::system::{self, Raw};

/// An `eventfd` that is waited on beside the socket.
#[derive(Debug)]
pub struct Doorbell(File);

impl Doorbell {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointers, and the descriptor that it gives is nobody else's.
        match unsafe { libc::eventfd(0, libc::EFD_NONBLOCK | libc::EFD_CLOEXEC) } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: as above.
            raw => Ok(Self(unsafe { File::from_raw_fd(raw) })),
        }
    }

    pub fn ring(&self) -> io::Result<()> {
        (&self.0).write_all(&1u64.to_ne_bytes())
    }

    /// Waits for `socket` or for a ring, and returns whether the socket has become readable.
    pub fn wait(&self, socket: Raw, timeout: Duration, shortcuts: &Shortcuts) -> io::Result<bool> {
        let [is_readable, has_rung] = system::wait_for_any([socket, self.0.as_raw_fd()], timeout, shortcuts)?;
        if has_rung {
            // This fails only if another thread has taken the ring.
            let _ = (&self.0).read(&mut [0; size_of::<u64>()]);
        }
        Ok(is_readable)
    }
}
