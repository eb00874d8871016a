//! libc's ways to block, during which virtual time passes.

use std::time::Duration;

use enet::Time;
use enet::net::sim::Network;
use libc::{
    POLLIN, POLLOUT, c_int, c_short, c_uint, clockid_t, fd_set, nfds_t, pollfd, sigset_t, timespec, timeval,
};

use crate::world::{self, World};
use crate::{Errno, clock, report, with_network};

/// Lets time pass until `is_ready`, or for `timeout`. Returns whether it became ready.
pub(crate) fn block(timeout: Option<Duration>, mut is_ready: impl FnMut() -> bool) -> Result<bool, Errno> {
    let ready = is_ready();
    if ready || timeout == Some(Duration::ZERO) {
        return Ok(ready);
    }
    if world::with(|world| world.interruptions > 0) {
        world::with(|world| world.interruptions -= 1);
        return Err(libc::EINTR);
    }

    let now = || with_network(Network::now);
    let deadline = timeout.map_or(Time::NEVER, |timeout| now() + timeout);
    loop {
        let next_turn = run_hook().map_or(Time::NEVER, |interval| now() + interval);
        if is_ready() {
            return Ok(true);
        }
        let next = deadline.min(next_turn).min(with_network(Network::next_delivery).unwrap_or(Time::NEVER));
        assert!(next != Time::NEVER, "waiting without a timeout, and nothing is on its way");
        with_network(|network| network.advance_to(next));
        let ready = is_ready();
        if ready || now() >= deadline {
            return Ok(ready);
        }
    }
}

/// Returns how soon the hook is due again, if there is one to run.
fn run_hook() -> Option<Duration> {
    let hook = world::with(|world| {
        let hook = world.wait_hook.filter(|_| !world.in_wait_hook)?;
        world.in_wait_hook = true;
        Some(hook)
    })?;
    // SAFETY: promised to `rig_on_wait`.
    unsafe { (hook.run)(hook.context) };
    world::with(|world| world.in_wait_hook = false);
    Some(hook.interval)
}

/// What a simulated socket is ready for; `None` for any other descriptor.
fn readiness(world: &World, fd: c_int) -> Option<c_short> {
    let descriptor = world.descriptors.get(&fd)?;
    let port = descriptor.address().port();
    let is_full =
        world.send_faults.iter().any(|fault| fault.errno == libc::EAGAIN && fault.applies_to_sender(port));
    Some(if descriptor.arrivals().waiting > 0 { POLLIN } else { 0 } | if is_full { 0 } else { POLLOUT })
}

/// Polls on virtual time, unless all the descriptors are real. Real ones among simulated ones are looked at
/// whenever time has moved.
fn poll_all(entries: &mut [pollfd], timeout: Option<Duration>) -> Option<Result<c_int, Errno>> {
    let is_simulated =
        |world: &mut World| entries.iter().any(|entry| world.descriptors.contains_key(&entry.fd));
    if !(world::if_active(is_simulated)? || entries.is_empty()) {
        return None;
    }
    let mut ready = 0;
    let waited = block(timeout, || {
        for entry in &mut *entries {
            match world::with(|world| readiness(world, entry.fd)) {
                Some(events) => entry.revents = events & entry.events,
                // SAFETY: `entry` is one `pollfd`.
                None => _ = unsafe { poll::real(entry, 1, 0) },
            }
        }
        ready = entries.iter().filter(|entry| entry.revents != 0).count() as c_int;
        ready > 0
    });
    Some(waited.map(|_| ready))
}

fn sleep_for(duration: Duration) -> Option<Result<c_int, Errno>> {
    poll_all(&mut [], Some(duration))
}

/// Rounds up to the virtual clock's resolution, so that no wait ends early.
fn from_timespec(time: &timespec) -> Duration {
    Duration::from_secs(time.tv_sec as u64) + Duration::from_micros((time.tv_nsec as u64).div_ceil(1000))
}

pub(crate) fn from_timeval(time: &timeval) -> Duration {
    Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
}

/// # Safety
///
/// Each set is NULL or has room for `count` descriptors.
unsafe fn select_all(
    count: c_int,
    sets: [*mut fd_set; 3],
    timeout: Option<Duration>,
) -> Option<Result<c_int, Errno>> {
    world::if_active(|_| ())?;
    let sets = sets.into_iter().zip([POLLIN, POLLOUT, libc::POLLPRI]).filter(|(set, _)| !set.is_null());
    let candidates =
        sets.flat_map(|(set, events)| (0..count).map(move |fd| (set, pollfd { fd, events, revents: 0 })));
    // SAFETY: the caller's promise.
    let members = candidates.filter(|(set, entry)| unsafe { libc::FD_ISSET(entry.fd, *set) });
    let (homes, mut entries): (Vec<_>, Vec<_>) = members.unzip();
    let result = poll_all(&mut entries, timeout)?;
    for (set, entry) in homes.into_iter().zip(entries) {
        if result.is_ok() && entry.revents == 0 {
            // SAFETY: the caller's promise.
            unsafe { libc::FD_CLR(entry.fd, set) };
        }
    }
    Some(result)
}

interpose! {
    fn poll(entries: *mut pollfd, count: nfds_t, millis: c_int) -> c_int {
        // SAFETY: the caller gives `count` entries.
        let entries = unsafe { crate::array_mut(entries, count as usize) };
        poll_all(entries, u64::try_from(millis).ok().map(Duration::from_millis)).map(report)
    }

    fn ppoll(entries: *mut pollfd, count: nfds_t, timeout: *const timespec, _mask: *const sigset_t) -> c_int {
        // SAFETY: the caller gives `count` entries, and NULL or a timeout.
        let (entries, timeout) = unsafe { (crate::array_mut(entries, count as usize), timeout.as_ref()) };
        poll_all(entries, timeout.map(from_timespec)).map(report)
    }

    fn select(count: c_int, read: *mut fd_set, write: *mut fd_set, urgent: *mut fd_set, timeout: *mut timeval) -> c_int {
        // SAFETY: the caller gives such sets, and NULL or a timeout.
        unsafe { select_all(count, [read, write, urgent], timeout.as_ref().map(from_timeval)) }.map(report)
    }

    fn usleep(micros: c_uint) -> c_int {
        sleep_for(Duration::from_micros(micros.into())).map(report)
    }

    fn nanosleep(duration: *const timespec, left: *mut timespec) -> c_int {
        // SAFETY: the caller gives a duration.
        let duration = unsafe { *duration };
        let result = sleep_for(from_timespec(&duration))?;
        if result.is_err() && !left.is_null() {
            // SAFETY: the caller gives NULL or a `timespec` to fill.
            unsafe { left.write(duration) };
        }
        Some(report(result))
    }

    fn clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int {
        let now = Duration::from_micros(clock::read(clock)? as u64);
        if flags & libc::TIMER_ABSTIME == 0 {
            // SAFETY: `nanosleep` asks the same of its caller.
            return Some(if unsafe { nanosleep(time, left) } == 0 { 0 } else { libc::EINTR });
        }
        // SAFETY: the caller gives a time.
        let until = from_timespec(unsafe { &*time });
        Some(sleep_for(until.saturating_sub(now))?.err().unwrap_or(0))
    }
}
