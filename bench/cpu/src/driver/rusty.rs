//! The driver for rusty_enet, which is stock ENet translated to Rust.

use std::hint::black_box;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;

use enet_bench_common::driver::{CHANNELS, Coder, Event, Host, Library, Mode, Settings};
use rusty_enet::consts::{PEER_PACKET_THROTTLE_ACCELERATION, PEER_PACKET_THROTTLE_INTERVAL};
use rusty_enet::{Compressor, EventNoRef, HostSettings, Packet, PeerID, RangeCoder};
use socket2::SockRef;

/// What stock asks for. rusty_enet leaves it to its user.
const SOCKET_BUFFER: usize = 256 << 10;

pub struct RustyEnet;

impl Library for RustyEnet {
    fn host(&self, settings: Settings) -> Box<dyn Host + '_> {
        assert!(!settings.intercept, "rusty_enet has no intercept hook");
        let socket = UdpSocket::bind((settings.ip(), 0)).expect("a port is free");
        SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER).expect("the socket is open");
        SockRef::from(&socket).set_send_buffer_size(SOCKET_BUFFER).expect("the socket is open");
        let settings = HostSettings {
            peer_limit: settings.slots,
            channel_limit: CHANNELS,
            compressor: settings.compress.then(|| Box::new(RangeCoder::new()) as _),
            checksum: settings.checksum.then(|| Box::new(rusty_enet::crc32) as _),
            ..HostSettings::default()
        };
        let host = rusty_enet::Host::new(socket, settings).expect("the settings are valid");
        Box::new(RustyHost { host, received: None })
    }

    fn cycle_packet(&self, data: &[u8]) {
        black_box(Packet::reliable(data));
    }

    fn crc32(&self, data: &[u8]) -> u32 {
        rusty_enet::crc32(&[data])
    }

    fn range_coder(&self) -> Box<dyn Coder + '_> {
        Box::new(RustyCoder(RangeCoder::new()))
    }
}

struct RustyHost {
    host: rusty_enet::Host<UdpSocket>,
    received: Option<Packet>,
}

impl RustyHost {
    fn next_event(&mut self) -> Option<EventNoRef> {
        self.host.service().expect("the socket works").map(rusty_enet::Event::no_ref)
    }

    /// rusty_enet never blocks, so its users wait like this.
    fn wait(&self, timeout_ms: u32) {
        let mut socket =
            libc::pollfd { fd: self.host.socket().as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the one entry outlives the call.
        unsafe { libc::poll(&mut socket, 1, timeout_ms as i32) };
    }
}

impl Host for RustyHost {
    fn socket(&self) -> std::os::fd::BorrowedFd<'_> {
        std::os::fd::AsFd::as_fd(self.host.socket())
    }

    fn port(&self) -> u16 {
        self.host.socket().local_addr().expect("the socket is bound").port()
    }

    fn connect(&mut self, port: u16) -> usize {
        self.host.connect((Ipv4Addr::LOCALHOST, port).into(), CHANNELS, 0).expect("a slot is free").id().0
    }

    fn send(&mut self, peer: usize, channel: u8, mode: Mode, data: &[u8]) {
        self.host.peer_mut(PeerID(peer)).send(channel, &packet(mode, data)).expect("the peer is connected");
    }

    fn broadcast(&mut self, channel: u8, mode: Mode, data: &[u8]) {
        self.host.broadcast(channel, &packet(mode, data));
    }

    fn flush(&mut self) {
        self.host.flush();
    }

    fn hold_throttle(&mut self, peer: usize) {
        let (interval, acceleration) = (PEER_PACKET_THROTTLE_INTERVAL, PEER_PACKET_THROTTLE_ACCELERATION);
        self.host.peer_mut(PeerID(peer)).set_throttle(interval, acceleration, 0);
    }

    fn stop_pinging(&mut self, peer: usize) {
        self.host.peer_mut(PeerID(peer)).set_ping_interval(u32::MAX / 2);
    }

    fn disconnect(&mut self, peer: usize) {
        self.host.peer_mut(PeerID(peer)).disconnect(0);
    }

    fn service(&mut self, timeout_ms: u32) -> Option<Event<'_>> {
        self.received = None;
        let mut event = self.next_event();
        if event.is_none() && timeout_ms > 0 {
            self.wait(timeout_ms);
            event = self.next_event();
        }
        Some(match event? {
            EventNoRef::Connect { peer, .. } => Event::Connect { peer: peer.0 },
            EventNoRef::Disconnect { peer, .. } => Event::Disconnect { peer: peer.0 },
            EventNoRef::Receive { peer, channel_id, packet } => Event::Receive {
                peer: peer.0,
                channel: channel_id,
                data: self.received.insert(packet).data(),
            },
        })
    }
}

fn packet(mode: Mode, data: &[u8]) -> Packet {
    match mode {
        Mode::Reliable => Packet::reliable(data),
        Mode::Unreliable => Packet::always_unreliable(data),
        Mode::Unsequenced => Packet::always_unreliable_unsequenced(data),
    }
}

struct RustyCoder(RangeCoder);

impl Coder for RustyCoder {
    fn compress(&mut self, data: &[u8], output: &mut [u8]) -> usize {
        self.0.compress(&[data], data.len(), output)
    }

    fn decompress(&mut self, data: &[u8], output: &mut [u8]) -> usize {
        self.0.decompress(data, output)
    }
}
