//! Following bursts: the system may merge datagrams, and buffers may stay large, only while they last.

use super::{Interface, Station};
use crate::net::{Backlog, Transport};
use crate::protocol::{Arrival, Slot};
use crate::wire::Header;

/// This many datagrams in a row from one peer, in one pass, are a burst.
const BURST: u32 = 4;
/// Enough to empty a socket of the usual size, however fast it is refilled.
const MOST_DRAINING_READS: usize = 256;
const RELEASES_KEPT: usize = 256;

#[derive(Default)]
pub struct Bursts {
    /// The peer that the last datagrams of this pass were for, and how many.
    run: (Slot, u32),
    /// Whether the transport has been told to expect bursts.
    is_expected: bool,
    /// Whether this interval has seen a burst from a peer.
    has_come: bool,
    /// Whether this interval has needed more than the smallest buffers.
    pub was_busy: bool,
}

impl Bursts {
    pub fn start_pass(&mut self) {
        self.run.1 = 0;
    }

    /// Notes a datagram for `slot`, and says whether that made a burst.
    #[inline]
    pub fn note(&mut self, slot: Slot) -> bool {
        self.run = (slot, if self.run.0 == slot { self.run.1 + 1 } else { 1 });
        self.run.1 == BURST
    }
}

impl<F: Interface, T: Transport> Station<F, T> {
    pub(super) fn note_burst(&mut self, slot: Slot) {
        if self.engine.state(slot).is_connected() {
            self.bursts.has_come = true;
            if !std::mem::replace(&mut self.bursts.is_expected, true) {
                self.transport.expect_bursts(true);
            }
        }
    }

    /// Gives up what the interval that has just ended did not need.
    pub(super) fn forget_past_bursts(&mut self) {
        self.engine.frontend.trim();
        let has_come = std::mem::take(&mut self.bursts.has_come);
        if !has_come && std::mem::take(&mut self.bursts.is_expected) {
            self.transport.expect_bursts(false);
        }
        if !std::mem::take(&mut self.bursts.was_busy) && !has_come {
            self.inbox.shrink();
            self.outbox.shrink();
            self.engine.released.shrink_to(RELEASES_KEPT);
        }
    }

    /// With no peer connected, a program may read the socket itself, and must get one datagram a read.
    #[inline]
    pub(super) fn stop_merging_if_alone(&mut self) {
        if self.bursts.is_expected && self.engine.connected_peers() == 0 {
            self.stop_merging();
        }
    }

    /// What is merged in the socket stays so, and therefore moves to the inbox.
    #[cold]
    fn stop_merging(&mut self) {
        self.bursts.is_expected = false;
        self.transport.expect_bursts(false);
        let mut kept = Vec::new();
        let mut reads = 0..MOST_DRAINING_READS;
        loop {
            while let Some((route, datagram)) = self.inbox.pop() {
                let arrival =
                    |header| Arrival { remote: route.remote, local: route.local, header, unattended: 0 };
                let has_addressee =
                    Header::parse(datagram).and_then(|header| self.engine.addressee(&arrival(header)));
                if has_addressee.is_some() || self.engine.frontend.intercepts() {
                    kept.push((route, datagram.to_vec()));
                }
            }
            if reads.next().is_none() {
                break;
            }
            if !matches!(self.transport.receive(&mut self.inbox), Ok(Backlog::More)) {
                reads = 0..0;
            }
        }
        kept.iter().for_each(|(route, datagram)| self.inbox.push(*route, datagram));
        if !kept.is_empty() {
            // The socket must not look idle while these wait. If this fails, they wait for the next call.
            let _ = self.waker.nudge();
        }
    }
}
