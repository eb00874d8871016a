//! The calls that the program makes. Each function needs live hosts, and takes only those and their peers.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use enet::fuzzing::c::*;
use enet_fuzz::{Choices, pattern};

use crate::{FAILS_IN, HOSTS, KEPT, SLOTS, address, choose, fields, ipv6, re_enter};

const OWN_EVENT: RawEventType = RawEventType(42);

/// Makes one call of the input's choice.
pub unsafe fn act() {
    let (side, slot, channel, call) = choose(|choices| {
        (choices.below(2), choices.below(2 * SLOTS) % 4 % SLOTS, choices.below(3) as u8, choices.below(44))
    });
    let (host, number) = (HOSTS.get()[side], || choose(Choices::number));
    // SAFETY: the host is alive and has this slot, and each packet is destroyed by its one owner.
    unsafe {
        let peer = (*host).peers.add(slot);
        match call {
            0..=7 => service(host, call > 0, if call > 4 { number() % 3000 } else { 0 }),
            8..=12 => send(peer, channel, new_packet()),
            13 => broadcast(host, channel, new_packet()),
            14 => keep(new_packet()),
            15 => send(peer, channel, KEPT.get()),
            16 if !KEPT.get().is_null() => _ = enet_packet_resize(KEPT.get(), number() as usize % 5000),
            17 => enet_host_flush(host),
            18 => _ = enet_host_connect(host, &address(1 - side), number() as usize, number()),
            19 => enet_peer_disconnect(peer, number()),
            20 => enet_peer_disconnect_later(peer, number()),
            21 => enet_peer_disconnect_now(peer, number()),
            22 => enet_peer_reset(peer),
            23 => enet_peer_reset_queues(peer),
            24 => enet_packet_destroy(enet_peer_receive(peer, null_mut())),
            25 => take_event(|event| enet_host_check_events(host, event)),
            26 => enet_peer_ping(peer),
            27 => enet_peer_ping_interval(peer, number()),
            28 => enet_peer_timeout(peer, number(), number(), number()),
            29 => enet_peer_throttle_configure(peer, number(), number(), number()),
            30 => enet_host_bandwidth_limit(host, number(), number()),
            31 => (*host).intercept = choose(Choices::flag).then_some(intercept as _),
            32 => set_codecs(),
            33 => FAILS_IN.set(choose(Choices::byte) % 8),
            34 => enet_rig::rig_advance(choose(Choices::duration).as_micros() as u64),
            35 => enet_rig::rig_fail_sends(address(side).port, 0, libc::EAGAIN, number() % 300),
            36 => fields::write_host(host),
            37 => fields::write_peer(peer),
            38 => _ = (enet_peer_throttle(peer, number()), enet_host_next_timeout(host)),
            39 => _ = enet_host_enable_ipv6(host),
            40 => _ = enet_host_connect(host, &ipv6::any_address(1 - side), number() as usize, number()),
            41 => (*peer).address = ipv6::any_address(1 - side),
            42 => ipv6::use_socket((*host).socket, 1 - side),
            _ => enet_time_set(number()),
        }
        fields::check(host);
    }
}

pub unsafe fn service(host: *mut ENetHost, wants_event: bool, timeout: u32) {
    // SAFETY: the host is alive.
    unsafe {
        take_event(|event| enet_host_service(host, if wants_event { event } else { null_mut() }, timeout))
    }
}

/// Makes `packet`, which may be null, the one that the program holds a reference to.
pub unsafe fn keep(packet: *mut ENetPacket) {
    // SAFETY: `packet` is valid, and our reference has kept the old one alive.
    unsafe {
        if !packet.is_null() {
            (*packet).reference_count += 1;
        }
        let old = KEPT.replace(packet);
        if !old.is_null() {
            (*old).reference_count -= 1;
            destroy_if_unused(old);
        }
    }
}

unsafe fn take_event(call: impl FnOnce(*mut ENetEvent) -> c_int) {
    // SAFETY: all zeros is an event. A receive event gives us its packet.
    unsafe {
        let mut event: ENetEvent = std::mem::zeroed();
        if call(&mut event) == 1 && event.kind == ENetEventType::ENET_EVENT_TYPE_RECEIVE {
            assert_eq!((*event.packet).reference_count, 0);
            if choose(Choices::flag) {
                send(event.peer, event.channel_id, event.packet);
            } else {
                enet_packet_destroy(event.packet);
            }
        }
    }
}

fn new_packet() -> *mut ENetPacket {
    let (length, flags, calls_back) =
        choose(|choices| (choices.number() as usize % 150_000, choices.below(16) as u32, choices.flag()));
    // SAFETY: the pattern lives for ever, and is long enough for any resize.
    unsafe {
        let packet = enet_packet_create(pattern(0, length).as_ptr().cast(), length, flags);
        if !packet.is_null() && calls_back {
            (*packet).free_callback = Some(on_free);
        }
        packet
    }
}

unsafe fn send(peer: *mut ENetPeer, channel: u8, packet: *mut ENetPacket) {
    // SAFETY: the caller's promise, for a packet that is not null.
    unsafe {
        if !packet.is_null() {
            enet_peer_send(peer, channel, packet);
            destroy_if_unused(packet);
        }
    }
}

unsafe fn broadcast(host: *mut ENetHost, channel: u8, packet: *mut ENetPacket) {
    if !packet.is_null() {
        // SAFETY: the caller's promise.
        unsafe { enet_host_broadcast(host, channel, packet) }
    }
}

unsafe fn destroy_if_unused(packet: *mut ENetPacket) {
    // SAFETY: the packet is valid, and without references it is ours.
    unsafe {
        if (*packet).reference_count == 0 {
            enet_packet_destroy(packet);
        }
    }
}

unsafe fn set_codecs() {
    let (checksums, compresses) = choose(|choices| (choices.flag(), choices.rarely()));
    for host in HOSTS.get() {
        // SAFETY: the host is alive.
        unsafe {
            (*host).checksum = checksums.then_some(enet_crc32 as _);
            if compresses {
                _ = enet_host_compress_with_range_coder(host)
            } else {
                enet_host_compress(host, null())
            }
        }
    }
}

unsafe extern "C" fn on_free(packet: *mut ENetPacket) {
    // SAFETY: the packet lives until this returns.
    assert_eq!(unsafe { (*packet).reference_count }, 0);
    re_enter();
}

unsafe extern "C" fn intercept(host: *mut ENetHost, event: *mut ENetEvent) -> c_int {
    // SAFETY: the library passes a live host with a datagram, and null or an event.
    unsafe {
        fields::check(host);
        let length = (*host).received_data_length;
        match choose(|choices| choices.below(16)) {
            1 => return 1,
            2 => return -1,
            3 if !event.is_null() => {
                (*event).kind = OWN_EVENT;
                return 1;
            }
            4 => (*host).received_data_length = choose(|choices| choices.below(length + 1)),
            5 => choose(|choices| *(*host).received_data.add(choices.below(length)) = choices.byte()),
            6 => (*host).received_address.port ^= 1,
            7..=11 => re_enter(),
            12 => (*host).received_address.host = ipv6::any_address(0).host,
            _ => {}
        }
    }
    0
}
