//! Driving the service loop for a C program.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::time::Duration;

use super::abi::{ENetEvent, ENetEventType, ENetHost};
use super::handle::{Handle, State};
use super::intercept::{intercept, take_yielded};
use super::packet::Received;
use crate::driver::{Call, Step};
use crate::protocol::Event;

/// Stock's clock takes a deadline that is less than a day behind, wrapping, as past. Programs that compute
/// `next_tick - now` rely on that when they are late.
const LONGEST_TIMEOUT: u32 = 0u32.wrapping_sub(24 * 60 * 60 * 1000);

/// Sends what is queued, takes in what has arrived, and keeps the timers, until there is an event or `timeout`
/// milliseconds have passed. Returns 1 with `event` filled in, or 0 without an event.
///
/// With a NULL `event`, events wait for `enet_host_check_events`. Only a broken socket or the intercept
/// callback causes -1. A negative number of milliseconds, down to minus one day, counts as 0.
///
/// # Safety
/// `host` is valid, and `event` is NULL or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_service(
    host: *mut ENetHost,
    event: *mut ENetEvent,
    timeout: u32,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let host = Handle::of(host);
        match check_events(host, event, true) {
            0 => service(host, event, timeout),
            status => status,
        }
    }
}

/// Hands out an event that is already waiting, without sending or receiving. Returns 1 with `event` filled in,
/// 0 if there is none, or -1 if `event` is NULL.
///
/// # Safety
/// `host` is valid, and `event` is NULL or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_check_events(host: *mut ENetHost, event: *mut ENetEvent) -> c_int {
    // SAFETY: the caller's promise.
    if event.is_null() { -1 } else { unsafe { check_events(Handle::of(host), event, false) } }
}

/// Sends what is queued now, instead of in the next `enet_host_service`.
///
/// # Safety
/// `host` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_flush(host: *mut ENetHost) {
    // SAFETY: the caller's promise. A broken socket shows in the next service call.
    let _ = unsafe { Handle::of(host) }.operate(|station| station.flush());
}

/// # Safety
/// `event` is NULL or writable, here and below.
#[inline(always)]
unsafe fn check_events(host: Handle, event: *mut ENetEvent, may_fail: bool) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        if host.with(|state| !state.yielded.is_empty())
            && let Some(status) = take_yielded(host, event, may_fail)
        {
            return status;
        }
        if event.is_null() {
            return 0;
        }
        match host.with(
            #[inline(always)]
            |state| state.station.next_event(),
        ) {
            Some(next) => report(host, next, event),
            None => {
                clear(event);
                0
            }
        }
    }
}

#[inline(never)]
unsafe fn service(host: Handle, event: *mut ENetEvent, timeout: u32) -> c_int {
    let timeout = if timeout > LONGEST_TIMEOUT { 0 } else { timeout };
    let mut call = Call::new(Duration::from_millis(timeout.into()), !event.is_null());
    host.with(State::take_in);
    let is_broken = loop {
        match host.with(|state| state.station.step(&mut call)) {
            Ok(Step::Release) => host.settle(),
            // SAFETY: the caller's promise.
            Ok(Step::Intercept) => unsafe { intercept(host, event, &mut call) },
            Ok(Step::Wait(deadline)) => {
                // Programs watch a peer's fields from other threads while this one waits.
                host.settle();
                if host.with(|state| state.station.wait(deadline)).is_err() {
                    break true;
                }
            }
            Ok(Step::Event(next)) => {
                host.with(State::show);
                // SAFETY: the call wants an event only if there is a place for it.
                return unsafe { report(host, next, event) };
            }
            Ok(Step::Done) => break false,
            Err(_) => break true,
        }
    };
    host.settle();
    if is_broken {
        return -1;
    }
    if host.with(|state| state.yielded.is_empty()) {
        return 0;
    }
    // SAFETY: the caller's promise.
    unsafe { take_yielded(host, event, true) }.unwrap_or(0)
}

/// Hands `next` to the program.
#[inline(always)]
pub(super) unsafe fn report(host: Handle, next: Event<Received>, event: *mut ENetEvent) -> c_int {
    // SAFETY: the caller's promise. As on stock, the fields that an event does not use keep their values.
    unsafe {
        let (kind, slot, data) = match next {
            Event::Receive { slot, channel, packet } => {
                host.with(
                    #[inline(always)]
                    |state| state.show_collection(slot),
                );
                (*event).kind = ENetEventType::ENET_EVENT_TYPE_RECEIVE.into();
                ((*event).peer, (*event).channel_id, (*event).packet) =
                    (host.peer(Some(slot)), channel, packet.into_raw());
                return 1;
            }
            Event::Connect { slot, data } => (ENetEventType::ENET_EVENT_TYPE_CONNECT, slot, data),
            Event::Disconnect { slot, data, .. } => (ENetEventType::ENET_EVENT_TYPE_DISCONNECT, slot, data),
        };
        host.settle();
        ((*event).kind, (*event).peer, (*event).data, (*event).packet) =
            (kind.into(), host.peer(Some(slot)), data, null_mut());
    }
    1
}

#[inline]
pub(super) unsafe fn clear(event: *mut ENetEvent) {
    // SAFETY: the caller's promise, for an event that is not NULL.
    unsafe {
        ((*event).kind, (*event).peer, (*event).packet) =
            (ENetEventType::ENET_EVENT_TYPE_NONE.into(), null_mut(), null_mut())
    }
}
