//! Sending to, tuning and disconnecting a peer.

use std::ffi::c_int;
use std::ptr::null_mut;

use super::abi::{ENetPacket, ENetPeer};
use super::frontend::Structs;
use super::handle::{Handle, State};
use super::packet::Sent;
use crate::driver::{Station, SystemTransport};
use crate::protocol::Slot;
use crate::wire::ThrottleSettings;

/// # Safety
/// `peer` is valid.
pub(super) unsafe fn operate<R>(
    peer: *mut ENetPeer,
    work: impl FnOnce(&mut Station<Structs, SystemTransport>, Slot) -> R,
) -> R {
    // SAFETY: the caller's promise.
    let (host, slot) = unsafe { Handle::of_peer(peer) };
    host.operate(|station| work(station, slot))
}

/// Queues `packet` and counts the reference, or says that it was refused.
///
/// # Safety
/// `packet` is valid, and stays so while it has references.
#[inline(always)]
pub(super) unsafe fn send(state: &mut State, slot: Slot, channel: u8, packet: *mut ENetPacket) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let Ok(receipt) = state.station.engine.send(slot, channel, Sent::of(packet)) else { return false };
        (*packet).reference_count = (*packet).reference_count.wrapping_add(1);
        state.show_send(slot, channel, &receipt);
    }
    true
}

/// Queues `packet` on a channel. Returns 0, and the library destroys the packet when its last reference goes.
///
/// Returns -1, and the packet stays the program's, if the peer is not connected, has no such channel, or the
/// packet is longer than `host->maximumPacketSize` or than 32,768 reliable fragments.
///
/// # Safety
/// `peer` and `packet` are valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_send(
    peer: *mut ENetPeer,
    channel_id: u8,
    packet: *mut ENetPacket,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let (host, slot) = Handle::of_peer(peer);
        if !packet.is_null() && host.with(|state| send(state, slot, channel_id, packet)) { 0 } else { -1 }
    }
}

/// Takes the peer's next packet without an event, and stores its channel in `channelID`. Returns NULL if there
/// is none. The packet is the program's to destroy.
///
/// # Safety
/// `peer` is valid, and `channelID` is NULL or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_receive(peer: *mut ENetPeer, channel_id: *mut u8) -> *mut ENetPacket {
    // SAFETY: the caller's promise.
    let (host, slot) = unsafe { Handle::of_peer(peer) };
    let collected =
        host.with(|state| state.station.engine.collect(slot).inspect(|_| state.show_collection(slot)));
    let Some((packet, channel)) = collected else { return null_mut() };
    if !channel_id.is_null() {
        // SAFETY: the caller's promise.
        unsafe { channel_id.write(channel) };
    }
    packet.into_raw()
}

/// Queues a ping, whose acknowledgement updates `roundTripTime`. A quiet connection pings by itself.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_ping(peer: *mut ENetPeer) {
    // SAFETY: the caller's promise.
    unsafe { operate(peer, |station, slot| station.engine.ping(slot)) }
}

/// Sets the milliseconds without an acknowledgement after which the peer is pinged; 0 means 500.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_ping_interval(peer: *mut ENetPeer, ping_interval: u32) {
    // SAFETY: the caller's promise.
    unsafe { operate(peer, |station, slot| station.engine.set_ping_interval(slot, ping_interval)) }
}

/// Sets when a silent peer is dropped: after `timeoutMinimum` milliseconds, once a doubling resend timeout
/// would have reached `timeoutLimit` times its length; and after `timeoutMaximum` in any case. For each, 0 means
/// the default: 32, 5,000 and 30,000.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_timeout(
    peer: *mut ENetPeer,
    timeout_limit: u32,
    timeout_minimum: u32,
    timeout_maximum: u32,
) {
    // SAFETY: the caller's promise.
    unsafe {
        operate(peer, |station, slot| {
            station.engine.set_timeouts(slot, timeout_limit, timeout_minimum, timeout_maximum)
        })
    }
}

/// Sets, at both ends, how the share of unreliable packets that are sent follows congestion.
///
/// It falls by `deceleration` 32nds at a time while the path is congested, and rises by `acceleration` with
/// each acknowledgement while it is not. `interval` is the milliseconds that `lastRoundTripTime` sums up.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_throttle_configure(
    peer: *mut ENetPeer,
    interval: u32,
    acceleration: u32,
    deceleration: u32,
) {
    let settings = ThrottleSettings { interval, acceleration, deceleration };
    // SAFETY: the caller's promise.
    unsafe { operate(peer, |station, slot| station.engine.configure_throttle(slot, settings)) }
}

/// Discards what is unsent, unacknowledged or undelivered, and asks the remote to disconnect with `data`. A
/// disconnect event follows, unless the peer has had no connect event.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_disconnect(peer: *mut ENetPeer, data: u32) {
    // SAFETY: the caller's promise. A broken socket shows in the next service call, here and below.
    let _ = unsafe { operate(peer, |station, slot| station.disconnect(slot, data)) };
}

/// Does what `enet_peer_disconnect` does, once all that is queued has been sent and acknowledged. No more of
/// the peer's packets are delivered.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_disconnect_later(peer: *mut ENetPeer, data: u32) {
    // SAFETY: the caller's promise.
    let _ = unsafe { operate(peer, |station, slot| station.disconnect_later(slot, data)) };
}

/// Tells the remote once, unreliably, flushes the host and resets the peer. No event follows.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_disconnect_now(peer: *mut ENetPeer, data: u32) {
    // SAFETY: the caller's promise.
    let _ = unsafe { operate(peer, |station, slot| station.disconnect_now(slot, data)) };
}

/// Frees the slot without telling the remote, which will time out. No event follows. `data` and `address` keep
/// their values.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_reset(peer: *mut ENetPeer) {
    // SAFETY: the caller's promise.
    unsafe { operate(peer, Station::reset) }
}
