//! Reliable UDP for games, compatible with ENet.

#![warn(missing_docs)]

#[cfg(feature = "capi")]
mod capi;
pub mod codec;
pub mod net;
mod time;

pub use time::Time;
