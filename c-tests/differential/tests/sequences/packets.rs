//! Packets: what is in them, and the ledger of their lives.

use std::cell::RefCell;

use enet_c_tests::sys::{self, ENetPacket, ENetPeer};
use fastrand::Rng;

use crate::library::{Library, call, field};
use crate::sequence::Message;
use crate::trace::{Received, Release, require};

/// A packet starts with its number, and a byte that says whether it is an echo.
const NUMBER_BYTES: usize = 3;
const FOLLOW_UP: [u8; 1] = [0];

struct Entry {
    bytes: Box<[u8]>,
    channel: u8,
    releases: u32,
    /// The peer that the packet's `freeCallback` sends to.
    follow_up: Option<(Library, *mut ENetPeer)>,
}

#[derive(Default)]
struct Ledger {
    entries: Vec<Entry>,
    /// Packets on which the program has a reference.
    kept: Vec<(Library, *mut ENetPacket)>,
    releases: Vec<Release>,
    /// Made and not yet released: numbered packets that are not kept, and the programs' reactions.
    alive: usize,
    complaint: Option<String>,
}

thread_local! {
    static LEDGER: RefCell<Ledger> = RefCell::default();
}

pub fn start_ledger() {
    LEDGER.take();
}

fn contents<'a>(packet: *mut ENetPacket) -> &'a mut [u8] {
    let data = field!(packet, data);
    match field!(packet, dataLength) {
        0 => &mut [],
        // SAFETY: the packet is alive and has that many bytes, and callers are done with them before the next call.
        length => unsafe { std::slice::from_raw_parts_mut(data, length) },
    }
}

/// Makes the next numbered packet. Half of its bytes repeat, so that it compresses.
pub fn create(
    library: Library,
    message: Message,
    length: usize,
    follow_up: Option<*mut ENetPeer>,
) -> *mut ENetPacket {
    LEDGER.with_borrow_mut(|ledger| {
        let number = ledger.entries.len();
        let mut bytes = vec![0; length].into_boxed_slice();
        if length > NUMBER_BYTES {
            Rng::with_seed(number as u64).fill(&mut bytes[length / 2..]);
            bytes[..=NUMBER_BYTES].copy_from_slice(&(number as u32).to_le_bytes());
        }
        let follow_up = follow_up.map(|peer| (library, peer));
        ledger.entries.push(Entry { bytes, channel: message.channel, releases: 0, follow_up });

        let data = ledger.entries[number].bytes.as_ptr().cast();
        let packet = call!(library, enet_packet_create(data, length, message.flags));
        field!(packet, userData = std::ptr::without_provenance_mut(number));
        field!(packet, freeCallback = Some(released));
        if message.kept {
            field!(packet, referenceCount = 1);
            ledger.kept.push((library, packet));
        } else {
            ledger.alive += 1;
        }
        packet
    })
}

extern "C" fn released(packet: *mut ENetPacket) {
    let number = field!(packet, userData).addr();
    let sent = field!(packet, flags) & sys::ENET_PACKET_FLAG_SENT != 0;
    let (follow_up, channel) = LEDGER.with_borrow_mut(|ledger| {
        let entry = &mut ledger.entries[number];
        entry.releases += 1;
        let is_kept = ledger.kept.iter().any(|(_, kept)| *kept == packet);
        if entry.releases > 1
            || is_kept
            || field!(packet, referenceCount) != 0
            || *entry.bytes != *contents(packet)
        {
            ledger.complaint = Some(format!("packet {number} was released twice, too soon or damaged"));
        }
        ledger.alive = ledger.alive.wrapping_sub(1);
        let is_reliable = field!(packet, flags) & sys::ENET_PACKET_FLAG_RELIABLE != 0;
        ledger.releases.push(Release { number: number as u32, is_reliable, sent });
        (entry.follow_up.filter(|_| sent), entry.channel)
    });
    if let Some((library, peer)) = follow_up {
        let reliable = sys::ENET_PACKET_FLAG_RELIABLE;
        react(
            library,
            peer,
            channel,
            call!(library, enet_packet_create(FOLLOW_UP.as_ptr().cast(), 1, reliable)),
        );
    }
}

/// Sends a packet that has no entry of its own: how many of those there are can depend on timing.
fn react(library: Library, peer: *mut ENetPeer, channel: u8, packet: *mut ENetPacket) {
    extern "C" fn released(_: *mut ENetPacket) {
        LEDGER.with_borrow_mut(|ledger| ledger.alive = ledger.alive.wrapping_sub(1));
    }
    LEDGER.with_borrow_mut(|ledger| ledger.alive += 1);
    let result = call!(library, enet_peer_send(peer, channel, packet));
    field!(packet, freeCallback = Some(released));
    if result != 0 {
        call!(library, enet_packet_destroy(packet));
    }
}

/// Checks a received packet against what was sent. Also says whether it is an echo.
pub fn identify(packet: *mut ENetPacket, channel: u8) -> Result<(Received, bool), String> {
    require!(field!(packet, referenceCount) == 0, "a received packet is still referenced");
    let bytes = contents(packet);
    let mut received = Received { channel, flags: field!(packet, flags), length: bytes.len(), number: None };
    let [low, middle, high, echo, rest @ ..] = &*bytes else {
        require!(bytes.iter().all(|byte| *byte == 0), "{received:?} is damaged");
        return Ok((received, false));
    };
    let number = u32::from_le_bytes([*low, *middle, *high, 0]);
    received.number = Some(number);
    let is_intact = LEDGER.with_borrow(|ledger| {
        let entry = ledger.entries.get(number as usize);
        entry.is_some_and(|entry| {
            entry.channel == channel && entry.bytes.get(NUMBER_BYTES + 1..) == Some(rest)
        })
    });
    require!(is_intact, "{received:?} is not what was sent on that channel");
    Ok((received, *echo != 0))
}

/// Sends a numbered packet back where it came from.
pub fn echo(library: Library, peer: *mut ENetPeer, channel: u8, packet: *mut ENetPacket) {
    contents(packet)[NUMBER_BYTES] = 1;
    react(library, peer, channel, packet);
}

/// The releases since the last call, in the order of the packets' numbers.
pub fn take_releases() -> Result<Vec<Release>, String> {
    LEDGER.with_borrow_mut(|ledger| {
        ledger.releases.sort();
        ledger.complaint.take().map_or(Ok(std::mem::take(&mut ledger.releases)), Err)
    })
}

/// Whether no library holds a packet.
pub fn all_released() -> bool {
    LEDGER.with_borrow(|ledger| {
        ledger.alive == 0 && ledger.kept.iter().all(|(_, packet)| field!(*packet, referenceCount) == 1)
    })
}

/// Destroys the kept packets, after the hosts, and checks that each packet was then released once.
pub fn close_ledger() -> Result<(), String> {
    require!(all_released(), "the hosts are gone, and a packet is still referenced");
    for (library, packet) in LEDGER.with_borrow_mut(|ledger| std::mem::take(&mut ledger.kept)) {
        field!(packet, referenceCount = 0);
        call!(library, enet_packet_destroy(packet));
    }
    take_releases()?;
    let leaked = LEDGER.with_borrow(|ledger| ledger.entries.iter().position(|entry| entry.releases != 1));
    require!(leaked.is_none(), "packet {leaked:?} was not released");
    Ok(())
}
