//! The cells of the grid. A cell's name holds all of its parameters.

use std::fmt;

use crate::scenario::{Download, MS, Path, SECOND, Scenario, Sender};

/// The traffic in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A download alone.
    Load,
    /// Game messages down and inputs up.
    Play,
    /// Both of those.
    Mixed,
    /// Both, while the link's rate falls to a tenth.
    Fall,
    /// Two downloads, of which the subject's is the first or the second to start.
    Beside { other: Sender, first: bool },
}

const KINDS: [(&str, Kind); 9] = [
    ("load", Kind::Load),
    ("play", Kind::Play),
    ("mixed", Kind::Mixed),
    ("fall", Kind::Fall),
    ("pair", Kind::Beside { other: Sender::Subject, first: true }),
    ("stock-joins", Kind::Beside { other: Sender::Stock, first: true }),
    ("joins-stock", Kind::Beside { other: Sender::Stock, first: false }),
    ("reno-joins", Kind::Beside { other: Sender::Reno, first: true }),
    ("joins-reno", Kind::Beside { other: Sender::Reno, first: false }),
];
const RATES_MBIT: [f64; 5] = [0.5, 4.0, 20.0, 100.0, 500.0];
const RTTS_MS: [f64; 4] = [1.0, 20.0, 80.0, 300.0];
const QUEUES_MS: [f64; 3] = [10.0, 50.0, 300.0];
/// Loss in percent, and the mean length of a run of losses.
const LOSSES: [(f64, f64); 4] = [(0.0, 1.0), (1.0, 1.0), (5.0, 1.0), (2.0, 4.0)];
const FRAMES_MS: [f64; 3] = [1.0, 16.0, 50.0];

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub kind: Kind,
    pub path: Path,
    pub frame_ms: f64,
}

impl Cell {
    fn new(kind: Kind, mbit: f64, rtt_ms: f64, queue_ms: f64, loss: (f64, f64), frame_ms: f64) -> Self {
        let (loss_percent, burst) = loss;
        let jitter_ms = usual_jitter_ms(rtt_ms);
        Self { kind, path: Path { mbit, rtt_ms, queue_ms, jitter_ms, loss_percent, burst }, frame_ms }
    }

