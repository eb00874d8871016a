//! The transport that hosts get by default.

use std::io;
use std::net::SocketAddr;

use crate::Time;
use crate::net::sim::{Impaired, Simulation};
use crate::net::{Backlog, Inbox, Nudge, Outbox, Setting, Transport, UdpTransport};

/// A UDP socket, impaired if the environment has `ENET_SIMULATE`.
#[derive(Debug)]
pub struct SystemTransport(Link);

#[derive(Debug)]
enum Link {
    Plain(UdpTransport),
    Impaired(Box<Impaired<UdpTransport>>),
}

macro_rules! on_link {
    ($link:expr, $transport:ident => $call:expr) => {
        match $link {
            Link::Plain($transport) => $call,
            Link::Impaired($transport) => $call,
        }
    };
}

impl SystemTransport {
    /// Wraps `socket` as the environment asks. The error is one line that names what was not understood.
    pub(crate) fn from_environment(socket: UdpTransport) -> Result<Self, String> {
        let Setting::Other(setting) = Setting::of("ENET_SIMULATE") else {
            return Ok(Self(Link::Plain(socket)));
        };
        let Simulation { outgoing, incoming, seed } =
            setting.parse().map_err(|error| format!("ENET_SIMULATE: {error}"))?;
        let seed = seed
            .map_or_else(getrandom::u64, Ok)
            .map_err(|error| format!("ENET_SIMULATE: no random seed: {error}"))?;
        Ok(Self(Link::Impaired(Box::new(Impaired::asymmetric(socket, outgoing, incoming, seed)))))
    }

    /// The socket, for an event loop to wait on or to set options on.
    pub fn socket(&self) -> &UdpTransport {
        match &self.0 {
            Link::Plain(socket) => socket,
            Link::Impaired(impaired) => impaired.get_ref(),
        }
    }

    #[cfg(feature = "capi")]
    pub(crate) fn socket_mut(&mut self) -> &mut UdpTransport {
        match &mut self.0 {
            Link::Plain(socket) => socket,
            Link::Impaired(impaired) => impaired.get_mut(),
        }
    }

    /// What the log says about this transport.
    pub(crate) fn description(&self) -> &'static str {
        match (self.socket().offload(), &self.0) {
            (true, Link::Plain(_)) => "offload on",
            (false, Link::Plain(_)) => "offload off",
            (true, Link::Impaired(_)) => "offload on, impaired by ENET_SIMULATE",
            (false, Link::Impaired(_)) => "offload off, impaired by ENET_SIMULATE",
        }
    }
}

impl Transport for SystemTransport {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket().local_address()
    }

    #[inline(always)]
    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        on_link!(&mut self.0, link => link.send(outbox))
    }

    #[inline(always)]
    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        on_link!(&mut self.0, link => link.receive(inbox))
    }

    fn wait(&mut self, now: Time, deadline: Time) -> io::Result<()> {
        on_link!(&mut self.0, link => link.wait(now, deadline))
    }

    fn nudge(&self) -> Nudge {
        self.socket().nudge()
    }

    fn next_deadline(&self) -> Option<Time> {
        on_link!(&self.0, link => link.next_deadline())
    }

    fn segments(&self) -> bool {
        self.socket().offload()
    }

    fn expect_bursts(&mut self, expected: bool) {
        on_link!(&mut self.0, link => link.expect_bursts(expected))
    }
}
