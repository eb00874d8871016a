//! One figure from several runs.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
}

impl Spread {
    /// There must be at least one value.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self { median: values[values.len() / 2], lowest: values[0], highest: values[values.len() - 1] }
    }

    /// The ratio of two costs, taken turn by turn so that a slow moment of the machine weighs on both.
    pub fn of_ratios(above: &[f64], below: &[f64]) -> Self {
        Self::of(above.iter().zip(below).map(|(above, below)| above / below))
    }

    /// Whether it is under 1 by more than its own range.
    pub fn is_clearly_below_one(&self) -> bool {
        1.0 - self.median > self.highest - self.lowest
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = decimals(self.median).min(2);
        write!(formatter, "{:.digits$} ({:.digits$}–{:.digits$})", self.median, self.lowest, self.highest)
    }
}

pub fn median(values: &[f64]) -> f64 {
    Spread::of(values.iter().copied()).median
}

/// How many decimals give `value` three significant digits.
pub fn decimals(value: f64) -> usize {
    (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize
}
