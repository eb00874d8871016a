//! A bad link in front of any transport.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;
use std::{fmt, io};

use fastrand::Rng;

use super::link::{Link, Payload};
use super::socket::RECEIVE_BATCH;
use super::{Conditions, Counters};
use crate::Time;
use crate::net::{Backlog, Inbox, Nudge, Outbox, Route, Transport};

/// How soon to try again when the inner transport had no room.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// Which way a datagram goes, as the impaired host sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From this host.
    Outgoing,
    /// To this host.
    Incoming,
}

type Parcel = (Route, Vec<u8>);
type Filter = Box<dyn FnMut(Direction, Route, &[u8]) -> bool + Send>;

impl Payload for Parcel {
    fn length(&self) -> usize {
        self.1.len()
    }
}

/// A [`Transport`] with a simulated link in each direction, which all of the host's peers share.
///
/// It has no thread: delayed datagrams move only while the host is being serviced. Dropping it sends at
/// once what is still on its way out, so that a goodbye arrives as it would over a real link.
pub struct Impaired<T: Transport> {
    inner: T,
    /// Indexed by [`Direction`].
    links: [Link<Parcel>; 2],
    filter: Option<Filter>,
    injected: VecDeque<Parcel>,
    /// What has left the outgoing link and awaits room in `inner`, and when that was last tried.
    leaving: Outbox,
    last_try: Time,
    arriving: Inbox,
}

impl<T: Transport> Impaired<T> {
    /// Applies `conditions` to both directions of `inner`, so that a round trip gains twice the delay.
    pub fn new(inner: T, conditions: Conditions, seed: u64) -> Self {
        Self::asymmetric(inner, conditions, conditions, seed)
    }

    /// Gives each direction of `inner` conditions of its own.
    pub fn asymmetric(inner: T, outgoing: Conditions, incoming: Conditions, seed: u64) -> Self {
        Self {
            links: Link::pair(inner.now(), [outgoing, incoming], &mut Rng::with_seed(seed)),
            inner,
            filter: None,
            injected: VecDeque::new(),
            leaving: Outbox::default(),
            last_try: Time::ZERO,
            arriving: Inbox::default(),
        }
    }

    /// The transport underneath.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The transport underneath. What is sent or received through it directly is not impaired.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// The conditions of one direction.
    pub fn conditions(&self, direction: Direction) -> Conditions {
        self.links[direction as usize].conditions()
    }

    /// Changes one direction. This applies to what is queued, but not to what is already in flight.
    pub fn set_conditions(&mut self, direction: Direction, conditions: Conditions) {
        self.links[direction as usize].set_conditions(self.inner.now(), conditions);
    }

    /// What one direction has done so far.
    pub fn counters(&mut self, direction: Direction) -> Counters {
        self.links[direction as usize].counters(self.inner.now())
    }

    /// Shows `filter` each datagram before it enters a link, and drops those for which it returns false.
    pub fn set_filter(&mut self, filter: impl FnMut(Direction, Route, &[u8]) -> bool + Send + 'static) {
        self.filter = Some(Box::new(filter));
    }

    /// Hands the host a datagram from any address at its next service, past the filter and the link.
    pub fn inject(&mut self, from: SocketAddr, data: &[u8]) {
        self.injected.push_back((Route { remote: from, local: None }, data.to_vec()));
    }

    /// Sends what has come out of the outgoing link.
    fn release(&mut self, now: Time) -> io::Result<()> {
        self.last_try = now;
        loop {
            while !self.leaving.is_full()
                && let Some((route, data)) = self.links[Direction::Outgoing as usize].pop(now)
            {
                self.leaving.push(route, &data);
            }
            if self.leaving.is_empty() {
                return Ok(());
            }
            self.inner.send(&mut self.leaving)?;
            if !self.leaving.is_empty() {
                return Ok(());
            }
        }
    }
}

fn passes(filter: &mut Option<Filter>, direction: Direction, route: Route, data: &[u8]) -> bool {
    filter.as_mut().is_none_or(|filter| filter(direction, route, data))
}

impl<T: Transport> Transport for Impaired<T> {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.inner.local_address()
    }

    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        let now = self.inner.now();
        while let Some((route, data)) = outbox.front() {
            if passes(&mut self.filter, Direction::Outgoing, route, data) {
                self.links[Direction::Outgoing as usize].push(now, (route, data.to_vec()));
            }
            outbox.pop_front();
        }
        self.release(now)
    }

    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        let now = self.inner.now();
        self.release(now)?;
        let backlog = self.inner.receive(&mut self.arriving)?;
        let link = &mut self.links[Direction::Incoming as usize];
        while let Some((route, data)) = self.arriving.pop() {
            if passes(&mut self.filter, Direction::Incoming, route, data) {
                link.push(now, (route, data.to_vec()));
            }
        }
        for _ in 0..RECEIVE_BATCH {
            let Some((route, data)) = self.injected.pop_front().or_else(|| link.pop(now)) else {
                return Ok(backlog);
            };
            inbox.push(route, &data);
        }
        Ok(Backlog::More)
    }

    fn wait(&mut self, now: Time, deadline: Time) -> io::Result<()> {
        self.inner.wait(now, self.next_deadline().map_or(deadline, |own| deadline.min(own.max(now))))?;
        self.release(self.inner.now())
    }

    fn nudge(&self) -> Nudge {
        self.inner.nudge()
    }

    fn now(&self) -> Time {
        self.inner.now()
    }

    fn random(&mut self) -> u32 {
        self.inner.random()
    }

    fn next_deadline(&self) -> Option<Time> {
        let [outgoing, incoming] = self.links.each_ref().map(Link::next_arrival);
        let outgoing = if self.leaving.is_empty() { outgoing } else { self.last_try + RETRY_INTERVAL };
        let incoming = if self.injected.is_empty() { incoming } else { self.inner.now() };
        let inner = self.inner.next_deadline().unwrap_or(Time::NEVER);
        Some(outgoing.min(incoming).min(inner)).filter(|time| *time != Time::NEVER)
    }

    fn expect_bursts(&mut self, expected: bool) {
        self.inner.expect_bursts(expected);
    }
}

impl<T: Transport> Drop for Impaired<T> {
    fn drop(&mut self) {
        for (route, data) in self.links[Direction::Outgoing as usize].drain() {
            self.leaving.push(route, &data);
        }
        // Nobody is left to tell of a failure, and to the other end it is one more loss.
        let _ = self.inner.send(&mut self.leaving);
    }
}

impl<T: Transport + fmt::Debug> fmt::Debug for Impaired<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("Impaired"))
            .field("inner", &self.inner)
            .field("outgoing", &self.conditions(Direction::Outgoing))
            .field("incoming", &self.conditions(Direction::Incoming))
            .finish_non_exhaustive()
    }
}
