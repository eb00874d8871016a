//! A server and a client in one process: they connect, pass one message and disconnect.
//!
//!     cargo run --example hello [PORT]     PORT is 7777 by default; 0 takes any free one

use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use enet::bytes::{Buf, BufMut, BytesMut};
use enet::{Config, Delivery, Event, Host, Packet};

const CHANNELS: usize = 2;
const PATIENCE: Duration = Duration::from_secs(10);

/// A message is a 16-bit length, that many bytes of text, and a 32-bit number.
fn encode(text: &str, number: u32) -> Result<BytesMut, Box<dyn Error>> {
    let mut message = BytesMut::new();
    message.put_u16_le(text.len().try_into()?);
    message.put_slice(text.as_bytes());
    message.put_u32_le(number);
    Ok(message)
}

fn decode(mut message: Packet) -> Option<(String, u32)> {
    let length = message.try_get_u16_le().ok()?.into();
    let (text, number) = message.split_at_checked(length)?;
    Some((str::from_utf8(text).ok()?.into(), u32::from_le_bytes(number.try_into().ok()?)))
}

/// Handles one event, if there is one, without waiting. True if it was a disconnect.
fn pump(host: &mut Host, name: &str) -> Result<bool, Box<dyn Error>> {
    match host.service(Duration::ZERO)? {
        Some(Event::Connect { peer, .. }) => {
            println!("{name}: connected");
            if name == "client" {
                host.send(peer, 0, Delivery::Reliable, encode("hello", 42)?)?;
                host.peer(peer)?.disconnect_later(0)?;
            }
        }
        Some(Event::Receive { channel, data, .. }) => match decode(data) {
            Some((text, number)) => println!("{name}: {text:?} and {number} on channel {channel}"),
            None => println!("{name}: ignored a malformed message"),
        },
        Some(Event::Disconnect { .. }) => {
            println!("{name}: disconnected");
            return Ok(true);
        }
        None => {}
    }
    Ok(false)
}

fn run() -> Result<(), Box<dyn Error>> {
    let port = std::env::args_os().nth(1).map_or(Ok(7777), |port| port.to_string_lossy().trim().parse());
    let port: u16 = port.map_err(|_| "the port must be a number from 0 to 65535")?;
    let config = Config { channel_limit: CHANNELS, ..Config::default() };
    let mut server = Host::server((Ipv4Addr::LOCALHOST, port).into(), Config { peers: 32, ..config })?;
    let mut client = Host::client(Config { peers: 4, ..config })?;
    client.connect(server.local_address()?, CHANNELS, 0)?;

    let (start, mut server_is_done, mut client_is_done) = (Instant::now(), false, false);
    while !(server_is_done && client_is_done) {
        server_is_done |= pump(&mut server, "server")?;
        client_is_done |= pump(&mut client, "client")?;
        if start.elapsed() > PATIENCE {
            return Err("timed out".into());
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("hello: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
