//! A C program's own way of moving datagrams.

use std::ffi::c_int;
use std::time::Duration;
use std::{fmt, io};

use super::abi::ENetAddress;
use super::alias::{self, Source};
use super::ext::ENetTransport;
use crate::Time;
use crate::driver::Relay;
use crate::net::{Backlog, Inbox, MAX_DATAGRAM, Outbox, Route, Transport, UdpTransport};

/// What a callback returns for a broken transport. `enet_socket_receive` gives -2 for a datagram that it skipped.
const BROKEN: c_int = -1;

/// As many as the socket's portable path reads at a time.
const READS_PER_BATCH: usize = 16;

pub struct ProgramTransport {
    callbacks: ENetTransport,
    buffer: Box<[u8]>,
    polled_at: Time,
}

// SAFETY: the callbacks run only under the host's lock, on a thread that the program has given the host to.
unsafe impl Send for ProgramTransport {}
// SAFETY: nothing is reached through `context` without `&mut self`.
unsafe impl Sync for ProgramTransport {}

impl ProgramTransport {
    /// `None` if a callback is missing.
    ///
    /// # Safety
    /// The callbacks keep to the lengths that they are given, for as long as this lives.
    pub unsafe fn new(callbacks: ENetTransport) -> Option<Self> {
        callbacks.send.and(callbacks.receive)?;
        Some(Self { callbacks, buffer: vec![0; MAX_DATAGRAM].into(), polled_at: Time::ZERO })
    }
}

fn checked(status: Option<c_int>) -> io::Result<c_int> {
    status.filter(|&status| status != BROKEN).ok_or_else(|| io::ErrorKind::Other.into())
}

impl Relay for ProgramTransport {
    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        let ENetTransport { context, send, .. } = self.callbacks;
        while let Some((route, datagram)) = outbox.front() {
            let address = alias::to_enet(route.remote, Source::Network);
            // SAFETY: the promise of `new`.
            let status =
                send.map(|send| unsafe { send(context, &address, datagram.as_ptr().cast(), datagram.len()) });
            if checked(status)? == 0 {
                break;
            }
            outbox.pop_front();
        }
        Ok(())
    }

    fn receive(&mut self, socket: &mut UdpTransport, inbox: &mut Inbox) -> io::Result<Backlog> {
        let ENetTransport { context, receive, poll_interval, .. } = self.callbacks;
        if poll_interval != 0 {
            // Nobody else reads the socket, and a wake's datagram would keep it readable for ever.
            socket.receive(inbox)?;
            while inbox.pop().is_some() {}
            self.polled_at = socket.now();
        }
        for _ in 0..READS_PER_BATCH {
            let (mut address, buffer) = (ENetAddress::default(), &mut self.buffer);
            // SAFETY: the promise of `new`.
            let status = receive.map(|receive| unsafe {
                receive(context, &mut address, buffer.as_mut_ptr().cast(), buffer.len())
            });
            match usize::try_from(checked(status)?).ok().and_then(|length| buffer.get(..length)) {
                Some([]) => return Ok(Backlog::Drained),
                Some(datagram) => {
                    inbox.push(Route { remote: alias::from_enet(address), local: None }, datagram)
                }
                None => {}
            }
        }
        Ok(Backlog::More)
    }

    fn next_deadline(&self) -> Option<Time> {
        let interval = self.callbacks.poll_interval;
        (interval != 0).then(|| self.polled_at + Duration::from_millis(interval.into()))
    }
}

impl fmt::Debug for ProgramTransport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ProgramTransport").finish_non_exhaustive()
    }
}
