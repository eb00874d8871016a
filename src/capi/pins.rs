//! Keeping a sent packet alive while the thread that sent it may still use it.
//!
//! Programs send one packet to several peers in a loop, or test its `referenceCount` after sending. Stock's
//! service thread sleeps through that. Ours is woken by the send, and could destroy the packet in between.

use std::collections::VecDeque;

use super::abi::ENetPacket;
use super::packet::Sent;
use super::threads;
use crate::Time;
use crate::protocol::{MILLISECOND, Micros, Released};

/// How long a pin keeps a packet that the engine has finished with. It is more than a busy machine keeps a thread
/// waiting.
pub const LONGEST_HOLD: Micros = 100 * MILLISECOND;

/// The packet that a thread sent last.
struct Pin {
    thread: usize,
    packet: *mut ENetPacket,
    until: Time,
    /// References to the packet that the engine has finished with.
    held: Vec<Released<Sent>>,
}

#[derive(Default)]
pub struct Pins {
    pins: Vec<Pin>,
    /// What ended pins were holding.
    unpinned: VecDeque<Released<Sent>>,
}

impl Pins {
    /// Keeps `packet` until this thread pins another or unpins, and no longer than `until`.
    #[inline(never)]
    pub fn pin(&mut self, packet: *mut ENetPacket, until: Time) {
        let thread = threads::current();
        let Some(pin) = self.pins.iter_mut().find(|pin| pin.thread == thread) else {
            return self.pins.push(Pin { thread, packet, until, held: vec![] });
        };
        if pin.packet != packet && !pin.held.is_empty() {
            self.unpinned.extend(pin.held.drain(..));
        }
        (pin.packet, pin.until) = (packet, until);
    }

    /// Notes that this thread has finished with the packet that it sent last.
    #[inline]
    pub fn unpin(&mut self) {
        if !self.pins.is_empty() {
            self.end(|pin| pin.thread == threads::current());
        }
    }

    /// Ends all pins, before the host is destroyed.
    pub fn unpin_all(&mut self) {
        self.end(|_| true);
    }

    /// When the next packet is due that only a pin keeps.
    pub fn deadline(&self) -> Time {
        let holding = self.pins.iter().filter(|pin| !pin.held.is_empty());
        holding.map(|pin| pin.until).min().unwrap_or(Time::NEVER)
    }

    /// The next reference that may be given up. `released` gives those that the engine has finished with.
    #[inline]
    pub fn next_free(
        &mut self,
        now: Time,
        mut released: impl FnMut() -> Option<Released<Sent>>,
    ) -> Option<Released<Sent>> {
        if self.pins.is_empty() && self.unpinned.is_empty() {
            released()
        } else {
            self.next_unpinned(now, &mut released)
        }
    }

    #[cold]
    fn next_unpinned(
        &mut self,
        now: Time,
        released: &mut dyn FnMut() -> Option<Released<Sent>>,
    ) -> Option<Released<Sent>> {
        self.end(|pin| pin.until <= now);
        loop {
            let next = self.unpinned.pop_front().or_else(&mut *released)?;
            let Some(pin) = self.pins.iter_mut().find(|pin| pin.packet == next.packet.as_ptr()) else {
                return Some(next);
            };
            pin.until = pin.until.min(now.plus_micros(LONGEST_HOLD));
            pin.held.push(next);
        }
    }

    #[cold]
    fn end(&mut self, ends: impl Fn(&Pin) -> bool) {
        self.unpinned.extend(self.pins.extract_if(.., |pin| ends(pin)).flat_map(|pin| pin.held));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: u64) -> Time {
        Time::from_micros(millis * 1000)
    }

    fn packets() -> [ENetPacket; 2] {
        // SAFETY: all zeros is a packet without data.
        unsafe { std::mem::zeroed() }
    }

    /// The engine finishes with `released`. Returns the packets that may then be given up.
    fn free_after(pins: &mut Pins, now: Time, released: &[*mut ENetPacket]) -> Vec<*mut ENetPacket> {
        // SAFETY: the packets outlive each test's pins.
        let reference = |&packet| Released { packet: unsafe { Sent::of(packet) }.0, sent: true };
        let mut released = released.iter().map(reference);
        std::iter::from_fn(|| pins.next_free(now, || released.next())).map(|it| it.packet.as_ptr()).collect()
    }

    #[test]
    fn a_packet_is_kept_until_its_thread_sends_another_or_unpins() {
        let (mut packets, mut pins) = (packets(), Pins::default());
        let [first, second] = packets.each_mut().map(std::ptr::from_mut);
        for _ in 0..2 {
            pins.pin(first, Time::NEVER);
            assert_eq!(free_after(&mut pins, at(0), &[first, second]), [second]);
        }
        pins.pin(second, Time::NEVER);
        assert_eq!(free_after(&mut pins, at(0), &[second]), [first, first]);
        pins.unpin();
        assert_eq!(free_after(&mut pins, at(0), &[]), [second]);
    }

    #[test]
    fn the_hold_counts_from_when_the_engine_has_finished() {
        let (mut packets, mut pins) = (packets(), Pins::default());
        let packet = &raw mut packets[0];
        pins.pin(packet, Time::NEVER);
        assert_eq!(pins.deadline(), Time::NEVER);
        assert_eq!(free_after(&mut pins, at(500), &[packet]), []);
        assert_eq!(pins.deadline(), at(600));
        assert_eq!(free_after(&mut pins, at(599), &[]), []);
        assert_eq!(free_after(&mut pins, at(600), &[]), [packet]);
    }

    #[test]
    fn an_earlier_limit_cuts_the_hold_short() {
        let (mut packets, mut pins) = (packets(), Pins::default());
        let packet = &raw mut packets[0];
        pins.pin(packet, at(5));
        assert_eq!(free_after(&mut pins, at(4), &[packet]), []);
        assert_eq!(free_after(&mut pins, at(5), &[]), [packet]);
    }

    #[test]
    fn one_thread_does_not_end_the_pin_of_another() {
        let (mut packets, mut pins) = (packets(), Pins::default());
        let [theirs, ours] = packets.each_mut().map(std::ptr::from_mut);
        pins.pin(theirs, Time::NEVER);
        pins.pins[0].thread += 1;
        pins.pin(ours, Time::NEVER);
        pins.unpin();
        assert_eq!(free_after(&mut pins, at(0), &[theirs, ours]), [ours]);
        pins.unpin_all();
        assert_eq!(free_after(&mut pins, at(0), &[]), [theirs]);
    }
}
