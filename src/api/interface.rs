//! How the engine sees a Rust program.

use super::hooks::Intercept;
use super::{Checksum, Compressor, Packet, recycler};
use crate::protocol::{Delivery, HostSettings, Incoming, Interface, Outgoing};

pub struct Program {
    pub settings: HostSettings,
    pub checksum: Option<Checksum>,
    pub compressor: Option<Box<dyn Compressor>>,
    pub intercept: Option<Intercept>,
}

impl Program {
    pub fn new(settings: HostSettings) -> Self {
        Self { settings, checksum: None, compressor: None, intercept: None }
    }
}

impl Outgoing for Packet {
    #[inline]
    fn bytes(&self, _: usize) -> &[u8] {
        self
    }
}

pub struct Received {
    pub data: Packet,
    pub delivery: Delivery,
}

impl Incoming for Received {
    #[inline(always)]
    fn copy_of(bytes: &[u8], delivery: Delivery) -> Option<Self> {
        Some(Self { data: bytes.into(), delivery })
    }

    fn blank(length: usize, delivery: Delivery) -> Option<Self> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).ok()?;
        Some(Self { data: bytes.into(), delivery })
    }

    /// Fragments in order are appended, so that no byte is written twice.
    #[inline]
    fn write(&mut self, offset: usize, bytes: &[u8]) {
        let Some(buffer) = self.data.buffer() else { return };
        match buffer.get_mut(offset..offset + bytes.len()) {
            Some(place) => place.copy_from_slice(bytes),
            None => {
                buffer.resize(offset, 0);
                buffer.extend_from_slice(bytes);
            }
        }
    }

    #[inline]
    fn length(&self) -> usize {
        self.data.len()
    }
}

impl Interface for Program {
    type Outgoing = Packet;
    type Incoming = Received;

    #[inline]
    fn settings(&self) -> HostSettings {
        HostSettings { checksummed: self.checksum.is_some(), ..self.settings }
    }

    fn checksum(&mut self, parts: &[&[u8]]) -> u32 {
        self.checksum.map_or(0, |checksum| checksum.of(parts).to_be())
    }

    #[inline]
    fn compresses(&self) -> bool {
        self.compressor.is_some()
    }

    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> usize {
        self.compressor.as_mut().and_then(|compressor| compressor.compress(input, output)).unwrap_or(0)
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> usize {
        self.compressor.as_mut().and_then(|compressor| compressor.decompress(input, output)).unwrap_or(0)
    }

    fn shrink(&mut self) {
        recycler::clear();
    }

    #[inline]
    fn intercepts(&self) -> bool {
        self.intercept.is_some()
    }
}
