//! Reliable UDP for games, compatible with ENet.
//!
//! A [`Host`] owns a socket and a number of peer slots. Call [`Host::service`] regularly: it sends, receives
//! and gives one [`Event`] at a time.
//!
//! ```
//! use std::time::Duration;
//!
//! use enet::{Config, Delivery, Event, Host};
//!
//! let mut server = Host::server("127.0.0.1:0".parse()?, Config::default())?;
//! let mut client = Host::client(Config::default())?;
//! client.connect(server.local_address()?, 2, 0)?;
//! loop {
//!     if let Some(Event::Connect { peer, .. }) = client.service(Duration::ZERO)? {
//!         client.send(peer, 0, Delivery::Reliable, "hello")?;
//!     }
//!     if let Some(Event::Receive { data, .. }) = server.service(Duration::from_millis(1))? {
//!         assert_eq!(data, "hello");
//!         break;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`net::sim`] has an in-memory network and impairment for tests. With the default feature `capi`, the crate
//! also exports libenet's C interface.

#![cfg_attr(not(fuzzing), warn(missing_docs))]
#![cfg_attr(not(any(unix, windows)), allow(unused, reason = "much serves only sockets or C programs"))]

/// Runs the guide's code as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Guide;

mod api;
#[cfg(all(feature = "capi", any(unix, windows)))]
mod capi;
pub mod codec;
mod datagram;
mod driver;
pub mod net;
mod pool;
mod protocol;
mod time;
mod wire;

#[cfg(feature = "tokio")]
pub use api::AsyncHost;
pub use api::{
    Checksum, Compressor, Config, Error, Event, Host, Intercepted, Outcome, Packet, Peer, PeerId, Receipt,
    Sender, Timeouts, Verdict,
};
pub use bytes::{self, Bytes};
pub use driver::{SystemTransport, Waker};
pub use protocol::{
    Admission, Call, ChannelStatistics, Delivery, DisconnectReason, Encryption, EncryptionError, Key,
    PeerState, Statistics,
};
pub use time::Time;
pub use wire::{Bandwidth, ThrottleSettings};

/// The private parts that the fuzz targets need.
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::capi::exports as c;
    pub use crate::wire::*;
}
