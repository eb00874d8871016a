//! Real sockets on loopback: 4,000 peers that come and go, in memory that stays flat.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use enet::{Config, DisconnectReason, Event, Host, PeerId, PeerState};
use fastrand::Rng;

use crate::conversation::{CHANNELS, Conversation};
use crate::meter::{Meter, Spent};

const FRAME: Duration = Duration::from_millis(50);
const CLIENTS: usize = 40;
/// At the default, pings would be nine tenths of the work.
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// How often a connection is replaced.
const CHURN: Duration = Duration::from_millis(20);
/// So that the first calls do not overflow the server's socket.
const CALLS_PER_FRAME: usize = 5;

struct Node {
    host: Host,
    conversations: BTreeMap<PeerId, Conversation>,
}

#[derive(Debug, Default)]
struct Tally {
    connections: u32,
    packets: u64,
    timeouts: u32,
}

impl Node {
    fn new(peers: usize) -> Self {
        let host = Host::server(([127, 0, 0, 1], 0).into(), Config { peers, ..Config::default() }).unwrap();
        Self { host, conversations: BTreeMap::new() }
    }

    fn serve(&mut self, random: &mut Rng, tally: &mut Tally) {
        while let Some(event) = self.host.service(Duration::ZERO).unwrap() {
            match event {
                Event::Connect { peer: id, data, .. } => {
                    let conversation =
                        self.conversations.entry(id).or_insert_with(|| Conversation::new(data, random));
                    let mut peer = self.host.peer(id).unwrap();
                    peer.set_ping_interval(PING_INTERVAL);
                    while !conversation.has_sent_all() && peer.state() == PeerState::Connected {
                        conversation.speak(&mut peer, random);
                    }
                }
                Event::Receive { peer, channel, data, .. } => {
                    self.conversations.get_mut(&peer).unwrap().hear(channel, &data);
                    tally.packets += 1;
                }
                Event::Disconnect { peer, reason, .. } => {
                    self.conversations.remove(&peer).unwrap().assert_released();
                    tally.timeouts += u32::from(reason == DisconnectReason::TimedOut);
                }
            }
        }
    }

    /// Ends a connection that has had its say, usually politely.
    fn part_from_one(&mut self, random: &mut Rng) {
        let finished = self.conversations.iter().filter(|(_, conversation)| conversation.has_received_all());
        let Some((&id, _)) = finished.cycle().nth(random.usize(..100)) else { return };
        let peer = self.host.peer(id).unwrap();
        match random.u8(..50) {
            0 => peer.reset(),
            1..10 => peer.disconnect_now(0).unwrap(),
            10..30 => peer.disconnect(0).unwrap(),
            _ => peer.disconnect_later(0).unwrap(),
        }
        if self.host.peer(id).is_err() {
            self.conversations.remove(&id).unwrap().assert_released();
        }
    }
}

/// Runs for ten periods, and gives the heap's size and the server's peers at the end of each.
fn soak(peers: usize, period: Duration) -> Vec<(usize, usize)> {
    let (meter, mut random, mut tally) = (Meter::start(), Rng::with_seed(1), Tally::default());
    let mut server = Node::new(4095);
    let address = server.host.local_address().unwrap();
    let mut clients: Vec<Node> = (0..CLIENTS).map(|_| Node::new(peers / CLIENTS)).collect();
    // One client has many connections to the server, which only a checksum keeps apart after a reset.
    for node in clients.iter_mut().chain([&mut server]) {
        node.host.set_checksum(Some(enet::Checksum::Crc32));
    }
    let (start, mut next_parting) = (Instant::now(), Duration::ZERO);
    let run_period = |number: u32| {
        // A machine that stalls for seconds causes timeouts that are not the library's fault.
        let mut longest_frame = Duration::ZERO;
        while start.elapsed() < period * number {
            let frame_start = Instant::now();
            while next_parting < start.elapsed() {
                clients[random.usize(..CLIENTS)].part_from_one(&mut random);
                next_parting += CHURN;
            }
            for client in &mut clients {
                for _ in 0..CALLS_PER_FRAME {
                    let Ok(peer) = client.host.connect(address, CHANNELS, tally.connections) else { break };
                    client.conversations.insert(peer, Conversation::new(tally.connections, &mut random));
                    tally.connections += 1;
                }
                client.serve(&mut random, &mut tally);
                server.serve(&mut random, &mut tally);
            }
            std::thread::sleep(FRAME);
            longest_frame = longest_frame.max(frame_start.elapsed());
        }
        let (Spent { held, peak, time }, connected) = (meter.read(), server.host.peers().count());
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let resident = status.lines().find(|line| line.starts_with("VmRSS")).unwrap_or_default();
        println!(
            "{:?}: {connected} peers, {tally:?}, heap {held} (peak {peak}), busy {time:?}, frames up to {longest_frame:?}, {resident}",
            period * number
        );
        (held, connected)
    };
    (1..=10).map(run_period).collect()
}

#[test]
#[ignore = "takes ten minutes"]
fn four_thousand_peers_for_ten_minutes() {
    let samples = soak(4000, Duration::from_secs(60));
    // By then most slots have been used twice, and remember their last connection.
    let (settled, _) = samples[2];
    for &(held, connected) in &samples[2..] {
        assert!(connected >= 3900 && held <= settled + settled / 10, "{samples:?}");
    }
}
