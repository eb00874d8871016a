//! What changes while one thread waits in `enet_host_service` and another uses the host.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::abi::ENetPacket;
use super::handle::HostDriver;
use super::pins::{LONGEST_HOLD, Pins};
use crate::Time;
use crate::net::clock;

/// A thread that has sent nothing for this long is taken to have finished its frame's sends.
const BURST_GAP: Duration = Duration::from_micros(100);

/// The longest that packets wait for the end of their burst: little beside a frame or a round trip.
const LONGEST_BURST: Duration = Duration::from_millis(1);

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

/// Whether another thread is in the middle of a run of sends. It is read without the lock.
///
/// A woken thread that went to work at once would hold the lock through a system call for each packet, and the
/// sender would wait for all of them. So it lets the burst end, which also fills the datagrams.
#[derive(Default)]
pub struct Burst(AtomicBool);

impl Burst {
    /// Returns when no more packets are being queued, or at `latest`.
    pub fn wait_for_end(&self, latest: Time) {
        if self.0.swap(false, Relaxed) {
            let latest = latest.min(clock::now() + LONGEST_BURST);
            while clock::now() < latest {
                clock::pause(BURST_GAP);
                if !self.0.swap(false, Relaxed) {
                    break;
                }
            }
        }
    }
}

/// The threads that wait in `enet_host_service`.
#[derive(Default)]
pub struct Sleepers {
    count: usize,
    /// When one of them will wake by itself; zero once it has been woken.
    wake_at: Time,
    /// When the timeout of the last one's call is over.
    return_at: Time,
    /// Whether a thread has ever sent while another waited. From then on every send is pinned, since the other
    /// thread may also be in a callback, or about to take the lock.
    has_sender: bool,
    pub pins: Pins,
}

impl Sleepers {
    pub fn on_sleep(&mut self, wake_at: Time, return_at: Time) {
        (self.count, self.wake_at, self.return_at) = (self.count + 1, wake_at, return_at);
    }

    pub fn on_woken(&mut self) {
        (self.count, self.wake_at) = (self.count - 1, Time::NEVER);
    }

    /// Wakes the sleepers if the host now needs service sooner than they think. It does so once for each wait.
    #[inline]
    pub fn wake_if_needed(&mut self, driver: &HostDriver) {
        if self.count > 0 && self.wake_at != Time::ZERO && driver.deadline() < self.wake_at {
            self.wake_at = Time::ZERO;
            // If the host cannot send to itself, the work waits for the sleeper's deadline, as on stock.
            let _ = driver.waker.nudge();
        }
    }

    /// Does the same after a send. A lone packet is no burst, and leaves at once.
    #[inline]
    pub fn wake_for_send(&mut self, driver: &HostDriver, burst: &Burst) {
        if self.count > 0 {
            burst.0.store(self.wake_at == Time::ZERO, Relaxed);
            self.wake_if_needed(driver);
        }
    }

    /// Notes that this thread has queued `packet`, which may have a `freeCallback`.
    #[inline]
    pub fn on_send(&mut self, packet: *mut ENetPacket, has_callback: bool) {
        if self.count > 0 || self.has_sender {
            self.has_sender = true;
            // The thread may be waiting for the callback. So the hold is not added to the round trip, and ends no
            // later than stock's sleeper would wake.
            let soon = || self.return_at.min(clock::now().plus_micros(LONGEST_HOLD));
            self.pins.pin(packet, if has_callback { soon() } else { Time::NEVER });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capi::packet::Sent;
    use crate::protocol::Released;

    /// Sends a packet, and says whether it is kept once the engine has finished with it.
    fn is_kept(sleepers: &mut Sleepers, has_callback: bool, now: Time) -> bool {
        // SAFETY: all zeros is a packet without data.
        let mut packet: ENetPacket = unsafe { std::mem::zeroed() };
        sleepers.on_send(&raw mut packet, has_callback);
        // SAFETY: the packet outlives its pin.
        let mut released = Some(Released { packet: unsafe { Sent::of(&raw mut packet) }.0, sent: true });
        let is_kept = sleepers.pins.next_free(now, || released.take()).is_none();
        sleepers.pins = Pins::default();
        is_kept
    }

    #[test]
    fn sends_are_pinned_from_the_first_that_meets_a_sleeper() {
        let mut sleepers = Sleepers::default();
        sleepers.on_sleep(Time::NEVER, Time::NEVER);
        sleepers.on_woken();
        assert!(!is_kept(&mut sleepers, true, Time::ZERO));
        sleepers.on_sleep(Time::NEVER, Time::NEVER);
        assert!(is_kept(&mut sleepers, true, Time::ZERO));
        sleepers.on_woken();
        assert!(is_kept(&mut sleepers, true, Time::ZERO));
    }

    #[test]
    fn a_callback_is_not_put_off_beyond_the_sleepers_timeout() {
        let (mut sleepers, timeout) = (Sleepers::default(), Time::from_micros(5000));
        sleepers.on_sleep(timeout, timeout);
        assert!(!is_kept(&mut sleepers, true, timeout));
        assert!(is_kept(&mut sleepers, false, timeout));
    }

    #[test]
    fn a_callback_is_not_put_off_after_a_long_round_trip() {
        let (mut sleepers, late) = (Sleepers::default(), clock::now() + Duration::from_secs(3600));
        sleepers.on_sleep(Time::NEVER, Time::NEVER);
        assert!(!is_kept(&mut sleepers, true, late));
        assert!(is_kept(&mut sleepers, false, late));
    }

    #[test]
    fn the_wait_for_a_burst_ends_though_the_burst_does_not() {
        let (burst, is_over) = (Burst(true.into()), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    burst.0.store(true, Relaxed);
                }
            });
            let began = clock::now();
            burst.wait_for_end(Time::NEVER);
            is_over.store(true, Relaxed);
            assert!(clock::now().since(began) >= BURST_GAP);
        });
    }
}
