//! The service loop that joins an engine to a transport, and the safe Rust interface on it.

#![forbid(unsafe_code)]

pub mod api;
mod bursts;
mod framing;
pub mod log;
mod service;
mod size_class;
mod station;
mod system;
mod waker;

pub use framing::Interface;
pub use service::{Call, Step};
pub use size_class::{Quota, SizeClass};
pub use station::Station;
pub use system::SystemTransport;
pub use waker::Waker;
