//! The Rust API, as a program sees it.

mod connections;
mod delivery;
mod errors;
mod hooks;
mod loopback;
mod pair;
mod settings;
