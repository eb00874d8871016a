//! How much of the heap a host holds. Every subject allocates with malloc, so glibc does the counting.

use std::thread;
use std::time::{Duration, Instant};

use enet_bench_common::driver::{CHANNELS, Host, Mode, payload};

use super::multitude::Multitude;
use super::{Setup, Workload, drain, until};

pub const IDLE_HOST: Workload = Workload { unit: "host", defaults: "slots=4095", run: idle_host };
/// What each peer adds to a server, its slot included, once it has used every channel and gone quiet.
/// The peers are many, so that the host's own buffers, whose size varies, do not blur the figure.
pub const QUIET_PEER: Workload =
    Workload { unit: "peer", defaults: "peers=3000 quiet=3 other=stock", run: quiet_peer };
/// What a server holds for each of very many peers that have only connected.
pub const MULTITUDE: Workload = Workload { unit: "peer", defaults: "peers=1000", run: multitude };

/// The most that a one-slot host holds between the frames of a game.
pub const PLAYING: Workload = Workload { unit: "host", defaults: "other=stock", run: playing };
/// What a one-slot host holds `quiet` seconds after small and large messages have poured both ways.
pub const AFTER_BURST: Workload =
    Workload { unit: "host", defaults: "burst=100000 size=8000000 quiet=3 other=stock", run: after_burst };

fn heap() -> f64 {
    // SAFETY: the function has no requirements.
    let info = unsafe { libc::mallinfo2() };
    (info.uordblks + info.hblkhd) as f64
}

/// How much the heap has grown while what `build` returns is alive.
fn held<T>(build: impl FnOnce() -> T) -> f64 {
    // The pattern is made on first use.
    payload::message(0, 2);
    let before = heap();
    let _alive = build();
    heap() - before
}

fn idle_host(setup: &Setup) -> f64 {
    held(|| {
        let mut host = setup.subject_host(setup.count("slots"));
        drain(&mut *host);
        host
    })
}

fn quiet_peer(setup: &Setup) -> f64 {
    let peers = setup.count("peers");
    let with_peers = |peers| {
        held(|| {
            let mut server = setup.subject_host(peers);
            let mut clients = setup.clients(&mut *server, peers);
            for channel in 0..CHANNELS as u8 {
                for (peer, client) in clients.iter_mut().enumerate() {
                    server.send(peer, channel, Mode::Reliable, payload::message(peer, 100));
                    client.send(0, channel, Mode::Reliable, payload::message(peer, 100));
                }
                deliver(2 * peers, &mut *server, &mut clients);
            }
            stay_quiet(setup, &mut *server, &mut clients);
            server
        })
    };
    (with_peers(peers + 1) - with_peers(1)) / peers as f64
}

fn multitude(setup: &Setup) -> f64 {
    held(|| Multitude::connect(setup).server) / setup.count("peers") as f64
}

fn playing(setup: &Setup) -> f64 {
    let after_frames = |frames| {
        held(|| {
            let mut host = setup.subject_host(1);
            let mut others = setup.clients(&mut *host, 1);
            for frame in 0..frames {
                for end in [&mut *host, &mut *others[0]] {
                    end.send(
                        0,
                        (frame % CHANNELS) as u8,
                        Mode::Reliable,
                        payload::message(frame, 20 + frame % 900),
                    );
                }
                deliver(2, &mut *host, &mut others);
            }
            host
        })
    };
    [1, 100, 10_000].map(after_frames).into_iter().fold(0.0, f64::max)
}

fn after_burst(setup: &Setup) -> f64 {
    let burst = setup.count("burst");
    held(|| {
        let mut host = setup.subject_host(1);
        let mut others = setup.clients(&mut *host, 1);
        for end in [&mut *host, &mut *others[0]] {
            (0..burst).for_each(|serial| end.send(0, 0, Mode::Reliable, payload::message(serial, 32)));
            end.send(0, 1, Mode::Reliable, payload::message(0, setup.size()));
        }
        deliver(2 * (burst + 1), &mut *host, &mut others);
        stay_quiet(setup, &mut *host, &mut others);
        host
    })
}

/// Services the server after each client, so that its socket never overflows. Returns how many messages came.
fn service_all(server: &mut dyn Host, clients: &mut [Box<dyn Host + '_>]) -> usize {
    clients.iter_mut().map(|client| drain(&mut **client) + drain(server)).sum()
}

fn deliver(messages: usize, server: &mut dyn Host, clients: &mut [Box<dyn Host + '_>]) {
    let mut arrived = 0;
    until(|| {
        arrived += service_all(server, clients);
        arrived == messages
    });
}

fn stay_quiet(setup: &Setup, server: &mut dyn Host, clients: &mut [Box<dyn Host + '_>]) {
    let end = Instant::now() + Duration::from_secs_f64(setup.parameters.get("quiet"));
    let mut ended = false;
    while !ended {
        thread::sleep(Duration::from_millis(50));
        ended = Instant::now() >= end;
        service_all(server, clients);
    }
}
