//! Drivers for the Rust interfaces. That for C is shared with the link grid.

pub mod rust;
pub mod rusty;
