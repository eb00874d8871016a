//! The other end: it keeps track of the connection well enough to be believed, and then says anything.

use std::net::SocketAddr;

use enet::fuzzing::{Body, Command, Commands, Fragment, Handshake, Header, NO_PEER, Sequence, Stamp, Writer};
use enet::net::sim::Socket;
use enet::{Bandwidth, ThrottleSettings};
use enet_fuzz::{Choices, pattern};

pub const CHANNELS: u8 = 3;
const CONTROL: u8 = 255;
const BODY_ROOM: usize = 4092;

/// The longest datagram that passes a tunnel.
const TUNNEL: usize = 1200;
/// What fills a probe.
const PADDING: u8 = 0x0F;

pub struct Remote {
    pub socket: Socket,
    host: SocketAddr,
    mtu: u32,
    /// The host's slot and session for this end.
    route: (u16, u8),
    /// The terms of the last handshake.
    terms: Option<Handshake>,
    /// The acknowledgements that an honest remote would send now.
    owed: Vec<Command<'static>>,
    /// The last reliable and unreliable number used on each channel.
    numbers: [(u16, u16); 256],
    /// The fragment that later ones are variations of, with its channel and the reliable number before it.
    template: (u8, u16, Fragment<'static>),
    body: Vec<u8>,
    history: Vec<Vec<u8>>,
    /// Whether it has sent bytes whose payloads may not follow the pattern.
    pub has_babbled: bool,
    is_behind_tunnel: bool,
}

impl Remote {
    pub fn new(socket: Socket, host: SocketAddr, mtu: u32) -> Self {
        socket.set_receive_buffer(usize::MAX);
        let fragment =
            Fragment { start: 1, count: 2, number: 0, total: 2, offset: 0, payload: pattern(0, 1) };
        Self {
            socket,
            host,
            mtu,
            route: (NO_PEER, 0),
            terms: None,
            owed: Vec::new(),
            numbers: [(0, 0); 256],
            template: (0, 0, fragment),
            body: Vec::new(),
            history: Vec::new(),
            has_babbled: false,
            is_behind_tunnel: false,
        }
    }

    pub fn call(&mut self, choices: &mut Choices) {
        self.send();
        let offer = Handshake {
            peer: choices.below(2) as u16,
            client_session: choices.byte(),
            server_session: choices.byte(),
            mtu: self.mtu,
            window: 65_536,
            channels: CHANNELS.into(),
            bandwidth: Bandwidth::default(),
            throttle: ThrottleSettings { interval: 5000, acceleration: 2, deceleration: 2 },
            connect_id: choices.byte().into(),
        };
        self.route = (NO_PEER, 0);
        self.reliably(CONTROL, 1, Body::Connect { offer: perturbed(offer, choices), data: 0 });
        self.send();
    }

    /// Reads what the host has sent, which must be well formed.
    pub fn listen(&mut self) {
        while let Some(datagram) = self.socket.take() {
            let header = Header::parse(&datagram.data).expect("a header");
            let mut commands = Commands::new(&datagram.data[header.size()..]);
            assert!(!commands.rest().is_empty() && datagram.data.len() <= self.mtu as usize);
            if self.is_behind_tunnel && datagram.data.len() > TUNNEL {
                continue;
            }
            while !commands.rest().iter().all(|&byte| byte == PADDING) {
                self.note(commands.next().expect("a whole command"), header.stamp);
            }
        }
    }

    fn note(&mut self, command: Command<'_>, stamp: Option<Stamp>) {
        match command.body {
            Body::Connect { offer, .. } => {
                let answer = Handshake { client_session: 1, server_session: 1, ..offer };
                self.adopt(answer, answer.client_session);
                return self
                    .owed
                    .push(Command { body: Body::VerifyConnect(answer), ..command_on(CONTROL, 1) });
            }
            Body::VerifyConnect(answer) => self.adopt(answer, answer.server_session),
            Body::Reliable(payload)
            | Body::Unreliable { payload, .. }
            | Body::Unsequenced { payload, .. } => {
                assert!(payload == pattern(0, payload.len()));
            }
            Body::Fragment(part) | Body::UnreliableFragment(part) => {
                assert!(part.payload == pattern(part.offset as usize, part.payload.len()));
            }
            _ => {}
        }
        if command.wants_ack {
            self.owed.push(Command::acknowledgement(
                command.channel,
                command.sequence,
                stamp.expect("a stamp"),
            ));
        }
    }

