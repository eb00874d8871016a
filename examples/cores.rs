//! An echo server on every core of a Linux machine: several hosts share one port, and each has a thread.
//!
//!     cargo run --example cores 127.0.0.1:7777 [THREADS]
//!     cargo run --features tokio --example echo call 127.0.0.1 7777 one two

use std::error::Error;
use std::num::NonZero;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use enet::{Config, Event, Host};

/// The system does not deal callers out evenly, so each host needs more slots than its share.
const PEERS_PER_HOST: usize = 1024;

fn serve(number: usize, mut host: Host) -> Result<(), enet::Error> {
    loop {
        match host.service(Duration::MAX)? {
            Some(Event::Connect { peer, .. }) => println!("{} is on host {number}", host.address_of(peer)?),
            // The peer may be leaving, which is no reason to stop. `host.sender()` would reach another thread's peers.
            Some(Event::Receive { peer, channel, delivery, data }) => {
                _ = host.send(peer, channel, delivery, data)
            }
            Some(Event::Disconnect { .. }) | None => {}
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut address = enet::net::lookup(&arguments.next().ok_or("usage: cores ADDRESS:PORT [THREADS]")?)?[0];
    let threads: NonZero<usize> = match arguments.next() {
        Some(count) => count.parse().or(Err("THREADS must be a number from 1 up"))?,
        None => thread::available_parallelism()?,
    };

    // All the hosts come first: one that joined later would take over some of the others' players.
    let mut hosts = Vec::new();
    for _ in 0..threads.get() {
        let host = Host::shared(address, Config { peers: PEERS_PER_HOST, ..Config::default() })?;
        address = host.local_address()?;
        hosts.push(host);
    }
    println!("{threads} hosts on port {}", address.port());

    let (failures, failure) = std::sync::mpsc::channel();
    for (number, host) in hosts.into_iter().enumerate() {
        let failures = failures.clone();
        thread::spawn(move || failures.send(serve(number, host)));
    }
    Ok(failure.recv()??)
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("cores: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
