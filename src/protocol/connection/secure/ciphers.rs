//! The keys and counters of a connection whose handshake has given it keys.

use super::crypto::Cipher;
use super::format::{Content, Nonce, TAG_SIZE, TRAILER_SIZE, append};
use super::replay::ReplayWindow;
use super::roaming::Challenge;
use crate::wire::Header;

/// What QUIC allows one AES-GCM key to protect (RFC 9001, section 6.6).
const DATAGRAMS_PER_KEY: u64 = 1 << 23;

pub struct Ciphers {
    sending: Cipher,
    /// The counter of the next datagram.
    sent: u64,
    receiving: Cipher,
    /// How many keys came before `receiving`.
    generation: u64,
    /// The last of them, for datagrams that were overtaken.
    previous: Option<Cipher>,
    window: ReplayWindow,
    /// Whether a copy of the call has come since the last answer left.
    pub owes_answer: bool,
    /// What follows a server's answer.
    suffix: Vec<u8>,
    pub challenge: Option<Challenge>,
}

/// What is known of an authentic datagram.
pub struct Opened {
    pub content: Content,
    /// Of the decrypted datagram, with its header.
    pub length: usize,
    /// Whether the remote sent it after all others that have arrived.
    pub is_newest: bool,
}

impl Ciphers {
    /// A caller has no `suffix`.
    pub fn new(sending: Cipher, receiving: Cipher, suffix: Vec<u8>) -> Box<Self> {
        Box::new(Self {
            sending,
            sent: 0,
            receiving,
            generation: 0,
            previous: None,
            window: ReplayWindow::default(),
            owes_answer: !suffix.is_empty(),
            suffix,
            challenge: None,
        })
    }

    /// Encrypts what follows the header in the first `length` bytes of `room`, and gives the new length. If
    /// a call awaits its answer, this datagram is that.
    pub fn seal(&mut self, content: Content, room: &mut [u8], length: usize) -> Option<usize> {
        let (datagram, trailer) = room.split_at_mut(length);
        let (header, text) = datagram.split_at_mut(Header::parse(datagram)?.size());
        let nonce = Nonce { content, counter: self.sent }.to_bits();
        trailer[..TAG_SIZE].copy_from_slice(&self.sending.encrypt(nonce, header, text));
        trailer[TAG_SIZE..TRAILER_SIZE].copy_from_slice(&nonce.to_be_bytes());
        if self.sent % DATAGRAMS_PER_KEY == DATAGRAMS_PER_KEY - 1 {
            self.sending = self.sending.next();
        }
        self.sent += 1;
        let length = length + TRAILER_SIZE;
        Some(if std::mem::take(&mut self.owes_answer) { append(room, length, &self.suffix) } else { length })
    }

    /// Decrypts `datagram` into `plain`, if it is authentic and has not arrived before.
    pub fn open(&mut self, datagram: &[u8], plain: &mut [u8]) -> Option<Opened> {
        let (nonce, next_key) = self.decrypt(datagram, plain)?;
        if let Some(next) = next_key {
            self.previous = Some(std::mem::replace(&mut self.receiving, next));
            self.generation += 1;
        }
        self.owes_answer = false;
        let is_newest = self.window.is_newest(nonce.counter);
        self.window.insert(nonce.counter);
        Some(Opened { content: nonce.content, length: datagram.len() - TRAILER_SIZE, is_newest })
    }

    /// Whether [`open`](Self::open) would take `datagram`.
    pub fn would_open(&self, datagram: &[u8]) -> bool {
        self.decrypt(datagram, &mut vec![0; datagram.len()]).is_some()
    }

    /// Gives the datagram's nonce, and its key if that is the next one.
    fn decrypt(&self, datagram: &[u8], plain: &mut [u8]) -> Option<(Nonce, Option<Cipher>)> {
        let (rest, &nonce) = datagram.split_last_chunk()?;
        let nonce = Nonce::from_bits(u64::from_be_bytes(nonce))?;
        if !self.window.is_fresh(nonce.counter) {
            return None;
        }
        let mut next_key = None;
        let cipher: &Cipher = match nonce.counter / DATAGRAMS_PER_KEY {
            generation if generation == self.generation => &self.receiving,
            generation if generation + 1 == self.generation => self.previous.as_ref()?,
            generation if generation == self.generation + 1 => next_key.insert(self.receiving.next()),
            _ => return None,
        };
        let (header, sealed) = rest.split_at(Header::parse(rest)?.size());
        let (plain_header, text) = plain.split_at_mut(header.len());
        cipher.decrypt(nonce.to_bits(), header, sealed, text)?;
        plain_header.copy_from_slice(header);
        Some((nonce, next_key))
    }
}

#[cfg(all(test, feature = "encryption"))]
mod tests {
    use super::*;

    fn ciphers() -> Box<Ciphers> {
        Ciphers::new(Cipher::new(&[1; 32]), Cipher::new(&[1; 32]), Vec::new())
    }

    fn seal(ciphers: &mut Ciphers) -> [u8; 32] {
        let mut datagram = [5; 32];
        assert_eq!(ciphers.seal(Content::Commands, &mut datagram, 8), Some(32));
        datagram
    }

    #[test]
    fn keys_change_with_the_counter_even_if_datagrams_are_overtaken() {
        let (mut sender, mut receiver) = (ciphers(), ciphers());
        for generation in 1..=3 {
            sender.sent = generation * DATAGRAMS_PER_KEY - 1;
            let (last, first) = (seal(&mut sender), seal(&mut sender));

            let mut with_first_key = ciphers();
            with_first_key.sent = generation * DATAGRAMS_PER_KEY;
            assert!(receiver.open(&seal(&mut with_first_key), &mut [0; 8]).is_none());
            assert_eq!(receiver.generation, generation - 1);

            for (datagram, is_newest) in [(first, true), (last, false)] {
                let mut plain = [0; 8];
                assert_eq!(receiver.open(&datagram, &mut plain).unwrap().is_newest, is_newest);
                assert_eq!(plain, [5; 8]);
                assert!(receiver.open(&datagram, &mut plain).is_none());
            }
        }
    }
}
