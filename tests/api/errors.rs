//! Each error names its cause.

use std::fmt::Debug;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use enet::Delivery::Reliable;
use enet::net::sim::Network;
use enet::net::{Backlog, Inbox, Nudge, Outbox, Transport};
use enet::{Config, DisconnectReason, Error, Host, Time};

use crate::pair::{Pair, address};

#[track_caller]
fn says(outcome: Result<impl Debug, Error>, expected: &str) {
    // This is the form in which errors travel through `?` and between threads.
    let error: Box<dyn std::error::Error + Send + Sync> = outcome.unwrap_err().into();
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_setting_out_of_range_is_named() {
    let create = |config| Host::with_transport(Network::new(0).bind(address("10.0.0.1:1")).unwrap(), config);
    let usual = Config::default();
    says(create(Config { peers: 0, ..usual }), "peers is 0, but must be from 1 to 65535");
    says(create(Config { peers: 1 << 30, ..usual }), "peers is 1073741824, but must be from 1 to 65535");
    says(create(Config { mtu: 575, ..usual }), "mtu is 575, but must be from 576 to 4096");
    says(create(Config { channel_limit: 256, ..usual }), "channel_limit is 256, but must be from 1 to 255");
    says(
        create(Config { maximum_waiting_data: 0, ..usual }),
        "maximum_waiting_data is 0, but must be at least 1",
    );
    let mut host = create(Config { peers: 4095, mtu: 4096, ..usual }).unwrap();
    says(host.set_channel_limit(0), "channel_limit is 0, but must be from 1 to 255");
}

#[test]
fn a_call_that_cannot_be_made_takes_no_slot() {
    let mut pair = Pair::apart(Config::default(), Config { peers: 1, ..Config::default() });
    let (server, host) = (pair.server.address(), &mut pair.client.host);
    says(host.connect(server, 0, 0), "channels is 0, but must be from 1 to 255");
    says(host.connect(address("10.0.0.1:0"), 1, 0), "the port is 0, but must be from 1 to 65535");
    says(host.connect(address("[::1]:7"), 1, 0), "this host's socket has the wrong IP version for [::1]:7");
    says(host.connect_by_name("x", 1, 0), "cannot look up \"x\": the port is missing, as in localhost:7777");
    says(host.send_raw(server, &[]), "the datagram's length is 0, but must be from 1 to 4096");
    let peer = host.connect(server, 1, 0).unwrap();
    says(host.connect(server, 1, 0), "every peer slot of this host is in use");
    says(host.send(peer, 0, Reliable, "early"), "the peer is not connected: its state is Connecting");
}

#[test]
fn a_refused_packet_leaves_the_connection_as_it_was() {
    let mut pair = Pair::with(Config::default(), Config { maximum_packet_size: 10, ..Config::default() });
    let (peer, host) = (pair.client.id(), &mut pair.client.host);
    let no_channel = "there is no channel 2: the connection has 2, counted from 0";
    says(host.send(peer, 2, Reliable, "astray"), no_channel);
    says(host.peer(peer).unwrap().channel_statistics(2), no_channel);
    says(host.send(peer, 0, Reliable, vec![0; 11]), "a packet of 11 bytes is over the limit of 10");
    says(host.broadcast(0, Reliable, vec![0; 11]), "a packet of 11 bytes is over the limit of 10");
    says(pair.server.host.peer(peer), "the peer's connection has ended, or belongs to another host");
    pair.client.send(Reliable, "fine");
    pair.run(100);
    assert_eq!(pair.server.packets(), ["fine"]);
}

struct Unplugged;

impl Transport for Unplugged {
    fn local_address(&self) -> io::Result<SocketAddr> {
        Ok(address("10.0.0.2:1"))
    }

    fn send(&mut self, _: &mut Outbox) -> io::Result<()> {
        Err(io::Error::other("no cable"))
    }

    fn receive(&mut self, _: &mut Inbox) -> io::Result<Backlog> {
        Err(io::Error::other("no cable"))
    }

    fn wait(&mut self, _: Time, _: Time) -> io::Result<()> {
        Ok(())
    }

    fn nudge(&self) -> Nudge {
        std::sync::Arc::new(|| Ok(()))
    }
}

#[test]
fn a_broken_transport_is_reported() {
    let mut host = Host::with_transport(Unplugged, Config::default()).unwrap();
    host.connect(address("10.0.0.1:1"), 1, 0).unwrap();
    says(host.flush(), "the network failed: no cable");
    says(host.service(Duration::ZERO), "the network failed: no cable");
}

#[test]
fn reasons_read_as_words() {
    use DisconnectReason::{Local, NeverConnected, Remote, TimedOut};
    assert_eq!(
        [Local, Remote, TimedOut, NeverConnected].map(|reason| reason.to_string()),
        ["asked by this side", "asked by the other side", "timed out", "never connected"]
    );
}
