//! A chat room. A client's first packet is its nickname, and each later one a line for everybody.
//!
//!     cargo run --example chat serve 127.0.0.1:7777
//!     cargo run --example chat join 127.0.0.1:7777 Ada

mod console;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use console::{Keyboard, LONGEST_LINE, Outcome, clean};
use enet::{Bytes, Config, Delivery, DisconnectReason, Event, Host, PeerId};

// A disconnect carries a number, with which the server says why it refuses a nickname.
const MALFORMED: u32 = 1;
const TAKEN: u32 = 2;

type Members = BTreeMap<PeerId, String>;

fn refusal(nickname: &str, members: &Members) -> Option<u32> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || " -_".contains(letter);
    if !(1..=20).contains(&nickname.chars().count()) || !nickname.chars().all(is_allowed) {
        return Some(MALFORMED);
    }
    members.values().any(|other| other.to_lowercase() == nickname.to_lowercase()).then_some(TAKEN)
}

/// Takes a packet, and gives what the room should hear of it.
fn hear(host: &mut Host, members: &mut Members, peer: PeerId, data: &[u8]) -> Outcome<Option<String>> {
    let text = if data.len() <= LONGEST_LINE { clean(data) } else { String::new() };
    if let Some(nickname) = members.get(&peer) {
        return Ok((!text.is_empty()).then(|| format!("<{nickname}> {text}")));
    }
    if let Some(refusal) = refusal(&text, members) {
        host.peer(peer)?.disconnect(refusal)?;
        return Ok(None);
    }
    members.insert(peer, text.clone());
    Ok(Some(format!("* {text} joined")))
}

fn serve(address: &str) -> Outcome {
    let (mut host, mut members) = (console::listen(address)?, Members::new());
    loop {
        let news = match host.service(Duration::MAX)? {
            Some(Event::Receive { peer, data, .. }) => hear(&mut host, &mut members, peer, &data)?,
            Some(Event::Disconnect { peer, .. }) => {
                members.remove(&peer).map(|name| format!("* {name} left"))
            }
            _ => None,
        };
        let Some(news) = news.map(Bytes::from) else { continue };
        for &member in members.keys() {
            // This fails only for a member that has just left, whose event comes next.
            let _ = host.send(member, 0, Delivery::Reliable, news.clone());
        }
    }
}

fn join(address: &str, nickname: &str) -> Outcome {
    let mut host = Host::client(Config { peers: 1, ..Config::default() })?;
    let (server, keyboard) = (host.connect_by_name(address, 1, 0)?, Keyboard::new(&host));
    let mut is_member = false;
    loop {
        match host.service(Duration::MAX)? {
            Some(Event::Connect { .. }) => host.send(server, 0, Delivery::Reliable, nickname.to_owned())?,
            Some(Event::Receive { data, .. }) => {
                is_member = true;
                println!("{}", clean(&data));
            }
            Some(Event::Disconnect { reason: DisconnectReason::Local, .. }) => return Ok(()),
            Some(Event::Disconnect { data, reason, .. }) => {
                return Err(match data {
                    MALFORMED => "a nickname has 1 to 20 letters, digits, spaces, - or _".into(),
                    TAKEN => "that nickname is taken".into(),
                    _ => format!("disconnected: {reason}").into(),
                });
            }
            None => {}
        }
        if is_member {
            keyboard.forward(&mut host, server, 0)?;
        }
    }
}

fn main() -> ExitCode {
    console::run(|arguments| match arguments {
        ["serve", address] => serve(address),
        ["join", address, nickname] => join(address, nickname),
        _ => Err("usage: chat serve HOST:PORT\n       chat join HOST:PORT NICKNAME".into()),
    })
}
