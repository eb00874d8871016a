//! The driver for this library's Rust API.

use std::hint::black_box;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::DerefMut;
use std::time::Duration;

use enet::codec::{self, RangeCoder};
use enet::{AsyncHost, Checksum, Config, Delivery, Packet, PeerId, Verdict};
use enet_bench_common::driver::{CHANNELS, Coder, Event, Host, Library, Mode, Settings};
use tokio::runtime::Builder;

pub struct RustApi;

impl Library for RustApi {
    fn host(&self, settings: Settings) -> Box<dyn Host + '_> {
        let config = Config { peers: settings.slots, channel_limit: CHANNELS, ..Config::default() };
        let listen = if settings.shared_port.is_some() { enet::Host::shared } else { enet::Host::server };
        let or_ipv6 = |ip: Ipv4Addr| if settings.ipv6 { IpAddr::V6(Ipv6Addr::LOCALHOST) } else { ip.into() };
        let mut host = listen((or_ipv6(settings.ip()), settings.shared_port.unwrap_or(0)).into(), config)
            .expect("the settings are valid");
        host.set_checksum(settings.checksum.then_some(Checksum::Crc32));
        host.set_compressor(settings.compress.then(|| RangeCoder::new() as _));
        if settings.intercept {
            host.set_intercept(|datagram| {
                black_box(datagram.data);
                Verdict::Pass
            });
        }
        let loopback = or_ipv6(Ipv4Addr::LOCALHOST);
        if settings.asynchronous {
            let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
            let host = runtime.block_on(async { AsyncHost::new(host) }).expect("the socket works");
            RustHost::boxed(host, loopback, move |host, timeout| {
                runtime
                    .block_on(async { tokio::time::timeout(timeout, host.next_event()).await })
                    .ok()
                    .transpose()
            })
        } else {
            RustHost::boxed(Box::new(host), loopback, |host, timeout| host.service(timeout))
        }
    }

    fn cycle_packet(&self, data: &[u8]) {
        black_box(Packet::from(data));
    }

    fn crc32(&self, data: &[u8]) -> u32 {
        codec::crc32([data]).to_be()
    }

    fn range_coder(&self) -> Box<dyn Coder + '_> {
        Box::new(RustCoder(RangeCoder::new()))
    }
}

/// A host, blocking or asynchronous, and the way to wait for its next event.
struct RustHost<H, S> {
    host: H,
    service: S,
    loopback: IpAddr,
    /// The latest handle for each slot that has been used.
    peers: Vec<PeerId>,
    received: Option<Packet>,
}

type Serviced = Result<Option<enet::Event>, enet::Error>;

impl<H, S> RustHost<H, S>
where
    H: DerefMut<Target = enet::Host> + 'static,
    S: FnMut(&mut H, Duration) -> Serviced + 'static,
{
    fn boxed(host: H, loopback: IpAddr, service: S) -> Box<dyn Host> {
        Box::new(Self { host, service, loopback, peers: Vec::new(), received: None })
    }

    fn remember(&mut self, peer: PeerId) -> usize {
        self.peers.resize(self.peers.len().max(peer.index() + 1), peer);
        self.peers[peer.index()] = peer;
        peer.index()
    }
}

impl<H, S> Host for RustHost<H, S>
where
    H: DerefMut<Target = enet::Host> + 'static,
    S: FnMut(&mut H, Duration) -> Serviced + 'static,
{
    fn socket(&self) -> std::os::fd::BorrowedFd<'_> {
        std::os::fd::AsFd::as_fd(&*self.host)
    }

    fn port(&self) -> u16 {
        self.host.local_address().expect("the socket is bound").port()
    }

    fn connect(&mut self, port: u16) -> usize {
        let peer = self.host.connect((self.loopback, port).into(), CHANNELS, 0).expect("a slot is free");
        self.remember(peer)
    }

    fn send(&mut self, peer: usize, channel: u8, mode: Mode, data: &[u8]) {
        self.host.send(self.peers[peer], channel, delivery(mode), data).expect("the peer is connected");
    }

    fn broadcast(&mut self, channel: u8, mode: Mode, data: &[u8]) {
        self.host.broadcast(channel, delivery(mode), data).expect("the channel exists");
    }

    fn flush(&mut self) {
        self.host.flush().expect("the socket works");
    }

    fn hold_throttle(&mut self, _: usize) {
        unreachable!("this library is measured with its default throttle");
    }

    fn stop_pinging(&mut self, peer: usize) {
        self.host.peer(self.peers[peer]).expect("the peer is connected").set_ping_interval(Duration::MAX);
    }

    fn disconnect(&mut self, peer: usize) {
        self.host.peer(self.peers[peer]).and_then(|peer| peer.disconnect(0)).expect("the peer is connected");
    }

    fn service(&mut self, timeout_ms: u32) -> Option<Event<'_>> {
        self.received = None;
        Some(
            match (self.service)(&mut self.host, Duration::from_millis(timeout_ms.into()))
                .expect("the socket works")?
            {
                enet::Event::Connect { peer, .. } => Event::Connect { peer: self.remember(peer) },
                enet::Event::Disconnect { peer, .. } => Event::Disconnect { peer: peer.index() },
                enet::Event::Receive { peer, channel, data, .. } => {
                    Event::Receive { peer: peer.index(), channel, data: self.received.insert(data) }
                }
            },
        )
    }
}

fn delivery(mode: Mode) -> Delivery {
    match mode {
        Mode::Reliable => Delivery::Reliable,
        Mode::Unreliable => Delivery::UnreliableFragments,
        Mode::Unsequenced => Delivery::UnsequencedFragments,
    }
}

struct RustCoder(Box<RangeCoder>);

impl Coder for RustCoder {
    fn compress(&mut self, data: &[u8], output: &mut [u8]) -> usize {
        self.0.compress([data], output).expect("the output has room")
    }

    fn decompress(&mut self, data: &[u8], output: &mut [u8]) -> usize {
        self.0.decompress(data, output).expect("the input is the coder's own")
    }
}
