//! Letting the program decide who may connect, and counting those who could not.

use std::net::SocketAddr;

use super::Endpoint;
use super::callers::Caller;
use crate::protocol::connection::{Framing, Sessions};
use crate::protocol::{Admission, Call, Interface};
use crate::wire::{Body, CONTROL_CHANNEL, Command, Sequence};

/// Calls that met one fate. Each copy of a call counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub calls: u64,
    /// Who made the last of them.
    pub last: Option<SocketAddr>,
}

impl Tally {
    pub(super) fn count(&mut self, caller: &Caller) {
        *self = Self { calls: self.calls + 1, last: Some(caller.route.remote) };
    }
}

/// The calls that got no slot, since the driver last took this.
#[derive(Default, PartialEq, Eq)]
pub struct UnplacedCalls {
    /// Every slot was in use.
    pub full: Tally,
    /// Their address had all the connections that it may have.
    pub crowded: Tally,
    /// The program ignored or refused them.
    pub declined: Tally,
    /// Calls that nobody confirms held the slots, so they were answered without one.
    pub flood: Tally,
}

impl<I: Interface> Endpoint<I> {
    /// Whether a new call may go on to get a slot.
    pub(super) fn admit(&mut self, caller: &Caller, is_full: bool, is_crowded: bool) -> bool {
        let has_room = !is_full && !is_crowded;
        let call = Call { address: caller.route.remote, data: caller.data, has_room };
        let admission = self.context.interface.decide_call(call);
        if let Admission::Refuse(data) = admission {
            self.refuse(caller, data);
        }
        let tally = match admission {
            _ if is_full => &mut self.unplaced.full,
            _ if is_crowded => &mut self.unplaced.crowded,
            Admission::Accept => return true,
            Admission::Ignore | Admission::Refuse(_) => &mut self.unplaced.declined,
        };
        tally.count(caller);
        false
    }

    /// Sends a DISCONNECT, which a caller takes in any session. It is shorter than the call, and leaves no state.
    fn refuse(&mut self, caller: &Caller, data: u32) {
        // The call may be an old copy, and its refusal must not end a connection that the remote has made since.
        let session = caller.busy_sessions.trailing_ones() as u8 & 3;
        let framing = Framing {
            remote_id: caller.offer.peer,
            connect_id: caller.offer.connect_id,
            sessions: Sessions { incoming: session, outgoing: session },
            protection: caller.protection.clone(),
        };
        let body = Body::Disconnect { data };
        let refusal = Command { channel: CONTROL_CHANNEL, sequence: Sequence(1), wants_ack: false, body };
        if self.departures.has_room() {
            self.departures.queue(framing, caller.route, refusal);
        }
    }
}
