//! The safe Rust interface.

#![forbid(unsafe_code)]

mod config;
mod descriptor;
mod error;
mod event;
mod hooks;
mod host;
mod interface;
mod packet;
mod peer;
mod recycler;

pub use config::Config;
pub use error::Error;
pub use event::Event;
pub use hooks::{Checksum, Compressor, Intercepted, Verdict};
pub use host::Host;
pub use packet::Packet;
pub use peer::{Peer, PeerId, Timeouts};
