//! When the system may merge incoming datagrams (`UDP_GRO`).
//!
//! Merging saves most of the cost of a burst. But a firewall's rule on length sees a merged datagram as one long
//! one, and drops it without an error. So a burst starts a short trial, and merging stays on only while merged
//! datagrams keep arriving.

use crate::Time;
use crate::net::{Backlog, Inbox, Route, Transport};
use crate::protocol::{MILLISECOND, Micros, Proof, SECOND, Slot};

/// This many datagrams in a row from one peer, in one pass, are a burst.
const BURST: u32 = 4;

/// Long enough for a sender's next frame at 60 Hz, and so short that a failed trial loses only that.
const TRIAL: Micros = 20 * MILLISECOND;

/// How long merging stays on after the last merged datagram.
const KEPT: Micros = SECOND;

/// Enough to empty a socket of the usual size, however fast it is refilled.
const MOST_DRAINING_READS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Off,
    OnTrial { until: Time },
    On { until: Time },
}

pub struct Merging {
    state: State,
    proof: Proof,
    /// The peer that the last datagram was for.
    last_slot: Slot,
    /// How many datagrams in a row it has had in this pass.
    in_a_row: u32,
}

impl Merging {
    pub fn new() -> Self {
        Self { state: State::Off, proof: Proof::new(), last_slot: 0, in_a_row: 0 }
    }

    pub fn is_on(&self) -> bool {
        self.state != State::Off
    }

    /// When merging ends, unless a merged datagram comes first.
    pub fn deadline(&self) -> Time {
        if let State::OnTrial { until } | State::On { until } = self.state { until } else { Time::NEVER }
    }

    pub fn start_pass(&mut self) {
        self.in_a_row = 0;
    }

    /// Notes a datagram for `slot`, and says whether that made a burst while merging is off.
    #[inline]
    pub fn completes_burst(&mut self, slot: Slot) -> bool {
        self.in_a_row = if self.last_slot == slot { self.in_a_row + 1 } else { 1 };
        self.last_slot = slot;
        self.in_a_row == BURST && !self.is_on()
    }

    pub fn on_burst(&mut self, now: Time, transport: &mut impl Transport) {
        if self.proof.is_trusted() || self.proof.start_probe(now) {
            self.state = State::OnTrial { until: now.plus_micros(TRIAL) };
            transport.expect_bursts(true);
        }
    }

    /// Follows what a batch of reads has brought.
    #[inline]
    pub fn on_read(&mut self, had_merged: bool, now: Time, transport: &mut impl Transport) {
        if had_merged && self.is_on() {
            self.proof.on_arrived(now);
            self.state = State::On { until: now.plus_micros(KEPT) };
        } else if now >= self.deadline() {
            if matches!(self.state, State::OnTrial { .. }) {
                self.proof.give_up();
            }
            self.stop(transport);
        }
    }

    /// Ends merging. Datagrams that were merged stay so in the socket, so this reads them all, and keeps in the
    /// inbox those for which `is_wanted` holds.
    #[cold]
    pub fn stop_and_drain(
        &mut self,
        transport: &mut impl Transport,
        inbox: &mut Inbox,
        is_wanted: impl Fn(Route, &[u8]) -> bool,
    ) {
        self.stop(transport);
        let mut kept = Vec::new();
        let mut keep_wanted = |inbox: &mut Inbox| {
            while let Some((route, datagram)) = inbox.pop() {
                kept.extend(is_wanted(route, datagram).then(|| (route, datagram.to_vec())));
            }
        };
        keep_wanted(inbox);
        for _ in 0..MOST_DRAINING_READS {
            let backlog = transport.receive(inbox);
            keep_wanted(inbox);
            if !matches!(backlog, Ok(Backlog::More)) {
                break;
            }
        }
        kept.iter().for_each(|(route, datagram)| inbox.push(*route, datagram));
    }

    fn stop(&mut self, transport: &mut impl Transport) {
        self.state = State::Off;
        transport.expect_bursts(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::testing::TestTransport;
    use crate::protocol::testing::{CLIENT, START};

    fn on_trial() -> (Merging, TestTransport) {
        let (mut merging, mut transport) = (Merging::new(), TestTransport::default());
        merging.on_burst(START, &mut transport);
        assert!(merging.is_on() && transport.expects_bursts);
        (merging, transport)
    }

    #[test]
    fn a_burst_is_from_one_peer_in_one_pass() {
        let mut merging = Merging::new();
        assert!(![1, 1, 1, 2, 1, 1, 1].into_iter().any(|slot| merging.completes_burst(slot)));
        merging.start_pass();
        assert_eq!([1; 5].map(|slot| merging.completes_burst(slot)), [false, false, false, true, false]);
    }

    #[test]
    fn a_trial_without_a_merged_datagram_ends_and_is_not_repeated_at_once() {
        let ((mut merging, mut transport), end) = (on_trial(), START.plus_micros(TRIAL));
        merging.on_read(false, START.plus_micros(TRIAL - 1), &mut transport);
        assert_eq!(merging.deadline(), end);
        merging.on_read(false, end, &mut transport);
        merging.on_burst(end, &mut transport);
        assert!(!merging.is_on() && !transport.expects_bursts);
        merging.on_burst(end.plus_micros(SECOND), &mut transport);
        assert!(transport.expects_bursts);
    }

    #[test]
    fn merging_stays_on_only_while_merged_datagrams_arrive() {
        let ((mut merging, mut transport), end) = (on_trial(), START.plus_micros(KEPT));
        merging.on_read(true, START, &mut transport);
        assert_eq!(merging.deadline(), end);
        merging.on_read(false, end, &mut transport);
        merging.on_read(true, end, &mut transport);
        assert!(!merging.is_on() && !transport.expects_bursts);
        merging.on_burst(end, &mut transport);
        assert!(transport.expects_bursts);
    }

    #[test]
    fn stopping_keeps_the_wanted_datagrams_in_order() {
        let ((mut merging, mut transport), mut inbox) = (on_trial(), Inbox::default());
        let route = Route { remote: CLIENT, local: None };
        inbox.push(route, b"a");
        transport.arrived.extend([b"x", b"b"].map(|datagram| (route, datagram.to_vec())));
        merging.stop_and_drain(&mut transport, &mut inbox, |_, datagram| datagram != b"x");
        assert!(!transport.expects_bursts);
        assert!(std::iter::from_fn(|| inbox.pop().map(|(_, datagram)| datagram[0])).eq(*b"ab"));
    }

    #[test]
    fn a_flood_cannot_keep_the_draining_going() {
        let (mut merging, mut transport) = on_trial();
        transport.arrived.resize(MOST_DRAINING_READS + 1, (Route { remote: CLIENT, local: None }, vec![0]));
        merging.stop_and_drain(&mut transport, &mut Inbox::default(), |_, _| false);
        assert_eq!(transport.arrived.len(), 1);
    }
}
