//! What the benchmarks share: a driver for any ENet, the summary of repeated runs, and charts.

pub mod chart;
pub mod driver;
pub mod spread;
