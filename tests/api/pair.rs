//! A server and a client on the in-memory network.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use enet::net::sim::{Conditions, LinkId, Network, Socket};
use enet::{Bytes, Config, Delivery, Event, Host, Peer, PeerId};

pub const CHANNELS: usize = 2;

pub fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A host, with the events that the test has not looked at yet.
pub struct End {
    pub host: Host<Socket>,
    pub events: VecDeque<Event>,
    /// The other end, once there has been a connect event.
    remote: Option<PeerId>,
}

impl End {
    pub fn new(network: &Network, at: &str, config: Config) -> Self {
        let host = Host::with_transport(network.bind(address(at)).unwrap(), config).unwrap();
        Self { host, events: VecDeque::new(), remote: None }
    }

    pub fn address(&self) -> SocketAddr {
        self.host.local_address().unwrap()
    }

    pub fn id(&self) -> PeerId {
        self.remote.expect("there has been a connect event")
    }

    pub fn peer(&mut self) -> Peer<'_, Socket> {
        self.host.peer(self.id()).unwrap()
    }

    pub fn send(&mut self, delivery: Delivery, data: impl Into<enet::Packet>) {
        self.peer().send(0, delivery, data).unwrap();
    }

    pub fn service(&mut self) {
        while let Some(event) = self.host.service(Duration::ZERO).unwrap() {
            if let Event::Connect { peer, .. } = event {
                self.remote = Some(peer);
            }
            self.events.push_back(event);
        }
    }

    pub fn take(&mut self) -> Vec<Event> {
        self.events.drain(..).collect()
    }

    /// The waiting events' packets; there must be no other kind.
    pub fn packets(&mut self) -> Vec<Bytes> {
        let packet = |event| match event {
            Event::Receive { data, .. } => data,
            other => panic!("not a packet: {other:?}"),
        };
        self.events.drain(..).map(packet).map(Bytes::from).collect()
    }
}

pub struct Pair {
    pub network: Network,
    pub link: LinkId,
    pub server: End,
    pub client: End,
}

impl Pair {
    /// Hosts that are not connected, 40 ms apart there and back.
    pub fn apart(server: Config, client: Config) -> Self {
        let network = Network::new(7);
        let link = network.add_link("rtt=40".parse().unwrap());
        network.route(None, None, link);
        let (server, client) =
            (End::new(&network, "10.0.0.1:7777", server), End::new(&network, "10.0.0.2:0", client));
        Self { network, link, server, client }
    }

    pub fn with(server: Config, client: Config) -> Self {
        let mut pair = Self::apart(server, client);
        pair.connect();
        pair
    }

    pub fn connected() -> Self {
        Self::with(Config::default(), Config::default())
    }

    pub fn call(&mut self, channels: usize, data: u32) -> PeerId {
        self.client.host.connect(self.server.address(), channels, data).unwrap()
    }

    pub fn connect(&mut self) {
        self.call(CHANNELS, 0);
        self.run(200);
        for end in [&mut self.server, &mut self.client] {
            assert_eq!(end.take(), [Event::Connect { peer: end.id(), data: 0 }]);
        }
    }

    pub fn impair(&mut self, settings: &str) {
        let conditions: Conditions = format!("rtt=40 {settings}").parse().unwrap();
        self.network.set_conditions(self.link, conditions);
    }

    /// Services both hosts once a millisecond.
    pub fn run(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds {
            self.client.service();
            self.server.service();
            self.network.advance(ms(1));
        }
    }

    /// Runs until the client has an event, and gives the time that took.
    pub fn wait_for_client(&mut self) -> Duration {
        let start = self.network.now();
        while self.client.events.is_empty() {
            assert!(self.network.now().since(start) < ms(60_000), "no event came");
            self.run(1);
        }
        self.network.now().since(start)
    }

    pub fn datagrams(&self) -> u64 {
        self.network.counters(self.link).sent
    }

    /// A further client, connected.
    pub fn guest(&mut self, at: &str, channels: usize) -> End {
        let mut guest = End::new(&self.network, at, Config::default());
        guest.host.connect(self.server.address(), channels, 0).unwrap();
        self.run_with(&mut guest, 200);
        guest
    }

    pub fn run_with(&mut self, guest: &mut End, milliseconds: u64) {
        for _ in 0..milliseconds {
            guest.service();
            self.run(1);
        }
    }
}
