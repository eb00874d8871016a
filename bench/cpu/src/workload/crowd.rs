//! Workloads in which the subject is a server with many clients.

use std::sync::{Barrier, mpsc};
use std::thread;

use enet_bench_common::driver::{Event, Mode, Settings, payload};

use super::{Setup, Workload, check_arrivals, drain, exchange_until, pair, seconds, until};

/// A game server's time. In each tick every client sends an input, and the server wakes once for each
/// `group` of them. It then sends or broadcasts `updates` messages, and a reliable one to every tenth client.
pub const SERVER: Workload = Workload {
    unit: "client and tick",
    defaults: "peers=32 group=1 updates=4 size=60 broadcast=0 any=0 checksum=0 compress=0 encrypt=0 \
               ipv6=0 transport=0 log=0 c_only=0 \
               other=stock",
    run: server,
};

/// A service call with nothing to do.
pub const IDLE: Workload = Workload { unit: "call", defaults: "peers=8 slots=8 other=stock", run: idle };

/// A server's time while all its clients connect at once, and then leave.
pub const STORM: Workload =
    Workload { unit: "connection", defaults: "peers=250 slots=256 other=stock", run: storm };

/// The time that passes while a server and each client block on threads of their own, asking and answering.
/// `sharers` more hosts share the server's port, each on a thread.
pub const BLOCKING: Workload =
    Workload { unit: "round trip", defaults: "peers=4 sharers=0 async=0 size=64 other=same", run: blocking };

fn server(setup: &Setup) -> f64 {
    let (peers, group, updates) = (setup.count("peers"), setup.count("group"), setup.count("updates"));
    let (size, broadcast) = (setup.size(), setup.parameters.flag("broadcast"));
    let mut server = setup.subject_host(peers);
    let mut clients = setup.clients(&mut *server, peers);
    let (mut ticks, mut inputs, mut sent, mut arrived) = (0, 0, 0, 0);
    let cost = setup.median(|| {
        let mut spent = 0.0;
        for group in clients.chunks_mut(group) {
            for client in group {
                client.send(0, 0, Mode::Unreliable, payload::message(ticks, 24));
                arrived += drain(&mut **client);
            }
            spent += seconds(|| inputs += drain(&mut *server));
        }
        spent += seconds(|| {
            let messages = || (0..updates).map(|serial| payload::message(serial, size));
            if broadcast {
                messages().for_each(|message| server.broadcast(1, Mode::Unreliable, message));
            } else {
                for peer in 0..peers {
                    messages().for_each(|message| server.send(peer, 1, Mode::Unreliable, message));
                }
            }
            for peer in (ticks % 10..peers).step_by(10) {
                server.send(peer, 2, Mode::Reliable, payload::message(ticks, size));
                sent += 1;
            }
            server.flush();
        });
        ticks += 1;
        spent / peers as f64
    });
    arrived += clients.iter_mut().map(|client| drain(&mut **client)).sum::<usize>();
    check_arrivals(arrived, sent + ticks * peers * updates);
    check_arrivals(inputs, ticks * peers);
    cost
}

fn idle(setup: &Setup) -> f64 {
    const CALLS: usize = 100;
    let peers = setup.count("peers");
    let mut server = setup.subject_host(setup.count("slots").max(peers));
    let mut clients = setup.clients(&mut *server, peers);
    setup.median(|| {
        clients.iter_mut().for_each(|client| _ = drain(&mut **client));
        drain(&mut *server);
        seconds(|| (0..CALLS).for_each(|_| assert!(server.service(0).is_none()))) / CALLS as f64
    })
}

fn storm(setup: &Setup) -> f64 {
    let peers = setup.count("peers");
    let mut server = setup.subject_host(setup.count("slots").max(peers));
    let mut clients: Vec<_> = (0..peers).map(|_| setup.other_host()).collect();
    let port = server.port();
    setup.median(|| {
        clients.iter_mut().for_each(|client| _ = client.connect(port));
        let joins =
            exchange_until(peers, &mut *server, &mut clients, |event| matches!(event, Event::Connect { .. }));
        clients.iter_mut().for_each(|client| client.disconnect(0));
        let leaves = exchange_until(peers, &mut *server, &mut clients, |event| {
            matches!(event, Event::Disconnect { .. })
        });
        (joins + leaves) / peers as f64
    })
}

fn blocking(setup: &Setup) -> f64 {
    let peers = setup.count("peers");
    let mut server = setup.subject_host(peers);
    let (port, ready) = (server.port(), Barrier::new(peers));
    thread::scope(|scope| {
        // Dropping these ends the sharers, also if a client fails.
        let _sharers: Vec<_> =
            (0..setup.parameters.get("sharers")).map(|_: u8| start_sharer(scope, setup, port)).collect();
        let clients: Vec<_> =
            (0..peers).map(|_| scope.spawn(|| blocking_client(setup, port, &ready))).collect();
        while !clients.iter().all(|client| client.is_finished()) {
            pair::answer(&mut *server, 10);
        }
        let total: f64 = clients.into_iter().map(|client| client.join().expect("a client failed")).sum();
        // The clients' round trips overlap.
        total / (peers * peers) as f64
    })
}

/// Has one more host answer on `port`, from when this returns until what it returns is dropped.
fn start_sharer<'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    setup: &'scope Setup,
    port: u16,
) -> mpsc::SyncSender<()> {
    let (keeper, kept) = mpsc::sync_channel(0);
    scope.spawn(move || {
        let mut host =
            setup.subject.host(Settings { shared_port: Some(port), ..setup.settings(setup.count("peers")) });
        kept.recv().expect("the starter waits");
        while kept.try_recv() == Err(mpsc::TryRecvError::Empty) {
            pair::answer(&mut *host, 10);
        }
    });
    keeper.send(()).expect("the host has started");
    keeper
}

fn blocking_client(setup: &Setup, port: u16, ready: &Barrier) -> f64 {
    const ROUND_TRIPS: usize = 100;
    let (mut client, size) = (setup.other_host(), setup.size());
    client.connect(port);
    until(|| matches!(client.service(100), Some(Event::Connect { .. })));
    ready.wait();
    let mut ask = |serial| {
        client.send(0, 0, Mode::Reliable, payload::message(serial, size));
        until(|| match client.service(100) {
            Some(Event::Receive { data, .. }) => {
                payload::check_in_order(data, serial, size);
                true
            }
            _ => false,
        });
    };
    setup.median(|| seconds(|| (0..ROUND_TRIPS).for_each(&mut ask)) / ROUND_TRIPS as f64)
}
