//! Keys, and which of them a host has.

use std::fmt;
use std::str::FromStr;

use super::{Random, crypto};

/// A secret, a private key or a public key: 32 bytes. It parses from 64 hexadecimal digits, in either case and
/// with any space around them. `Debug` does not show it.
#[derive(Clone)]
pub struct Key(pub(super) [u8; Key::SIZE]);

impl Key {
    pub(super) const SIZE: usize = 32;

    pub(crate) fn random(random: Random) -> Result<Self, EncryptionError> {
        let mut key = [0; Self::SIZE];
        random(&mut key).then_some(Self(key)).ok_or(EncryptionError::NoRandomness)
    }

    /// The public half of this private key.
    ///
    /// # Errors
    /// [`EncryptionError::Unsupported`].
    pub fn public(&self) -> Result<Self, EncryptionError> {
        crypto::public_key(self).ok_or(EncryptionError::Unsupported)
    }

    /// The key as 64 hexadecimal digits.
    pub fn to_hex(&self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl From<[u8; 32]> for Key {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl FromStr for Key {
    type Err = EncryptionError;

    fn from_str(text: &str) -> Result<Self, EncryptionError> {
        let mut digits = text.trim().chars().map(|digit| digit.to_digit(16));
        let mut next = || digits.next().flatten().ok_or(EncryptionError::MalformedKey);
        let mut key = [0; Self::SIZE];
        for byte in &mut key {
            *byte = (next()? << 4 | next()?) as u8;
        }
        if digits.next().is_some() { Err(EncryptionError::MalformedKey) } else { Ok(Self(key)) }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Key(..)")
    }
}

/// A host's keys. The default has none, and encrypts nothing.
#[derive(Clone, Debug, Default)]
pub struct Encryption {
    /// The same at both ends. The host then talks only to those who have it.
    pub secret: Option<Key>,
    /// A server's own key. Callers that have its public half are encrypted.
    pub private_key: Option<Key>,
    /// The public half of the key of the server that this host calls. No other server is accepted.
    pub server_key: Option<Key>,
    /// Whether a server with a private key ignores callers that do not encrypt.
    pub required: bool,
}

impl Encryption {
    pub(super) fn is_off(&self) -> bool {
        !self.encrypts_calls() && self.private_key.is_none()
    }

    pub(super) fn encrypts_calls(&self) -> bool {
        self.secret.is_some() || self.server_key.is_some()
    }

    pub(super) fn admits_plain_callers(&self) -> bool {
        !self.required && self.secret.is_none() && (self.private_key.is_some() || self.server_key.is_none())
    }

    pub(super) fn check(&self) -> Result<(), EncryptionError> {
        if self.is_off() {
            if self.required { Err(EncryptionError::NoKey) } else { Ok(()) }
        } else if !crypto::IS_AVAILABLE {
            Err(EncryptionError::Unsupported)
        } else if self.server_key.as_ref().is_some_and(crypto::is_weak) {
            Err(EncryptionError::WeakServerKey)
        } else {
            Ok(())
        }
    }
}

/// Why a key could not be made or used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EncryptionError {
    /// The text is not 64 hexadecimal digits.
    MalformedKey,
    /// The server's key is one of the few, such as all zeros, for which anyone could answer.
    WeakServerKey,
    /// Encryption is required, but there is no key.
    NoKey,
    /// The system gives no random numbers.
    NoRandomness,
    /// The library was built without the feature `encryption`.
    Unsupported,
}

impl fmt::Display for EncryptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::MalformedKey => "a key must be 64 hexadecimal digits",
            Self::WeakServerKey => "the server's key is not the public half of any private key",
            Self::NoKey => "encryption is required, but there is no key",
            Self::NoRandomness => "the system gives no random numbers, which encryption needs",
            Self::Unsupported => "this library was built without encryption",
        })
    }
}

impl std::error::Error for EncryptionError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_surrounding_space_do_not_matter() {
        let key: Key = format!(" \t{}\r\n", "aB09".repeat(16)).parse().unwrap();
        assert_eq!(key.to_hex(), "ab09".repeat(16));
        assert_eq!(format!("{key:?}"), "Key(..)");
    }

    #[test]
    fn anything_but_64_digits_is_refused() {
        let most = "a".repeat(62);
        for end in ["", "a", "aaa", "ag", "+a", " a", "é", "aa a"] {
            assert_eq!(format!("{most}{end}").parse::<Key>().err(), Some(EncryptionError::MalformedKey));
        }
    }
}
