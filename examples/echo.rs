//! An echo server and its client on Tokio. They also talk to those of echo.c.
//!
//!     cargo run --features tokio --example echo serve 127.0.0.1 7777      port 0 takes any free one
//!     cargo run --features tokio --example echo call 127.0.0.1 7777 one two

use std::error::Error;
use std::process::ExitCode;

use enet::{AsyncHost, Config, Delivery, Event, Host};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

async fn serve(target: &str) -> Result<()> {
    let mut host = AsyncHost::new(Host::server(enet::net::lookup(target)?[0], Config::default())?)?;
    println!("listening on port {}", host.local_address()?.port());
    loop {
        match host.next_event().await? {
            Event::Connect { peer, .. } => println!("{} is here", host.address_of(peer)?),
            Event::Receive { peer, channel, delivery, data } => {
                // The host must be awaited all the time, so work that may take long belongs in another task.
                let sender = host.sender();
                tokio::spawn(async move { sender.send(peer, channel, delivery, data) });
            }
            Event::Disconnect { peer, reason, .. } => println!("{} left: {reason}", host.address_of(peer)?),
        }
    }
}

async fn call(target: &str, messages: &[&str]) -> Result<()> {
    let mut host = AsyncHost::new(Host::client(Config::default())?)?;
    let (server, mut messages) = (host.connect_by_name(target, 1, 0)?, messages.iter());
    let mut is_done = false;
    loop {
        match host.next_event().await? {
            Event::Connect { .. } => {}
            Event::Receive { data, .. } => println!("{}", String::from_utf8_lossy(&data).escape_debug()),
            Event::Disconnect { .. } if is_done => return Ok(()),
            Event::Disconnect { reason, .. } => return Err(format!("{target}: {reason}").into()),
        }
        match messages.next() {
            Some(message) => host.send(server, 0, Delivery::Reliable, message)?,
            None => {
                is_done = true;
                host.peer(server)?.disconnect(0)?;
            }
        }
    }
}

async fn run(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["serve", host, port] => serve(&format!("{host}:{port}")).await,
        ["call", host, port, messages @ ..] => call(&format!("{host}:{port}"), messages).await,
        _ => Err("usage: echo serve HOST PORT | echo call HOST PORT MESSAGE...".into()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await;
    outcome.inspect_err(|error| eprintln!("echo: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
