//! Noise with X25519, AES-256-GCM and SHA-256.

mod resolver;

use aes_gcm::aead::inout::InOutBuf;
use aes_gcm::{AeadInOut, Aes256Gcm, KeyInit};
use curve25519_dalek::MontgomeryPoint;
use curve25519_dalek::constants::X25519_BASEPOINT;
use resolver::Resolver;
use snow::types::Hash;
use snow::{Builder, HandshakeState};

use super::Key;
use super::format::{FirstMessage, SecondMessage, TAG_SIZE};

pub const IS_AVAILABLE: bool = true;

/// One direction's key. `snow`'s own would not work in place, nor authenticate a header.
pub struct Cipher(Box<Aes256Gcm>);

impl Cipher {
    #[inline(never)]
    pub fn new(key: &[u8; Key::SIZE]) -> Self {
        Self(Box::new(Aes256Gcm::new(key.into())))
    }

    /// Encrypts `text` in place, and gives its tag.
    pub fn encrypt(&self, nonce: u64, header: &[u8], text: &mut [u8]) -> [u8; TAG_SIZE] {
        let tag = self.0.encrypt_inout_detached(&widen(nonce).into(), header, text.into());
        tag.expect("GCM takes far more than a datagram").into()
    }

    /// Decrypts `sealed`, which ends with its tag, into the start of `plain`. Gives the length if it is authentic.
    pub fn decrypt(&self, nonce: u64, header: &[u8], sealed: &[u8], plain: &mut [u8]) -> Option<usize> {
        let (text, tag) = sealed.split_last_chunk::<TAG_SIZE>()?;
        let buffers = InOutBuf::new(text, plain.get_mut(..text.len())?).ok()?;
        self.0.decrypt_inout_detached(&widen(nonce).into(), header, buffers, tag.into()).ok()?;
        Some(text.len())
    }

    /// The key that follows this one: Noise's `REKEY`.
    pub fn next(&self) -> Self {
        let mut key = [0; Key::SIZE];
        self.encrypt(u64::MAX, &[], &mut key);
        Self::new(&key)
    }
}

/// GCM's nonce, as Noise forms it.
fn widen(nonce: u64) -> [u8; 12] {
    let mut wide = [0; 12];
    wide[4..].copy_from_slice(&nonce.to_be_bytes());
    wide
}

/// One side of a handshake.
pub struct Noise(Box<HandshakeState>);

impl Noise {
    /// `server_key` is its public half for the caller, and its private half for the server. `ephemeral` must be
    /// random, and serve one handshake only. `None` if there is neither a secret nor a server key.
    #[inline(never)]
    pub fn new(
        is_caller: bool,
        (secret, server_key): (Option<&Key>, Option<&Key>),
        ephemeral: &Key,
        prologue: &[u8],
    ) -> Option<Self> {
        let name = match (secret, server_key) {
            (Some(_), None) => "Noise_NNpsk0_25519_AESGCM_SHA256",
            (None, Some(_)) => "Noise_NK_25519_AESGCM_SHA256",
            (Some(_), Some(_)) => "Noise_NKpsk0_25519_AESGCM_SHA256",
            (None, None) => return None,
        };
        let resolver = Box::new(Resolver { ephemeral: ephemeral.0 });
        let mut builder = Builder::with_resolver(name.parse().ok()?, resolver).prologue(prologue).ok()?;
        if let Some(Key(secret)) = secret {
            builder = builder.psk(0, secret).ok()?;
        }
        if let Some(Key(key)) = server_key {
            builder = if is_caller { builder.remote_public_key(key) } else { builder.local_private_key(key) }
                .ok()?;
        }
        if is_caller { builder.build_initiator() } else { builder.build_responder() }
            .ok()
            .map(Box::new)
            .map(Self)
    }

    pub fn write_first(&mut self, data: u32) -> Option<FirstMessage> {
        let mut message = [0; size_of::<FirstMessage>()];
        self.0.write_message(&data.to_be_bytes(), &mut message).ok().map(|_| message)
    }

    pub fn read_first(&mut self, message: &FirstMessage) -> Option<u32> {
        let mut data = [0; size_of::<u32>()];
        self.0.read_message(message, &mut data).ok().map(|_| u32::from_be_bytes(data))
    }

    /// Also gives the keys for sending and for receiving.
    pub fn write_second(mut self) -> Option<(SecondMessage, Cipher, Cipher)> {
        let mut message = [0; size_of::<SecondMessage>()];
        self.0.write_message(&[], &mut message).ok()?;
        let (callers, ours) = self.0.dangerously_get_raw_split();
        Some((message, Cipher::new(&ours), Cipher::new(&callers)))
    }

    /// Gives the keys for sending and for receiving.
    pub fn read_second(mut self, message: &SecondMessage) -> Option<(Cipher, Cipher)> {
        self.0.read_message(message, &mut []).ok()?;
        let (ours, servers) = self.0.dangerously_get_raw_split();
        Some((Cipher::new(&ours), Cipher::new(&servers)))
    }
}

pub fn public_key(private: &Key) -> Option<Key> {
    Some(Key(X25519_BASEPOINT.mul_clamped(private.0).0))
}

/// Whether `public` has low order, so that every exchange with it gives zero (RFC 7748, section 6.1).
pub fn is_weak(public: &Key) -> bool {
    // Any private key shows it.
    MontgomeryPoint(public.0).mul_clamped([1; Key::SIZE]).0 == [0; Key::SIZE]
}

/// HMAC-SHA-256.
pub fn hmac(key: &Key, text: &[u8]) -> Option<[u8; 32]> {
    let mut code = [0; 32];
    resolver::Sha256::default().hmac(&key.0, text, &mut code);
    Some(code)
}

#[cfg(test)]
mod tests {
    use snow::types::Cipher as _;

    use super::*;

    #[test]
    fn the_next_key_is_the_one_that_snow_derives() {
        let mut theirs = resolver::AesGcm([7; Key::SIZE]);
        let ours = Cipher::new(&theirs.0).next();
        theirs.rekey();
        assert_eq!(
            ours.encrypt(1, b"header", &mut []),
            Cipher::new(&theirs.0).encrypt(1, b"header", &mut [])
        );
    }
}
