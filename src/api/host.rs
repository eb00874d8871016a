//! A socket with its peers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;

use super::config::{channel_count, within};
use super::interface::{Program, Received};
use super::{Checksum, Compressor, Config, Error, Event, Intercepted, Packet, Peer, PeerId, Verdict};
use crate::driver::{Driver, ServiceCall, Step, SystemTransport, Waker, log};
use crate::net::{self, MAX_DATAGRAM, Route, Transport, UdpTransport};
use crate::protocol::{self, Slot};
use crate::{Bandwidth, Delivery, PeerState, Time};

/// An end of any number of connections, whether it calls or is called.
///
/// Nothing happens between calls: there are no threads. Dropping a host resets its peers.
pub struct Host<T: Transport = SystemTransport> {
    driver: Box<Driver<Program, T>>,
    /// Tells this host's handles from those of others.
    id: u32,
    intercepted: Vec<u8>,
}

impl Host {
    /// Listens on `address`. `0.0.0.0` is every IPv4 address, and `[::]` every address of both versions.
    ///
    /// # Errors
    /// [`Error::Bind`] if the port is taken; [`Error::OutOfRange`]; [`Error::Environment`].
    pub fn server(address: SocketAddr, config: Config) -> Result<Self, Error> {
        Self::on_socket(
            UdpTransport::bind(address).map_err(|source| Error::Bind { address, source })?,
            config,
        )
    }

    /// Opens a port of the system's choice, for calling IPv4 and, where the system has it, IPv6.
    ///
    /// # Errors
    /// As for [`server`](Self::server).
    pub fn client(config: Config) -> Result<Self, Error> {
        match UdpTransport::bind((Ipv6Addr::UNSPECIFIED, 0).into()) {
            Ok(socket) => Self::on_socket(socket, config),
            Err(_) => Self::server((Ipv4Addr::UNSPECIFIED, 0).into(), config),
        }
    }

    fn on_socket(socket: UdpTransport, config: Config) -> Result<Self, Error> {
        let transport = SystemTransport::from_environment(socket).map_err(Error::Environment)?;
        Self::build(transport, config, SystemTransport::description)
    }
}

impl<T: Transport> Host<T> {
    /// A host on any transport, such as those of [`net::sim`].
    ///
    /// # Errors
    /// [`Error::OutOfRange`].
    pub fn with_transport(transport: T, config: Config) -> Result<Self, Error> {
        Self::build(transport, config, |_| "the program's own transport")
    }

    fn build(transport: T, config: Config, describe: fn(&T) -> &'static str) -> Result<Self, Error> {
        static HOSTS: AtomicU32 = AtomicU32::new(0);
        let driver = Box::new(Driver::new(Program::new(config.settings()?), config.peers, transport));
        log::start(&driver, describe);
        Ok(Self { driver, id: HOSTS.fetch_add(1, Ordering::Relaxed), intercepted: Vec::new() })
    }

    /// Calls `address`, asking for `channels` channels. The remote's connect event gets `data`; ours, or a
    /// disconnect event, tells how it went. `0.0.0.0` and `[::]` mean this machine.
    ///
    /// # Errors
    /// [`Error::NoFreeSlot`], [`Error::WrongFamily`] or [`Error::OutOfRange`].
    pub fn connect(&mut self, address: SocketAddr, channels: usize, data: u32) -> Result<PeerId, Error> {
        let channels = channel_count("channels", channels)?;
        within("the port", address.port().into(), 1..=u16::MAX.into())?;
        let address = self.reachable(address)?;
        let slot = self.driver.connect(address, channels, data).or(Err(Error::NoFreeSlot))?;
        Ok(self.id_of(slot))
    }

    /// As [`connect`](Self::connect), to `"name:port"`. The lookup blocks. If the name has several addresses, the
    /// call tries the next whenever one has not answered in time. IPv4 goes first, since stock ENet speaks nothing
    /// else, and then the two versions take turns.
    ///
    /// # Errors
    /// [`Error::Lookup`], or as for [`connect`](Self::connect).
    pub fn connect_by_name(&mut self, target: &str, channels: usize, data: u32) -> Result<PeerId, Error> {
        let found = net::lookup(target).map_err(Error::Lookup)?;
        let addresses =
            interleave(found.iter().filter_map(|&address| self.reachable(address).ok()).collect());
        // With none that is reachable, this gives the error that says so.
        let peer = self.connect(*addresses.first().unwrap_or(&found[0]), channels, data)?;
        self.driver
            .endpoint
            .update(peer.index(), |connection, _| connection.set_other_addresses(addresses[1..].into()));
        Ok(peer)
    }

