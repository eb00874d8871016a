//! The service loop that joins an engine to a transport.

#![forbid(unsafe_code)]

mod bursts;
mod framing;
pub mod log;
mod service;
mod station;
mod system;
mod waker;

pub use framing::Interface;
pub use service::{Call, Step};
pub use station::Station;
pub use system::SystemTransport;
pub use waker::Waker;
