//! Bad networks on demand, repeatable from a seed.
//!
//! [`Conditions`] describe one direction of a path. [`Impaired`] applies them to any transport, real UDP
//! included. [`Network`] is a whole network in memory, on a clock that moves only when it is told to.
//!
//! ```
//! use std::time::Duration;
//!
//! use enet::net::sim::Network;
//!
//! let network = Network::new(1);
//! network.route(None, None, network.add_link("rtt=80".parse()?));
//! let server = network.bind("10.0.0.1:7777".parse()?)?;
//! let client = network.bind("10.0.0.2:0".parse()?)?;
//!
//! client.send_to(b"hello", server.address());
//! assert!(server.take().is_none());
//! network.advance(Duration::from_millis(40));
//! assert_eq!(server.take().unwrap().data, b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod batch;
mod change;
mod codel;
mod conditions;
mod impaired;
mod link;
mod loss;
mod network;
mod parse;
mod pause;
mod policer;
mod queue;
mod schedule;
mod settings;
mod socket;
mod tcp;
mod units;
mod wander;
mod world;

pub use conditions::{Conditions, Simulation};
pub use impaired::{Direction, Impaired};
pub use link::Counters;
pub use network::Network;
pub use parse::ParseConditionsError;
pub use socket::Socket;
pub use world::{Datagram, LinkId, SocketCounters};

/// Runs the guide's code as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/simulator.md")]
struct Guide;
