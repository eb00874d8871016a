//! Running the intercept callback, and keeping its results in order until calls have returned them.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::slice;

use super::abi::{ENetEvent, ENetEventType, ENetPacket};
use super::alias;
use super::handle::{Locked, State};
use super::service::{clear, report};
use super::threads;
use crate::Time;
use crate::driver::ServiceCall;
use crate::net::{MAX_DATAGRAM, Route};
use crate::protocol::{Micros, Queue, SECOND};

/// What the callback returns to use a datagram up, and to make the service call fail.
const CONSUMED: c_int = 1;
const FAILED: c_int = -1;

/// A callback that has not returned after this long was left by `longjmp`, or its thread was cancelled.
const LONGEST_CALLBACK: Micros = SECOND;

/// Something that a service call has yet to return.
enum Outcome {
    /// An event as the callback left it, which may be partly unwritten.
    Event(MaybeUninit<ENetEvent>),
    Failure,
    /// This many of the engine's events go first: stock hands out what it has before it reads on.
    EngineEvents(usize),
}

#[derive(Default)]
pub struct Interception {
    /// These are returned ahead of the engine's events.
    outcomes: VecDeque<Outcome>,
    /// The thread that is in the callback, and so is using the host's `receivedData`, and since when.
    thread: Option<(usize, Time)>,
}

impl Interception {
    #[inline]
    pub fn has_outcomes(&self) -> bool {
        !self.outcomes.is_empty()
    }

    /// The packets in events that were never returned.
    pub fn take_packets(&mut self) -> Vec<*mut ENetPacket> {
        let packet_of = |outcome| {
            let Outcome::Event(event) = outcome else { return None };
            // SAFETY: an event is kept only once its type is set, and a receive event has a packet.
            unsafe {
                ((*event.as_ptr()).kind == ENetEventType::ENET_EVENT_TYPE_RECEIVE)
                    .then(|| (*event.as_ptr()).packet)
            }
        };
        self.outcomes.drain(..).filter_map(packet_of).collect()
    }
}

/// Shows the next datagram to the program's callback, and processes it unless the callback has used it up.
/// `None` if another thread is in the callback; that thread then goes on with the batch.
///
/// # Safety
/// `event` is NULL or writable.
pub unsafe fn intercept<'a>(
    mut state: Locked<'a>,
    event: *mut ENetEvent,
    call: &mut ServiceCall,
) -> Option<Locked<'a>> {
    let (host, now) = (state.handle.host, state.driver.endpoint.now());
    if let Some((thread, since)) = state.interception.thread
        && thread != threads::current()
        && now.micros_since(since) < LONGEST_CALLBACK
    {
        return None;
    }
    // SAFETY: the host is alive, and no datagram is longer than its buffer. The program vouches for its callback,
    // and for the bytes that it points `receivedData` at.
    unsafe {
        let Some((route, datagram)) = state.driver.take_datagram() else { return Some(state) };
        (&mut (*host).packet_data[0])[..datagram.len()].copy_from_slice(datagram);
        ((*host).received_data, (*host).received_data_length) =
            ((&raw mut (*host).packet_data).cast(), datagram.len());

        let (callback, shown) = ((*host).intercept, (*host).received_address);
        state.interception.thread = Some((threads::current(), now));
        let (mut state, verdict) = state.unlocked(|| callback.map_or(0, |callback| callback(host, event)));
        state.interception.thread = None;

        let has_event = !event.is_null() && (*event).kind != ENetEventType::ENET_EVENT_TYPE_NONE;
        if verdict == FAILED || has_event {
            let outcome = if verdict == FAILED {
                Outcome::Failure
            } else {
                Outcome::Event(event.cast::<MaybeUninit<_>>().read())
            };
            queue_outcome(&mut state, outcome, !event.is_null());
            call.cut_short();
        }
        if has_event {
            clear(event);
        }
        let (data, length, from) =
            ((*host).received_data, (*host).received_data_length, (*host).received_address);
        if verdict != CONSUMED && verdict != FAILED && !data.is_null() && length <= MAX_DATAGRAM {
            let route =
                if from == shown { route } else { Route { remote: alias::from_enet(from), local: None } };
            state.driver.accept(route, slice::from_raw_parts(data, length));
        }
        Some(state)
    }
}

/// Returns the oldest outcome that this call has a way to return, or else gives the lock back.
///
/// # Safety
/// `event` is NULL or writable.
#[cold]
pub unsafe fn take_outcome(
    mut state: Locked<'_>,
    event: *mut ENetEvent,
    reports_failure: bool,
) -> Result<c_int, Locked<'_>> {
    let can_return =
        |outcome: &Outcome| if let Outcome::Failure = outcome { reports_failure } else { !event.is_null() };
    loop {
        let outcomes = &mut state.interception.outcomes;
        let Some(index) = outcomes.iter().position(can_return) else { return Err(state) };
        // SAFETY: the caller's promise; an event is taken only if there is a place for it.
        unsafe {
            match outcomes.remove(index) {
                Some(Outcome::Event(intercepted)) => {
                    event.cast::<MaybeUninit<ENetEvent>>().write(intercepted);
                    return Ok(1);
                }
                Some(Outcome::EngineEvents(count)) => {
                    let Some(next) = state.driver.next_event() else { continue };
                    if count > 1 {
                        state.interception.outcomes.insert(index, Outcome::EngineEvents(count - 1));
                    }
                    clear(event);
                    return Ok(report(state, next, event));
                }
                Some(Outcome::Failure) | None => {
                    if !event.is_null() {
                        clear(event);
                    }
                    return Ok(FAILED);
                }
            }
        }
    }
}

/// Queues an outcome, and behind it the engine's events that have come up since the last one.
#[cold]
fn queue_outcome(state: &mut State, outcome: Outcome, wants_events: bool) {
    let peers = state.driver.endpoint.peers_with_events();
    let waiting: usize = peers.map(|connection| connection.queue_length(Queue::Delivered).max(1)).sum();
    let outcomes = &mut state.interception.outcomes;
    let counted =
        outcomes.iter().map(|outcome| if let Outcome::EngineEvents(count) = *outcome { count } else { 0 });
    let new = waiting.saturating_sub(counted.sum());
    outcomes.push_back(outcome);
    if wants_events && new > 0 {
        outcomes.push_back(Outcome::EngineEvents(new));
    }
}
