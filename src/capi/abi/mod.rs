//! The types and constants of libenet 1.3.18, laid out as C programs expect them.
//!
//! The headers are generated from these files, comments included. The ABI checks compile this module by
//! itself, so it imports nothing from the crate.

mod constants;
mod enums;
mod host;
mod packet;
mod peer;
mod platform;
mod protocol;
mod raw;
mod support;

pub use self::{
    constants::*, enums::*, host::*, packet::*, peer::*, platform::*, protocol::*, raw::*, support::*,
};
