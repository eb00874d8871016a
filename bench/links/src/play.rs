//! Plays one game in the rig, on this thread: a server and its players, each in a frame loop.

use std::time::Duration;

use enet::net::sim::{Conditions, Counters, LinkId, Simulation};
use enet_bench_common::driver::c::{CHost, CLibrary};
use enet_bench_common::driver::{Event, Host, Settings};
use enet_rig::{rig_advance, rig_now, rig_random, rig_reset, rig_stop, with_network};

use crate::flow::Flow;
use crate::game::{End, Game, MILLISECOND, SECOND};

/// How long play goes on after the last message was sent: at least, and at most while a reliable one is awaited.
const SHORTEST_OVERTIME: u64 = 2 * SECOND;
const LONGEST_OVERTIME: u64 = 60 * SECOND;
const TRACE_INTERVAL: u64 = 100 * MILLISECOND;

/// What happened in one game.
pub struct Record {
    pub flows: Vec<Flow>,
    /// Players who never got in, or were cut off.
    pub disconnects: usize,
    pub ended: u64,
    /// The link to the players and that from them, when the measured time began and when it ended.
    pub counters: Vec<[Counters; 2]>,
}

/// What one end knows of a connection.
#[derive(Default)]
struct Connection {
    joined: Option<u64>,
    /// Its slot, while it lasts.
    peer: Option<usize>,
}

struct Player<'a> {
    host: CHost<'a>,
    next_frame: u64,
    has_called: bool,
    /// Indexed by [`End`].
    connection: [Connection; 2],
    flows: Vec<Flow>,
}

struct Session<'a> {
    game: &'a Game,
    server: CHost<'a>,
    next_server_frame: u64,
    players: Vec<Player<'a>>,
    /// To the players, and from them.
    links: [LinkId; 2],
}

/// `libraries` are the server's and the clients'.
pub fn play(game: &Game, link: &Simulation, libraries: [&CLibrary; 2], seed: u64, trace: bool) -> Record {
    rig_reset(seed);
    let record = Session::new(game, link, libraries).run(trace);
    rig_stop();
    record
}