    /// Reads a name as [`Display`](fmt::Display) writes it, whether or not it is in the grid.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.trim_end_matches('/');
        let (name, jitter) =
            name.split_once("/j").map_or((name, None), |(name, jitter)| (name, Some(jitter)));
        let parts: Vec<&str> = name.split('/').collect();
        let [kind, rate, rtt, queue, loss, frame] = parts[..] else { return None };
        let number = |text: &str| text.parse().ok().filter(|value| (0.0..=10_000.0).contains(value));
        let positive = |text| number(text).filter(|&value| value >= 0.01);
        let loss = loss.strip_prefix('l')?;
        let (percent, burst) = loss.split_once('x').unwrap_or((loss, "1"));
        let mut cell = Self::new(
            KINDS.iter().find(|(name, _)| *name == kind)?.1,
            positive(rate.strip_suffix("mbit")?)?,
            positive(rtt.strip_suffix("ms")?)?,
            number(queue.strip_prefix('q')?)?,
            (number(percent).filter(|&percent| percent < 100.0)?, positive(burst)?),
            positive(frame.strip_prefix('f')?)?,
        );
        cell.path.jitter_ms = jitter.map_or(Some(cell.path.jitter_ms), number)?;
        Some(cell)
    }

    /// The cell's run, with `sender` in the subject's place.
    pub fn scenario(&self, sender: Sender, seed: u64) -> Scenario {
        let length = self.length();
        let plays = matches!(self.kind, Kind::Play | Kind::Mixed | Kind::Fall);
        let (flows, settled) = match self.kind {
            Kind::Beside { other, first } => {
                let late = length / 10;
                let (start, other_start) = if first { (0, late) } else { (late, 0) };
                (vec![(sender, start), (other, other_start)], length / 3)
            }
            Kind::Fall => (vec![(sender, 0)], length / 2),
            _ => (vec![(sender, 0)], 0),
        };
        Scenario {
            seed,
            path: self.path,
            clients: if self.kind == Kind::Play { 4 } else { 1 },
            flows,
            download: (self.kind != Kind::Play).then(|| self.download()),
            message_hz: if plays { self.game_hz() } else { 0 },
            input_hz: if plays { self.game_hz() } else { 0 },
            frame: (self.frame_ms * MS as f64) as u64,
            length,
            settled,
            fall: (self.kind == Kind::Fall).then_some(length / 6),
        }
    }

    /// The game alone must fit the link, also after a fall.
    fn game_hz(&self) -> u64 {
        if self.kind == Kind::Fall && self.path.mbit < 2.0 { 10 } else { 60 }
    }

    /// Slow links need long runs to carry enough datagrams, and long paths to see enough round trips.
    fn length(&self) -> u64 {
        let (bytes, round_trips) = match self.kind {
            Kind::Play => return 60 * SECOND,
            Kind::Load | Kind::Mixed => (60e6, 50.0),
            Kind::Fall | Kind::Beside { .. } => (120e6, 100.0),
        };
        let round_trip = (self.path.rtt_ms + self.frame_ms) / 1e3;
        let seconds = (bytes / self.path.rate()).clamp(6.0, 180.0).max(round_trips * round_trip);
        (seconds * SECOND as f64) as u64
    }

    /// Packets small enough to show a change of 1% in goodput, and enough of them to fill the path.
    fn download(&self) -> Download {
        let rate = self.path.rate();
        let in_path = rate * (self.path.rtt_ms + 2.0 * self.frame_ms) / 1e3 + self.path.queue_bytes();
        let chunk = ((rate / 50.0) as usize).next_power_of_two().clamp(4 << 10, 64 << 10);
        Download { chunk, ahead: ((3.0 * in_path) as usize).clamp(256 << 10, 32 << 20) }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Path { mbit, rtt_ms, queue_ms, jitter_ms, loss_percent, burst } = self.path;
        let (kind, _) = KINDS.iter().find(|(_, kind)| *kind == self.kind).ok_or(fmt::Error)?;
        let burst = if burst > 1.0 { format!("x{burst}") } else { String::new() };
        write!(
            formatter,
            "{kind}/{mbit}mbit/{rtt_ms}ms/q{queue_ms}/l{loss_percent}{burst}/f{}",
            self.frame_ms
        )?;
        if jitter_ms == usual_jitter_ms(rtt_ms) { Ok(()) } else { write!(formatter, "/j{jitter_ms}") }
    }
}

/// The jitter of a cell whose name gives none.
fn usual_jitter_ms(rtt_ms: f64) -> f64 {
    (rtt_ms / 10.0).min(2.0)
}

/// Every combination of the parameters.
pub fn full() -> Vec<Cell> {
    let mut cells = Vec::new();
    for (kind, mbit, rtt) in kinds_rates_and_rtts() {
        for queue in QUEUES_MS {
            for loss in LOSSES {
                cells.extend(FRAMES_MS.map(|frame| Cell::new(kind, mbit, rtt, queue, loss, frame)));
            }
        }
    }
    cells
}

/// Each kind at each rate and round trip twice, once without loss, while the rest takes turns.
pub fn usual() -> Vec<Cell> {
    let mut cells = Vec::new();
    for (index, (kind, mbit, rtt)) in kinds_rates_and_rtts().enumerate() {
        // The strides differ, so that no parameter follows another.
        let cell = |loss: usize, shift: usize| {
            let queue = QUEUES_MS[(index + shift) % 3];
            let frame = FRAMES_MS[(index + index / 3 + 2 * shift) % 3];
            Cell::new(kind, mbit, rtt, queue, LOSSES[loss], frame)
        };
        cells.extend([cell(0, 0), cell(1 + (index + index / 4) % 3, 1)]);
    }
    cells
}

fn kinds_rates_and_rtts() -> impl Iterator<Item = (Kind, f64, f64)> {
    let rates = |(_, kind)| RATES_MBIT.map(|mbit| (kind, mbit));
    KINDS.into_iter().flat_map(rates).flat_map(|(kind, mbit)| RTTS_MS.map(|rtt| (kind, mbit, rtt)))
}