    fn adopt(&mut self, terms: Handshake, session: u8) {
        if self.terms.replace(terms) != Some(terms) {
            (self.route, self.numbers) = ((terms.peer, session), [(0, 0); 256]);
        }
    }

    pub fn acknowledge_all(&mut self) {
        std::mem::take(&mut self.owed).iter().for_each(|answer| self.write(answer));
        self.send();
    }

    /// Adds to the next datagram, or sends one.
    pub fn act(&mut self, choices: &mut Choices) {
        let channel = if choices.rarely() { choices.byte() } else { choices.below(CHANNELS.into()) as u8 };
        let (reliable, unreliable) = self.numbers[usize::from(channel)];
        match choices.below(16) {
            0 => self.acknowledge_all(),
            1 => self.acknowledge_some(choices),
            2 => {
                let stamp = Stamp(self.stamp().0.wrapping_sub(choices.number() as u16));
                self.write(&Command::acknowledgement(channel, Sequence(choices.number() as u16), stamp));
            }
            3 => {
                let sequence = near(reliable, choices);
                self.numbers[usize::from(channel)] = (sequence, 0);
                self.reliably(channel, sequence, Body::Reliable(payload(choices)));
            }
            4 => self.reliably(channel, near(reliable, choices), Body::Reliable(payload(choices))),
            5 => {
                let number = near(unreliable, choices);
                self.numbers[usize::from(channel)].1 = number;
                let body = Body::Unreliable { number, payload: payload(choices) };
                self.loosely(channel, near(reliable.wrapping_sub(1), choices), body);
            }
            6 => {
                let group = Sequence(choices.number() as u16);
                self.loosely(channel, 0, Body::Unsequenced { group, payload: payload(choices) });
            }
            7 => self.start_packet(channel, choices),
            8..=10 => self.fragment(choices),
            11 => self.control(choices),
            12 if choices.rarely() => {
                self.has_babbled = true;
                self.send();
                self.body = choices.bytes();
                self.send();
            }
            13 if !self.history.is_empty() => {
                let datagram = &self.history[choices.below(self.history.len())];
                self.socket.send_to(&datagram[..datagram.len().saturating_sub(choices.below(4))], self.host);
            }
            14 if choices.rarely() => self.is_behind_tunnel ^= true,
            // Enough calls to fill the slots, so that later ones wait without one.
            15 if choices.rarely() => (0..4).for_each(|_| self.call(choices)),
            _ => self.send(),
        }
    }

    fn acknowledge_some(&mut self, choices: &mut Choices) {
        let (skipped, period) = (choices.number() as usize, choices.below(8) + 1);
        for (index, mut answer) in std::mem::take(&mut self.owed).into_iter().enumerate() {
            if let Body::VerifyConnect(terms) = &mut answer.body {
                *terms = perturbed(*terms, choices);
            }
            if index >= skipped && index % period == 0 { self.write(&answer) } else { self.owed.push(answer) }
        }
    }

    fn start_packet(&mut self, channel: u8, choices: &mut Choices) {
        let (count, stride) = (choices.number().max(1), payload(choices));
        let (reliable, unreliable) = self.numbers[usize::from(channel)];
        let start = near(if choices.flag() { unreliable } else { reliable }, choices);
        if choices.flag() {
            self.numbers[usize::from(channel)].0 = start.wrapping_add(count as u16).wrapping_sub(1);
        }
        let total = count.wrapping_mul(stride.len() as u32).wrapping_sub(choices.below(2) as u32);
        self.template =
            (channel, reliable, Fragment { start, count, number: 0, total, offset: 0, payload: stride });
    }

