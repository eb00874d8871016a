//! The packets that `enet_packet_resize` has moved to a new block while a peer held them.
//!
//! A peer sends the length that it was given, even from a packet that has been shortened since. So it must know
//! how long the block is, and `ENetPacket` has no field for that. Few programs ever put anything here.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::abi::ENetPacket;

/// The block that a packet was given.
#[derive(Clone, Copy)]
pub struct Block {
    pub address: usize,
    pub length: usize,
}

/// By the packet's address.
type Blocks = HashMap<usize, Block, BuildHasherDefault<DefaultHasher>>;

const NONE: Blocks = HashMap::with_hasher(BuildHasherDefault::new());

static BLOCKS: Mutex<Blocks> = Mutex::new(NONE);
/// Spares all other packets the lock. Whatever hands a packet to another thread orders this too.
static HAS_ANY: AtomicBool = AtomicBool::new(false);

fn blocks() -> MutexGuard<'static, Blocks> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records the packet's new block. Returns false, changing nothing, if there is no memory.
pub fn insert(packet: *mut ENetPacket, block: Block) -> bool {
    let mut blocks = blocks();
    let has_room = blocks.try_reserve(1).is_ok();
    if has_room {
        blocks.insert(packet.addr(), block);
        HAS_ANY.store(true, Relaxed);
    }
    has_room
}

#[cold]
pub fn get(packet: *mut ENetPacket) -> Option<Block> {
    HAS_ANY.load(Relaxed).then(|| blocks().get(&packet.addr()).copied())?
}

#[inline]
pub fn remove(packet: *mut ENetPacket) {
    #[cold]
    #[inline(never)]
    fn remove_locked(packet: *mut ENetPacket) {
        let mut blocks = blocks();
        blocks.remove(&packet.addr());
        if blocks.is_empty() {
            *blocks = NONE;
            HAS_ANY.store(false, Relaxed);
        }
    }
    if HAS_ANY.load(Relaxed) {
        remove_locked(packet);
    }
}
