//! What a host needs from a network.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use super::{Inbox, Outbox, clock, random_u32};
use crate::Time;

/// Whether [`Transport::receive`] took everything that had arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    /// Nothing is left.
    Drained,
    /// Another call may find more.
    More,
}

/// Ends a [`Transport::wait`], the current one or else the next, from any thread.
pub type Nudge = Arc<dyn Fn() -> io::Result<()> + Send + Sync>;

/// Moves datagrams for one host, and tells it the time.
///
/// Trouble with one destination or one datagram is a loss, as anywhere in UDP. An error means that the
/// transport itself is broken.
pub trait Transport {
    /// The address that datagrams for this host are sent to.
    fn local_address(&self) -> io::Result<SocketAddr>;

    /// Sends from the front of `outbox` until it is empty, without blocking. If the transport has no room,
    /// the rest stays in `outbox`.
    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()>;

    /// Puts a batch of the datagrams that have arrived into the empty `inbox`, without blocking.
    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog>;

    /// Blocks from `now` until a datagram may have arrived, and no longer than until `deadline`. It may
    /// return early, as it does on a signal.
    fn wait(&mut self, now: Time, deadline: Time) -> io::Result<()>;

    /// A way to end [`wait`](Self::wait) from another thread. It does not keep the transport open.
    fn nudge(&self) -> Nudge;

    /// The current time.
    #[cfg(any(unix, windows))]
    fn now(&self) -> Time {
        clock::now()
    }

    /// The current time, which `std` cannot tell on this system. It must never go back.
    #[cfg(not(any(unix, windows)))]
    fn now(&self) -> Time;

    /// A random number, for connect IDs and the like, but never for a key. A simulation takes it from its seed.
    fn random(&mut self) -> u32 {
        random_u32()
    }

    /// When the transport next has work of its own, such as a delayed datagram to release.
    fn next_deadline(&self) -> Option<Time> {
        None
    }

    /// The longest datagram that it carries, in bytes. New connections keep their MTU within this, but never
    /// below ENet's least of 576.
    fn longest_datagram(&self) -> usize {
        usize::MAX
    }

    /// Whether it gives the system each [`Run`](super::Run) of an outbox in one piece. Such a run can vanish where
    /// single datagrams pass, so the host then makes sure that runs arrive before it builds any.
    fn segments(&self) -> bool {
        false
    }

    /// Says whether bursts are expected, which the system may then hand over merged. The host empties the
    /// transport before it turns this off.
    fn expect_bursts(&mut self, _expected: bool) {}
}

/// Lets a program choose its transport at run time, as `Host<Box<dyn Transport>>`.
impl<T: Transport + ?Sized> Transport for Box<T> {
    fn local_address(&self) -> io::Result<SocketAddr> {
        (**self).local_address()
    }

    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        (**self).send(outbox)
    }

    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        (**self).receive(inbox)
    }

    fn wait(&mut self, now: Time, deadline: Time) -> io::Result<()> {
        (**self).wait(now, deadline)
    }

    fn nudge(&self) -> Nudge {
        (**self).nudge()
    }

    fn now(&self) -> Time {
        (**self).now()
    }

    fn random(&mut self) -> u32 {
        (**self).random()
    }

    fn next_deadline(&self) -> Option<Time> {
        (**self).next_deadline()
    }

    fn longest_datagram(&self) -> usize {
        (**self).longest_datagram()
    }

    fn segments(&self) -> bool {
        (**self).segments()
    }

    fn expect_bursts(&mut self, expected: bool) {
        (**self).expect_bursts(expected)
    }
}
