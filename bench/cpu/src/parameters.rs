//! A workload's `name=value` settings.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// Reads the `name=value` words of `text`. A later one replaces an earlier one.
    pub fn parse(text: &str) -> Self {
        let pairs = text.split_whitespace().filter_map(|word| word.split_once('='));
        Self(pairs.map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// Changes a parameter, if there is one of that name.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        self.0.get_mut(name).map(|old| *old = value.into()).is_some()
    }

    pub fn get<T: FromStr<Err: fmt::Display>>(&self, name: &str) -> T {
        let text = &self.0[name];
        text.parse().unwrap_or_else(|error| panic!("{name}={text}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// A setting that is 0 or 1, and off where the workload lacks it.
    pub fn flag(&self, name: &str) -> bool {
        self.has(name) && self.get::<u8>(name) != 0
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(name, value)| write!(formatter, " {name}={value}"))
    }
}
