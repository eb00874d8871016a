//! Transports, the clock and name lookup.

pub mod clock;
mod environment;
mod inbox;
mod lookup;
mod outbox;
pub mod sim;
mod transport;
mod udp;

pub(crate) use environment::Setting;
pub use inbox::Inbox;
pub use lookup::lookup;
pub use outbox::{Outbox, Run};
pub use transport::{Backlog, Nudge, Route, Transport};
pub use udp::UdpTransport;
#[allow(unused_imports, reason = "only the C interface names it")]
pub(crate) use udp::Waiter;

/// The longest datagram that ENet sends or accepts, in bytes.
pub const MAX_DATAGRAM: usize = 4096;
