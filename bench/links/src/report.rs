//! Stock beside ours, as text and as a chart.

use std::error::Error;
use std::path::Path;

use enet_bench_common::chart::{self, BLUE, ORANGE, Panel, Scale};
use enet_bench_common::spread::decimals;

use crate::figures::Kind;
use crate::table::{Limit, Situation};
use crate::verdict::{Comparison, Verdict};

pub struct Outcome<'a> {
    pub situation: &'a Situation,
    pub comparisons: Vec<Comparison>,
}

pub fn print_heading() {
    println!("{:24}{:20}{:>8}{:>8}  Bound", "Situation", "Figure", "Stock", "Ours");
}

/// Prints a line for each figure, and returns the verdicts.
pub fn print(Outcome { situation, comparisons }: &Outcome) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    let mut line = |figure: &str, [stock, ours]: [String; 2], verdict| {
        let bounds =
            situation.bounds.iter().filter(|bound| bound.figure == figure).map(|bound| match bound.limit {
                Limit::AtLeast(least) => format!(">= {least} "),
                Limit::AtMost(most) => format!("<= {most} "),
            });
        let remark = match verdict {
            Verdict::Holds => String::new(),
            Verdict::KnownWorse => "known to be worse than stock".into(),
            Verdict::Fails(why) => format!("FAILS: {why}"),
        };
        let line = format!(
            "{:23} {figure:20}{stock:>8}{ours:>8}  {:10}{remark}",
            situation.name,
            bounds.collect::<String>()
        );
        println!("{}", line.trim_end());
        verdicts.push(verdict);
    };
    for comparison in comparisons {
        let medians = [comparison.stock.median, comparison.ours.median];
        let verdict = comparison.verdict(&situation.bounds);
        if medians != [0.0; 2] || verdict != Verdict::Holds {
            line(
                &comparison.name,
                medians.map(|value| format!("{value:.*}", decimals(value).min(3))),
                verdict,
            );
        }
    }
    for bound in situation.bounds.iter().filter(|bound| comparisons.iter().all(|it| it.name != bound.figure))
    {
        line(&bound.figure, Default::default(), Verdict::Fails("this game has no such figure"));
    }
    println!();
    verdicts
}

/// Draws the figure of each situation's first bound, and each that is known to be worse than stock's.
pub fn draw(path: &Path, outcomes: &[Outcome]) -> Result<(), Box<dyn Error>> {
    let panel = |kind, scale, caption| {
        let mut rows = Vec::new();
        for Outcome { situation, comparisons } in outcomes {
            let shown = situation
                .bounds
                .iter()
                .enumerate()
                .filter(|(index, bound)| *index == 0 || bound.is_known_worse);
            for (_, bound) in shown {
                if let Some(it) = comparisons.iter().find(|it| it.name == bound.figure && it.kind == kind) {
                    rows.push((
                        format!("{}: {}", situation.name, it.name),
                        vec![Some(it.ours), Some(it.stock)],
                    ));
                }
            }
        }
        Panel { caption, scale, rows }
    };
    let panels = [
        panel(Kind::Delay, Scale::Logarithmic, "Delay of reliable messages in ms (left is better)"),
        panel(Kind::Goodput, Scale::Logarithmic, "Speed of a download in Mbit/s (right is better)"),
        panel(Kind::Arrivals, Scale::Percent, "Per cent of unreliable messages (right is better)"),
    ];
    chart::draw(path, &[("libenet-rs", BLUE), ("stock ENet", ORANGE)], &panels)
}
