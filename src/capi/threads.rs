//! What changes while one thread waits in `enet_host_service` and another uses the host.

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
}

/// The threads that wait in `enet_host_service`.
#[derive(Default)]
pub struct Sleepers {
    count: usize,
    /// When one of them will wake by itself.
    wake_at: Time,
    pins: Vec<Pin>,
    /// References to pinned packets that the engine has finished with.
    held_back: Vec<Released<Sent>>,
}

impl Sleepers {
    pub fn any(&self) -> bool {
        self.count > 0
    }

    pub fn on_sleep(&mut self, until: Time) {
        (self.count, self.wake_at) = (self.count + 1, until);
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

    /// Notes that this thread has queued `packet`.
    #[inline]
    pub fn on_send(&mut self, packet: *mut ENetPacket, driver: &mut HostDriver) {
        if self.count > 0 || !self.pins.is_empty() {
            self.pin(packet, driver);
        }
    }

    /// Notes that this thread has finished with the packet that it sent last.
    pub fn unpin(&mut self) {
        self.pins.retain(|pin| pin.thread != current());
    }

    /// The next released packet that may be destroyed, after the first `skipped`.
    #[inline]
    pub fn next_released(&mut self, context: &mut Context<Mirror>, skipped: usize) -> Option<Released<Sent>> {
        if self.pins.is_empty() && self.held_back.is_empty() {
            context.released.take(skipped)
        } else {
            self.next_unpinned(context, skipped)
        }
    }

    /// Ends all pins, before the host is destroyed.
    pub fn unpin_all(&mut self) {
        self.pins.clear();
    }

    #[cold]
    fn pin(&mut self, packet: *mut ENetPacket, driver: &mut HostDriver) {
        let was_pinned = self.pins.iter().any(|pin| pin.thread == current());
        self.unpin();
        if self.count > 0 || was_pinned {
            driver.read_clock();
            self.pins.push(Pin {
                thread: current(),
                packet,
                until: driver.endpoint.now().plus_micros(LONGEST_PIN),
            });
        }
    }

    #[cold]
    fn next_unpinned(&mut self, context: &mut Context<Mirror>, skipped: usize) -> Option<Released<Sent>> {
        self.pins.retain(|pin| context.now < pin.until);
        let is_pinned =
            |released: &Released<Sent>| self.pins.iter().any(|pin| pin.packet == released.packet.as_ptr());
        while let Some(released) = context.released.take(skipped) {
            if !is_pinned(&released) {
                return Some(released);
            }
            self.held_back.push(released);
        }
        let index = self.held_back.iter().position(|released| !is_pinned(released))?;
        Some(self.held_back.remove(index))
    }
}
