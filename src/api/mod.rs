//! The safe Rust interface.

#![forbid(unsafe_code)]

#[cfg(feature = "tokio")]
mod async_host;
mod config;
mod descriptor;
mod encryption;
mod error;
mod event;
mod hooks;
mod host;
mod interface;
mod packet;
mod peer;
mod receipt;
mod recycler;
mod sender;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(feature = "tokio")]
pub use async_host::AsyncHost;
pub use config::Config;
pub use error::Error;
pub use event::Event;
pub use hooks::{Checksum, Compressor, Intercepted, Verdict};
pub use host::Host;
pub use packet::Packet;
pub use peer::{Peer, PeerId, Timeouts};
pub use receipt::{Outcome, Receipt};
pub use sender::Sender;

/// Nothing under these locks is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