    /// Sends, receives and keeps the timers until there is an event, for at most `timeout`.
    /// [`Duration::MAX`] waits for ever.
    ///
    /// # Errors
    /// [`Error::Io`], only if the transport itself is broken.
    #[inline(always)]
    pub fn service(&mut self, timeout: Duration) -> Result<Option<Event>, Error> {
        match self.check_events() {
            None => self.run(timeout),
            event => Ok(event),
        }
    }

    #[inline(never)]
    fn run(&mut self, timeout: Duration) -> Result<Option<Event>, Error> {
        let mut call = ServiceCall::new(timeout, true);
        loop {
            match self.driver.step(&mut call)? {
                Step::Release => self.driver.endpoint.context.released.clear(),
                Step::Intercept => self.intercept()?,
                Step::Wait(deadline) => self.wait(deadline)?,
                Step::Event(event) => return Ok(Some(self.convert(event))),
                Step::Done => return Ok(None),
            }
        }
    }

    fn wait(&mut self, latest: Time) -> io::Result<()> {
        let (now, deadline) = self.driver.plan_wait(latest);
        self.driver.transport.wait(now, deadline)?;
        self.driver.on_woken();
        // No Rust program is tuned to stock's habit of neglecting its timers during a wait.
        self.driver.note_call();
        Ok(())
    }

    /// An event that is already waiting, without sending or receiving.
    #[inline(always)]
    pub fn check_events(&mut self) -> Option<Event> {
        let event = self.driver.next_event()?;
        Some(self.convert(event))
    }

    /// Sends what is queued now, instead of in the next service call.
    ///
    /// # Errors
    /// [`Error::Io`].
    pub fn flush(&mut self) -> Result<(), Error> {
        let outcome = self.driver.flush();
        self.driver.endpoint.context.released.clear();
        Ok(outcome?)
    }

    /// How long an outside event loop may wait for the socket to become readable before it calls
    /// [`service`](Self::service) again. `None` means for ever. Ask again after any other call.
    ///
    /// It is zero while datagrams may be left unread, so an edge-triggered loop works too.
    pub fn next_timeout(&mut self) -> Option<Duration> {
        self.driver.time_until_service()
    }

    /// A way for other threads to end a service call that is waiting.
    pub fn waker(&self) -> Waker {
        self.driver.waker.clone()
    }

