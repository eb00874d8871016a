//! Ownership of a socket that a C program may close or replace, and waiting on it.

use std::io::{self, ErrorKind, IoSlice};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use socket2::{MsgHdr, SockAddr, SockRef, Socket};

use super::shortcut::Shortcuts;
use super::system::{self, Raw};

/// Longer waits end early, which keeps them within every system's type for a timeout.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Unlike std's owners, this does not abort when the socket turns out to be closed already.
#[derive(Debug)]
pub struct Descriptor {
    raw: AtomicUsize,
    /// Outlasts the nudge's datagram, which a receive may take before the next wait.
    nudged: AtomicBool,
    /// How many threads are in [`wait`](Self::wait).
    waiting: AtomicUsize,
    pub shortcuts: Shortcuts,
    /// Present if the port is shared.
    #[cfg(target_os = "linux")]
    pub doorbell: std::sync::OnceLock<super::doorbell::Doorbell>,
}

impl Descriptor {
    pub fn new(socket: Socket) -> Self {
        Self::from_raw(system::into_raw(socket))
    }

    fn from_raw(raw: Raw) -> Self {
        Self {
            raw: AtomicUsize::new(raw as _),
            nudged: AtomicBool::new(false),
            waiting: AtomicUsize::new(0),
            shortcuts: Shortcuts::default(),
            #[cfg(target_os = "linux")]
            doorbell: Default::default(),
        }
    }

    /// A socket that stays the program's, and need not be valid.
    #[cfg(feature = "capi")]
    pub fn borrowed(raw: Raw) -> std::mem::ManuallyDrop<Self> {
        std::mem::ManuallyDrop::new(Self::from_raw(raw))
    }

    /// Owns `raw` from now on, and forgets the former socket without closing it.
    #[cfg(feature = "capi")]
    pub fn replace(&self, raw: Raw) {
        self.raw.store(raw as _, Ordering::Relaxed);
    }

    #[inline]
    pub fn raw(&self) -> Raw {
        system::representable(self.raw.load(Ordering::Relaxed) as _)
    }

    #[inline]
    pub fn socket(&self) -> SockRef<'_> {
        SockRef::from(self)
    }

    /// Where the socket is bound. The port is 0 while it is not.
    pub fn address(&self) -> io::Result<SocketAddr> {
        match self.socket().local_addr() {
            Ok(address) => address.as_socket().ok_or_else(|| io::Error::other("not an IP socket")),
            Err(error) if system::means_unbound(&error) => Ok(match self.socket().only_v6() {
                Ok(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
                Err(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
            }),
            Err(error) => Err(error),
        }
    }

    /// Blocks until the socket can be read.
    pub fn wait(&self, timeout: Duration) -> io::Result<()> {
        self.waiting.fetch_add(1, Ordering::SeqCst);
        let is_nudged = self.nudged.swap(false, Ordering::SeqCst);
        let outcome = if is_nudged { Ok(true) } else { self.becomes_readable(timeout.min(LONGEST_WAIT)) };
        self.waiting.fetch_sub(1, Ordering::SeqCst);
        outcome.map(drop)
    }

    /// Returns once no thread waits. One that did would go on watching a socket that has been replaced.
    #[cfg(feature = "capi")]
    pub fn end_waits(&self) {
        /// A thread that `fork` has left behind never stops waiting.
        const MOST_MILLISECONDS: u32 = 200;

        self.nudged.store(true, Ordering::SeqCst);
        for _ in 0..MOST_MILLISECONDS {
            if self.waiting.load(Ordering::SeqCst) == 0 || self.nudge().is_err() {
                break;
            }
            crate::net::clock::pause(Duration::from_millis(1));
        }
    }

    fn becomes_readable(&self, timeout: Duration) -> io::Result<bool> {
        let wait = || {
            #[cfg(target_os = "linux")]
            if let Some(doorbell) = self.doorbell.get() {
                return doorbell.wait(self.raw(), timeout, &self.shortcuts);
            }
            system::wait(self.raw(), timeout, &self.shortcuts)
        };
        match wait() {
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(false),
            result => result,
        }
    }

    /// Sends one datagram, with control messages if there are any.
    #[inline(always)]
    pub fn send(&self, datagram: &[u8], destination: &SockAddr, control: &[u8]) -> io::Result<usize> {
        let (socket, buffers) = (self.socket(), [IoSlice::new(datagram)]);
        let message = || MsgHdr::new().with_addr(destination).with_buffers(&buffers);
        if !control.is_empty() {
            return socket.sendmsg(&message().with_control(control), system::SEND_FLAGS);
        }
        self.shortcuts.sendto.call(
            &mut (),
            |()| socket.send_to_with_flags(datagram, destination, system::SEND_FLAGS),
            |()| socket.sendmsg(&message(), system::SEND_FLAGS),
        )
    }

    /// Makes the socket readable, by sending it an empty datagram, which no inbox takes.
    ///
    /// A socket that is readable already gets none, or many nudges would push other datagrams out. The system is
    /// asked each time, since programs read the socket too and a flag of ours could not know.
    pub fn nudge(&self) -> io::Result<()> {
        self.nudged.store(true, Ordering::Release);
        #[cfg(target_os = "linux")]
        if let Some(doorbell) = self.doorbell.get() {
            return doorbell.ring();
        }
        if self.becomes_readable(Duration::ZERO)? {
            return Ok(());
        }
        let socket = self.socket();
        let mut own = self.address()?;
        if own.port() == 0 {
            // This fails if the host's first send has bound the socket meanwhile, which does as well.
            let _ = socket.bind(&own.into());
            own = self.address()?;
        }
        let send_to = |ip: IpAddr| self.send(&[], &SocketAddr::new(ip, own.port()).into(), &[]);
        match own {
            _ if !own.ip().is_unspecified() => self.send(&[], &own.into(), &[]),
            SocketAddr::V4(_) => send_to(Ipv4Addr::LOCALHOST.into()),
            // A machine may lack either loopback address.
            SocketAddr::V6(_) => send_to(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into())
                .or_else(|_| send_to(Ipv6Addr::LOCALHOST.into())),
        }
        .map(drop)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the socket is ours, and nothing uses it after this.
        unsafe { system::close(self.raw()) }
    }
}

#[cfg(unix)]
impl std::os::fd::AsFd for Descriptor {
    #[inline]
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        // SAFETY: it is not -1, and stays open while `self` lives. If a C program closes it, calls fail.
        unsafe { std::os::fd::BorrowedFd::borrow_raw(self.raw()) }
    }
}

#[cfg(windows)]
impl std::os::windows::io::AsSocket for Descriptor {
    #[inline]
    fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
        // SAFETY: it is not `INVALID_SOCKET`, and stays open while `self` lives. If a C program closes it,
        // calls fail.
        unsafe { std::os::windows::io::BorrowedSocket::borrow_raw(self.raw() as _) }
    }
}
