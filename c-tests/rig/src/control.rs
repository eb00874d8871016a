//! `rig.h`: the world, time, datagrams and sockets. Its comments describe each function.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use enet::net::sim::{Datagram, Network};
use libc::{c_int, c_void};

use crate::world::{self, SendFault, WaitHook, World};

/// Microseconds after which a 32-bit count of milliseconds wraps.
const WRAP: i64 = 1000 << 32;
/// Where the clocks start: a day after booting, in 2023.
const MONOTONIC_START: i64 = 86_400_000_000;
const WALL_START: i64 = 1_700_000_000_000_000;

pub type RigWaitHook = unsafe extern "C" fn(context: *mut c_void);
pub type RigFilter = unsafe extern "C" fn(context: *mut c_void, datagram: *const RigDatagram) -> c_int;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RigAddress {
    pub host: u32,
    pub port: u16,
}

impl From<RigAddress> for SocketAddr {
    fn from(address: RigAddress) -> Self {
        (Ipv4Addr::from(address.host.to_ne_bytes()), address.port).into()
    }
}

impl From<SocketAddr> for RigAddress {
    fn from(address: SocketAddr) -> Self {
        let host = if let SocketAddr::V4(v4) = address { u32::from_ne_bytes(v4.ip().octets()) } else { 0 };
        Self { host, port: address.port() }
    }
}

#[repr(C)]
pub struct RigDatagram {
    pub from: RigAddress,
    pub to: RigAddress,
    pub data: *const u8,
    pub length: usize,
}

#[repr(C)]
pub struct RigSocketCounters {
    pub sent: u64,
    pub sent_bytes: u64,
    pub received: u64,
    pub received_bytes: u64,
    pub overflowed: u64,
    pub waiting: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RigOffloadCounters {
    pub segmented: u64,
    pub merged: u64,
}

/// Runs `action` on the network of this thread's world. It should keep no handle: AddressSanitizer's `malloc`
/// reads the clock, and so the network, unless the rig knows that it is busy.
pub fn with_network<T>(action: impl FnOnce(&Network) -> T) -> T {
    world::with(|world| action(&world.network))
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_reset(seed: u64) {
    world::replace(Some(World::new(seed, MONOTONIC_START, WALL_START)));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_reset_near_wrap(seed: u64, wrap_after: u64) {
    let start = WRAP - (wrap_after % WRAP as u64) as i64;
    world::replace(Some(World::new(seed, start, WALL_START - WALL_START % WRAP + start)));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_stop() {
    world::replace(None);
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_random() -> u64 {
    world::with(|world| world.test_random.u64(..))
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_now() -> u64 {
    with_network(|network| network.now().as_micros())
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_advance(duration: u64) {
    with_network(|network| network.advance(Duration::from_micros(duration)));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_step_wall_clock(step: i64) {
    world::with(|world| world.wall_start += step);
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_next_delivery() -> u64 {
    with_network(|network| network.next_delivery().map_or(u64::MAX, enet::Time::as_micros))
}

/// # Safety
///
/// `hook` must be safe to call with `context` until it is replaced.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rig_on_wait(hook: Option<RigWaitHook>, context: *mut c_void, interval: u64) {
    let interval = if interval == 0 { Duration::from_millis(1) } else { Duration::from_micros(interval) };
    world::with(|world| world.wait_hook = hook.map(|run| WaitHook { run, context, interval }));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_interrupt_waits(count: u32) {
    world::with(|world| world.interruptions = count);
}

/// # Safety
///
/// `filter` must be safe to call with `context` until it is replaced.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rig_filter(filter: Option<RigFilter>, context: *mut c_void) {
    world::with(|world| world.filter = filter.map(|filter| (filter, context)));
}

/// # Safety
///
/// `data` must point to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rig_inject(from: RigAddress, to: RigAddress, data: *const c_void, length: usize) {
    // SAFETY: the caller's promise.
    let data = unsafe { crate::array(data.cast::<u8>(), length) }.to_vec();
    with_network(|network| network.inject(Datagram { from: from.into(), to: to.into(), data }));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_port(socket: c_int) -> u16 {
    world::with_socket(socket, |descriptor| descriptor.bound().address().port())
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_socket_counters(socket: c_int) -> RigSocketCounters {
    world::with_socket(socket, |descriptor| {
        let arrivals = descriptor.arrivals();
        RigSocketCounters {
            sent: descriptor.sent,
            sent_bytes: descriptor.sent_bytes,
            received: arrivals.received,
            received_bytes: arrivals.received_bytes,
            overflowed: arrivals.overflowed,
            waiting: arrivals.waiting,
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_fail_sends(from: u16, to: u16, errno: c_int, count: u32) {
    world::with(|world| {
        world.send_faults.retain(|fault| (fault.from, fault.to) != (from, to));
        world.send_faults.push(SendFault { from, to, errno, left: count });
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_failed_sends() -> u64 {
    world::with(|world| world.failed_sends)
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_lose_segmented(lose: c_int) {
    world::with(|world| world.loses_segmented = lose != 0);
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_lose_merged(lose: c_int) {
    world::with(|world| world.loses_merged = lose != 0);
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_offload_counters() -> RigOffloadCounters {
    world::with(|world| world.offloaded)
}
