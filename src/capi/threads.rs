//! What changes while one thread waits in `enet_host_service` and another uses the host.

use std::collections::VecDeque;

use super::abi::ENetPacket;
use super::handle::HostDriver;
use super::mirror::Mirror;
use super::packet::Sent;
use crate::Time;
use crate::protocol::{Context, MILLISECOND, Micros, Released};

/// How long a thread is given to go on using a packet that it has sent. It is more than a busy machine keeps a
/// thread waiting.
const LONGEST_PIN: Micros = 100 * MILLISECOND;

/// A number that no other live thread has, and never zero.
#[cfg(unix)]
#[inline]
pub fn current() -> usize {
    // SAFETY: it has no requirements.
    unsafe { libc::pthread_self() as usize }
}

/// A number that no other live thread has, and never zero.
#[cfg(not(unix))]
pub fn current() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// The packet that a thread sent last while another slept.
///
/// Programs send one packet to several peers in a loop, or test its `referenceCount` after sending. The thread
/// that the send wakes could destroy the packet in between, so it is kept until its sender has moved on.
struct Pin {
    thread: usize,
    packet: *mut ENetPacket,
    until: Time,
    /// References to the packet that the engine has finished with.
    held: Vec<Released<Sent>>,
}

/// The threads that wait in `enet_host_service`.
#[derive(Default)]
pub struct Sleepers {
    count: usize,
    /// When one of them will wake by itself.
    wake_at: Time,
    /// When the timeout of the last one's call is over.
    return_at: Time,
    pins: Vec<Pin>,
    /// What ended pins were holding.
    unpinned: VecDeque<Released<Sent>>,
}

impl Sleepers {
    pub fn any(&self) -> bool {
        self.count > 0
    }

    pub fn on_sleep(&mut self, wake_at: Time, return_at: Time) {
        (self.count, self.wake_at, self.return_at) = (self.count + 1, wake_at, return_at);
    }

    pub fn on_woken(&mut self) {
        (self.count, self.wake_at) = (self.count - 1, Time::NEVER);
    }

    /// Wakes the sleepers if the host now needs service sooner than they think. It does so once for each wait.
    #[inline]
    pub fn wake_if_needed(&mut self, driver: &HostDriver) {
        if self.count > 0 && driver.deadline() < self.wake_at {
            self.wake_at = Time::ZERO;
            // If the host cannot send to itself, the work waits for the sleeper's deadline, as on stock.
            let _ = driver.waker.nudge();
        }
    }

    /// Notes that this thread has queued `packet`, which may have a `freeCallback`.
    #[inline]
    pub fn on_send(&mut self, packet: *mut ENetPacket, has_callback: bool, driver: &mut HostDriver) {
        if self.count > 0 || !self.pins.is_empty() {
            driver.read_clock();
            self.pin(packet, has_callback, driver.endpoint.now());
        }
    }

    /// Notes that this thread has finished with the packet that it sent last.
    #[inline]
    pub fn unpin(&mut self) {
        if !self.pins.is_empty() {
            self.end_pins(|pin| pin.thread == current());
        }
    }

    /// When the next packet is due that only a pin keeps.
    pub fn next_unpin(&self) -> Time {
        let holding = self.pins.iter().filter(|pin| !pin.held.is_empty());
        holding.map(|pin| pin.until).min().unwrap_or(Time::NEVER)
    }

    /// The next released packet that may be destroyed, after the first `skipped`.
    #[inline]
    pub fn next_released(&mut self, context: &mut Context<Mirror>, skipped: usize) -> Option<Released<Sent>> {
        if self.pins.is_empty() && self.unpinned.is_empty() {
            context.released.take(skipped)
        } else {
            self.next_unpinned(context, skipped)
        }
    }

    /// Ends all pins, before the host is destroyed.
    pub fn unpin_all(&mut self) {
        self.end_pins(|_| true);
    }

    #[cold]
    fn pin(&mut self, packet: *mut ENetPacket, has_callback: bool, now: Time) {
        // The thread may be waiting for the callback, so that comes no later than stock's sleeper would wake.
        let until = now.plus_micros(LONGEST_PIN).min(if has_callback { self.return_at } else { Time::NEVER });
        match self.pins.iter_mut().find(|pin| pin.thread == current()) {
            Some(pin) => {
                if pin.packet != packet {
                    self.unpinned.extend(pin.held.drain(..));
                }
                (pin.packet, pin.until) = (packet, until);
            }
            None if self.count > 0 => self.pins.push(Pin { thread: current(), packet, until, held: vec![] }),
            None => {}
        }
    }

    #[cold]
    fn end_pins(&mut self, ends: impl Fn(&Pin) -> bool) {
        self.unpinned.extend(self.pins.extract_if(.., |pin| ends(pin)).flat_map(|pin| pin.held));
    }

    #[cold]
    fn next_unpinned(&mut self, context: &mut Context<Mirror>, skipped: usize) -> Option<Released<Sent>> {
        self.end_pins(|pin| pin.until <= context.now);
        loop {
            let released = self.unpinned.pop_front().or_else(|| context.released.take(skipped))?;
            match self.pins.iter_mut().find(|pin| pin.packet == released.packet.as_ptr()) {
                Some(pin) => pin.held.push(released),
                None => return Some(released),
            }
        }
    }
}