    /// The connection that `id` names.
    ///
    /// # Errors
    /// [`Error::StalePeer`].
    #[inline]
    pub fn peer(&mut self, id: PeerId) -> Result<Peer<'_, T>, Error> {
        let (endpoint, slot) = (&self.driver.endpoint, id.index());
        if id.host != self.id
            || id.generation != endpoint.slots.generation(slot)
            || endpoint.state(slot) == PeerState::Disconnected
        {
            return Err(Error::StalePeer);
        }
        Ok(Peer { driver: &mut self.driver, slot })
    }

    /// The peers that are connected now, by slot. The host is free for other calls while they are visited.
    pub fn peers(&self) -> impl ExactSizeIterator<Item = PeerId> + use<T> {
        let endpoint = &self.driver.endpoint;
        let slots = std::iter::successors(endpoint.slots.first_used_from(0), |slot| {
            endpoint.slots.first_used_from(slot + 1)
        });
        let connected = slots.filter(|&slot| endpoint.state(slot) == PeerState::Connected);
        connected.map(|slot| self.id_of(slot)).collect::<Vec<_>>().into_iter()
    }

    /// Short for [`peer`](Self::peer) and [`Peer::send`].
    ///
    /// # Errors
    /// As for those two.
    #[inline(always)]
    pub fn send(
        &mut self,
        peer: PeerId,
        channel: u8,
        delivery: Delivery,
        data: impl Into<Packet>,
    ) -> Result<(), Error> {
        self.peer(peer)?.send(channel, delivery, data)
    }

    /// Queues one packet for every connected peer that has `channel`, and says how many those are.
    ///
    /// # Errors
    /// [`Error::PacketTooLarge`] if it is for any of them. The others still get it.
    pub fn broadcast(
        &mut self,
        channel: u8,
        delivery: Delivery,
        data: impl Into<Packet>,
    ) -> Result<usize, Error> {
        let (data, mut outcome, mut next) = (Bytes::from(data.into()), Ok(0), 0);
        while let Some(slot) = self.driver.endpoint.slots.first_used_from(next) {
            match (Peer { driver: &mut self.driver, slot }).send(channel, delivery, data.clone()) {
                Ok(()) => outcome = outcome.map(|count| count + 1),
                Err(error @ Error::PacketTooLarge { .. }) => outcome = Err(error),
                Err(_) => {}
            }
            next = slot + 1;
        }
        outcome
    }

    /// Sends `data` as a bare datagram from this host's port, as NAT traversal needs to.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless it has 1 to 4,096 bytes; [`Error::WrongFamily`]; [`Error::Io`].
    pub fn send_raw(&mut self, address: SocketAddr, data: &[u8]) -> Result<(), Error> {
        within("the datagram's length", data.len(), 1..=MAX_DATAGRAM)?;
        Ok(self.driver.send_raw(Route { remote: self.reachable(address)?, local: None }, data)?)
    }

    /// Sets the most channels that later callers are granted.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless it is 1 to 255.
    pub fn set_channel_limit(&mut self, limit: usize) -> Result<(), Error> {
        self.program().settings.channel_limit = channel_count("channel_limit", limit)?;
        Ok(())
    }

    /// Changes [`Config::bandwidth`]. Peers hear of it within a second.
    pub fn set_bandwidth(&mut self, bandwidth: Bandwidth) {
        self.program().settings.bandwidth = bandwidth;
        self.driver.endpoint.bandwidth.must_announce = true;
    }

    /// Sets or removes the checksum, for all peers.
    pub fn set_checksum(&mut self, checksum: Option<Checksum>) {
        self.program().checksum = checksum;
    }

    /// Sets or removes the compressor, for all peers: `Some(RangeCoder::new())` is ENet's own.
    pub fn set_compressor(&mut self, compressor: Option<Box<dyn Compressor>>) {
        self.program().compressor = compressor;
    }

    /// Shows every datagram to `hook` before the protocol sees it.
    pub fn set_intercept(&mut self, hook: impl FnMut(Intercepted<'_>) -> Verdict + Send + 'static) {
        self.program().intercept = Some(Box::new(hook));
    }

    /// Removes the intercept hook.
    pub fn clear_intercept(&mut self) {
        self.program().intercept = None;
    }

    /// The address that the host listens on.
    ///
    /// # Errors
    /// [`Error::Io`].
    pub fn local_address(&self) -> Result<SocketAddr, Error> {
        Ok(self.driver.transport.local_address()?)
    }

    /// The transport, which for an event loop leads to the socket.
    pub fn transport(&self) -> &T {
        &self.driver.transport
    }

    /// The transport, for changing a simulated link while it runs.
    pub fn transport_mut(&mut self) -> &mut T {
        &mut self.driver.transport
    }

    fn program(&mut self) -> &mut Program {
        &mut self.driver.endpoint.context.interface
    }

    #[inline]
    fn id_of(&self, slot: Slot) -> PeerId {
        PeerId { slot: slot as u16, generation: self.driver.endpoint.slots.generation(slot), host: self.id }
    }

    /// `address` as answers from it will show it, if this host's socket can reach it.
    fn reachable(&self, mut address: SocketAddr) -> Result<SocketAddr, Error> {
        address.set_ip(match address.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            specified => specified,
        });
        let local = self.local_address()?.ip();
        let is_reachable = local.is_ipv4() == address.is_ipv4() || local == Ipv6Addr::UNSPECIFIED;
        if is_reachable { Ok(address) } else { Err(Error::WrongFamily(address)) }
    }

    #[inline(always)]
    fn convert(&mut self, event: protocol::Event<Received>) -> Event {
        match event {
            protocol::Event::Connect { slot, data } => Event::Connect { peer: self.id_of(slot), data },
            protocol::Event::Receive { slot, channel, packet: Received { data, delivery } } => {
                Event::Receive { peer: self.id_of(slot), channel, delivery, data }
            }
            protocol::Event::Disconnect { slot, data, reason } => {
                self.driver.endpoint.context.released.clear();
                Event::Disconnect { peer: self.id_of(slot), data, reason }
            }
        }
    }

    fn intercept(&mut self) -> io::Result<()> {
        let Some((route, datagram)) = self.driver.take_datagram() else { return Ok(()) };
        let data = &mut self.intercepted;
        datagram.clone_into(data);
        let hook = self.driver.endpoint.context.interface.intercept.as_mut();
        match hook.map_or(Verdict::Pass, |hook| hook(Intercepted { from: route.remote, data })) {
            Verdict::Pass => self.driver.accept(route, data),
            Verdict::Consume => {}
            Verdict::Reply => self.driver.send_raw(route, data)?,
        }
        Ok(())
    }
}

/// Orders addresses as RFC 8305 does, by turns from each IP version, but with IPv4 first.
fn interleave(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let (v4, v6): (Vec<_>, Vec<_>) = addresses.into_iter().partition(SocketAddr::is_ipv4);
    (0..v4.len().max(v6.len())).flat_map(|turn| [v4.get(turn), v6.get(turn)]).flatten().copied().collect()
}

impl<T: Transport> Drop for Host<T> {
    fn drop(&mut self) {
        while self.driver.shut_down_next_peer(true) {}
        self.driver.endpoint.context.released.clear();
        super::recycler::clear();
    }
}

impl<T: Transport> fmt::Debug for Host<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut host = formatter.debug_struct("Host");
        host.field("address", &self.local_address().ok())
            .field("connected", &self.peers().len())
            .finish_non_exhaustive()
    }
}
