//! The kinds of value that settings take, and their units.

use super::link::MAX_HELD_BYTES;

/// A kind of value. Each unit comes with its size; the empty one is the default.
pub(super) struct Quantity {
    units: &'static [(&'static [&'static str], f64)],
    least: f64,
    most: f64,
    /// What an error message says of it.
    pub(super) expected: &'static str,
}

impl Quantity {
    /// `number` of `unit`, in this quantity's base unit, if the unit is known and the value in range.
    pub(super) fn value(&self, number: f64, unit: &str) -> Option<f64> {
        // Case does not matter otherwise, but "MB/s" means bytes, and must not pass for "Mb/s".
        if unit.contains("B/") {
            return None;
        }
        let (_, size) =
            self.units.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(unit)))?;
        Some(number * size).filter(|value| (self.least..=self.most).contains(value))
    }
}

/// In microseconds.
pub(super) const SHORT_TIME: Quantity = Quantity {
    units: &[(&["", "ms", "msec"], 1e3), (&["us", "µs"], 1.0), (&["s", "sec"], 1e6)],
    least: 0.0,
    most: 60e6,
    expected: "a time of at most 60 s, in ms (the default), us or s",
};
/// In microseconds.
pub(super) const LONG_TIME: Quantity = Quantity {
    units: &[(&["ms", "msec"], 1e3), (&["", "s", "sec"], 1e6), (&["min"], 60e6)],
    least: 0.0,
    most: 3600e6,
    expected: "a time of at most 60 min, in s (the default), ms or min",
};
pub(super) const PERCENT: Quantity =
    Quantity { units: &[(&["", "%"], 1.0)], least: 0.0, most: 100.0, expected: "a percentage from 0 to 100" };
pub(super) const DATAGRAMS: Quantity =
    Quantity { units: &[(&[""], 1.0)], least: 1.0, most: 1e6, expected: "from 1 to 1000000 datagrams" };
pub(super) const BITS_A_SECOND: Quantity = Quantity {
    units: &[
        (&["bit", "bit/s", "bps", "b/s"], 1.0),
        (&["", "k", "kbit", "kbit/s", "kbps", "kb/s"], 1e3),
        (&["m", "mbit", "mbit/s", "mbps", "mb/s"], 1e6),
        (&["g", "gbit", "gbit/s", "gbps", "gb/s"], 1e9),
    ],
    least: 0.0,
    most: 1e12,
    expected: "bits a second, at most 1000 gbit, in kbit (the default), bit, mbit or gbit",
};
pub(super) const BYTES: Quantity = Quantity {
    units: &[
        (&["", "b", "bytes"], 1.0),
        (&["k", "kb"], 1e3),
        (&["kib"], 1024.0),
        (&["m", "mb"], 1e6),
        (&["mib"], 1024.0 * 1024.0),
    ],
    least: 0.0,
    most: MAX_HELD_BYTES as f64,
    expected: "a size of at most 64 MiB, in bytes (the default), kB, KiB, MB or MiB",
};
