//! A host as its socket, for event loops to wait on.

#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
#[cfg(windows)]
use std::os::windows::io::{AsRawSocket, AsSocket, BorrowedSocket, RawSocket};

use super::Host;

#[cfg(unix)]
impl AsFd for Host {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.transport().socket().as_fd()
    }
}

#[cfg(unix)]
impl AsRawFd for Host {
    fn as_raw_fd(&self) -> RawFd {
        self.transport().socket().as_raw_fd()
    }
}

#[cfg(windows)]
impl AsSocket for Host {
    fn as_socket(&self) -> BorrowedSocket<'_> {
        self.transport().socket().as_socket()
    }
}

#[cfg(windows)]
impl AsRawSocket for Host {
    fn as_raw_socket(&self) -> RawSocket {
        self.transport().socket().as_raw_socket()
    }
}
