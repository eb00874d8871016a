//! What needs the system's sockets and threads.

use std::io::ErrorKind;
use std::net::UdpSocket;
use std::thread;
use std::time::{Duration, Instant};

use enet::net::Transport;
use enet::net::UdpTransport;
use enet::net::sim::Impaired;
use enet::{Config, Delivery, Error, Event, Host, PeerId};

use crate::pair::{address, ms};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn server(at: &str) -> Host {
    Host::server(address(at), Config::default()).unwrap()
}

fn client() -> Host {
    Host::client(Config::default()).unwrap()
}

fn next_event<T: Transport>(host: &mut Host<T>) -> Event {
    host.service(PATIENCE).unwrap().expect("an event comes")
}

/// Moves `server` to a thread, where it returns packets until a peer leaves.
fn echo(mut server: Host) -> thread::JoinHandle<()> {
    thread::spawn(move || {
        loop {
            match next_event(&mut server) {
                Event::Connect { .. } => {}
                Event::Receive { peer, channel, delivery, data } => {
                    server.send(peer, channel, delivery, data).unwrap();
                }
                Event::Disconnect { .. } => return,
            }
        }
    })
}

fn converse<T: Transport>(server: Host, client: &mut Host<T>, peer: PeerId) {
    let server = echo(server);
    assert_eq!(next_event(client), Event::Connect { peer, data: 0 });
    client.send(peer, 0, Delivery::Reliable, vec![7; 20_000]).unwrap();
    assert!(matches!(next_event(client), Event::Receive { data, .. } if data == vec![7; 20_000]));
    client.peer(peer).unwrap().disconnect(0).unwrap();
    assert!(matches!(next_event(client), Event::Disconnect { .. }));
    server.join().unwrap();
}

#[test]
fn one_client_reaches_servers_of_both_ip_versions() {
    let mut client = client();
    for (listening, called) in [
        ("127.0.0.1", "127.0.0.1"),
        ("127.0.0.1", "[::ffff:127.0.0.1]"),
        ("127.0.0.1", " LocalHost "),
        ("0.0.0.0", "0.0.0.0"),
        ("[::1]", "[::1]"),
        ("[::]", "[::]"),
        ("[::]", "127.0.0.1"),
    ] {
        let server = server(&format!("{listening}:0"));
        let target = format!("{called}:{}", server.local_address().unwrap().port());
        let peer = client.connect_by_name(&target, 1, 0).unwrap();
        converse(server, &mut client, peer);
    }
}

#[test]
fn a_real_socket_can_be_impaired() {
    let socket = UdpTransport::bind(address("127.0.0.1:0")).unwrap();
    let transport = Impaired::new(socket, "rtt=50".parse().unwrap(), 1);
    let (server, mut client) =
        (server("127.0.0.1:0"), Host::with_transport(transport, Config::default()).unwrap());
    let (start, peer) = (Instant::now(), client.connect(server.local_address().unwrap(), 1, 0).unwrap());
    converse(server, &mut client, peer);
    assert!(start.elapsed() >= 3 * ms(50));
}

#[test]
fn a_taken_port_is_an_error_that_names_it() {
    let holder = server("127.0.0.1:0");
    let taken = holder.local_address().unwrap();
    let error = Host::server(taken, Config::default()).unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot listen on {taken}: ")), "{error}");
    assert!(
        matches!(error, Error::Bind { address, source } if (address, source.kind()) == (taken, ErrorKind::AddrInUse))
    );
}

#[test]
fn a_waker_ends_a_blocked_call_and_does_not_keep_the_host_open() {
    for mut host in [server("127.0.0.1:0"), client()] {
        let (waker, start) = (host.waker(), Instant::now());
        let blocked = thread::spawn(move || host.service(PATIENCE).unwrap());
        thread::sleep(ms(20));
        waker.clone().wake().unwrap();
        assert_eq!(blocked.join().unwrap(), None);
        assert!(start.elapsed() < PATIENCE);
        assert_eq!(waker.wake().unwrap_err().kind(), ErrorKind::NotConnected);
    }
}

#[test]
fn an_oversized_reply_is_only_lost() {
    let (mut host, asker) = (server("127.0.0.1:0"), UdpSocket::bind("127.0.0.1:0").unwrap());
    let waker = host.waker();
    host.set_intercept(move |datagram| {
        if datagram.data == b"long" {
            datagram.data.resize(1 << 20, 0);
        } else {
            waker.wake().unwrap();
        }
        enet::Verdict::Reply
    });
    for query in ["long", "short"] {
        asker.send_to(query.as_bytes(), host.local_address().unwrap()).unwrap();
    }
    assert_eq!(host.service(PATIENCE).unwrap(), None);
    asker.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(asker.recv(&mut [0; 100]).unwrap(), "short".len());
}

/// Waits as an outside event loop does, and says whether the socket became readable.
#[cfg(unix)]
fn poll(host: &mut Host) -> bool {
    use std::os::fd::{AsFd, AsRawFd};
    assert_eq!(host.as_fd().as_raw_fd(), host.as_raw_fd());
    let timeout = host.next_timeout().unwrap_or(PATIENCE).as_micros().div_ceil(1000);
    let mut watched = libc::pollfd { fd: host.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: one valid entry.
    unsafe { libc::poll(&mut watched, 1, timeout as _) == 1 }
}

#[cfg(unix)]
#[test]
fn an_outside_loop_drives_a_host_without_spinning() {
    let (mut server, mut client) = (server("127.0.0.1:0"), client());
    // The first call is lost, so only the timer can bring about the connection.
    let mut verdict = Some(enet::Verdict::Consume);
    server.set_intercept(move |_| verdict.take().unwrap_or(enet::Verdict::Pass));
    let peer = client.connect(server.local_address().unwrap(), 1, 0).unwrap();
    let server = echo(server);
    let has_ended = (0..200).any(|_| {
        poll(&mut client);
        while let Some(event) = client.service(Duration::ZERO).unwrap() {
            match event {
                Event::Connect { .. } => client.send(peer, 0, Delivery::Reliable, "hello").unwrap(),
                Event::Receive { .. } => client.peer(peer).unwrap().disconnect(0).unwrap(),
                Event::Disconnect { reason, .. } => return reason == enet::DisconnectReason::Local,
            }
        }
        false
    });
    assert!(has_ended);
    server.join().unwrap();

    assert_eq!(client.next_timeout(), None);
    client.waker().wake().unwrap();
    assert!(poll(&mut client));
}
