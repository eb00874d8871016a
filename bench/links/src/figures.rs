//! The figures of one game, from its record. `bench/README.md` explains each.

use std::time::Duration;

use enet::net::sim::{Counters, Simulation};
use enet_bench_common::driver::Mode;

use crate::flow::Message;
use crate::game::{End, Game, MILLISECOND, Pace, Stream};
use crate::play::Record;

/// An unreliable message is of no use to a game once it is this much later than the link makes it.
const TOO_LATE: Duration = Duration::from_millis(150);
/// IPv4 and UDP.
const HEADER_BYTES: u64 = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// In milliseconds.
    Delay,
    /// In per cent.
    Arrivals,
    /// In Mbit/s.
    Goodput,
    Disconnects,
    /// It describes the link rather than the game, so it is not held to stock's.
    Link,
}

pub struct Figure {
    pub name: String,
    pub kind: Kind,
    pub value: f64,
}

/// The same figures in the same order for every run of a situation.
pub fn all(game: &Game, link: &Simulation, record: &Record) -> Vec<Figure> {
    let mut figures = Vec::new();
    for stream in &game.streams {
        let named = |(name, kind, value)| Figure { name: format!("{}.{name}", stream.name), kind, value };
        figures.extend(of_stream(stream, game, link, record).into_iter().map(named));
    }
    let measured = |count: fn(&Counters) -> u64| {
        let [before, after] = [0, 1].map(|time| record.counters[time].iter().map(count).sum::<u64>());
        after - before
    };
    let mut add = |name: &str, kind, value| figures.push(Figure { name: name.into(), kind, value });
    if link.incoming.tcp_after.or(link.outgoing.tcp_after).is_some() {
        add("tcp.mbit", Kind::Link, mbit(measured(|link| link.tcp_bytes), game));
    }
    add("link.mbit", Kind::Link, mbit(measured(|link| link.sent_bytes + HEADER_BYTES * link.sent), game));
    add("link.dropped", Kind::Link, percent(measured(|link| link.overflowed), measured(|link| link.sent)));
    add("disconnects", Kind::Disconnects, record.disconnects as f64);
    figures
}

fn of_stream(
    stream: &Stream,
    game: &Game,
    link: &Simulation,
    record: &Record,
) -> Vec<(&'static str, Kind, f64)> {
    let flows = record.flows.iter().filter(|flow| flow.stream.name == stream.name);
    let messages = flows.flat_map(|flow| &flow.messages);
    if stream.pace == Pace::Endless {
        let arrivals = messages.filter_map(|message| message.arrived);
        let count = arrivals.filter(|time| (game.skip..game.length).contains(time)).count();
        return vec![("mbit", Kind::Goodput, mbit((count * stream.size) as u64, game))];
    }

    let counted: Vec<&Message> =
        messages.filter(|message| stream.pace == Pace::Once || message.sent >= game.skip).collect();
    if stream.mode != Mode::Reliable {
        let way = if stream.sender == End::Server { link.incoming } else { link.outgoing };
        let in_time = (way.delay.max(way.later_delay.unwrap_or_default()) + TOO_LATE).as_micros() as u64;
        let within = |limit| {
            let delays = counted.iter().filter_map(|message| Some(message.arrived? - message.sent));
            percent(delays.filter(|&delay| delay <= limit).count() as u64, counted.len() as u64)
        };
        return vec![
            ("arrived", Kind::Arrivals, within(u64::MAX)),
            ("timely", Kind::Arrivals, within(in_time)),
        ];
    }

    // What never arrived has taken at least until the end, and so has what was never even sent.
    let mut delays: Vec<u64> =
        counted.iter().map(|message| message.arrived.unwrap_or(record.ended) - message.sent).collect();
    delays.sort();
    let quantile = |share: f64| {
        let rank = (share * delays.len() as f64).ceil() as usize;
        *delays.get(rank.saturating_sub(1)).unwrap_or(&record.ended) as f64 / MILLISECOND as f64
    };
    match stream.pace {
        Pace::Once => vec![("slowest", Kind::Delay, quantile(1.0))],
        _ => vec![("p50", Kind::Delay, quantile(0.5)), ("p99", Kind::Delay, quantile(0.99))],
    }
}

/// Bits a microsecond are megabits a second.
fn mbit(bytes: u64, game: &Game) -> f64 {
    8.0 * bytes as f64 / (game.length - game.skip) as f64
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
