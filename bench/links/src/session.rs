//! An ENet server and its stock clients, each serviced once a frame.

use enet_c_tests::driver::c::{CHost, CLibrary};
use enet_c_tests::driver::{Event, Host, Mode, Settings, payload};

use crate::flow::Flow;
use crate::scenario::{FlowOutcome, MS, SECOND, Scenario, quantile};

const GAME: u8 = 0;
const DOWNLOAD: u8 = 1;
const INPUT: u8 = 2;
const MESSAGE_SIZE: usize = 40;
const INPUT_SIZE: usize = 24;
/// Every so many inputs, a client also sends a reliable message, whose round trip moves its throttle.
const INPUTS_PER_ACTION: usize = 12;
/// Messages sent this soon after the last client joined are left out of the delays.
const WARM_UP: u64 = 2 * SECOND;
/// Nor do those sent this close to the end count, so that the others have time to arrive.
const COOL_DOWN: u64 = SECOND;

pub struct Session<'a> {
    scenario: &'a Scenario,
    server: CHost<'a>,
    clients: Vec<Client<'a>>,
    server_frame: u64,
    next_frame: u64,
    connecting: bool,
    /// When the last client joined, which starts the traffic.
    started: Option<u64>,
    /// When each game message was due.
    messages: Vec<u64>,
    delays_ms: Vec<f64>,
    outcome: FlowOutcome,
}

struct Client<'a> {
    host: CHost<'a>,
    next_frame: u64,
    connected: bool,
    slot_at_server: Option<usize>,
    messages_seen: usize,
    chunks_sent: usize,
    chunks_seen: usize,
    inputs_sent: usize,
}

impl<'a> Session<'a> {
    pub fn new(scenario: &'a Scenario, server: &'a CLibrary, stock: &'a CLibrary, start: u64) -> Self {
        let within_a_frame = || start + enet_rig::rig_random() % scenario.frame;
        let client = |_| Client {
            host: stock.c_host(Settings::with_slots(1)),
            next_frame: within_a_frame(),
            connected: false,
            slot_at_server: None,
            messages_seen: 0,
            chunks_sent: 0,
            chunks_seen: 0,
            inputs_sent: 0,
        };
        Self {
            scenario,
            clients: (0..scenario.clients).map(client).collect(),
            // In a fixed phase, one of two servers would always find the queue emptier than the other.
            server_frame: scenario.frame + if start > 0 { scenario.frame / 151 } else { 0 },
            next_frame: within_a_frame(),
            // Room for handshakes that loss has left half done.
            server: server.c_host(Settings::with_slots(scenario.clients + 4)),
            connecting: false,
            started: None,
            messages: Vec::new(),
            delays_ms: Vec::new(),
            outcome: FlowOutcome::default(),
        }
    }

    /// When item `index` of a stream is due, if that is by `now`.
    fn due(&self, index: usize, hz: u64, now: u64) -> Option<u64> {
        Some(self.started? + (index as u64 * SECOND).checked_div(hz)?).filter(|&due| due <= now)
    }

    fn counts(&self, sent: u64) -> bool {
        let warm = self.started.unwrap_or(0) + WARM_UP;
        (warm.max(self.scenario.settled)..self.scenario.length - COOL_DOWN).contains(&sent)
    }

    fn queue_traffic(&mut self, now: u64) {
        while let Some(due) = self.due(self.messages.len(), self.scenario.message_hz, now) {
            self.server.broadcast(GAME, Mode::Reliable, payload::message(self.messages.len(), MESSAGE_SIZE));
            self.messages.push(due);
        }
        let Some(download) = self.scenario.download else { return };
        for client in &mut self.clients {
            let Some(slot) = client.slot_at_server else { continue };
            while (client.chunks_sent - client.chunks_seen) * download.chunk < download.ahead {
                let chunk = payload::message(client.chunks_sent, download.chunk);
                self.server.send(slot, DOWNLOAD, Mode::Reliable, chunk);
                client.chunks_sent += 1;
            }
        }
    }

    fn serve(&mut self, now: u64) {
        self.queue_traffic(now);
        while let Some(event) = self.server.service(0) {
            match event {
                Event::Connect { peer } => self.welcome(peer, now),
                Event::Disconnect { .. } => self.outcome.disconnected = true,
                Event::Receive { channel, data, .. } => {
                    payload::check(data);
                    self.outcome.inputs_arrived += usize::from(channel == INPUT);
                }
            }
        }
    }

