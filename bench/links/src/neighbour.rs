//! What being a good neighbour means in each kind of cell.

use crate::cell::{Cell, Kind};
use crate::lab::Lab;
use crate::scenario::{FULL_ON_WIRE, FULL_PAYLOAD, Outcome, Path, Scenario, Sender};
use crate::verdict::{Verdict, inputs_percent, mbit};

pub fn judge(cell: &Cell, lab: &Lab) -> Verdict {
    let scenario = cell.scenario(Sender::Subject, lab.seed);
    let ours = lab.run(&scenario);
    let stock = lab.run_with_stock(&scenario);
    let mut verdict = Verdict::comparing(&scenario, &ours, &stock);
    let goodput = |outcome: &Outcome, flow: usize| mbit(outcome.flows[flow].goodput);

    if let Kind::Beside { other, .. } = cell.kind {
        let (mine, theirs) = (goodput(&ours, 0), goodput(&ours, 1));
        if other == Sender::Subject {
            verdict.at_most("share", mine.max(theirs) / mine.min(theirs), 2.0);
            verdict.at_least("goodput", mine + theirs, 0.95 * (goodput(&stock, 0) + goodput(&stock, 1)));
            return verdict;
        }
        let alone = goodput(&lab.run(&Scenario { flows: vec![scenario.flows[1]], ..scenario }), 0);
        let fair_share = cell.path.mbit / 2.0 * FULL_PAYLOAD as f64 / FULL_ON_WIRE as f64;
        verdict.note(format_args!("alone {alone:.2}"));
        verdict.at_least("other", theirs, 0.7 * fair_share.min(alone));
        if other == Sender::Reno {
            verdict.at_least("ours", mine, 0.9 * fair_share.min(goodput(&stock, 0)));
        }
        return verdict;
    }

    if scenario.download.is_some() {
        verdict.at_least("goodput", goodput(&ours, 0), 0.95 * goodput(&stock, 0));
    }
    if scenario.message_hz > 0 {
        let allowance = (cell.path.rtt_ms / 4.0).max(10.0);
        verdict.at_most("p99", ours.flows[0].p99_ms, stock.flows[0].p99_ms + allowance);
        let chance = chance_percent(&cell.path, ours.flows[0].inputs_sent);
        verdict.at_least("inputs", inputs_percent(&ours), inputs_percent(&stock) - chance);
    }
    if cell.kind == Kind::Fall {
        verdict.at_most("queue", ours.queue_p50_ms, drained_ms(cell));
    }
    verdict
}

/// How far the link's own losses can set two runs apart: three standard errors, and none without loss.
fn chance_percent(path: &Path, samples: usize) -> f64 {
    let loss = path.loss_percent / 100.0;
    let variance = loss * (1.0 - loss) * (2.0 * path.burst - 1.0) / samples as f64;
    100.0 * 3.0 * (2.0 * variance).sqrt()
}

/// A drained queue holds no more than a round trip and a frame of data, or four datagrams.
fn drained_ms(cell: &Cell) -> f64 {
    let four_datagrams_ms = 4e3 * FULL_ON_WIRE as f64 / (cell.path.rate() / 10.0);
    (cell.path.rtt_ms.max(25.0) + cell.frame_ms).max(four_datagrams_ms)
}
