//! Holds our figures to a situation's bounds, and to stock's.

use enet_bench_common::spread::Spread;

use crate::figures::Kind;
use crate::table::{Bound, Limit};

// How much worse than stock's a figure may be. The margins leave room for chance, since the two libraries send at
// different moments and so meet different losses.
/// A delay may be longer by this share, and by a frame at 60 a second besides.
const DELAY_MARGIN: f64 = 0.2;
const DELAY_MARGIN_MS: f64 = 17.0;
const ARRIVALS_MARGIN_POINTS: f64 = 3.0;
const GOODPUT_MARGIN: f64 = 0.1;

/// One figure, with stock at both ends and with ours where the situation has it.
pub struct Comparison {
    pub name: String,
    pub kind: Kind,
    pub stock: Spread,
    pub ours: Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    KnownWorse,
    Fails(&'static str),
}

impl Comparison {
    pub fn verdict(&self, bounds: &[Bound]) -> Verdict {
        let bounds = || bounds.iter().filter(|bound| bound.figure == self.name);
        let is_met = |bound: &Bound| match bound.limit {
            Limit::AtLeast(least) => self.ours.median >= least,
            Limit::AtMost(most) => self.ours.median <= most,
        };
        // A mark goes stale only when no margin is needed, so that a figure near the margin does not flip.
        match bounds().any(|bound| bound.is_known_worse) {
            _ if !bounds().all(is_met) => Verdict::Fails("out of bounds"),
            false if self.is_worse(1.0) => Verdict::Fails("worse than stock"),
            false => Verdict::Holds,
            true if self.is_worse(0.0) => Verdict::KnownWorse,
            true => Verdict::Fails("as good as stock now, so remove WORSE:"),
        }
    }

    /// Whether ours is worse than stock's by more than so many `margins`.
    fn is_worse(&self, margins: f64) -> bool {
        let (stock, ours) = (self.stock.median, self.ours.median);
        match self.kind {
            Kind::Delay => ours > stock + margins * (stock * DELAY_MARGIN + DELAY_MARGIN_MS),
            Kind::Arrivals => ours < stock - margins * ARRIVALS_MARGIN_POINTS,
            Kind::Goodput => ours < stock - margins * stock * GOODPUT_MARGIN,
            Kind::Disconnects => ours > stock,
            Kind::Link => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_held_to_its_bounds_and_to_stock() {
        let worse = Verdict::Fails("worse than stock");
        let out_of_bounds = Verdict::Fails("out of bounds");
        for (kind, ours, bound, expected) in [
            (Kind::Delay, 137.0, "other<=0", Verdict::Holds),
            (Kind::Delay, 138.0, "it<=500", worse),
            (Kind::Delay, 60.0, "it<=50", out_of_bounds),
            (Kind::Arrivals, 97.0, "it>=97", Verdict::Holds),
            (Kind::Arrivals, 96.0, "it>=0", worse),
            (Kind::Goodput, 89.0, "it>=0", worse),
            (Kind::Disconnects, 101.0, "it>=0", worse),
            (Kind::Goodput, 95.0, "WORSE:it>=50", Verdict::KnownWorse),
            (Kind::Goodput, 49.0, "WORSE:it>=50", out_of_bounds),
            (Kind::Goodput, 100.0, "WORSE:it>=50", Verdict::Fails("as good as stock now, so remove WORSE:")),
        ] {
            let comparison =
                Comparison { name: "it".into(), kind, stock: Spread::of([100.0]), ours: Spread::of([ours]) };
            assert_eq!(comparison.verdict(&[bound.parse().unwrap()]), expected, "{kind:?} {ours} {bound}");
        }
    }
}
