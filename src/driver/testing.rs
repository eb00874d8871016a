//! A transport for the driver's unit tests.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use crate::Time;
use crate::net::{Backlog, Inbox, Nudge, Outbox, Route, Transport};

/// A transport whose room and arrivals a test sets. Its clock stands still.
#[derive(Default)]
pub struct TestTransport {
    /// How many more datagrams it takes.
    pub room: usize,
    pub is_broken: bool,
    pub sent: Vec<Vec<u8>>,
    /// Each read gives one of them.
    pub arrived: VecDeque<(Route, Vec<u8>)>,
    pub expects_bursts: bool,
}

impl Transport for TestTransport {
    fn local_address(&self) -> io::Result<SocketAddr> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        if self.is_broken {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        while let Some((_, datagram)) = outbox.front().filter(|_| self.room > 0) {
            self.sent.push(datagram.to_vec());
            self.room -= 1;
            outbox.pop_front();
        }
        Ok(())
    }

    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        let Some((route, datagram)) = self.arrived.pop_front() else { return Ok(Backlog::Drained) };
        inbox.push(route, &datagram);
        Ok(Backlog::More)
    }

    fn wait(&mut self, _now: Time, _deadline: Time) -> io::Result<()> {
        Ok(())
    }

    fn nudge(&self) -> Nudge {
        Arc::new(|| Ok(()))
    }

    fn now(&self) -> Time {
        Time::ZERO
    }

    fn expect_bursts(&mut self, expected: bool) {
        self.expects_bursts = expected;
    }
}
