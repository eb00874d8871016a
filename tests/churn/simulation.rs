//! A server and many clients that come and go, on links that lose, repeat, reorder and fail.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use enet::net::sim::{Conditions, LinkId, Network, Socket};
use enet::{Bandwidth, Config, DisconnectReason, Event, Host, PeerId, PeerState, Time};
use fastrand::Rng;

use crate::conversation::{CHANNELS, Conversation};

const CLIENTS: u16 = 200;
const LINKS: usize = 8;
const FRAME: Duration = Duration::from_millis(16);
/// A new program has forgotten its sessions, so datagrams for the old one must have left the network.
const START_UP: Duration = Duration::from_millis(200);
/// No connection has a reason to last this long.
const LONGEST_CONNECTION: Duration = Duration::from_secs(300);

#[derive(Debug, Default)]
struct Tally {
    /// Connections on which each end got every reliable packet of the other.
    completed: u32,
    /// Connections that a program broke off, or that an outage ended.
    broken: u32,
    packets: u64,
    outages: u32,
}

/// What is known of a connection while either end may be alive.
struct Record {
    began: Time,
    link: usize,
    /// The ends that are alive.
    ends: u8,
    is_broken: bool,
    server_has_heard: bool,
    server_has_all: bool,
    client_has_all: bool,
}

struct Node {
    started: Time,
    host: Host<Socket>,
    conversations: BTreeMap<PeerId, Conversation>,
}

struct Link {
    id: LinkId,
    conditions: Conditions,
    down_until: Time,
    /// The end of the last outage that was long enough to excuse a timeout.
    fatal_until: Time,
}

struct World {
    config: Config,
    random: Rng,
    network: Network,
    links: Vec<Link>,
    records: BTreeMap<u32, Record>,
    tally: Tally,
}

fn address(port: u16) -> SocketAddr {
    ([10, 0, (port >> 8) as u8, port as u8], port).into()
}

fn run(seed: u64, connections: u32, config: Config) {
    let mut world = World::new(seed, config);
    let mut server = world.node(0);
    let mut clients: Vec<Node> = (1..=CLIENTS).map(|number| world.node(number)).collect();
    let mut begun = 0;
    while begun < connections || !world.records.is_empty() {
        world.change_the_weather();
        world.serve(&mut server, true);
        for (number, client) in (1..).zip(&mut clients) {
            if client.conversations.is_empty() && begun < connections && client.started <= world.network.now()
            {
                if world.random.u8(..10) == 0 {
                    // The program starts again on its old port, which the old host must give up first.
                    *client = world.node(CLIENTS + 1);
                    *client = world.node(number);
                } else {
                    begun += 1;
                    world.call(client, number, begun);
                }
            }
            world.serve(client, false);
        }
        let oldest = world.records.first_key_value();
        let overdue =
            oldest.filter(|(_, record)| world.network.now().since(record.began) > LONGEST_CONNECTION);
        assert_eq!(overdue.map(|(id, _)| id), None, "a connection is stuck");
        world.network.advance(FRAME);
    }
    let Tally { completed, broken, .. } = world.tally;
    println!("seed {seed}: {:?} in {:?} of virtual time", world.tally, world.network.now().since(START));
    assert_eq!(completed + broken, connections);
    assert!(completed > connections / 2 && broken > connections / 50);
}

/// Shortly before the 32-bit millisecond clock wraps.
const START: Time = Time::from_micros((1000 << 32) - 5_000_000);

impl World {
    fn new(seed: u64, config: Config) -> Self {
        let (mut random, network) = (Rng::with_seed(seed), Network::starting_at(seed, START));
        let mut link = |_| {
            let conditions = Conditions {
                delay: Duration::from_millis(random.u64(5..60)),
                jitter: Duration::from_millis(random.u64(..5)),
                loss: random.f64() / 8.0,
                burst: 1.0 + random.f64(),
                duplicate: random.f64() / 10.0,
                reorder: random.f64() / 5.0,
                reorder_by: Duration::from_millis(random.u64(5..50)),
                ..Conditions::PERFECT
            };
            Link {
                id: network.add_link(conditions),
                conditions,
                down_until: Time::ZERO,
                fatal_until: Time::ZERO,
            }
        };
        let links: Vec<Link> = (0..LINKS).map(&mut link).collect();
        for number in 1..=CLIENTS {
            let (port, link) = (Some(number + 1), links[usize::from(number) % LINKS].id);
            network.route(port, None, link);
            network.route(None, port, link);
        }
        Self { config, random, network, links, records: BTreeMap::new(), tally: Tally::default() }
    }

    /// Number 0 is the server.
    fn node(&self, number: u16) -> Node {
        let config = Config { peers: if number == 0 { 2000 } else { 1 }, ..self.config };
        let socket = self.network.bind(address(number + 1)).unwrap();
        let (started, host) = (self.network.now() + START_UP, Host::with_transport(socket, config).unwrap());
        Node { started, host, conversations: BTreeMap::new() }
    }

