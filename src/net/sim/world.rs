//! The state of an in-memory network: its clock, links, routes and receive buffers.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;

use fastrand::Rng;

use super::Conditions;
use super::link::{Link, Payload};
use crate::Time;

/// Linux's default range.
const EPHEMERAL_PORTS: RangeInclusive<u16> = 32768..=60999;
/// What Linux grants by default when ENet asks for 256 KiB.
const RECEIVE_BUFFER_BYTES: usize = 2 * 212_992;

/// A datagram on a [`Network`](super::Network).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datagram {
    /// The sender.
    pub from: SocketAddr,
    /// The address that it was sent to.
    pub to: SocketAddr,
    /// The UDP payload.
    pub data: Vec<u8>,
}

impl Payload for Datagram {
    fn length(&self) -> usize {
        self.data.len()
    }
}

/// Names a link of the [`Network`](super::Network) that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkId(usize);

/// What has reached a [`Socket`](super::Socket) so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SocketCounters {
    /// Datagrams that got into the receive buffer.
    pub received: u64,
    /// Their bytes, without headers.
    pub received_bytes: u64,
    /// Datagrams dropped because the buffer was full.
    pub overflowed: u64,
    /// Datagrams in the buffer now.
    pub waiting: u64,
}

#[derive(Debug)]
pub(super) struct ReceiveBuffer {
    pub(super) capacity: usize,
    pub(super) counters: SocketCounters,
    used: usize,
    datagrams: VecDeque<Datagram>,
}

impl ReceiveBuffer {
    /// Linux charges a socket for the block that holds a datagram and its headers, and for the block's
    /// descriptor: 832 bytes for a tiny datagram and 2,304 for a full one.
    fn charge(datagram: &Datagram) -> usize {
        let block = datagram.data.len() + 384;
        256 + if block <= 576 { 576 } else { block.next_power_of_two() }
    }

    fn push(&mut self, datagram: Datagram) {
        let used = self.used + Self::charge(&datagram);
        if used > self.capacity && !self.datagrams.is_empty() {
            self.counters.overflowed += 1;
            return;
        }
        self.used = used;
        self.counters.received += 1;
        self.counters.received_bytes += datagram.data.len() as u64;
        self.counters.waiting += 1;
        self.datagrams.push_back(datagram);
    }

    pub(super) fn pop_if(&mut self, wanted: impl FnOnce(&Datagram) -> bool) -> Option<Datagram> {
        self.datagrams.front().filter(|datagram| wanted(datagram))?;
        let datagram = self.datagrams.pop_front()?;
        self.used -= Self::charge(&datagram);
        self.counters.waiting -= 1;
        Some(datagram)
    }
}

#[derive(Debug)]
struct Hop {
    link: Link<Datagram>,
    next: Option<LinkId>,
}

#[derive(Debug)]
pub(super) struct World {
    pub(super) now: Time,
    /// By source and destination port; `None` matches any.
    pub(super) routes: BTreeMap<(Option<u16>, Option<u16>), LinkId>,
    random: Rng,
    /// Apart from that of the links, so that a further host changes nothing on them.
    pub(super) host_random: Rng,
    hops: Vec<Hop>,
    /// The sockets on each port. Either one has the unspecified address, or all have different ones.
    ports: BTreeMap<u16, Vec<(IpAddr, ReceiveBuffer)>>,
    next_ephemeral_port: u16,
}

impl World {
    pub(super) fn new(seed: u64, now: Time) -> Self {
        Self {
            now,
            routes: BTreeMap::new(),
            random: Rng::with_seed(seed),
            host_random: Rng::with_seed(!seed),
            hops: Vec::new(),
            ports: BTreeMap::new(),
            next_ephemeral_port: *EPHEMERAL_PORTS.start(),
        }
    }

    pub(super) fn add_link(&mut self, conditions: Conditions) -> LinkId {
        let link = Link::new(self.now, conditions, self.random.fork());
        self.add_hop(link)
    }

    pub(super) fn add_link_pair(&mut self, conditions: [Conditions; 2]) -> [LinkId; 2] {
        Link::pair(self.now, conditions, &mut self.random).map(|link| self.add_hop(link))
    }

    fn add_hop(&mut self, link: Link<Datagram>) -> LinkId {
        self.hops.push(Hop { link, next: None });
        LinkId(self.hops.len() - 1)
    }

    pub(super) fn link(&mut self, link: LinkId) -> &mut Link<Datagram> {
        &mut self.hops[link.0].link
    }

