//! CRC-32 and the range coder: ENet's own checksum and compressor for datagrams.

#![forbid(unsafe_code)]

mod crc;
mod range;

pub use crc::crc32;
pub use range::RangeCoder;
