//! Conditions from text, as people type it.

use std::error::Error;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::Conditions;

const PRESETS: [(&str, Conditions); 5] = [
    ("off", Conditions::PERFECT),
    ("broadband", Conditions::BROADBAND),
    ("wifi", Conditions::WIFI),
    ("mobile", Conditions::MOBILE),
    ("satellite", Conditions::SATELLITE),
];

/// A kind of value. Each unit comes with its size; the empty one is the default.
struct Quantity {
    units: &'static [(&'static [&'static str], f64)],
    least: f64,
    most: f64,
    expected: &'static str,
}

const MICROSECONDS: Quantity = Quantity {
    units: &[(&["", "ms", "msec"], 1e3), (&["us", "µs"], 1.0), (&["s", "sec"], 1e6)],
    least: 0.0,
    most: 60e6,
    expected: "a time of at most 60 s, in ms (the default), us or s",
};
const PERCENT: Quantity =
    Quantity { units: &[(&["", "%"], 1.0)], least: 0.0, most: 100.0, expected: "a percentage from 0 to 100" };
const DATAGRAMS: Quantity =
    Quantity { units: &[(&[""], 1.0)], least: 1.0, most: 1e6, expected: "from 1 to 1000000 datagrams" };
// Bytes a second are left out: without case, "MB/s" and "Mb/s" are one word.
const BITS_A_SECOND: Quantity = Quantity {
    units: &[
        (&["bit", "bit/s", "bps"], 1.0),
        (&["", "k", "kbit", "kbit/s", "kbps"], 1e3),
        (&["m", "mbit", "mbit/s", "mbps"], 1e6),
        (&["g", "gbit", "gbit/s", "gbps"], 1e9),
    ],
    least: 0.0,
    most: 1e12,
    expected: "a rate of at most 1000 gbit, in kbit (the default), bit, mbit or gbit",
};
const BYTES: Quantity = Quantity {
    units: &[
        (&["", "b", "bytes"], 1.0),
        (&["k", "kb"], 1e3),
        (&["kib"], 1024.0),
        (&["m", "mb"], 1e6),
        (&["mib"], 1024.0 * 1024.0),
    ],
    least: 0.0,
    most: super::link::MAX_HELD_BYTES as f64,
    expected: "a size of at most 64 MiB, in bytes (the default), kB, KiB, MB or MiB",
};

type Apply = fn(&mut Conditions, f64);

const SETTINGS: [(&str, Quantity, Apply); 9] = [
    ("rtt", MICROSECONDS, |conditions, value| conditions.delay = micros(value / 2.0)),
    ("delay", MICROSECONDS, |conditions, value| conditions.delay = micros(value)),
    ("jitter", MICROSECONDS, |conditions, value| conditions.jitter = micros(value)),
    ("loss", PERCENT, |conditions, value| conditions.loss = value / 100.0),
    ("burst", DATAGRAMS, |conditions, value| conditions.burst = value),
    ("duplicate", PERCENT, |conditions, value| conditions.duplicate = value / 100.0),
    ("reorder", PERCENT, |conditions, value| conditions.reorder = value / 100.0),
    // Rounding down could turn a very low rate into none at all.
    ("rate", BITS_A_SECOND, |conditions, value| conditions.rate = value.ceil() as u64),
    ("queue", BYTES, |conditions, value| conditions.queue = value.round() as usize),
];

fn micros(value: f64) -> Duration {
    Duration::from_micros(value.round() as u64)
}

/// Says, in one line, which part of the text was not understood and what was expected there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseConditionsError {
    part: String,
    expected: String,
}

impl ParseConditionsError {
    const LONGEST_PART: usize = 60;

    /// Blames `text` as far as the word at the start of `rest`, which is its tail.
    fn new(text: &str, rest: &str, expected: impl Into<String>) -> Self {
        let after = rest.trim_start_matches(|letter| !is_separator(letter));
        let part = text[..text.len() - after.len()].trim_end();
        Self { part: part.chars().take(Self::LONGEST_PART).collect(), expected: expected.into() }
    }
}

impl fmt::Display for ParseConditionsError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "cannot understand \"{}\": expected {}", self.part.escape_debug(), self.expected)
    }
}

impl Error for ParseConditionsError {}

impl FromStr for Conditions {
    type Err = ParseConditionsError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_start_matches(is_separator);
        let (first, after_first) = split_while(text, |letter| !is_separator(letter));
        let (mut conditions, mut rest) =
            match PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(first)) {
                Some((_, preset)) => (*preset, after_first),
                None => (Self::PERFECT, text),
            };
        loop {
            rest = rest.trim_start_matches(is_separator);
            if rest.is_empty() {
                return Ok(conditions);
            }
            rest = apply_setting(&mut conditions, rest)?;
        }
    }
}

/// Applies the setting at the start of `text`, and returns what follows it.
fn apply_setting<'a>(conditions: &mut Conditions, text: &'a str) -> Result<&'a str, ParseConditionsError> {
    let (name, rest) = split_while(text, char::is_alphabetic);
    let Some((_, quantity, apply)) = setting_named(name) else {
        let settings = SETTINGS.map(|(name, ..)| name).join(", ");
        let presets = PRESETS.map(|(name, _)| name).join(", ");
        let expected = format!("a setting ({settings}) or, at the start, a preset ({presets})");
        return Err(ParseConditionsError::new(text, text, expected));
    };
    let refuse = |rest| ParseConditionsError::new(text, rest, quantity.expected);

    let rest = rest.trim_start();
    let rest = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
    let (number, after_number) = split_while(rest, |letter| letter.is_ascii_digit() || letter == '.');
    let number: f64 = number.parse().map_err(|_| refuse(rest))?;

    let at_unit = after_number.trim_start();
    let (word, after_word) = split_while(at_unit, |letter| !is_separator(letter));
    // A misspelt setting after a space should be blamed as such, and not as a unit.
    let is_next_setting = at_unit.len() < after_number.len()
        && (word.contains(['=', ':']) || setting_named(split_while(word, char::is_alphabetic).0).is_some());
    let (unit, after) = if is_next_setting { ("", after_number) } else { (word, after_word) };
    let last_word = if unit.is_empty() { rest } else { at_unit };
    let (_, size) = (quantity.units.iter())
        .find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(unit)))
        .ok_or_else(|| refuse(last_word))?;

    let value = number * size;
    if !(quantity.least..=quantity.most).contains(&value) {
        return Err(refuse(last_word));
    }
    apply(conditions, value);
    Ok(after)
}

fn setting_named(word: &str) -> Option<&'static (&'static str, Quantity, Apply)> {
    SETTINGS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word))
}

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || letter == ',' || letter == ';'
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()))
}
