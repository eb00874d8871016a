//! Conditions from text, as people type it.

use std::error::Error;
use std::fmt;
use std::str::FromStr;

use super::settings::{Apply, PRESETS, SETTINGS, lacking_a_rate};
use super::units::Quantity;
use super::{Conditions, Direction, Simulation};

/// A setting with one of these before its name holds for one direction only.
const PREFIXES: [(&str, Direction); 2] = [("in_", Direction::Incoming), ("out_", Direction::Outgoing)];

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

/// One part of the text.
enum Part {
    /// The settings that it stands for.
    Preset(&'static str),
    Seed(u64),
    Setting {
        only: Option<Direction>,
        apply: Apply,
        value: f64,
    },
}

impl FromStr for Simulation {
    type Err = ParseConditionsError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        combine(&split(text)?)
    }
}

impl FromStr for Conditions {
    type Err = ParseConditionsError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = split(text)?;
        match parts
            .iter()
            .find(|(_, part)| matches!(part, Part::Seed(_) | Part::Setting { only: Some(_), .. }))
        {
            Some((words, _)) => {
                Err(ParseConditionsError::new(words, "", "no seed or direction; a Simulation has those"))
            }
            None => Ok(combine(&parts)?.incoming),
        }
    }
}

/// Starts from the preset, wherever it stands, and applies the settings in their order.
fn combine(parts: &[(&str, Part)]) -> Result<Simulation, ParseConditionsError> {
    let mut presets = parts.iter().filter(|(_, part)| matches!(part, Part::Preset(_)));
    let mut simulation = match (presets.next(), presets.next()) {
        (_, Some((second, _))) => return Err(ParseConditionsError::new(second, "", "only one preset")),
        (Some((_, Part::Preset(settings))), _) => settings.parse()?,
        _ => Simulation::default(),
    };
    for (_, part) in parts {
        match *part {
            Part::Preset(_) => {}
            Part::Seed(seed) => simulation.seed = Some(seed),
            Part::Setting { only, apply, value } => {
                if only != Some(Direction::Outgoing) {
                    apply(&mut simulation.incoming, value);
                }
                if only != Some(Direction::Incoming) {
                    apply(&mut simulation.outgoing, value);
                }
            }
        }
    }
    match lacking_a_rate(&simulation.incoming).or(lacking_a_rate(&simulation.outgoing)) {
        Some(name) => Err(ParseConditionsError::new(name, "", "a rate beside it, such as rate=10mbit")),
        None => Ok(simulation),
    }
}

/// Each part of `text`, with its own words.
fn split(mut text: &str) -> Result<Vec<(&str, Part)>, ParseConditionsError> {
    let mut parts = Vec::new();
    loop {
        text = text.trim_start_matches(is_separator);
        if text.is_empty() {
            return Ok(parts);
        }
        let (part, rest) = read_part(text)?;
        parts.push((&text[..text.len() - rest.len()], part));
        text = rest;
    }
}

/// The part at the start of `text`, and what follows it.
fn read_part(text: &str) -> Result<(Part, &str), ParseConditionsError> {
    let (word, after_word) = split_word(text);
    if let Some(settings) = preset_named(word) {
        return Ok((Part::Preset(settings), after_word));
    }
    let (name, rest) = split_name(text);
    let rest = rest.trim_start();
    let rest = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
    if name.eq_ignore_ascii_case("seed") {
        let (digits, after) = split_word(rest);
        let seed =
            digits.parse().map_err(|_| ParseConditionsError::new(text, rest, "a whole number from 0 up"))?;
        return Ok((Part::Seed(seed), after));
    }
    let Some((only, quantity, apply)) = setting_named(name) else {
        let settings: Vec<_> = SETTINGS.iter().map(|(names, ..)| names[0]).collect();
        let presets: Vec<_> = PRESETS.iter().map(|(name, _)| *name).collect();
        let expected =
            format!("a setting ({}, seed) or a preset ({})", settings.join(", "), presets.join(", "));
        return Err(ParseConditionsError::new(text, text, expected));
    };
    let (value, after) = read_value(text, rest, quantity)?;
    Ok((Part::Setting { only, apply, value }, after))
}

/// The number and unit at the start of `rest`, and what follows them. An error quotes from the start of `text`.
fn read_value<'a>(
    text: &str,
    rest: &'a str,
    quantity: &Quantity,
) -> Result<(f64, &'a str), ParseConditionsError> {
    let refuse = |rest| ParseConditionsError::new(text, rest, quantity.expected);
    let (number, after_number) = split_while(rest, |letter| letter.is_ascii_digit() || letter == '.');
    if let Some(after_comma) = after_number.strip_prefix(',')
        && after_comma.starts_with(|letter: char| letter.is_ascii_digit())
    {
        return Err(ParseConditionsError::new(
            text,
            after_comma,
            "a number without a comma, such as 2.5 or 1000",
        ));
    }
    let number: f64 = number.parse().map_err(|_| refuse(rest))?;

    let at_unit = after_number.trim_start();
    let (word, after_word) = split_word(at_unit);
    // A misspelt setting after a space should be blamed as such, and not as a unit.
    let is_next_part =
        at_unit.len() < after_number.len() && (word.contains(['=', ':']) || starts_a_part(word));
    let (unit, after) = if is_next_part { ("", after_number) } else { (word, after_word) };
    let value =
        quantity.value(number, unit).ok_or_else(|| refuse(if unit.is_empty() { rest } else { at_unit }))?;
    Ok((value, after))
}

fn starts_a_part(word: &str) -> bool {
    let (name, _) = split_name(word);
    preset_named(word).is_some() || setting_named(name).is_some() || name.eq_ignore_ascii_case("seed")
}

fn preset_named(word: &str) -> Option<&'static str> {
    PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, settings)| *settings)
}

fn setting_named(name: &str) -> Option<(Option<Direction>, &'static Quantity, Apply)> {
    let name = name.to_ascii_lowercase();
    let prefixed =
        PREFIXES.iter().find_map(|(prefix, direction)| Some((Some(*direction), name.strip_prefix(prefix)?)));
    let (only, name) = prefixed.unwrap_or((None, &name));
    let (_, quantity, apply) = SETTINGS.iter().find(|(names, ..)| names.contains(&name))?;
    Some((only, quantity, *apply))
}

fn split_word(text: &str) -> (&str, &str) {
    split_while(text, |letter| !is_separator(letter))
}

fn split_name(text: &str) -> (&str, &str) {
    split_while(text, |letter| letter.is_alphabetic() || letter == '_')
}

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || letter == ',' || letter == ';'
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()))
}
