//! `UdpTransport` on real sockets, with offload and without.

mod loopback;
mod memory;
#[cfg(target_os = "linux")]
mod namespace;
mod queues;
#[cfg(target_os = "linux")]
mod reach;

use std::net::SocketAddr;
use std::time::Duration;

use enet::net::{Backlog, Inbox, Outbox, Route, Transport, UdpTransport};

/// Longer than anything on loopback takes, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Path {
    Default,
    Portable,
}

const PATHS: [Path; 2] = [Path::Default, Path::Portable];

impl Path {
    fn apply(self, transport: UdpTransport) -> UdpTransport {
        if self == Self::Portable { transport.without_offload() } else { transport }
    }

    fn bind(self, address: &str) -> UdpTransport {
        self.apply(UdpTransport::bind(address.parse().unwrap()).unwrap())
    }

    fn unbound(self) -> UdpTransport {
        self.apply(UdpTransport::unbound_v4().unwrap())
    }
}

fn route(remote: SocketAddr) -> Route {
    Route { remote, local: None }
}

fn route_to(transport: &UdpTransport) -> Route {
    route(transport.local_address().unwrap())
}

/// The route to `transport`'s port at another address.
fn route_via(ip: &str, transport: &UdpTransport) -> Route {
    route(SocketAddr::new(ip.parse().unwrap(), transport.local_address().unwrap().port()))
}

/// Datagrams of these sizes, no two alike.
fn datagrams(sizes: impl IntoIterator<Item = usize>) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    sizes.into_iter().map(|size| (0..size).map(|_| random.u8(..)).collect()).collect()
}

fn outbox_of(route: Route, datagrams: &[Vec<u8>]) -> Outbox {
    let mut outbox = Outbox::default();
    datagrams.iter().for_each(|datagram| outbox.push(route, datagram));
    outbox
}

fn send(transport: &mut UdpTransport, route: Route, datagrams: &[Vec<u8>]) {
    let mut outbox = outbox_of(route, datagrams);
    transport.send(&mut outbox).unwrap();
    assert!(outbox.is_empty());
}

/// Reads until `count` datagrams have come, and then whatever else is there.
fn read(transport: &mut UdpTransport, inbox: &mut Inbox, count: usize, mut take: impl FnMut(Route, &[u8])) {
    let deadline = transport.now() + PATIENCE;
    let mut taken = 0;
    loop {
        let backlog = transport.receive(inbox).unwrap();
        while let Some((route, datagram)) = inbox.pop() {
            take(route, datagram);
            taken += 1;
        }
        if backlog == Backlog::Drained {
            if taken >= count {
                return;
            }
            assert!(transport.now() < deadline, "only {taken} of {count} datagrams came");
            transport.wait(transport.now(), deadline).unwrap();
        }
    }
}

/// Checks that exactly these datagrams come, in order and by one route, and returns that.
fn expect(transport: &mut UdpTransport, expected: &[Vec<u8>]) -> Route {
    let (mut routes, mut received) = (Vec::new(), Vec::new());
    read(transport, &mut Inbox::default(), expected.len(), |route, datagram| {
        routes.push(route);
        received.push(datagram.to_vec());
    });
    let sizes = |datagrams: &[Vec<u8>]| datagrams.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(sizes(&received), sizes(expected));
    assert!(received == expected, "the bytes changed");
    assert!(routes.iter().all(|route| *route == routes[0]));
    routes[0]
}

/// Checks that a lone datagram and a run each reach `server` by `call`, and that answers come from there.
fn converse(client: &mut UdpTransport, server: &mut UdpTransport, call: Route) -> Route {
    let mut back = call;
    for sent in [datagrams([10]), datagrams([1000, 1000, 300])] {
        send(client, call, &sent);
        back = expect(server, &sent);
        send(server, back, &sent);
        assert_eq!(expect(client, &sent).remote, call.remote);
    }
    back
}

/// Checks that a wait is ended by something other than its deadline.
fn expect_wake(transport: &mut UdpTransport) {
    let deadline = transport.now() + PATIENCE;
    transport.wait(transport.now(), deadline).unwrap();
    assert!(transport.now() < deadline);
}
