//! From a program's pointers to the state behind them, and back to the program.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use super::abi::{ENetEvent, ENetHost, ENetPeer, ENetSocket};
use super::frontend::Structs;
use super::marker::Marker;
use super::packet;
use crate::driver::{Station, SystemTransport, Waker};
use crate::protocol::Slot;

/// The block that an `ENetHost` starts. Nothing else points at it, so a program may free it by itself.
#[repr(C)]
pub struct Block {
    pub host: ENetHost,
    pub state: *mut State,
    /// Outside the state, since other threads use it while that is borrowed.
    pub waker: Waker,
    pub event_marker: Marker,
}

/// What an intercept callback had to report, and what comes between its reports.
pub enum Yielded {
    /// As the program left it, which may be partly unwritten.
    Event(MaybeUninit<ENetEvent>),
    Failure,
    /// This many of the engine's events go first: stock hands out what it has before it reads on.
    Backlog(usize),
}

pub struct State {
    pub station: Station<Structs, SystemTransport>,
    /// What is still to be returned to the program, ahead of the engine's events.
    pub yielded: VecDeque<Yielded>,
    /// The descriptor as the program last saw it.
    pub socket: ENetSocket,
    /// The connected and the bandwidth-limited peers, as they were last shown.
    pub shown_counts: [usize; 2],
    pub event_marker: *mut Marker,
}

/// A live host.
#[derive(Clone, Copy)]
pub struct Handle(*mut Block);

impl Handle {
    /// # Safety
    /// `host` came from `enet_host_create`, and outlives the handle. No other thread uses it meanwhile, and
    /// this is not called from a leaf callback.
    #[inline]
    pub unsafe fn of(host: *mut ENetHost) -> Self {
        Self(host.cast())
    }

    /// # Safety
    /// `peer` is one of the peers of a host as [`of`](Self::of) takes it.
    #[inline]
    pub unsafe fn of_peer(peer: *mut ENetPeer) -> (Self, Slot) {
        // SAFETY: the caller's promise.
        unsafe { (Self::of((*peer).host), (*peer).incoming_peer_id.into()) }
    }

    #[inline]
    pub fn host(self) -> *mut ENetHost {
        self.0.cast()
    }

    /// Borrows the state. `work` must not use the handle, nor run a callback that may call the library.
    #[inline(always)]
    pub fn with<R>(self, work: impl FnOnce(&mut State) -> R) -> R {
        // SAFETY: the host is alive and this thread's, and no other borrow is, by the rule above.
        work(unsafe { &mut *(*self.0).state })
    }

    /// Does `work` on the host, with all that an export owes the program before and after.
    #[inline]
    pub fn operate<R>(self, work: impl FnOnce(&mut Station<Structs, SystemTransport>) -> R) -> R {
        let result = self.with(|state| {
            state.take_in();
            work(&mut state.station)
        });
        self.settle();
        result
    }

    /// Brings the structs up to date, and lets go of the packets that the engine has finished with.
    #[inline(never)]
    pub fn settle(self) {
        if self.with(|state| {
            state.show();
            !state.station.engine.released.is_empty()
        }) {
            self.release_packets();
        }
    }

    fn release_packets(self) {
        // Taken out, so that a callback's own calls find the list empty.
        let mut released = self.with(|state| std::mem::take(&mut state.station.engine.released));
        // SAFETY: the state is not borrowed.
        released.drain(..).for_each(|entry| unsafe { packet::let_go(entry) });
        self.with(|state| {
            state.take_in();
            state.station.engine.released = released;
        });
    }

    /// The peer in `slot`, or null for none.
    pub fn peer(self, slot: Option<Slot>) -> *mut ENetPeer {
        slot.map_or(null_mut(), |slot| self.with(|state| state.station.engine.frontend.peer(slot)))
    }
}
