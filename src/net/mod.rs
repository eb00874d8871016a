//! Transports, the clock and name lookup.

pub mod clock;
mod environment;
mod inbox;
mod lookup;
mod outbox;
#[allow(dead_code, reason = "the driver is about to use it")]
mod random;
pub mod sim;
mod transport;
mod udp;

pub(crate) use environment::Setting;
pub use inbox::Inbox;
pub use lookup::lookup;
pub use outbox::{Outbox, Run};
#[allow(unused_imports, reason = "the driver is about to use it")]
pub(crate) use random::random_u32;
pub use transport::{Backlog, Nudge, Route, Transport};
pub use udp::UdpTransport;
#[allow(unused_imports, reason = "only the C interface names it")]
pub(crate) use udp::Waiter;

/// The longest datagram that ENet sends or accepts, in bytes.
pub const MAX_DATAGRAM: usize = 4096;
