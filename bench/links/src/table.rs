//! Reads `situations.txt`.

use std::str::FromStr;

use enet::net::sim::Simulation;

use crate::game::{End, Game};

pub struct Situation {
    pub name: String,
    pub ours: Ours,
    /// As the player sees it.
    pub link: Simulation,
    pub game: Game,
    pub bounds: Vec<Bound>,
}

/// Where this library runs. Stock is at any other end.
#[derive(Clone, Copy, PartialEq)]
pub enum Ours {
    At(End),
    Both,
}

impl Ours {
    pub fn is_at(self, end: End) -> bool {
        self == Self::Both || self == Self::At(end)
    }
}

impl FromStr for Ours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "server" => Ok(Self::At(End::Server)),
            "client" => Ok(Self::At(End::Client)),
            "both" => Ok(Self::Both),
            _ => Err(format!("cannot understand {text:?}: expected server, client or both")),
        }
    }
}

/// What one of our figures must be.
pub struct Bound {
    pub figure: String,
    pub limit: Limit,
    /// The table admits that this figure is worse than stock's.
    pub is_known_worse: bool,
}

#[derive(Clone, Copy)]
pub enum Limit {
    AtLeast(f64),
    AtMost(f64),
}

impl FromStr for Bound {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let text = word.strip_prefix("WORSE:").unwrap_or(word);
        let read = |sign, limit: fn(f64) -> Limit| {
            let (figure, number) = text.split_once(sign)?;
            Some(Self {
                figure: figure.into(),
                limit: limit(number.parse().ok()?),
                is_known_worse: text != word,
            })
        };
        let bound = read(">=", Limit::AtLeast).or_else(|| read("<=", Limit::AtMost));
        bound.ok_or_else(|| format!("cannot understand {word:?}: expected FIGURE>=NUMBER or FIGURE<=NUMBER"))
    }
}

impl FromStr for Situation {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let [name, ours, link, game, bounds] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            return Err("expected name | ours at | link | game | bounds".into());
        };
        Ok(Self {
            name: name.into(),
            ours: ours.parse()?,
            link: link.parse().map_err(|error| format!("{error}"))?,
            game: game.parse()?,
            bounds: bounds.split_whitespace().map(str::parse).collect::<Result<_, _>>()?,
        })
    }
}

/// An error starts with the number of its line.
pub fn read(text: &str) -> Result<Vec<Situation>, String> {
    let rows =
        text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    rows.map(|(line, number)| line.parse().map_err(|error| format!("{number}: {error}"))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (row, culprit) in [
            ("a | server | lte | map=9", "name | ours at"),
            ("a | sever | lte | map=9 |", "sever"),
            ("a | server | ltf | map=9 |", "ltf"),
            ("a | server | lte | mop=9 |", "mop=9"),
            ("a | server | lte | events=9 |", "BYTES@HERTZ"),
            ("a | server | lte | map=9 download=9 |", "channel of map"),
            ("a | server | lte | map=9 | map.slowest<9", "map.slowest<9"),
        ] {
            let error = super::read(&format!("# A comment\n\n{row}")).err().expect(row);
            assert!(error.starts_with("3: ") && error.contains(culprit), "{error}");
        }
    }
}
