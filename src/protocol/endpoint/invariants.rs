//! What must hold between any two calls on an endpoint.

use super::directory::Listing;
use super::{Endpoint, PeerCounts};
use crate::protocol::{Interface, PeerState};

/// The check is skipped above this many peers plus packets. It is slow, and would spoil the tests of scaling.
const MOST_CHECKED: usize = 256;

impl<I: Interface> Endpoint<I> {
    /// Panics if the host's books disagree with its connections. Release builds leave it out.
    #[inline]
    pub fn check_invariants(&self) {
        let is_small = || self.directory.len() + self.context.released.reserved() <= MOST_CHECKED;
        if cfg!(any(debug_assertions, fuzzing)) && is_small() {
            self.check();
        }
    }

    fn check(&self) {
        let (mut counts, mut listed, mut memory, mut packets) = (PeerCounts::default(), 0, 0, 0);
        for (slot, connection) in self.slots.iter() {
            let listing = Listing::of(connection);
            counts.add(&listing);
            let id = connection.local_id;
            let is_found = usize::from(id) == slot || self.directory.with_id(id).any(|found| found == slot);
            assert!(is_found, "peer {slot}'s datagrams would not find it");
            memory += connection.receiver.waiting.memory();
            packets += connection.sender.packets();
            if listing.state != PeerState::Connecting {
                listed += 1;
                let mut found = self.directory.with_remote(listing.remote, listing.remote_id);
                assert!(found.any(|found| found == slot), "peer {slot} is not in the directory");
            }
            assert!(
                !connection.has_event() || self.events.contains(slot),
                "peer {slot}'s event would be missed"
            );
            assert!(
                !connection.has_urgent_output() || self.schedule.is_sender(slot),
                "peer {slot} would not send"
            );
            let deadline = connection.deadline(self.now());
            // Queueing a packet leaves the timer alone: the next flush sets it.
            let wakes = self.schedule.is_sender(slot) || self.schedule.wakes_by(slot, deadline);
            assert!(wakes, "peer {slot} would sleep past {deadline:?}");
        }
        assert_eq!(self.counts, counts);
        let delayed = self.slots.iter().filter(|(_, connection)| connection.path.congestion.is_delayed());
        assert_eq!(self.context.delayed_peers, delayed.count());
        assert_eq!(self.directory.len(), listed, "the directory lists a connection that is gone");
        assert_eq!(self.memory.used(), memory, "the memory budget has lost count");
        assert_eq!(self.context.released.reserved(), packets, "a packet was dropped without being released");
    }
}

/// Each test changes a connection behind the endpoint's back.
#[cfg(all(test, debug_assertions))]
mod tests {
    use crate::Time;
    use crate::protocol::connection::Context;
    use crate::protocol::testing::{CLIENT, Packet, Pair, TestInterface};
    use crate::protocol::{Connection, Delivery, DisconnectReason, Incoming};

    fn check_after(change: impl FnOnce(&mut Connection<TestInterface>, &mut Context<TestInterface>)) {
        let mut endpoint = Pair::connected().client.endpoint;
        change(endpoint.slots.get_mut(0).unwrap(), &mut endpoint.context);
        endpoint.check_invariants();
    }

    #[test]
    #[should_panic = "is not in the directory"]
    fn a_new_address_is_noticed() {
        check_after(|peer, _| peer.path.route.remote = CLIENT);
    }

    #[test]
    #[should_panic = "event would be missed"]
    fn a_missed_event_is_noticed() {
        check_after(|peer, context| peer.close(DisconnectReason::Local, 0, context));
    }

    #[test]
    #[should_panic = "would not send"]
    fn missed_output_is_noticed() {
        check_after(|peer, context| _ = peer.send(0, (Vec::new(), 0, Delivery::Unreliable), context));
    }

    #[test]
    #[should_panic = "would sleep past"]
    fn a_missed_deadline_is_noticed() {
        check_after(|peer, _| peer.sender.recovery.last_acknowledgement = Time::ZERO);
    }

    #[test]
    #[should_panic = "the memory budget has lost count"]
    fn uncounted_memory_is_noticed() {
        let mut pair = Pair::connected();
        pair.client.events.push(0);
        let waiting = &mut pair.client.slots.get_mut(0).unwrap().receiver.waiting;
        waiting.deliver(Packet::blank(1, Delivery::Reliable).unwrap(), 0);
        pair.client.check_invariants();
    }
}
