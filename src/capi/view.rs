//! Writing the engine's state into the structs that programs read. Only peers that changed cost anything.

use std::ptr::null_mut;

use super::abi::{ENET_PEER_UNSEQUENCED_WINDOW_SIZE, ENetChannel, ENetPeerFlag, RawPeerState};
use super::handle::State;
use super::marker::{Marker, PEER_LISTS};
use crate::protocol::{Frontend, PeerState, Receipt, Slot};

/// Indexes into `PEER_LISTS`.
const UNSENT_RELIABLE: usize = 2;
const UNSENT_OTHER: usize = 3;
const DELIVERED: usize = 4;

impl State {
    /// Takes in what the program wrote to the host's fields that the engine does not read for itself.
    #[inline]
    pub fn take_in(&mut self) {
        let host = self.station.engine.frontend.host;
        // SAFETY: the host outlives its state.
        let (socket, recalculate) = unsafe { ((*host).socket, (*host).recalculate_bandwidth_limits) };
        if std::mem::replace(&mut self.socket, socket) != socket {
            self.station.transport.socket_mut().adopt(socket);
        }
        if recalculate != 0 {
            self.station.engine.bandwidth_changed();
        }
    }

    /// Shows all that has changed.
    #[inline(never)]
    pub fn show(&mut self) {
        while let Some(slot) = self.station.engine.take_changed() {
            self.show_peer(slot);
        }
        let engine = &self.station.engine;
        let host = engine.frontend.host;
        let (epoch, is_stale) = engine.bandwidth_interval();
        let counts = [engine.connected_peers(), engine.limited_peers()];
        let before = std::mem::replace(&mut self.shown_counts, counts);
        // SAFETY: the host outlives its state.
        unsafe {
            // By difference, since `enet_peer_on_connect` lets a program count peers of its own.
            (*host).connected_peers = (*host).connected_peers.wrapping_add(counts[0]).wrapping_sub(before[0]);
            (*host).bandwidth_limited_peers =
                (*host).bandwidth_limited_peers.wrapping_add(counts[1]).wrapping_sub(before[1]);
            (*host).service_time = engine.frontend.clock(engine.now());
            (*host).bandwidth_throttle_epoch = engine.frontend.clock(epoch);
            (*host).recalculate_bandwidth_limits = is_stale.into();
        }
        self.show_event_queue();
    }

    /// Shows that a packet was queued on `channel`, which the peer has.
    #[inline(always)]
    pub fn show_send(&mut self, slot: Slot, channel: u8, receipt: &Receipt) {
        let host = self.station.engine.frontend.host;
        // SAFETY: a connection's annex has all its channels, and the host outlives its state.
        unsafe {
            let channel = self.channels(slot).add(channel.into());
            (*channel).outgoing_reliable_sequence_number = receipt.reliable.0;
            (*channel).outgoing_unreliable_sequence_number = receipt.unreliable;
            (*host).total_queued = (*host).total_queued.wrapping_add(1);
        }
        if receipt.is_reliable {
            self.mark_list(slot, UNSENT_RELIABLE, true)
        } else {
            self.mark_list(slot, UNSENT_OTHER, true)
        }
    }

    /// Shows that a packet was handed to the program.
    #[inline(always)]
    pub fn show_collection(&mut self, slot: Slot) {
        let engine = &self.station.engine;
        // SAFETY: the peer outlives the state.
        unsafe { (*engine.frontend.peer(slot)).total_waiting_data = engine.waiting_bytes(slot) };
        if engine.queue_length(slot, PEER_LISTS[DELIVERED].1) == 0 {
            self.show_last_collection(slot);
        }
    }

    #[inline(never)]
    fn show_last_collection(&mut self, slot: Slot) {
        self.show_peer_events(slot);
        self.show_event_queue();
    }

    fn show_peer(&mut self, slot: Slot) {
        let state = self.station.engine.state(slot);
        if state == PeerState::Disconnected {
            self.station.engine.frontend.close(slot);
        }
        let engine = &self.station.engine;
        let (peer, identity, count) =
            (engine.frontend.peer(slot), engine.identity(slot), engine.channel_count(slot));
        let channels = if count == 0 { null_mut() } else { self.channels(slot) };
        // SAFETY: the peer outlives the state, and a connection's annex has all its channels.
        unsafe {
            (*peer).state = RawPeerState(state as _);
            (*peer).outgoing_peer_id = identity.remote_slot;
            (*peer).connect_id = identity.connect_id;
            (*peer).incoming_session_id = identity.incoming_session;
            (*peer).outgoing_session_id = identity.outgoing_session;
            ((*peer).channels, (*peer).channel_count) = (channels, count.into());
            (*peer).outgoing_reliable_sequence_number = identity.last_control.0;
            (*peer).incoming_unsequenced_group =
                identity.newest_unsequenced_in.0 & !(ENET_PEER_UNSEQUENCED_WINDOW_SIZE as u16 - 1);
            (*peer).outgoing_unsequenced_group = identity.newest_unsequenced_out.0;
            (*peer).event_data = identity.event_data;
            (*peer).total_waiting_data = engine.waiting_bytes(slot);
        }
        for (index, (reliable, unreliable)) in self.station.engine.take_delivered(slot) {
            // SAFETY: the engine gives only channels that the connection has.
            unsafe {
                (*channels.add(index)).incoming_reliable_sequence_number = reliable.0;
                (*channels.add(index)).incoming_unreliable_sequence_number = unreliable;
            }
        }
        (0..DELIVERED).for_each(|list| self.show_list(slot, list));
        self.show_peer_events(slot);
    }

    #[inline]
    fn show_peer_events(&self, slot: Slot) {
        let engine = &self.station.engine;
        let flags =
            if engine.has_event(slot) { ENetPeerFlag::ENET_PEER_FLAG_NEEDS_DISPATCH as u16 } else { 0 };
        // SAFETY: the peer outlives the state.
        unsafe { (*engine.frontend.peer(slot)).flags = flags };
        self.show_list(slot, DELIVERED);
    }

    #[inline(always)]
    fn show_list(&self, slot: Slot, index: usize) {
        self.mark_list(slot, index, self.station.engine.queue_length(slot, PEER_LISTS[index].1) > 0);
    }

    #[inline(always)]
    fn mark_list(&self, slot: Slot, index: usize, is_occupied: bool) {
        let structs = &self.station.engine.frontend;
        let marker = structs.annex(slot).cast::<Marker>().wrapping_add(index);
        // SAFETY: only a connection has anything queued, and its annex starts with markers made for these lists.
        unsafe { Marker::show(marker, structs.peer(slot).byte_add(PEER_LISTS[index].0).cast(), is_occupied) }
    }

    #[inline]
    fn show_event_queue(&mut self) {
        let engine = &mut self.station.engine;
        let is_occupied = engine.has_events();
        // SAFETY: the host outlives its state, and the marker was made for this list.
        unsafe {
            Marker::show(self.event_marker, &raw mut (*engine.frontend.host).dispatch_queue, is_occupied)
        }
    }

    #[inline]
    fn channels(&self, slot: Slot) -> *mut ENetChannel {
        self.station.engine.frontend.annex(slot).wrapping_add(1).cast()
    }
}
