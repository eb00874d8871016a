//! A host that Tokio drives.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::Stream;
use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::task::coop;
use tokio::time::{Instant, Sleep};

use super::{Error, Event, Host};

/// A [`Host`] whose events are awaited, one by one or as a [`Stream`] that never ends. It has all of a host's other
/// methods, of which only `service` with a timeout and `connect_by_name` block.
///
/// It spawns nothing, so it sends and keeps its peers alive only while it is awaited. Leave slow work to other
/// tasks, and give them a [`sender`](Host::sender).
#[derive(Debug)]
pub struct AsyncHost {
    host: Host,
    /// A second handle to the host's socket, through which the runtime says when that is readable.
    readiness: UdpSocket,
    timer: Pin<Box<Sleep>>,
}

impl AsyncHost {
    /// Registers `host` with the present runtime.
    ///
    /// # Errors
    /// [`Error::Io`].
    ///
    /// # Panics
    /// Outside a Tokio runtime that has I/O and time enabled.
    pub fn new(host: Host) -> Result<Self, Error> {
        let readiness = UdpSocket::from_std(SockRef::from(&host).try_clone()?.into())?;
        Ok(Self { host, readiness, timer: Box::pin(tokio::time::sleep(Duration::ZERO)) })
    }

    /// Sends, receives and keeps the timers until there is an event. Cancelling it loses nothing, so it suits
    /// `select!` and `timeout`.
    ///
    /// # Errors
    /// [`Error::Io`], only if the socket itself is broken.
    pub async fn next_event(&mut self) -> Result<Event, Error> {
        poll_fn(|context| self.poll_event(context)).await
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Result<Event, Error>> {
        loop {
            // A host that always has work must still let other tasks run.
            ready!(coop::poll_proceed(context)).made_progress();
            if let Some(event) = self.host.check_events() {
                return Poll::Ready(Ok(event));
            }
            // Both come before the service call, so that nothing which arrives during it is missed.
            self.host.mailbox.register(context.waker());
            let _ = self
                .readiness
                .try_io(Interest::READABLE, || io::Result::<()>::Err(ErrorKind::WouldBlock.into()));
            if let Some(event) = self.host.service(Duration::ZERO)? {
                return Poll::Ready(Ok(event));
            }
            if self.poll_timer(context).is_pending() {
                ready!(self.readiness.poll_recv_ready(context))?;
            }
        }
    }

    fn poll_timer(&mut self, context: &mut Context<'_>) -> Poll<()> {
        match self.host.next_timeout() {
            None => Poll::Pending,
            Some(Duration::ZERO) => Poll::Ready(()),
            Some(timeout) => {
                self.timer.as_mut().reset(Instant::now() + timeout);
                self.timer.as_mut().poll(context)
            }
        }
    }
}

impl Stream for AsyncHost {
    type Item = Result<Event, Error>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.get_mut().poll_event(context).map(Some)
    }
}

impl Deref for AsyncHost {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl DerefMut for AsyncHost {
    fn deref_mut(&mut self) -> &mut Host {
        &mut self.host
    }
}
