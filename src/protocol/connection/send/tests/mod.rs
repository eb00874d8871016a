//! Sending, as it shows on the wire and to the two programs. The client sends throughout.

mod blocked;
mod order;
mod queueing;
mod recovery;
mod sizes;
mod windows;

use crate::protocol::testing::{Datagram, MTU, Pair};
use crate::wire::{Header, Kind};

/// The longest packet that goes in one command. It is also the length of a fragment.
const STRIDE: usize = MTU as usize - Header::MAXIMUM_SIZE - Kind::Fragment.size();

/// Runs until all that the client has queued is acknowledged.
#[track_caller]
fn finish(pair: &mut Pair) {
    pair.run_until(|pair| pair.client.peer().sender.is_idle());
}

/// Whether a datagram has a reliable packet or fragment on `channel`.
fn has_data_on(datagram: &Datagram, channel: u8) -> bool {
    let mut commands = datagram.commands();
    commands.any(|command| command.channel == channel && command.body.kind() != Kind::Acknowledge)
}
