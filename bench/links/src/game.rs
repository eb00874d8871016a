//! What a game sends and how its programs run, from the words of the table. `bench/README.md` explains each.

use std::ops::RangeInclusive;
use std::str::FromStr;

use enet_bench_common::driver::{Mode, payload};

/// Times here are microseconds, as in the rig.
pub const MILLISECOND: u64 = 1000;
pub const SECOND: u64 = 1000 * MILLISECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Server,
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// So many messages a second.
    Hertz(f64),
    Once,
    /// As fast as they arrive.
    Endless,
}

/// One kind of message, which flows between the server and each player.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub name: &'static str,
    pub sender: End,
    pub channel: u8,
    pub mode: Mode,
    pub size: usize,
    pub pace: Pace,
    /// How long after joining it starts.
    pub start: u64,
}

/// Each stream's name, sender, channel and mode, and its pace unless the table gives one.
const STREAMS: [(&str, End, u8, Mode, Option<Pace>); 8] = [
    ("snapshots", End::Server, 0, Mode::Unreliable, None),
    ("events", End::Server, 1, Mode::Reliable, None),
    ("chunks", End::Server, 2, Mode::Reliable, None),
    ("map", End::Server, 3, Mode::Reliable, Some(Pace::Once)),
    ("download", End::Server, 3, Mode::Reliable, Some(Pace::Endless)),
    ("inputs", End::Client, 0, Mode::Unreliable, None),
    ("orders", End::Client, 1, Mode::Reliable, None),
    ("uploads", End::Client, 2, Mode::Reliable, None),
];

#[derive(Clone, Debug)]
pub struct Game {
    pub streams: Vec<Stream>,
    pub players: usize,
    pub join_every: u64,
    /// The last player's round trip is this much longer than the first's.
    pub spread: u64,
    pub server_frame: u64,
    pub client_frame: u64,
    /// Each frame is longer or shorter by up to this share.
    pub uneven: f64,
    /// Whether the server spends the time between its frames in `enet_host_service`.
    pub server_waits: bool,
    /// Messages are sent until `length`, and those from before `skip` are left out of the figures.
    pub length: u64,
    pub skip: u64,
}

impl FromStr for Game {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut game = Self {
            streams: Vec::new(),
            players: 1,
            join_every: 0,
            spread: 0,
            server_frame: SECOND / 60,
            client_frame: SECOND / 60,
            uneven: 0.1,
            server_waits: false,
            length: 15 * SECOND,
            skip: 0,
        };
        for word in text.split_whitespace() {
            game.set(word).map_err(|expected| format!("cannot understand {word:?}: expected {expected}"))?;
        }
        if game.skip >= game.length {
            return Err("skip leaves no time to measure".into());
        }
        Ok(game)
    }
}

impl Game {
    fn set(&mut self, word: &str) -> Result<(), String> {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let frame = || number(value, 0.1..=10_000.0).map(|fps| (SECOND as f64 / fps) as u64);
        match name {
            "players" => self.players = number(value, 1.0..=500.0)? as usize,
            "join_every" => self.join_every = time(value, SECOND)?,
            "spread" => self.spread = time(value, MILLISECOND)?,
            "server_fps" => self.server_frame = frame()?,
            "client_fps" => self.client_frame = frame()?,
            "uneven" => self.uneven = number(value, 0.0..=99.0)? / 100.0,
            "server_waits" if value.is_empty() => self.server_waits = true,
            "seconds" => self.length = time(value, SECOND)?,
            "skip" => self.skip = time(value, SECOND)?,
            _ => self.add_stream(name, value)?,
        }
        Ok(())
    }

    /// `value` is `BYTES`, then `@HERTZ` if the stream has no pace of its own, then perhaps `+SECONDS`.
    fn add_stream(&mut self, name: &str, value: &str) -> Result<(), String> {
        let known = STREAMS.into_iter().find(|stream| stream.0 == name);
        let (name, sender, channel, mode, pace) =
            known.ok_or("a stream or a setting from bench/README.md")?;
        if let Some(other) =
            self.streams.iter().find(|other| (other.sender, other.channel) == (sender, channel))
        {
            return Err(format!("no second stream on the channel of {}", other.name));
        }
        let (value, start) = value.split_once('+').unwrap_or((value, "0"));
        let (size, pace) = match (pace, value.split_once('@')) {
            (Some(pace), _) => (value, pace),
            (None, Some((size, hertz))) => (size, Pace::Hertz(number(hertz, 0.01..=1000.0)?)),
            (None, None) => return Err("BYTES@HERTZ".into()),
        };
        let size = number(size, *payload::SIZES.start() as f64..=*payload::SIZES.end() as f64)? as usize;
        self.streams.push(Stream { name, sender, channel, mode, size, pace, start: time(start, SECOND)? });
        Ok(())
    }
}

fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("a number from {} to {}", range.start(), range.end()))
}

fn time(text: &str, unit: u64) -> Result<u64, String> {
    Ok((number(text, 0.0..=3600.0)? * unit as f64) as u64)
}
