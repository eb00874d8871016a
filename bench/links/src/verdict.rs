//! One line of the report: figures, and the checks that they missed.

use std::fmt::{self, Write};

use crate::scenario::{Outcome, Scenario, Sender};

#[derive(Default)]
pub struct Verdict {
    figures: String,
    missed: Vec<String>,
}

impl Verdict {
    /// Starts with the figures of the subject's run, each followed by stock's in brackets.
    pub fn comparing(scenario: &Scenario, ours: &Outcome, stock: &Outcome) -> Self {
        let mut verdict = Self::default();
        let mut both = |name: &str, decimals: usize, figure: fn(&Outcome) -> f64| {
            verdict.note(format_args!("{name} {:.decimals$} ({:.decimals$})", figure(ours), figure(stock)));
        };
        if scenario.download.is_some() {
            both("mbit", 2, |outcome| mbit(outcome.flows[0].goodput));
            if scenario.flows.len() > 1 {
                both("other", 2, |outcome| mbit(outcome.flows[1].goodput));
            }
        }
        if scenario.message_hz > 0 {
            both("p50", 0, |outcome| outcome.flows[0].p50_ms);
            both("p99", 0, |outcome| outcome.flows[0].p99_ms);
        }
        if scenario.input_hz > 0 {
            both("inputs%", 1, inputs_percent);
        }
        both("wire", 3, |outcome| outcome.wire_per_byte);
        if scenario.download.is_some() {
            verdict.note(format_args!("queue {:.0}/{:.0}", ours.queue_p50_ms, ours.queue_p99_ms));
            verdict.note(format_args!(
                "drop% {:.1}/{:.1}",
                100.0 * ours.queue_drops,
                100.0 * ours.socket_drops
            ));
        }
        if stock.flows[0].disconnected {
            verdict.note(format_args!("(disconnected)"));
        }
        for (flow, (sender, _)) in ours.flows.iter().zip(&scenario.flows) {
            verdict.require(*sender != Sender::Subject || !flow.disconnected, format_args!("disconnected"));
        }
        verdict
    }

    pub fn note(&mut self, figure: fmt::Arguments) {
        write!(self.figures, " {figure}").expect("a string takes any text");
    }

    pub fn at_least(&mut self, name: &str, value: f64, bound: f64) {
        self.require(value >= bound, format_args!("{name} {value:.2}<{bound:.2}"));
    }

    pub fn at_most(&mut self, name: &str, value: f64, bound: f64) {
        self.require(value <= bound, format_args!("{name} {value:.2}>{bound:.2}"));
    }

    fn require(&mut self, holds: bool, otherwise: fmt::Arguments) {
        if !holds {
            self.missed.push(otherwise.to_string());
        }
    }

    pub fn passed(&self) -> bool {
        self.missed.is_empty()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.figures)?;
        if self.passed() { Ok(()) } else { write!(formatter, "  MISS {}", self.missed.join(", ")) }
    }
}

pub fn mbit(bytes_a_second: f64) -> f64 {
    bytes_a_second / 125e3
}

pub fn inputs_percent(outcome: &Outcome) -> f64 {
    100.0 * outcome.flows[0].inputs_arrived as f64 / outcome.flows[0].inputs_sent as f64
}
