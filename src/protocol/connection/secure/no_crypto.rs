//! Stands in for `crypto/` without the feature `encryption`. No host takes keys, and no cipher can be made.

use super::Key;
use super::format::{FirstMessage, SecondMessage, TAG_SIZE};

pub const IS_AVAILABLE: bool = false;

pub struct Cipher(Noise);

impl Cipher {
    pub fn encrypt(&self, _: u64, _: &[u8], _: &mut [u8]) -> [u8; TAG_SIZE] {
        match self.0 {}
    }

    pub fn decrypt(&self, _: u64, _: &[u8], _: &[u8], _: &mut [u8]) -> Option<usize> {
        match self.0 {}
    }

    pub fn next(&self) -> Self {
        match self.0 {}
    }
}

pub enum Noise {}

impl Noise {
    pub fn new(_: bool, _: (Option<&Key>, Option<&Key>), _: &Key, _: &[u8]) -> Option<Self> {
        None
    }

    pub fn write_first(&mut self, _: u32) -> Option<FirstMessage> {
        match *self {}
    }

    pub fn read_first(&mut self, _: &FirstMessage) -> Option<u32> {
        match *self {}
    }

    pub fn write_second(self) -> Option<(SecondMessage, Cipher, Cipher)> {
        match self {}
    }

    pub fn read_second(self, _: &SecondMessage) -> Option<(Cipher, Cipher)> {
        match self {}
    }
}

pub fn public_key(_: &Key) -> Option<Key> {
    None
}

pub fn is_weak(_: &Key) -> bool {
    true
}

pub fn hmac(_: &Key, _: &[u8]) -> Option<[u8; 32]> {
    None
}
