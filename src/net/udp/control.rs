//! Control messages, which travel beside a datagram between us and the system.

use std::ffi::c_int;

use bytemuck::{Pod, Zeroable};

use super::system::{ControlHeader, control_space};

/// Room for both families' local address and a segment size, or for options that a program has turned on.
const CAPACITY: usize = 128;

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Header(ControlHeader);

// SAFETY: three integers.
unsafe impl Zeroable for Header {}
// SAFETY: they come in descending order of size, and where C pads them, the binding has a field for that.
unsafe impl Pod for Header {}

/// A message's protocol level and type.
pub type Kind = (c_int, c_int);

/// A list of control messages in the system's layout.
#[repr(C, align(8))]
pub struct Control {
    pub bytes: [u8; CAPACITY],
    /// How much of `bytes` holds messages.
    pub length: usize,
}

impl Control {
    pub const EMPTY: Self = Self { bytes: [0; CAPACITY], length: 0 };

    pub fn push<T: Pod>(&mut self, (level, kind): Kind, value: T) {
        let Header(mut header) = Header::zeroed();
        header.cmsg_len = (control_space(0) + size_of::<T>()) as _;
        header.cmsg_level = level;
        header.cmsg_type = kind;
        write(&mut self.bytes[self.length..], Header(header));
        write(&mut self.bytes[self.length + control_space(0)..], value);
        self.length += control_space(size_of::<T>());
    }

    /// The value of the first message of this kind.
    pub fn find<T: Pod>(&self, kind: Kind) -> Option<T> {
        let mut rest = self.bytes.get(..self.length)?;
        loop {
            let Header(header) = read(rest)?;
            let length: usize = header.cmsg_len as _;
            let value = rest.get(control_space(0)..length)?;
            if (header.cmsg_level, header.cmsg_type) == kind {
                return read(value);
            }
            rest = rest.get(control_space(value.len())..)?;
        }
    }
}

fn read<T: Pod>(bytes: &[u8]) -> Option<T> {
    bytes.get(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

fn write<T: Pod>(bytes: &mut [u8], value: T) {
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
}
