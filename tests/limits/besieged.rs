//! A transport under more pressure than a simulated network can put on it.

use std::io;
use std::net::SocketAddr;

use enet::net::sim::Socket;
use enet::net::{Backlog, Inbox, Nudge, Outbox, Route, Transport};
use enet::{Config, Host, Time};

/// The datagrams of an endless flood that one read gives.
pub const BATCH: usize = 64;

pub struct Besieged {
    pub socket: Socket,
    /// Whether there is no room to send.
    pub is_jammed: bool,
    /// A datagram that arrives without end.
    pub flood: Option<Vec<u8>>,
    pub reads: usize,
}

impl Besieged {
    pub fn host(socket: Socket) -> Host<Self> {
        Host::with_transport(Self { socket, is_jammed: false, flood: None, reads: 0 }, Config::default())
            .unwrap()
    }
}

impl Transport for Besieged {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_address()
    }

    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        if self.is_jammed { Ok(()) } else { self.socket.send(outbox) }
    }

    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        let Some(datagram) = &self.flood else { return self.socket.receive(inbox) };
        self.reads += 1;
        (0..BATCH)
            .for_each(|_| inbox.push(Route { remote: ([10, 0, 0, 9], 9).into(), local: None }, datagram));
        Ok(Backlog::More)
    }

    fn wait(&mut self, now: Time, deadline: Time) -> io::Result<()> {
        self.socket.wait(now, deadline)
    }

    fn nudge(&self) -> Nudge {
        self.socket.nudge()
    }

    fn now(&self) -> Time {
        self.socket.now()
    }
}