impl<'a> Session<'a> {
    fn new(game: &'a Game, link: &Simulation, [server, client]: [&'a CLibrary; 2]) -> Self {
        // The spare slots are for handshakes that loss has left half done.
        let server = server.c_host(Settings::with_slots(2 * game.players));
        let [down, up] = with_network(|network| network.add_link_pair([link.incoming, link.outgoing]));
        let player = |index: u64| {
            let host = client.c_host(Settings::with_slots(1));
            let delay = Duration::from_micros(game.spread * index / (game.players as u64 - 1).max(1));
            with_network(|network| {
                let detour = network.add_link(Conditions { delay, ..Conditions::PERFECT });
                network.chain(detour, up);
                network.route(Some(host.port()), None, detour);
                network.route(None, Some(host.port()), down);
            });
            Player {
                host,
                next_frame: index * game.join_every + rig_random() % game.client_frame,
                has_called: false,
                connection: Default::default(),
                flows: game.streams.iter().copied().map(Flow::new).collect(),
            }
        };
        Self {
            game,
            server,
            next_server_frame: 0,
            players: (0..game.players as u64).map(player).collect(),
            links: [down, up],
        }
    }

    fn run(mut self, trace: bool) -> Record {
        let mut counters = Vec::new();
        for time in [self.game.skip, self.game.length] {
            while rig_now() < time {
                self.play_until(time.min(rig_now() + TRACE_INTERVAL));
                if trace {
                    self.print_trace();
                }
            }
            counters.push(self.counters());
        }
        self.play_until(self.game.length + SHORTEST_OVERTIME);
        while self.players.iter().flat_map(|player| &player.flows).any(Flow::is_awaited)
            && rig_now() < self.game.length + LONGEST_OVERTIME
        {
            self.play_until(rig_now() + SECOND);
        }
        let is_cut_off = |player: &&Player| player.connection.iter().any(|end| end.peer.is_none());
        Record {
            disconnects: self.players.iter().filter(is_cut_off).count(),
            flows: self.players.into_iter().flat_map(|player| player.flows).collect(),
            ended: rig_now(),
            counters,
        }
    }

    fn play_until(&mut self, end: u64) {
        while rig_now() < end {
            let now = rig_now();
            if self.next_server_frame <= now {
                self.server_frame();
                self.next_server_frame = now + vary(self.game.server_frame, self.game.uneven);
            }
            for player in self.players.iter_mut().filter(|player| player.next_frame <= now) {
                player.frame(self.server.port(), self.game);
                player.next_frame = now + vary(self.game.client_frame, self.game.uneven);
            }
            let next = self
                .players
                .iter()
                .map(|player| player.next_frame)
                .fold(self.next_server_frame.min(end), u64::min);
            // Virtual time passes while the server waits. No client is due meanwhile.
            while self.game.server_waits && self.serve(next.saturating_sub(rig_now()) / MILLISECOND) {}
            rig_advance(next.saturating_sub(rig_now()));
        }
    }

    fn server_frame(&mut self) {
        while self.serve(0) {}
        for player in &mut self.players {
            send_due(&mut self.server, End::Server, &player.connection, &mut player.flows, self.game);
        }
        self.server.flush();
    }

    /// Services the server once, and returns whether there was an event.
    fn serve(&mut self, timeout_ms: u64) -> bool {
        let Some(event) = self.server.service(timeout_ms as u32) else { return false };
        let mut players = self.players.iter_mut();
        let (player, event) = match event {
            Event::Connect { peer } => {
                let port = self.server.peer(peer).address.port;
                (players.find(|player| player.host.port() == port), Event::Connect { peer })
            }
            Event::Disconnect { peer } | Event::Receive { peer, .. } => {
                (players.find(|player| player.connection[End::Server as usize].peer == Some(peer)), event)
            }
        };
        if let Some(player) = player {
            take_event(event, End::Server, &mut player.connection, &mut player.flows);
        }
        true
    }

    fn counters(&self) -> [Counters; 2] {
        with_network(|network| self.links.map(|link| network.counters(link)))
    }

    /// The link to the players so far, and what both ends of the first player's connection make of it.
    fn print_trace(&self) {
        let ([down, _], player) = (self.counters(), &self.players[0]);
        let (server, client) =
            (self.server.peer(player.connection[0].peer.unwrap_or(0)), player.host.peer(0));
        eprintln!(
            "{:5.1} s  sent {:6} kB  queued {:4} kB  dropped {:5}  in transit {:4} kB  rtt {:4} ms  throttle {:2}, client's {:2}",
            rig_now() as f64 / SECOND as f64,
            down.sent_bytes / 1000,
            down.queued_bytes / 1000,
            down.overflowed,
            server.reliableDataInTransit / 1000,
            server.roundTripTime,
            server.packetThrottle,
            client.packetThrottle,
        );
    }
}

impl Player<'_> {
    fn frame(&mut self, server_port: u16, game: &Game) {
        if !std::mem::replace(&mut self.has_called, true) {
            self.host.connect(server_port);
        }
        while let Some(event) = self.host.service(0) {
            take_event(event, End::Client, &mut self.connection, &mut self.flows);
        }
        send_due(&mut self.host, End::Client, &self.connection, &mut self.flows, game);
        self.host.flush();
    }
}

fn take_event(event: Event, end: End, connection: &mut [Connection; 2], flows: &mut [Flow]) {
    let connection = &mut connection[end as usize];
    match event {
        Event::Connect { peer } => *connection = Connection { joined: Some(rig_now()), peer: Some(peer) },
        Event::Disconnect { .. } => connection.peer = None,
        Event::Receive { channel, data, .. } => {
            let flow =
                flows.iter_mut().find(|flow| flow.stream.sender != end && flow.stream.channel == channel);
            flow.expect("only streams send").on_arrival(rig_now(), data);
        }
    }
}

/// Messages still fall due after a disconnect, and count as lost.
fn send_due(host: &mut CHost, end: End, connection: &[Connection; 2], flows: &mut [Flow], game: &Game) {
    let (now, connection) = (rig_now(), &connection[end as usize]);
    let Some(joined) = connection.joined.filter(|_| now < game.length) else { return };
    for flow in flows.iter_mut().filter(|flow| flow.stream.sender == end) {
        while let Some(data) = flow.take_due(now, joined) {
            if let Some(peer) = connection.peer {
                host.send(peer, flow.stream.channel, flow.stream.mode, data);
            }
        }
    }
}

/// A frame's length, longer or shorter by up to `share`.
fn vary(frame: u64, share: f64) -> u64 {
    let reach = (frame as f64 * share) as u64;
    frame - reach + rig_random() % (2 * reach + 1)
}
