//! Workloads with one connection, in which the cost of both ends counts.

use std::sync::Barrier;
use std::thread;

use enet_bench_common::driver::{Event, Host, Mode, payload};

use super::{Setup, Workload, check_arrivals, drain, drain_with, seconds, until};

/// Bursts of `size` to `size + spread` bytes, from the subject to the other end.
pub const STREAM: Workload = Workload {
    unit: "message",
    defaults: "size=32 spread=0 burst=1000 mode=reliable flush=0 checksum=0 compress=0 intercept=0 other=same \
               threads=1 encrypt=0",
    run: stream_on_threads,
};

/// One reliable message there and one back.
pub const ECHO: Workload = Workload { unit: "round trip", defaults: "size=64 other=same", run: echo };

/// Each thread has its own two hosts, so any rise in the cost comes from what they share.
fn stream_on_threads(setup: &Setup) -> f64 {
    let threads = setup.count("threads");
    if threads == 1 {
        // A second thread would slow malloc and system calls for everyone.
        return stream(setup);
    }
    let ready = Barrier::new(threads);
    thread::scope(|scope| {
        let run = || {
            ready.wait();
            stream(setup)
        };
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        running.into_iter().map(|thread| thread.join().expect("a stream failed")).sum::<f64>()
            / threads as f64
    })
}

fn stream(setup: &Setup) -> f64 {
    let (smallest, spread, burst) =
        (setup.size(), setup.parameters.get::<usize>("spread"), setup.count("burst"));
    let (mode, flush) = (setup.mode(), setup.parameters.flag("flush"));
    let sizes: Vec<usize> = (0..1024).map(|index| smallest + index * 7919 % (spread + 1)).collect();
    let size = |serial: usize| sizes[serial % 1024];
    let mut sender = setup.subject_host(1);
    let mut receiver = setup.clients(&mut *sender, 1).remove(0);
    let (mut sent, mut arrived) = (0, 0);
    let cost = setup.median(|| {
        let before = arrived;
        let spent = seconds(|| {
            for serial in sent..sent + burst {
                sender.send(0, 0, mode, payload::message(serial, size(serial)));
                if flush {
                    sender.flush();
                }
            }
            sent += burst;
            until(|| {
                drain(&mut *sender);
                drain_with(&mut *receiver, |data| {
                    match mode {
                        Mode::Reliable => payload::check_in_order(data, arrived, size(arrived)),
                        _ => _ = payload::check(data),
                    }
                    arrived += 1;
                });
                mode != Mode::Reliable || arrived == sent
            });
            drain(&mut *sender);
        });
        spent / (arrived - before) as f64
    });
    check_arrivals(arrived, sent);
    cost
}

fn echo(setup: &Setup) -> f64 {
    let size = setup.size();
    let mut asker = setup.subject_host(1);
    let mut answerer = setup.clients(&mut *asker, 1).remove(0);
    let mut serial = 0;
    setup.median(|| {
        serial += 1;
        seconds(|| {
            asker.send(0, 0, Mode::Reliable, payload::message(serial, size));
            until(|| {
                let answered =
                    drain_with(&mut *asker, |data| payload::check_in_order(data, serial, size)) > 0;
                while !answered && answer(&mut *answerer, 0) {}
                answered
            });
        })
    })
}

/// Services `host` once, and sends a message back to where it came from. False if nothing happened.
pub fn answer(host: &mut dyn Host, timeout_ms: u32) -> bool {
    match host.service(timeout_ms) {
        Some(Event::Receive { peer, channel, data }) => {
            let same = payload::check(data);
            host.send(peer, channel, Mode::Reliable, same);
            true
        }
        event => event.is_some(),
    }
}
