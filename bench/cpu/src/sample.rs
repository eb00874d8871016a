//! Figures from several turns.

use std::fmt;

pub fn median(values: &[f64]) -> f64 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

/// The ratio of two costs, taken turn by turn so that a slow moment of the machine weighs on both.
#[derive(Clone, Copy)]
pub struct Ratio {
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
}

impl Ratio {
    pub fn of(above: &[f64], below: &[f64]) -> Self {
        let ratios: Vec<f64> = above.iter().zip(below).map(|(above, below)| above / below).collect();
        let extreme = |pick: fn(f64, f64) -> f64| ratios.iter().copied().fold(ratios[0], pick);
        Self { median: median(&ratios), lowest: extreme(f64::min), highest: extreme(f64::max) }
    }

    /// Whether it is under 1 by more than its own spread.
    pub fn is_clearly_below_one(&self) -> bool {
        1.0 - self.median > self.highest - self.lowest
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = decimals(self.median).min(2);
        write!(formatter, "{:.digits$} ({:.digits$}–{:.digits$})", self.median, self.lowest, self.highest)
    }
}

/// How many decimals give `value` three significant digits.
pub fn decimals(value: f64) -> usize {
    (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize
}
