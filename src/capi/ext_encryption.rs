//! The part of `enet/ext.h` that is about encryption.

use std::ffi::{CStr, c_char, c_int};

use super::abi::{ENetHost, ENetPeer};
use super::handle::{Handle, read_peer};
use crate::protocol::{Connection, Encryption, EncryptionError, Key};

/// The bytes of a key as text: 64 hexadecimal digits and a terminator.
pub const ENET_KEY_TEXT_SIZE: usize = 65;

/// Sets the keys for the host's later connections, in place of any from the environment. A server calls it before
/// its first `enet_host_service`. Each key is 64 hexadecimal digits, or NULL for none.
///
/// With a `secret`, the host talks only to those who have the same. With a `privateKey`, callers that have its
/// public half are encrypted, and the others are admitted in plain text unless `required` is not 0. With a
/// `serverKey`, which is such a public half, the host's calls succeed only with that server.
///
/// Returns 0. Returns -1 and changes nothing if a key is malformed, if encryption is required without a key, if
/// the system gives no random numbers, or if the library was built without encryption.
///
/// # Safety
/// `host` is valid, and each key is NULL or a terminated string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_host_set_encryption(
    host: *mut ENetHost,
    secret: *const c_char,
    private_key: *const c_char,
    server_key: *const c_char,
    required: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    let keys = [secret, private_key, server_key].map(|text| unsafe { read_key(text) }.transpose());
    let [Ok(secret), Ok(private_key), Ok(server_key)] = keys else { return -1 };
    let keys = Encryption { secret, private_key, server_key, required: required != 0 };
    // SAFETY: the caller's promise.
    let outcome = unsafe { Handle::of(host) }.call(|state| state.driver.set_encryption(keys));
    if outcome == Some(Ok(())) { 0 } else { -1 }
}

/// Returns 1 if the peer's connection is encrypted, and 0 if it is not or the slot is free.
///
/// # Safety
/// `peer` is valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_peer_is_encrypted(peer: *mut ENetPeer) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { read_peer(peer, Connection::is_encrypted) }.unwrap_or(false).into()
}

/// Writes a new secret or private key to `key`. Returns 0, or -1 if the system gives no random numbers.
///
/// # Safety
/// `key` has `ENET_KEY_TEXT_SIZE` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_key_generate(key: *mut c_char) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { write_key(Key::generate().ok(), key) }
}

/// Writes the public half of `privateKey` to `publicKey`. Returns 0, or -1 if the key is malformed or the library
/// was built without encryption.
///
/// # Safety
/// `privateKey` is NULL or a terminated string, and `publicKey` has `ENET_KEY_TEXT_SIZE` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn enet_key_public(private_key: *const c_char, public_key: *mut c_char) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { write_key(read_key(private_key).and_then(|key| key.ok()?.public().ok()), public_key) }
}

/// # Safety
/// `text` is NULL or a terminated string.
unsafe fn read_key(text: *const c_char) -> Option<Result<Key, EncryptionError>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().parse())
}

/// # Safety
/// `text` has `ENET_KEY_TEXT_SIZE` writable bytes.
unsafe fn write_key(key: Option<Key>, text: *mut c_char) -> c_int {
    let Some(key) = key else { return -1 };
    let terminated = key.to_hex() + "\0";
    // SAFETY: the caller's promise, and `terminated` is as long.
    unsafe { text.copy_from_nonoverlapping(terminated.as_ptr().cast(), ENET_KEY_TEXT_SIZE) };
    0
}
