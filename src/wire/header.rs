//! The two or four bytes that start a datagram.

use super::Stamp;

/// The peer ID in a datagram from someone who has not been given one yet.
pub const NO_PEER: u16 = 0x0FFF;

const SESSION_SHIFT: u16 = 12;
const COMPRESSED: u16 = 1 << 14;
const STAMPED: u16 = 1 << 15;

/// A datagram's header, without the checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The receiver's slot for the sender.
    pub peer: u16,
    /// Two bits that tell successive connections in that slot apart.
    pub session: u8,
    /// Whether the commands are compressed.
    pub compressed: bool,
    /// Present if a command asks for an acknowledgement.
    pub stamp: Option<Stamp>,
}

impl Header {
    /// The length of a header with a stamp.
    pub const MAXIMUM_SIZE: usize = 4;
    /// The length of one without.
    pub const MINIMUM_SIZE: usize = 2;

    /// Reads the header at the start of `datagram`.
    pub fn parse(datagram: &[u8]) -> Option<Self> {
        let (word, rest) = datagram.split_first_chunk()?;
        let word = u16::from_be_bytes(*word);
        let stamp = match word & STAMPED {
            0 => None,
            _ => Some(Stamp(u16::from_be_bytes(*rest.first_chunk()?))),
        };
        let session = (word >> SESSION_SHIFT) as u8 & 3;
        Some(Self { peer: word & NO_PEER, session, compressed: word & COMPRESSED != 0, stamp })
    }

    /// The header's length on the wire.
    pub fn size(&self) -> usize {
        if self.stamp.is_some() { Self::MAXIMUM_SIZE } else { Self::MINIMUM_SIZE }
    }

    /// Writes the header to the first [`size`](Self::size) bytes of `datagram`.
    pub fn write(&self, datagram: &mut [u8]) {
        let mut word = self.peer & NO_PEER | u16::from(self.session & 3) << SESSION_SHIFT;
        if self.compressed {
            word |= COMPRESSED;
        }
        if let Some(stamp) = self.stamp {
            word |= STAMPED;
            datagram[2..4].copy_from_slice(&stamp.0.to_be_bytes());
        }
        datagram[..2].copy_from_slice(&word.to_be_bytes());
    }
}
