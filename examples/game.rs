//! Game state at 20 Hz, unreliably, beside a reliable chat. Type `/go X Y` to walk, or anything else to talk.
//!
//!     cargo run --example game serve 127.0.0.1:7777
//!     ENET_SIMULATE=mobile cargo run --example game join 127.0.0.1:7777

mod console;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use console::{Keyboard, LONGEST_LINE, Outcome, clean};
use enet::bytes::{Buf, BufMut, BytesMut};
use enet::{Config, Delivery, DisconnectReason, Event, Host, Packet, PeerId};

const TICK: Duration = Duration::from_millis(50);
// Each channel has an order of its own, so a lost line of chat does not hold up the state.
const STATE: u8 = 0;
const CHAT: u8 = 1;

#[derive(Default)]
struct Player {
    position: [i16; 2],
    goal: [i16; 2],
}

/// Moves everybody one step. The result is the whole state, so the next one makes up for its loss.
fn step(players: &mut BTreeMap<PeerId, Player>) -> BytesMut {
    let mut state = BytesMut::new();
    for (peer, player) in players {
        state.put_u16_le(peer.index() as u16);
        for (position, goal) in player.position.iter_mut().zip(player.goal) {
            *position += goal.cmp(position) as i16;
            state.put_i16_le(*position);
        }
    }
    state
}

fn describe(mut state: Packet) -> String {
    let mut players = Vec::new();
    while state.remaining() >= 6 {
        let (number, x, y) = (state.get_u16_le(), state.get_i16_le(), state.get_i16_le());
        players.push(format!("player {number} at {x} {y}"));
    }
    players.join(", ")
}

fn parse_goal(command: &str) -> Option<[i16; 2]> {
    let (x, y) =
        command.to_lowercase().strip_prefix("/go ")?.split_once(' ').map(|(x, y)| (x.parse(), y.parse()))?;
    Some([x.ok()?, y.ok()?])
}

fn serve(address: &str) -> Outcome {
    let (mut host, mut players) = (console::listen(address)?, BTreeMap::<PeerId, Player>::new());
    let mut next_tick = Instant::now();
    loop {
        match host.service(next_tick.saturating_duration_since(Instant::now()))? {
            Some(Event::Connect { peer, .. }) => drop(players.insert(peer, Player::default())),
            Some(Event::Disconnect { peer, .. }) => drop(players.remove(&peer)),
            Some(Event::Receive { peer, channel: CHAT, data, .. }) if data.len() <= LONGEST_LINE => {
                let text = clean(&data);
                if let Some(goal) = parse_goal(&text) {
                    players.entry(peer).or_default().goal = goal;
                } else if text.starts_with('/') {
                    host.send(peer, CHAT, Delivery::Reliable, "* try /go X Y, from -32768 to 32767")?;
                } else if !text.is_empty() {
                    host.broadcast(CHAT, Delivery::Reliable, format!("<player {}> {text}", peer.index()))?;
                }
            }
            _ => {}
        }
        if Instant::now() >= next_tick {
            host.broadcast(STATE, Delivery::Unreliable, step(&mut players))?;
            host.flush()?;
            // After a pause, go on from now instead of rushing through the missed ticks.
            next_tick = Instant::now().max(next_tick + TICK);
        }
    }
}

fn join(address: &str) -> Outcome {
    let mut host = Host::client(Config { peers: 1, ..Config::default() })?;
    let (server, keyboard) = (host.connect_by_name(address, 2, 0)?, Keyboard::new(&host));
    let mut shown = Packet::default();
    loop {
        match host.service(Duration::MAX)? {
            Some(Event::Receive { channel: CHAT, data, .. }) => println!("{}", clean(&data)),
            Some(Event::Receive { data, .. }) if data != shown => {
                println!("{}", describe(data.clone()));
                shown = data;
            }
            Some(Event::Disconnect { reason: DisconnectReason::Local, .. }) => return Ok(()),
            Some(Event::Disconnect { reason, .. }) => return Err(format!("disconnected: {reason}").into()),
            _ => {}
        }
        keyboard.forward(&mut host, server, CHAT)?;
    }
}

fn main() -> ExitCode {
    console::run(|arguments| match arguments {
        ["serve", address] => serve(address),
        ["join", address] => join(address),
        _ => Err("usage: game serve HOST:PORT\n       game join HOST:PORT".into()),
    })
}