    pub(super) fn chain(&mut self, link: LinkId, next: LinkId) {
        let mut downstream = std::iter::successors(Some(next), |hop| self.hops[hop.0].next);
        assert!(downstream.all(|hop| hop != link), "links cannot be chained into a loop");
        self.hops[link.0].next = Some(next);
    }

    pub(super) fn bind(&mut self, mut address: SocketAddr) -> io::Result<SocketAddr> {
        if address.port() == 0 {
            address.set_port(self.free_port().ok_or(io::ErrorKind::AddrInUse)?);
        }
        let ip = address.ip();
        let sockets = self.ports.entry(address.port()).or_default();
        if sockets.iter().any(|(other, _)| accepts(*other, ip) || accepts(ip, *other)) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        let (counters, datagrams) = Default::default();
        sockets.push((ip, ReceiveBuffer { capacity: RECEIVE_BUFFER_BYTES, counters, used: 0, datagrams }));
        Ok(address)
    }

    /// Ports are used in turn, so that a new socket does not get what was sent to the last one.
    fn free_port(&mut self) -> Option<u16> {
        let later = self.next_ephemeral_port..=*EPHEMERAL_PORTS.end();
        let port = later.chain(EPHEMERAL_PORTS).find(|port| !self.ports.contains_key(port))?;
        self.next_ephemeral_port = port + 1;
        Some(port)
    }

    pub(super) fn unbind(&mut self, address: SocketAddr) {
        if let Some(sockets) = self.ports.get_mut(&address.port()) {
            sockets.retain(|(ip, _)| *ip != address.ip());
            if sockets.is_empty() {
                self.ports.remove(&address.port());
            }
        }
    }

    pub(super) fn buffer(&mut self, address: SocketAddr) -> &mut ReceiveBuffer {
        let mut sockets = self.ports.get_mut(&address.port()).into_iter().flatten();
        &mut sockets.find(|(ip, _)| *ip == address.ip()).expect("a socket is bound while it lives").1
    }

    pub(super) fn send(&mut self, datagram: Datagram) {
        let (from, to) = (Some(datagram.from.port()), Some(datagram.to.port()));
        let patterns = [(from, to), (from, None), (None, to), (None, None)];
        let link = patterns.iter().find_map(|pattern| self.routes.get(pattern));
        self.forward(link.copied(), datagram);
    }

    fn forward(&mut self, link: Option<LinkId>, datagram: Datagram) {
        match link {
            Some(link) => {
                self.hops[link.0].link.push(self.now, datagram);
                self.release(link);
            }
            None => self.deliver(datagram),
        }
    }

    /// Passes on all that has come out of `link`.
    pub(super) fn release(&mut self, link: LinkId) {
        while let Some(datagram) = self.hops[link.0].link.pop(self.now) {
            self.forward(self.hops[link.0].next, datagram);
        }
    }

    pub(super) fn deliver(&mut self, datagram: Datagram) {
        let mut sockets = self.ports.get_mut(&datagram.to.port()).into_iter().flatten();
        let to = datagram.to.ip();
        if to == Ipv4Addr::BROADCAST {
            sockets
                .filter(|(ip, _)| ip.is_ipv4() || ip.is_unspecified())
                .for_each(|(_, buffer)| buffer.push(datagram.clone()));
        } else if let Some((_, buffer)) = sockets.find(|(ip, _)| accepts(*ip, to)) {
            buffer.push(datagram);
        }
    }

    pub(super) fn next_delivery(&self) -> Option<(Time, LinkId)> {
        let arrivals = self.hops.iter().enumerate().map(|(index, hop)| (hop.link.next_arrival(), index));
        arrivals.min().filter(|(time, _)| *time != Time::NEVER).map(|(time, index)| (time, LinkId(index)))
    }

    /// Moves the clock to the next delivery and makes it, or else to `limit`. Returns whether there was one.
    pub(super) fn step(&mut self, limit: Time) -> bool {
        let delivery = self.next_delivery().filter(|(time, _)| *time <= limit);
        if let Some((time, link)) = delivery {
            self.now = self.now.max(time);
            self.release(link);
        } else if limit != Time::NEVER {
            self.now = self.now.max(limit);
        }
        delivery.is_some()
    }
}

/// Whether a socket bound to `bound` gets what is sent to `destination`. `[::]` takes IPv4 too, as a host's real socket does.
fn accepts(bound: IpAddr, destination: IpAddr) -> bool {
    bound == destination
        || bound == Ipv6Addr::UNSPECIFIED
        || (bound == Ipv4Addr::UNSPECIFIED && destination.is_ipv4())
}