    fn change_the_weather(&mut self) {
        let now = self.network.now();
        for link in &mut self.links {
            // Short outages that follow closely would add up to a long one.
            if now > link.down_until + Duration::from_secs(10) && self.random.u32(..1000) == 0 {
                let is_fatal = self.random.u8(..10) == 0;
                let length = if is_fatal { self.random.u64(..40_000) } else { self.random.u64(..1500) };
                link.down_until = now + Duration::from_millis(length);
                link.fatal_until =
                    if is_fatal { link.down_until + Duration::from_secs(1) } else { link.fatal_until };
                self.tally.outages += 1;
            }
            self.network
                .set_conditions(link.id, Conditions { outage: now < link.down_until, ..link.conditions });
        }
    }

    fn call(&mut self, client: &mut Node, number: u16, id: u32) {
        let peer = client.host.connect(address(1), CHANNELS, id).unwrap();
        client.conversations.insert(peer, Conversation::new(id, &mut self.random));
        let record = Record {
            began: self.network.now(),
            link: usize::from(number) % LINKS,
            ends: 1,
            is_broken: false,
            server_has_heard: false,
            server_has_all: false,
            client_has_all: false,
        };
        self.records.insert(id, record);
    }

    fn serve(&mut self, node: &mut Node, is_server: bool) {
        node.conversations
            .retain(|&peer, conversation| self.take_turn(&mut node.host, peer, conversation, is_server));
        while let Some(event) = node.host.service(Duration::ZERO).unwrap() {
            match event {
                Event::Connect { peer, data: id, .. } if is_server => match self.records.get_mut(&id) {
                    Some(record) if !record.server_has_heard => {
                        (record.server_has_heard, record.ends) = (true, record.ends + 1);
                        node.conversations.insert(peer, Conversation::new(id, &mut self.random));
                    }
                    Some(_) => panic!("connection {id} was announced twice"),
                    // The caller has given up already.
                    None => node.host.peer(peer).unwrap().reset(),
                },
                Event::Connect { .. } => {}
                Event::Receive { peer, channel, data, .. } => {
                    node.conversations.get_mut(&peer).unwrap().hear(channel, &data);
                    self.tally.packets += 1;
                }
                Event::Disconnect { peer, reason, .. } => {
                    self.end(&node.conversations.remove(&peer).unwrap(), is_server, reason);
                }
            }
        }
    }

    /// Sends, or ends the connection in one of the four ways. False if that leaves no event to wait for.
    fn take_turn(
        &mut self,
        host: &mut Host<Socket>,
        id: PeerId,
        conversation: &mut Conversation,
        is_server: bool,
    ) -> bool {
        let mut peer = host.peer(id).unwrap();
        let state = peer.state();
        match self.random.u32(..1200) {
            way @ ..3 => {
                self.records.get_mut(&conversation.id).unwrap().is_broken = true;
                match way {
                    0 => peer.disconnect(0).unwrap(),
                    1 => peer.disconnect_now(0).unwrap(),
                    _ => peer.reset(),
                }
                if host.peer(id).is_err() {
                    self.end(conversation, is_server, DisconnectReason::Local);
                    return false;
                }
            }
            _ if state != PeerState::Connected => {}
            _ if !conversation.has_sent_all() => conversation.speak(&mut peer, &mut self.random),
            _ if conversation.has_received_all() && !is_server => peer.disconnect_later(0).unwrap(),
            _ => {}
        }
        true
    }

    fn end(&mut self, conversation: &Conversation, is_server: bool, reason: DisconnectReason) {
        conversation.assert_released();
        let id = conversation.id;
        let record = self.records.get_mut(&id).unwrap();
        *if is_server { &mut record.server_has_all } else { &mut record.client_has_all } =
            conversation.has_received_all();
        record.is_broken |= record.began < self.links[record.link].fatal_until;
        // A handshake has few tries, and a client cannot tell the end of its last connection from a refusal.
        record.is_broken |= !record.server_has_heard;
        record.ends -= 1;
        if record.ends == 0 {
            let is_complete = record.server_has_all && record.client_has_all;
            assert!(is_complete || record.is_broken, "connection {id} ended early: {reason}");
            *if is_complete { &mut self.tally.completed } else { &mut self.tally.broken } += 1;
            self.records.remove(&id);
        }
    }
}

#[test]
fn ten_thousand_connections() {
    run(1, 10_000, Config::default());
}

#[test]
fn ten_thousand_connections_within_tight_limits() {
    let bandwidth = Bandwidth { incoming: 50_000, outgoing: 50_000 };
    run(2, 10_000, Config { mtu: 576, maximum_waiting_data: 2000, bandwidth, ..Config::default() });
}

#[test]
#[ignore = "takes minutes"]
fn a_million_connections() {
    std::thread::scope(|scope| {
        for seed in 3..8 {
            scope.spawn(move || run(seed, 200_000, Config::default()));
        }
    });
}
