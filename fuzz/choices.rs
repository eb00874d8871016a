//! Reading a fuzzer's input as a series of decisions.

use std::time::Duration;

/// The rest of an input. Once it is used up, every choice is zero.
#[derive(Default)]
pub struct Choices(std::vec::IntoIter<u8>);

impl Choices {
    pub fn new(input: &[u8]) -> Self {
        Self(Vec::from(input).into_iter())
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub fn byte(&mut self) -> u8 {
        self.0.next().unwrap_or(0)
    }

    pub fn flag(&mut self) -> bool {
        self.byte() & 1 != 0
    }

    /// True for one byte in sixteen.
    pub fn rarely(&mut self) -> bool {
        self.byte() >= 240
    }

    pub fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    pub fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// Mostly small, and otherwise near a power of two or anything at all.
    pub fn number(&mut self) -> u32 {
        match self.byte() {
            small @ ..128 => u32::from(small % 16),
            edge @ ..240 => {
                ((1u64 << self.below(33)) as u32).wrapping_add(u32::from(edge % 5)).wrapping_sub(2)
            }
            _ => u32::from_le_bytes([(); 4].map(|()| self.byte())),
        }
    }

    /// From a microsecond to over a minute.
    pub fn duration(&mut self) -> Duration {
        Duration::from_micros(self.one_of(&[1, 100, 1000, 4000, 30_000, 300_000]) * u64::from(self.byte()))
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        (0..self.below(80)).map(|_| self.byte()).collect()
    }
}

/// Bytes `offset..offset + length` of every packet. None is zero, and they differ from place to place, so a
/// gap or a misplaced fragment shows.
pub fn pattern(offset: usize, length: usize) -> &'static [u8] {
    const PERIOD: usize = 251;
    static BYTES: std::sync::LazyLock<Vec<u8>> =
        std::sync::LazyLock::new(|| (1..=PERIOD as u8).collect::<Vec<_>>().repeat((4 << 20) / PERIOD));
    &BYTES[offset % PERIOD..][..length]
}
