//! Starting and stopping the library, and what it tells about itself.

use std::ffi::c_int;

use super::abi::{ENET_VERSION_MAJOR, ENET_VERSION_MINOR, ENET_VERSION_PATCH, ENetCallbacks, ENetVersion};
use super::socket::system;
use super::{memory, pool};
use crate::net::clock;

/// 1.3.0, the release since which `ENetCallbacks` has had its present members.
const OLDEST_CALLBACKS: ENetVersion = 0x01_03_00;

/// Prepares the system's networking, which only Windows needs. Returns 0, or -1 on failure.
#[unsafe(no_mangle)]
pub extern "C" fn enet_initialize() -> c_int {
    system::start()
}

/// Does what `enet_initialize` does, and has the library allocate through `inits` from now on.
///
/// Pass `ENET_VERSION` as `version`. Returns 0, or -1 for a version before 1.3.0 or for only one of `malloc`
/// and `free`.
///
/// # Safety
/// `inits` is NULL or readable. Nothing that the library allocated is alive, and no other thread is using it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_initialize_with_callbacks(
    version: ENetVersion,
    inits: *const ENetCallbacks,
) -> c_int {
    // SAFETY: the caller vouches for `inits` and for the functions in it.
    let installed = version >= OLDEST_CALLBACKS && !inits.is_null() && unsafe { memory::install(*inits) };
    if installed { system::start() } else { -1 }
}

/// Undoes one `enet_initialize`, and frees the packets that this thread keeps for reuse.
/// Allocator callbacks stay in place.
#[unsafe(no_mangle)]
pub extern "C" fn enet_deinitialize() {
    pool::clear();
    system::stop();
}

/// Returns the `ENET_VERSION` of the library that is running.
#[unsafe(no_mangle)]
pub extern "C" fn enet_linked_version() -> ENetVersion {
    (ENET_VERSION_MAJOR << 16) | (ENET_VERSION_MINOR << 8) | ENET_VERSION_PATCH
}

/// Returns the calendar time in seconds: a seed that differs between runs, but is no secret.
#[unsafe(no_mangle)]
pub extern "C" fn enet_host_random_seed() -> u32 {
    clock::since_epoch().as_secs() as u32
}