    fn welcome(&mut self, slot: usize, now: u64) {
        let port = self.server.peer(slot).address.port;
        let client = self.clients.iter_mut().find(|client| client.host.port() == port);
        client.expect("only clients connect").slot_at_server = Some(slot);
        if self.clients.iter().all(|client| client.slot_at_server.is_some()) {
            self.started = Some(now);
        }
    }

    fn send_inputs(&mut self, index: usize, now: u64) {
        while let Some(due) = self.due(self.clients[index].inputs_sent, self.scenario.input_hz, now) {
            let client = &mut self.clients[index];
            if !client.connected || due >= self.scenario.length - COOL_DOWN {
                return;
            }
            let input = payload::message(client.inputs_sent, INPUT_SIZE);
            client.host.send(0, INPUT, Mode::Unreliable, input);
            if client.inputs_sent.is_multiple_of(INPUTS_PER_ACTION) {
                client.host.send(0, GAME, Mode::Reliable, input);
            }
            client.inputs_sent += 1;
        }
    }

    fn play(&mut self, index: usize, now: u64) {
        self.send_inputs(index, now);
        let client = &mut self.clients[index];
        let seen_before = client.messages_seen;
        while let Some(event) = client.host.service(0) {
            match event {
                Event::Connect { .. } => client.connected = true,
                Event::Disconnect { .. } => self.outcome.disconnected = true,
                Event::Receive { channel, data, .. } => {
                    let (seen, size) = match self.scenario.download {
                        Some(download) if channel == DOWNLOAD => (&mut client.chunks_seen, download.chunk),
                        _ => (&mut client.messages_seen, MESSAGE_SIZE),
                    };
                    payload::check_in_order(data, *seen, size);
                    *seen += 1;
                    self.outcome.delivered += size;
                }
            }
        }
        let arrived = seen_before..client.messages_seen;
        self.record_delays(arrived, now);
    }

    fn record_delays(&mut self, messages: std::ops::Range<usize>, now: u64) {
        for &sent in &self.messages[messages] {
            if self.counts(sent) {
                self.delays_ms.push((now - sent) as f64 / MS as f64);
            }
        }
    }
}

impl Flow for Session<'_> {
    fn ports(&self) -> (u16, Vec<u16>) {
        (self.server.port(), self.clients.iter().map(|client| client.host.port()).collect())
    }

    fn step(&mut self, now: u64) -> u64 {
        if !std::mem::replace(&mut self.connecting, true) {
            for client in &mut self.clients {
                client.host.connect(self.server.port());
            }
        }
        if self.next_frame <= now {
            self.serve(now);
            self.next_frame += self.server_frame;
        }
        let mut next = self.next_frame;
        for index in 0..self.clients.len() {
            if self.clients[index].next_frame <= now {
                self.play(index, now);
                // A little slower than the server's, so that the two pass through every phase.
                self.clients[index].next_frame += self.scenario.frame + self.scenario.frame / 73;
            }
            next = next.min(self.clients[index].next_frame);
        }
        if self.outcome.disconnected { u64::MAX } else { next }
    }

    fn downloaded(&self) -> usize {
        let chunks: usize = self.clients.iter().map(|client| client.chunks_seen).sum();
        self.scenario.download.map_or(0, |download| chunks * download.chunk)
    }

    fn socket_drops(&self) -> u64 {
        self.clients.iter().map(|client| enet_rig::rig_socket_counters(client.host.socket()).overflowed).sum()
    }

    fn state(&self) -> String {
        let client = &self.clients[0];
        let (here, there) = (self.server.peer(client.slot_at_server.unwrap_or(0)), client.host.peer(0));
        format!(
            "transit {:8} rtt {:4} throttle {:2} client-rtt {:4} client-throttle {:2}",
            here.reliableDataInTransit,
            here.roundTripTime,
            here.packetThrottle,
            there.roundTripTime,
            there.packetThrottle
        )
    }

    fn outcome(&mut self, now: u64) -> FlowOutcome {
        // What never arrived has taken at least until now, even if a disconnect kept it from being sent.
        while let Some(due) = self.due(self.messages.len(), self.scenario.message_hz, now) {
            self.messages.push(due);
        }
        for index in 0..self.clients.len() {
            self.record_delays(self.clients[index].messages_seen..self.messages.len(), now);
        }
        let sending = (self.scenario.length - COOL_DOWN).saturating_sub(self.started.unwrap_or(0));
        FlowOutcome {
            p50_ms: quantile(&mut self.delays_ms, 0.5),
            p99_ms: quantile(&mut self.delays_ms, 0.99),
            inputs_sent: (sending * self.scenario.input_hz).div_ceil(SECOND) as usize * self.clients.len(),
            disconnected: self.outcome.disconnected || self.started.is_none(),
            ..self.outcome
        }
    }
}
