//! Running the intercept callback, and keeping its results in order until calls have returned them.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::slice;

use super::abi::{ENetEvent, ENetEventType};
use super::frontend::{from_enet, to_enet};
use super::handle::{Handle, State, Yielded};
use super::service::{clear, report};
use crate::driver::Call;
use crate::net::Route;
use crate::protocol::Queue;

/// Shows the next datagram to the program's callback, and processes it unless the callback has used it up.
///
/// # Safety
/// `event` is NULL or writable.
pub unsafe fn intercept(handle: Handle, event: *mut ENetEvent, call: &mut Call) {
    let host = handle.host();
    // SAFETY: the host is alive, and no datagram is longer than its buffer. The state is not borrowed while the
    // callback runs, and the program vouches for the bytes that it points `receivedData` at.
    unsafe {
        let Some(route) = handle.with(|state| {
            state.show();
            let (route, datagram) = state.station.take_datagram()?;
            (&mut (*host).packet_data[0])[..datagram.len()].copy_from_slice(datagram);
            ((*host).received_data, (*host).received_data_length) =
                ((&raw mut (*host).packet_data).cast(), datagram.len());
            Some(route)
        }) else {
            return;
        };
        let verdict = (*host).intercept.map_or(0, |intercept| intercept(host, event));

        let has_event = !event.is_null() && (*event).kind != ENetEventType::ENET_EVENT_TYPE_NONE;
        if verdict == -1 || has_event {
            let yielded = if verdict == -1 {
                Yielded::Failure
            } else {
                Yielded::Event(event.cast::<MaybeUninit<_>>().read())
            };
            handle.with(|state| state.queue_yielded(yielded, !event.is_null()));
            call.cut_short();
        }
        if has_event {
            clear(event);
        }
        let (data, length, from) =
            ((*host).received_data, (*host).received_data_length, (*host).received_address);
        handle.with(|state| {
            state.take_in();
            if verdict != 1 && verdict != -1 && !data.is_null() && length <= crate::net::MAX_DATAGRAM {
                let local = route.local.filter(|_| from == to_enet(route.remote));
                state
                    .station
                    .accept(Route { remote: from_enet(from), local }, slice::from_raw_parts(data, length));
            }
        });
    }
}

/// Returns the oldest result that this call has a way to return.
///
/// # Safety
/// `event` is NULL or writable.
#[cold]
pub unsafe fn take_yielded(host: Handle, event: *mut ENetEvent, may_fail: bool) -> Option<c_int> {
    let can_return =
        |yielded: &Yielded| if let Yielded::Failure = yielded { may_fail } else { !event.is_null() };
    loop {
        let index = host.with(|state| state.yielded.iter().position(can_return))?;
        // SAFETY: the caller's promise; an event is taken only if there is a place for it.
        unsafe {
            match host.with(|state| state.yielded.remove(index))? {
                Yielded::Event(yielded) => {
                    event.cast::<MaybeUninit<ENetEvent>>().write(yielded);
                    return Some(1);
                }
                Yielded::Failure => {
                    if !event.is_null() {
                        clear(event);
                    }
                    return Some(-1);
                }
                Yielded::Backlog(count) => {
                    let Some(next) = host.with(|state| state.station.next_event()) else { continue };
                    if count > 1 {
                        host.with(|state| state.yielded.insert(index, Yielded::Backlog(count - 1)));
                    }
                    clear(event);
                    return Some(report(host, next, event));
                }
            }
        }
    }
}

impl State {
    /// Queues a result, and behind it the events that have come up since the last one.
    #[cold]
    fn queue_yielded(&mut self, yielded: Yielded, wants_events: bool) {
        let engine = &self.station.engine;
        let events_of = |slot| engine.queue_length(slot, Queue::Delivered).max(1);
        let queued = |yielded: &Yielded| if let Yielded::Backlog(count) = *yielded { count } else { 0 };
        let waiting: usize = engine.peers_with_events().map(events_of).sum();
        let new = waiting.saturating_sub(self.yielded.iter().map(queued).sum());
        self.yielded.push_back(yielded);
        if wants_events && new > 0 {
            self.yielded.push_back(Yielded::Backlog(new));
        }
    }
}
