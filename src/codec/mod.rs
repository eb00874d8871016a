//! CRC-32 and the range coder.

#![forbid(unsafe_code)]
