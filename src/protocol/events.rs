//! Handing events to the program.

use super::connection::Phase;
use super::{DisconnectReason, Engine, Frontend, Slot};

/// Something that happened to the peer in `slot`.
pub enum Event<I> {
    Connect {
        slot: Slot,
        data: u32,
    },
    /// This changes only the peer's incoming queue, and is not reported as a change of its view.
    Receive {
        slot: Slot,
        channel: u8,
        packet: I,
    },
    /// The caller must [`reset`](Engine::reset) the slot, once it has looked at it for the last time.
    Disconnect {
        slot: Slot,
        data: u32,
        reason: DisconnectReason,
    },
}

impl<F: Frontend> Engine<F> {
    /// The next event. Peers that have some take turns.
    // Returned through memory, an event costs more than finding it does.
    #[inline(always)]
    pub fn next_event(&mut self) -> Option<Event<F::Incoming>> {
        loop {
            let slot = Slot::from(*self.event_queue.front()?);
            if let Some(connection) = self.peers[slot].connection.as_deref_mut()
                && let Some((packet, channel)) = connection.collect()
            {
                if !connection.has_event() {
                    self.leave_event_queue(slot);
                } else if self.event_queue.len() > 1 {
                    self.event_queue.pop_front();
                    self.event_queue.push_back(slot as u16);
                }
                return Some(Event::Receive { slot, channel, packet });
            }
            match self.next_transition(slot) {
                Some((data, None)) => return Some(Event::Connect { slot, data }),
                Some((data, Some(reason))) => return Some(Event::Disconnect { slot, data, reason }),
                None => {}
            }
        }
    }

    /// The peer's next packet and its channel, out of turn.
    #[cfg(feature = "capi")]
    pub fn collect(&mut self, slot: Slot) -> Option<(F::Incoming, u8)> {
        self.peers[slot].connection.as_deref_mut()?.collect()
    }

    /// The peers that have an event, each once.
    #[cfg(feature = "capi")]
    pub fn peers_with_events(&self) -> impl Iterator<Item = Slot> {
        let slots = self.event_queue.iter().map(|&slot| Slot::from(slot));
        slots.filter(|&slot| self.has_event(slot))
    }

    /// Whether any peer has an event. This forgets those at the front whose packets were collected out of turn,
    /// so that asking again does not pass them again.
    #[inline]
    pub fn has_events(&mut self) -> bool {
        while let Some(&slot) = self.event_queue.front() {
            if self.has_event(slot.into()) {
                return true;
            }
            self.leave_event_queue(slot.into());
        }
        false
    }

    #[inline]
    pub fn has_event(&self, slot: Slot) -> bool {
        self.connection(slot).is_some_and(|connection| connection.has_event())
    }

    #[inline]
    fn leave_event_queue(&mut self, slot: Slot) {
        self.event_queue.pop_front();
        self.peers[slot].is_in_event_queue = false;
    }

    /// The data of the peer's connect event, or with a reason of its disconnect event.
    #[inline(never)]
    fn next_transition(&mut self, slot: Slot) -> Option<(u32, Option<DisconnectReason>)> {
        self.leave_event_queue(slot);
        let connection = self.peers[slot].connection.as_deref_mut()?;
        if connection.awaits_announcement() {
            connection.is_announced = true;
            let data = connection.event_data;
            self.allocator.is_stale = true;
            self.settle(slot);
            return Some((data, None));
        }
        let Phase::Closed(reason) = connection.phase else { return None };
        self.allocator.is_stale |= connection.was_established;
        Some((connection.closing_data, Some(reason)))
    }
}
