//! A host on a simulated network, and scripted remotes.

use std::iter::from_fn;
use std::net::SocketAddr;
use std::time::Duration;

use enet::net::MAX_DATAGRAM;
use enet::net::sim::{Network, Socket};
use enet::{Bytes, Config, Event, Host, PeerId};

use crate::script::{self, CONTROL};

pub struct Stage {
    pub network: Network,
    pub host: Host<Socket>,
    pub address: SocketAddr,
    /// The bytes that scripted remotes have sent.
    pub received: usize,
}

/// A scripted remote that has finished its handshake.
pub struct Remote {
    pub socket: Socket,
    pub route: u16,
    pub peer: PeerId,
}

impl Stage {
    pub fn new(config: Config) -> Self {
        let network = Network::new(1);
        let socket = network.bind(([10, 0, 0, 1], 1).into()).unwrap();
        socket.set_receive_buffer(usize::MAX);
        let address = socket.address();
        Self { network, host: Host::with_transport(socket, config).unwrap(), address, received: 0 }
    }

    pub fn with_remote(config: Config) -> (Self, Remote) {
        let mut stage = Self::new(config);
        let remote = stage.connect();
        (stage, remote)
    }

    pub fn socket(&self) -> Socket {
        self.network.bind(([10, 0, 0, 2], 0).into()).unwrap()
    }

    pub fn connect(&mut self) -> Remote {
        let socket = self.socket();
        self.complete_call(socket, 1)
    }

    pub fn complete_call(&mut self, socket: Socket, connect_id: u32) -> Remote {
        socket.send_to(&script::call(connect_id), self.address);
        assert_eq!(self.events(), []);
        let answer = from_fn(|| socket.take()).last().expect("an answer").data;
        let short = |at: usize| u16::from_be_bytes([answer[at], answer[at + 1]]);
        let route = short(8) | u16::from(answer[11]) << 12;
        socket
            .send_to(&script::datagram(route, &script::acknowledgement(CONTROL, 1, short(2))), self.address);
        let [Event::Connect { peer, .. }] = self.events()[..] else { panic!("no connect event") };
        Remote { socket, route, peer }
    }

    /// Services the host until it has nothing more to report.
    pub fn events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        loop {
            events.extend(from_fn(|| self.host.service(Duration::ZERO).unwrap()));
            if self.host.transport().counters().waiting == 0 {
                return events;
            }
        }
    }

    pub fn packets(&mut self) -> Vec<Bytes> {
        let data = |event| if let Event::Receive { data, .. } = event { data } else { panic!("{event:?}") };
        self.events().into_iter().map(data).map(Bytes::from).collect()
    }

    /// Sends one datagram, and gives the packets that it lets through.
    pub fn deliver(&mut self, remote: &Remote, commands: &[u8]) -> Vec<Bytes> {
        self.received += commands.len();
        remote.socket.send_to(&script::datagram(remote.route, commands), self.address);
        self.packets()
    }

    /// Sends `commands` in the longest datagrams that a host takes. Says how many datagrams that was, and how
    /// many packets were delivered.
    pub fn flood(&mut self, remote: &Remote, commands: impl IntoIterator<Item = Vec<u8>>) -> (u32, usize) {
        let (mut datagrams, mut delivered) = (0, 0);
        for body in packed(commands) {
            datagrams += 1;
            delivered += self.deliver(remote, &body).len();
            while remote.socket.take().is_some() {}
        }
        (datagrams, delivered)
    }

    /// Lets time pass, and gives the events.
    pub fn run_for(&mut self, duration: Duration) -> Vec<Event> {
        let end = self.network.now() + duration;
        from_fn(|| self.host.service(end.since(self.network.now())).unwrap()).collect()
    }

    /// Checks that a newcomer can connect and be heard.
    pub fn assert_serves_others(&mut self) {
        let other = self.connect();
        assert_eq!(self.deliver(&other, &script::reliable(0, 1, b"still here")), ["still here"]);
    }
}

/// The bodies of datagrams that hold `commands`.
pub fn packed(commands: impl IntoIterator<Item = Vec<u8>>) -> impl Iterator<Item = Vec<u8>> {
    let mut commands = commands.into_iter().peekable();
    from_fn(move || {
        let mut body = commands.next()?;
        while let Some(command) = commands.next_if(|next| 4 + body.len() + next.len() <= MAX_DATAGRAM) {
            body.extend(command);
        }
        Some(body)
    })
}

/// The lengths of the datagrams that have reached `socket`.
pub fn arrivals(socket: &Socket) -> Vec<usize> {
    from_fn(|| socket.take()).map(|datagram| datagram.data.len()).collect()
}
