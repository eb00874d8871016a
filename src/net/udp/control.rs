//! Control messages, which travel beside a datagram between us and the system.

use std::ffi::c_int;
use std::mem;

use super::system::{ControlHeader, control_space};

/// Room for both families' local address and a segment size, or for options that a program has turned on.
const CAPACITY: usize = 128;

/// A C type that has no padding and is valid with any bits.
///
/// # Safety
///
/// Both must be true.
pub unsafe trait Plain: Copy {}

// SAFETY: an integer.
unsafe impl Plain for u16 {}
// SAFETY: an integer.
unsafe impl Plain for c_int {}
// SAFETY: three integers in descending order of size; where C pads them, the binding has a field for that.
unsafe impl Plain for ControlHeader {}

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

    pub fn push<T: Plain>(&mut self, (level, kind): Kind, value: T) {
        // SAFETY: zero is valid for a `Plain` type.
        let mut header: ControlHeader = unsafe { mem::zeroed() };
        header.cmsg_len = (control_space(0) + size_of::<T>()) as _;
        header.cmsg_level = level;
        header.cmsg_type = kind;
        write(&mut self.bytes[self.length..], header);
        write(&mut self.bytes[self.length + control_space(0)..], value);
        self.length += control_space(size_of::<T>());
    }

    /// The value of the first message of this kind.
    pub fn find<T: Plain>(&self, kind: Kind) -> Option<T> {
        let mut rest = self.bytes.get(..self.length)?;
        loop {
            let header: ControlHeader = read(rest)?;
            let length: usize = header.cmsg_len as _;
            let value = rest.get(control_space(0)..length)?;
            if (header.cmsg_level, header.cmsg_type) == kind {
                return read(value);
            }
            rest = rest.get(control_space(value.len())..)?;
        }
    }
}

fn read<T: Plain>(bytes: &[u8]) -> Option<T> {
    let bytes = bytes.get(..size_of::<T>())?;
    // SAFETY: there are enough bytes, and any are a valid `T`.
    Some(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

fn write<T: Plain>(bytes: &mut [u8], value: T) {
    let bytes = &mut bytes[..size_of::<T>()];
    // SAFETY: there is room, and a `T` has no padding that would leave bytes undefined.
    unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(value) }
}
