//! Hands the primitives to `snow`. Its own resolver would need a newer compiler, or a second copy of AES.

use curve25519_dalek::MontgomeryPoint;
use curve25519_dalek::constants::X25519_BASEPOINT;
use sha2::Digest;
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::CryptoResolver;
use snow::{Error, types};

use super::{Cipher, Key, TAG_SIZE};

type KeyBytes = [u8; Key::SIZE];

pub struct Resolver {
    /// The engine has no random source, so this is what `snow` gets when it asks for one.
    pub ephemeral: KeyBytes,
}

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn types::Random>> {
        Some(Box::new(Ephemeral(Some(self.ephemeral))))
    }

    fn resolve_dh(&self, _: &DHChoice) -> Option<Box<dyn types::Dh>> {
        Some(Box::<X25519>::default())
    }

    fn resolve_hash(&self, _: &HashChoice) -> Option<Box<dyn types::Hash>> {
        Some(Box::<Sha256>::default())
    }

    fn resolve_cipher(&self, _: &CipherChoice) -> Option<Box<dyn types::Cipher>> {
        Some(Box::<AesGcm>::default())
    }
}

struct Ephemeral(Option<KeyBytes>);

impl types::Random for Ephemeral {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        self.0.take().map(|key| bytes.copy_from_slice(&key)).ok_or(Error::Rng)
    }
}

#[derive(Default)]
struct X25519 {
    private: KeyBytes,
    public: KeyBytes,
}

impl types::Dh for X25519 {
    fn name(&self) -> &'static str {
        "25519"
    }

    fn pub_len(&self) -> usize {
        Key::SIZE
    }

    fn priv_len(&self) -> usize {
        Key::SIZE
    }

    fn set(&mut self, private: &[u8]) {
        self.private.copy_from_slice(private);
        // `mul_base_clamped` would take 7 KB of stack.
        self.public = X25519_BASEPOINT.mul_clamped(self.private).0;
    }

    fn generate(&mut self, random: &mut dyn types::Random) -> Result<(), Error> {
        let mut private = KeyBytes::default();
        random.try_fill_bytes(&mut private).map(|()| self.set(&private))
    }

    fn pubkey(&self) -> &[u8] {
        &self.public
    }

    fn privkey(&self) -> &[u8] {
        &self.private
    }

    fn dh(&self, public: &[u8], shared: &mut [u8]) -> Result<(), Error> {
        let point = MontgomeryPoint(*public.first_chunk().ok_or(Error::Dh)?);
        shared[..Key::SIZE].copy_from_slice(&point.mul_clamped(self.private).0);
        Ok(())
    }
}

#[derive(Default)]
pub struct Sha256(sha2::Sha256);

impl types::Hash for Sha256 {
    fn name(&self) -> &'static str {
        "SHA256"
    }

    fn block_len(&self) -> usize {
        64
    }

    fn hash_len(&self) -> usize {
        32
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn input(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn result(&mut self, hash: &mut [u8]) {
        hash[..self.hash_len()].copy_from_slice(&self.0.finalize_reset());
    }
}

#[derive(Default)]
pub struct AesGcm(pub KeyBytes);

impl types::Cipher for AesGcm {
    fn name(&self) -> &'static str {
        "AESGCM"
    }

    fn set(&mut self, key: &KeyBytes) {
        self.0 = *key;
    }

    fn encrypt(&self, nonce: u64, header: &[u8], plain: &[u8], sealed: &mut [u8]) -> usize {
        let (text, rest) = sealed.split_at_mut(plain.len());
        text.copy_from_slice(plain);
        rest[..TAG_SIZE].copy_from_slice(&Cipher::new(&self.0).encrypt(nonce, header, text));
        plain.len() + TAG_SIZE
    }

    fn decrypt(&self, nonce: u64, header: &[u8], sealed: &[u8], plain: &mut [u8]) -> Result<usize, Error> {
        Cipher::new(&self.0).decrypt(nonce, header, sealed, plain).ok_or(Error::Decrypt)
    }
}