    fn fragment(&mut self, choices: &mut Choices) {
        let (channel, after, mut part) = self.template;
        let stride = part.payload.len() as u32;
        part.number = choices.number() % part.count;
        part.offset = part.number.wrapping_mul(stride);
        let mut length = stride.min(part.total.saturating_sub(part.offset));
        if choices.rarely() {
            let fields = [&mut part.offset, &mut part.total, &mut part.count, &mut part.number, &mut length];
            let field = &mut *fields[choices.below(5)];
            *field = field.wrapping_add(choices.number()).wrapping_sub(4);
        }
        part.payload = pattern(part.offset as usize, length as usize % 4000);
        if choices.flag() {
            self.loosely(channel, after, Body::UnreliableFragment(part));
        } else {
            self.reliably(channel, part.start.wrapping_add(part.number as u16), Body::Fragment(part));
        }
    }

    fn control(&mut self, choices: &mut Choices) {
        let body = match (choices.below(8), self.terms) {
            (0, _) => Body::Disconnect { data: 0 },
            (1, Some(terms)) => Body::VerifyConnect(perturbed(terms, choices)),
            (2, _) => return self.call(choices),
            (3 | 4, _) => Body::BandwidthLimit(bandwidth(choices)),
            (5, _) => Body::ThrottleConfigure(throttle(choices)),
            _ => Body::Ping,
        };
        self.write(&Command {
            body,
            wants_ack: !choices.rarely(),
            ..command_on(CONTROL, choices.number() as u16)
        });
    }

    fn reliably(&mut self, channel: u8, sequence: u16, body: Body<'static>) {
        self.write(&Command { body, ..command_on(channel, sequence) });
    }

    fn loosely(&mut self, channel: u8, after: u16, body: Body<'static>) {
        self.write(&Command { body, wants_ack: false, ..command_on(channel, after) });
    }

    fn write(&mut self, command: &Command<'_>) {
        let mut bytes = [0; BODY_ROOM];
        let mut writer = Writer::new(&mut bytes, BODY_ROOM);
        writer.command(command);
        let length = writer.len();
        if self.body.len() + length > BODY_ROOM {
            self.send();
        }
        self.body.extend_from_slice(&bytes[..length]);
    }

    pub fn send(&mut self) {
        if !self.body.is_empty() {
            let (peer, session) = self.route;
            let mut datagram = vec![0; Header::MAXIMUM_SIZE];
            Header { peer, session, compressed: false, stamp: Some(self.stamp()) }.write(&mut datagram);
            datagram.append(&mut self.body);
            self.socket.send_to(&datagram, self.host);
            self.history.push(datagram);
        }
    }

    fn stamp(&self) -> Stamp {
        Stamp::at(self.socket.network().now())
    }
}

pub fn bandwidth(choices: &mut Choices) -> Bandwidth {
    Bandwidth { incoming: choices.number(), outgoing: choices.number() }
}

pub fn throttle(choices: &mut Choices) -> ThrottleSettings {
    ThrottleSettings {
        interval: choices.number(),
        acceleration: choices.number(),
        deceleration: choices.number(),
    }
}

fn command_on(channel: u8, sequence: u16) -> Command<'static> {
    Command { channel, sequence: Sequence(sequence), wants_ack: true, body: Body::Ping }
}

/// Usually the number after `last`.
fn near(last: u16, choices: &mut Choices) -> u16 {
    let step = choices.number() as u16;
    last.wrapping_add(1).wrapping_add(if choices.flag() { step.wrapping_neg() } else { step })
}

fn payload(choices: &mut Choices) -> &'static [u8] {
    pattern(0, choices.number() as usize % 4000)
}

fn perturbed(mut terms: Handshake, choices: &mut Choices) -> Handshake {
    match choices.byte() {
        250 => terms.peer = choices.number() as u16,
        251 => terms.mtu = choices.number(),
        252 => terms.window = choices.number(),
        253 => terms.channels = choices.number(),
        254 => terms.bandwidth = bandwidth(choices),
        255 => terms.throttle = throttle(choices),
        _ => {}
    }
    terms
}
