//! Plays one scenario in the rig, on this thread.

use enet_c_tests::driver::c::CLibrary;
use enet_rig::{
    RigConditions, RigCounters, RigLink, rig_advance, rig_link_counters, rig_link_new, rig_link_set,
    rig_reset, rig_route, rig_stop,
};

use crate::flow::Flow;
use crate::reno::Reno;
use crate::scenario::{HEADERS, MS, Outcome, Path, SECOND, Scenario, Sender, quantile};
use crate::session::Session;
use crate::verdict::mbit;

/// How often the queue is looked at: not in step with any of the longer frames.
const SAMPLE: u64 = 3 * MS;
const TRACE: u64 = 100 * MS;

struct Running<'a> {
    flow: Box<dyn Flow + 'a>,
    next_step: u64,
    downloaded_when_settled: usize,
    downloaded_when_traced: usize,
}

/// Both directions of one client's path.
struct Links {
    down: RigLink,
    up: RigLink,
}

pub fn run(scenario: &Scenario, subject: &CLibrary, stock: &CLibrary, trace: bool) -> Outcome {
    rig_reset(scenario.seed);
    let outcome = play(scenario, subject, stock, trace);
    rig_stop();
    outcome
}

fn play(scenario: &Scenario, subject: &CLibrary, stock: &CLibrary, trace: bool) -> Outcome {
    let mut conditions = conditions(&scenario.path);
    let new_links = |_| Links { down: rig_link_new(&conditions), up: rig_link_new(&conditions) };
    let links: Vec<Links> = (0..scenario.clients).map(new_links).collect();
    let start = |&(sender, start)| {
        let flow: Box<dyn Flow> = match sender {
            Sender::Subject => Box::new(Session::new(scenario, subject, stock, start)),
            Sender::Stock => Box::new(Session::new(scenario, stock, stock, start)),
            Sender::Reno => Box::new(Reno::new(start)),
        };
        let (server, clients) = flow.ports();
        for (client, links) in clients.into_iter().zip(&links) {
            rig_route(server, client, links.down);
            rig_route(client, server, links.up);
        }
        Running { flow, next_step: start, downloaded_when_settled: 0, downloaded_when_traced: 0 }
    };
    let mut flows: Vec<Running> = scenario.flows.iter().map(start).collect();

    let (mut now, mut next_sample, mut next_trace) =
        (0, scenario.settled, if trace { TRACE } else { u64::MAX });
    let mut fall = scenario.fall.unwrap_or(u64::MAX);
    let mut traced = rig_link_counters(links[0].down);
    let mut queue_ms = Vec::new();
    while now < scenario.length {
        if now == fall {
            (conditions.rate, fall) = (conditions.rate / 10, u64::MAX);
            links
                .iter()
                .flat_map(|links| [links.down, links.up])
                .for_each(|link| rig_link_set(link, &conditions));
        }
        let waiting_ms =
            || 8e3 * rig_link_counters(links[0].down).queued_bytes as f64 / conditions.rate as f64;
        if now == next_sample {
            queue_ms.push(waiting_ms());
            next_sample += SAMPLE;
        }
        if now == next_trace {
            print_trace(now, links[0].down, &mut traced, waiting_ms(), &mut flows);
            next_trace += TRACE;
        }
        let mut next = next_sample.min(next_trace).min(fall).min(scenario.length);
        for running in &mut flows {
            if now == scenario.settled {
                running.downloaded_when_settled = running.flow.downloaded();
            }
            if now == running.next_step {
                running.next_step = running.flow.step(now);
            }
            next = next.min(running.next_step);
        }
        rig_advance(next - now);
        now = next;
    }
    outcome(scenario, &mut flows, &links, &mut queue_ms)
}

fn conditions(path: &Path) -> RigConditions {
    let microseconds = |ms: f64| (ms * MS as f64) as u64;
    RigConditions {
        delay: microseconds(path.rtt_ms / 2.0 + path.jitter_ms / 2.0),
        jitter: microseconds(path.jitter_ms / 2.0),
        loss: path.loss_percent / 100.0,
        burst: path.burst,
        rate: (8.0 * path.rate()) as u64,
        queue: path.queue_bytes() as u64,
        duplicate: 0.0,
        reorder: 0.0,
        reorder_by: 0,
        outage: 0,
    }
}

fn print_trace(now: u64, down: RigLink, before: &mut RigCounters, queue_ms: f64, flows: &mut [Running]) {
    let rate = |bytes: u64| mbit((bytes * SECOND / TRACE) as f64);
    let counters = rig_link_counters(down);
    print!(
        "{:6.1} sent {:7.2} queue {queue_ms:4.0} drops {:4} lost {:3}",
        now as f64 / SECOND as f64,
        rate(wire_bytes(&counters) - wire_bytes(before)),
        counters.overflowed - before.overflowed,
        counters.lost - before.lost,
    );
    *before = counters;
    for Running { flow, downloaded_when_traced, .. } in flows {
        let bytes = flow.downloaded() - std::mem::replace(downloaded_when_traced, flow.downloaded());
        print!(" | mbit {:7.2} socket-drops {:4} {}", rate(bytes as u64), flow.socket_drops(), flow.state());
    }
    println!();
}

fn wire_bytes(counters: &RigCounters) -> u64 {
    counters.sent_bytes + counters.sent * HEADERS as u64
}

fn outcome(scenario: &Scenario, running: &mut [Running], links: &[Links], queue_ms: &mut [f64]) -> Outcome {
    let seconds = (scenario.length - scenario.settled) as f64 / SECOND as f64;
    let flows: Vec<_> = running
        .iter_mut()
        .map(|running| {
            let mut outcome = running.flow.outcome(scenario.length);
            outcome.goodput = (running.flow.downloaded() - running.downloaded_when_settled) as f64 / seconds;
            outcome
        })
        .collect();
    let total = |count: fn(&Links) -> u64| links.iter().map(count).sum::<u64>() as f64;
    let sent = total(|links| rig_link_counters(links.down).sent).max(1.0);
    let wire =
        total(|links| wire_bytes(&rig_link_counters(links.down)) + wire_bytes(&rig_link_counters(links.up)));
    Outcome {
        queue_p50_ms: quantile(queue_ms, 0.5),
        queue_p99_ms: quantile(queue_ms, 0.99),
        queue_drops: total(|links| rig_link_counters(links.down).overflowed) / sent,
        socket_drops: running.iter().map(|running| running.flow.socket_drops()).sum::<u64>() as f64 / sent,
        wire_per_byte: wire / flows.iter().map(|flow| flow.delivered).sum::<usize>().max(1) as f64,
        flows,
    }
}
