//! The C interface.

#[allow(dead_code, unused_imports, reason = "much of it is there only for the headers")]
mod abi;
mod address;
mod codec;
mod library;
mod list;
mod memory;
mod socket;
mod time;
