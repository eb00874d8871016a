//! One end of an in-memory network.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Datagram, Network, SocketCounters};
use crate::Time;
use crate::net::{Backlog, Inbox, Nudge, Outbox, Route, Transport};

/// How many datagrams one [`Transport::receive`] hands over.
pub(super) const RECEIVE_BATCH: usize = 64;
const ENDLESS_WAIT: &str = "a wait without a timeout on a simulated network would never end: \
    no datagram is on its way, and no other host runs during a wait";

/// A [`Transport`] on a [`Network`], from [`Network::bind`]. Dropping it frees its address.
///
/// Like an ENet socket on Linux, it holds about 200 full datagrams or 500 tiny ones, and drops the rest.
/// Waiting on it moves the network's clock, and no other host runs meanwhile. A wait without a deadline therefore
/// fails, with [`Deadlock`](io::ErrorKind::Deadlock), once nothing is on its way.
#[derive(Debug)]
pub struct Socket {
    network: Network,
    address: SocketAddr,
    nudged: Arc<AtomicBool>,
}

impl Socket {
    pub(super) fn new(network: Network, address: SocketAddr) -> Self {
        Self { network, address, nudged: Arc::default() }
    }

    /// The network that it is on.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The datagram that sending `data` along `route` makes. A socket on the unspecified address sends from
    /// the route's local address, or else from the loopback address.
    pub fn datagram(&self, route: Route, data: Vec<u8>) -> Datagram {
        let to = route.remote.ip().to_canonical();
        let to = if to.is_unspecified() { loopback_like(to) } else { to };
        let from = match self.address.ip() {
            any if any.is_unspecified() => route.local.unwrap_or(loopback_like(to)),
            bound => bound,
        };
        Datagram { from: (from, self.address.port()).into(), to: (to, route.remote.port()).into(), data }
    }

    /// The route that `datagram` came by, and that an answer takes.
    pub fn route(&self, datagram: &Datagram) -> Route {
        let called = datagram.to.ip();
        let local = (self.address.ip().is_unspecified() && called != Ipv4Addr::BROADCAST).then_some(called);
        Route { remote: datagram.from, local }
    }

    /// Sends one datagram.
    pub fn send_to(&self, data: &[u8], remote: SocketAddr) {
        self.network.send(self.datagram(Route { remote, local: None }, data.to_vec()));
    }

    /// Takes the oldest datagram that has arrived.
    pub fn take(&self) -> Option<Datagram> {
        self.take_if(|_| true)
    }

    /// Takes the oldest datagram if it is `wanted`, which must not use the network.
    pub fn take_if(&self, wanted: impl FnOnce(&Datagram) -> bool) -> Option<Datagram> {
        self.network.world().buffer(self.address).pop_if(wanted)
    }

    /// Sizes the receive buffer in Linux's terms, where a full datagram takes 2,304 bytes.
    pub fn set_receive_buffer(&self, bytes: usize) {
        self.network.world().buffer(self.address).capacity = bytes;
    }

    /// What has arrived so far.
    pub fn counters(&self) -> SocketCounters {
        self.network.world().buffer(self.address).counters
    }
}

impl Transport for Socket {
    fn local_address(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }

    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        while let Some((route, data)) = outbox.front() {
            self.network.send(self.datagram(route, data.to_vec()));
            outbox.pop_front();
        }
        Ok(())
    }

    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        for _ in 0..RECEIVE_BATCH {
            let Some(datagram) = self.take() else { return Ok(Backlog::Drained) };
            inbox.push(self.route(&datagram), &datagram.data);
        }
        Ok(Backlog::More)
    }

    fn wait(&mut self, _now: Time, deadline: Time) -> io::Result<()> {
        if !self.nudged.swap(false, Ordering::AcqRel) {
            let mut world = self.network.world();
            while world.buffer(self.address).counters.waiting == 0 && world.step(deadline) {}
            if deadline == Time::NEVER && world.buffer(self.address).counters.waiting == 0 {
                return Err(io::Error::new(io::ErrorKind::Deadlock, ENDLESS_WAIT));
            }
        }
        Ok(())
    }

    fn nudge(&self) -> Nudge {
        let nudged = Arc::clone(&self.nudged);
        Arc::new(move || {
            nudged.store(true, Ordering::Release);
            Ok(())
        })
    }

    fn now(&self) -> Time {
        self.network.now()
    }

    fn random(&mut self) -> u32 {
        self.network.world().host_random.u32(..)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.network.world().unbind(self.address);
    }
}

/// The loopback address of the same family.
fn loopback_like(ip: IpAddr) -> IpAddr {
    if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
}
