//! Transports, the clock and name lookup.

pub mod clock;
mod inbox;
mod outbox;
pub mod sim;
mod transport;

pub use inbox::Inbox;
pub use outbox::{Outbox, Run};
pub use transport::{Backlog, Nudge, Route, Transport};

/// The longest datagram that ENet sends or accepts, in bytes.
pub const MAX_DATAGRAM: usize = 4096;
