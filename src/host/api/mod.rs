//! The safe Rust interface.

mod config;
mod descriptor;
mod error;
mod event;
mod frontend;
mod hooks;
mod host;
mod peer;

pub use config::Config;
pub use error::Error;
pub use event::Event;
pub use hooks::{Checksum, Compressor, Intercepted, Verdict};
pub use host::Host;
pub use peer::{Peer, PeerId, Timeouts};
