//! The handle through which a test builds and runs an in-memory network.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use super::world::World;
use super::{Conditions, Counters, Datagram, LinkId, Socket};
use crate::Time;

type Filter = Box<dyn FnMut(&Datagram) -> bool + Send>;

struct Shared {
    world: Mutex<World>,
    /// Under a lock of its own, so that the filter can use the network.
    filter: Mutex<Option<Filter>>,
}

/// A network in memory, on a virtual clock. Clones are handles to the same network.
///
/// Any address can be bound. Datagrams arrive at once, unless a [`route`](Self::route) leads them over a
/// link. Time passes only in [`advance`](Self::advance) and while a host waits on its [`Socket`]; neither
/// sleeps. The same seed and the same calls give the same run.
///
/// A [`LinkId`] from another network names the wrong link or causes a panic.
#[derive(Clone)]
pub struct Network(Arc<Shared>);

impl Network {
    /// An empty network whose clock shows [`Time::ZERO`].
    pub fn new(seed: u64) -> Self {
        Self::starting_at(seed, Time::ZERO)
    }

    /// An empty network whose clock shows `now`.
    pub fn starting_at(seed: u64, now: Time) -> Self {
        Self(Arc::new(Shared { world: Mutex::new(World::new(seed, now)), filter: Mutex::new(None) }))
    }

    /// Opens a socket. Port 0 picks a free port. A socket on the unspecified address gets what is sent to
    /// its port at any address, and `[::]` gets IPv4 too. What is sent to 255.255.255.255 reaches every socket
    /// on its port that takes IPv4.
    ///
    /// # Errors
    ///
    /// [`AddrInUse`](io::ErrorKind::AddrInUse) if the address is taken.
    pub fn bind(&self, address: SocketAddr) -> io::Result<Socket> {
        let address = self.world().bind(address)?;
        Ok(Socket::new(self.clone(), address))
    }

    /// The virtual time.
    pub fn now(&self) -> Time {
        self.world().now
    }

    /// Lets time pass, and datagrams arrive.
    pub fn advance(&self, duration: Duration) {
        self.advance_to(self.now() + duration);
    }

    /// Lets time pass until `time`, if that is later. [`Time::NEVER`] stops at the last delivery.
    pub fn advance_to(&self, time: Time) {
        let mut world = self.world();
        while world.step(time) {}
    }

    /// No datagram comes out of a link before this; `None` if all links are empty.
    pub fn next_delivery(&self) -> Option<Time> {
        self.world().next_delivery().map(|(time, _)| time)
    }

    /// Makes a link, for [`route`](Self::route) or [`chain`](Self::chain).
    pub fn add_link(&self, conditions: Conditions) -> LinkId {
        self.world().add_link(conditions)
    }

    /// Makes the two directions of one path. Their stalls, dropouts, steps and wandering happen together.
    pub fn add_link_pair(&self, conditions: [Conditions; 2]) -> [LinkId; 2] {
        self.world().add_link_pair(conditions)
    }

    /// Leads datagrams from port `from` to port `to` over `link`; `None` is any port. An exact pair wins
    /// over a match of `from` alone, and that over `to` alone. Routes over one link share its rate and queue.
    pub fn route(&self, from: Option<u16>, to: Option<u16>, link: LinkId) {
        self.world().routes.insert((from, to), link);
    }

    /// Feeds what leaves `link` into `next`, so that flows with different delays can share a bottleneck.
    ///
    /// # Panics
    ///
    /// If that closes a loop.
    pub fn chain(&self, link: LinkId, next: LinkId) {
        self.world().chain(link, next);
    }

    /// The conditions of `link`.
    pub fn conditions(&self, link: LinkId) -> Conditions {
        self.world().link(link).conditions()
    }

    /// Changes `link`. This applies to what is queued, but not to what is already in flight.
    pub fn set_conditions(&self, link: LinkId, conditions: Conditions) {
        let mut world = self.world();
        let now = world.now;
        world.link(link).set_conditions(now, conditions);
        world.release(link);
    }

    /// What `link` has done so far.
    pub fn counters(&self, link: LinkId) -> Counters {
        let mut world = self.world();
        let now = world.now;
        world.link(link).counters(now)
    }

    /// Shows `filter` each datagram as it is sent, and drops those for which it returns false. It may use
    /// the network, except to send or to set a filter.
    pub fn set_filter(&self, filter: impl FnMut(&Datagram) -> bool + Send + 'static) {
        *lock(&self.0.filter) = Some(Box::new(filter));
    }

    /// Sends a datagram from any address, through the filter and over its route.
    pub fn send(&self, datagram: Datagram) {
        if lock(&self.0.filter).as_mut().is_none_or(|filter| filter(&datagram)) {
            self.world().send(datagram);
        }
    }

    /// Delivers a datagram from any address now, past the filter and the links.
    pub fn inject(&self, datagram: Datagram) {
        self.world().deliver(datagram);
    }

    pub(super) fn world(&self) -> MutexGuard<'_, World> {
        lock(&self.0.world)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Network").field("now", &self.now()).finish_non_exhaustive()
    }
}

/// Sockets are dropped while a failed test unwinds, and must not panic again.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
