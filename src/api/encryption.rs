//! Encrypting a host's connections.

use super::{Host, Peer};
use crate::net::Transport;
use crate::{Encryption, EncryptionError};

impl<T: Transport> Host<T> {
    /// Sets the keys for later connections, in place of any from the environment. A server calls it before its
    /// first [`service`](Self::service).
    ///
    /// ```
    /// use enet::{Config, Encryption, Host, Key};
    ///
    /// # #[cfg(feature = "encryption")] {
    /// let key = Key::generate()?;
    /// let mut client = Host::client(Config::default())?;
    /// client.set_encryption(Encryption { server_key: Some(key.public()?), ..Encryption::default() })?;
    ///
    /// let mut server = Host::server("127.0.0.1:0".parse()?, Config::default())?;
    /// server.set_encryption(Encryption { private_key: Some(key), ..Encryption::default() })?;
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the keys cannot be used. The earlier ones then still hold.
    pub fn set_encryption(&mut self, keys: Encryption) -> Result<(), EncryptionError> {
        self.driver.set_encryption(keys)
    }
}

impl<T: Transport> Peer<'_, T> {
    /// Whether the connection is encrypted. That never changes.
    pub fn is_encrypted(&self) -> bool {
        self.connection().is_encrypted()
    }
}
