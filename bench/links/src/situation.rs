//! The situations in which a server on this library must do much better than stock.

use crate::lab::Lab;
use crate::scenario::{Download, MS, Path, SECOND, Scenario, Sender};
use crate::verdict::Verdict;

pub struct Situation {
    pub name: &'static str,
    scenario: Scenario,
    targets: Vec<Target>,
}

enum Target {
    P99Ms(f64),
    /// Stock's 99th percentile over ours, at least.
    P99Ratio(f64),
    GoodputRatio(f64),
    MegabytesASecond(f64),
    /// Stock's bytes on the wire over ours, at least.
    WireRatio(f64),
}

pub fn all(seed: u64) -> Vec<Situation> {
    use Target::*;
    let path =
        Path { mbit: 100.0, rtt_ms: 50.0, queue_ms: 50.0, jitter_ms: 2.0, loss_percent: 0.0, burst: 1.0 };
    let load = Scenario {
        seed,
        path,
        clients: 1,
        flows: vec![(Sender::Subject, 0)],
        download: Some(Download { chunk: 64 << 10, ahead: 4_000_000 }),
        message_hz: 0,
        input_hz: 0,
        frame: MS / 2,
        length: 8 * SECOND,
        settled: 0,
        fall: None,
    };
    let play = |message_hz, rtt_ms, jitter_ms, loss_percent| Scenario {
        path: Path { rtt_ms, jitter_ms, loss_percent, ..path },
        clients: 32,
        download: None,
        message_hz,
        length: 20 * SECOND,
        ..load.clone()
    };
    let lossy_load = Scenario { path: Path { loss_percent: 1.0, ..path }, ..load.clone() };
    let both = Scenario { message_hz: 60, ..load.clone() };
    let framed = Scenario { frame: 16 * MS, ..both.clone() };
    let slow = Scenario {
        path: Path { mbit: 4.0, rtt_ms: 40.0, queue_ms: 300.0, ..path },
        download: Some(Download { chunk: 64 << 10, ahead: 500_000 }),
        ..both.clone()
    };
    let situation =
        |name, scenario, targets: [Target; 2]| Situation { name, scenario, targets: targets.into() };
    vec![
        situation("target/clean", play(60, 80.0, 2.0, 0.0), [P99Ratio(0.95), WireRatio(0.98)]),
        situation("target/lossy", play(60, 80.0, 10.0, 5.0), [P99Ms(100.0), WireRatio(0.55)]),
        situation("target/awful", play(30, 150.0, 10.0, 10.0), [P99Ms(225.0), WireRatio(0.5)]),
        situation("target/download", load, [GoodputRatio(7.0), WireRatio(0.95)]),
        situation("target/download-lossy", lossy_load, [GoodputRatio(5.0), WireRatio(0.93)]),
        situation("target/play-and-load", both, [P99Ms(70.0), GoodputRatio(6.0)]),
        situation("target/once-a-frame", framed, [P99Ms(110.0), GoodputRatio(6.0)]),
        situation("target/slow-deep-queue", slow, [P99Ms(120.0), MegabytesASecond(1.0 / 2.3)]),
    ]
}

impl Situation {
    pub fn judge(&self, lab: &Lab) -> Verdict {
        let ours = lab.run(&self.scenario);
        let stock = lab.run_with_stock(&self.scenario);
        let mut verdict = Verdict::comparing(&self.scenario, &ours, &stock);
        let (flow, stock_flow) = (&ours.flows[0], &stock.flows[0]);
        for target in &self.targets {
            match *target {
                Target::P99Ms(most) => verdict.at_most("p99", flow.p99_ms, most),
                Target::P99Ratio(least) => verdict.at_most("p99", flow.p99_ms, stock_flow.p99_ms / least),
                Target::GoodputRatio(least) => {
                    verdict.at_least("gain", flow.goodput / stock_flow.goodput, least)
                }
                Target::MegabytesASecond(least) => verdict.at_least("MB/s", flow.goodput / 1e6, least),
                Target::WireRatio(least) => {
                    verdict.at_most("wire", ours.wire_per_byte, stock.wire_per_byte / least);
                }
            }
        }
        verdict
    }
}
