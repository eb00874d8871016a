//! The Rust API, as a program sees it.

mod admission;
#[cfg(feature = "tokio")]
mod async_host;
mod connections;
mod delivery;
#[cfg(feature = "encryption")]
mod encryption;
mod errors;
mod figures;
mod hooks;
mod loopback;
mod pair;
mod sending;
mod settings;
