//! Drivers for the Rust interfaces. That for C is in `bench/common`.

pub mod rust;
pub mod rusty;
