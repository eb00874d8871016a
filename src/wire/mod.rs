//! Datagram headers and commands: bytes to typed values and back.

#![forbid(unsafe_code)]

mod command;
mod header;
mod parse;
mod sequence;
mod write;

#[cfg(test)]
mod tests;

pub use command::{Bandwidth, Body, Command, Fragment, Handshake, Kind, ThrottleSettings};
pub use header::{Header, NO_PEER};
pub use parse::Commands;
pub use sequence::{Sequence, Stamp};
pub use write::Writer;

/// The smallest MTU that a handshake can agree on.
pub const MINIMUM_MTU: u32 = 576;
/// The largest MTU, and the longest datagram that a receiver takes.
pub const MAXIMUM_MTU: u32 = 4096;
/// The most fragments that a receiver takes for one packet.
pub const MAXIMUM_FRAGMENTS: u32 = 1 << 20;

/// The channel of commands that concern the whole connection.
pub const CONTROL_CHANNEL: u8 = 0xFF;
/// The length of the checksum that follows the header, on hosts that use one.
pub const CHECKSUM_SIZE: usize = 4;

/// The length without payload of the command whose first byte is `first`; zero if there is none.
#[cfg(feature = "capi")]
pub fn command_size(first: u8) -> usize {
    Kind::of(first).map_or(0, Kind::size)
}
