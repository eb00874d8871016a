//! Sizes, alignments, offsets, field types and constants of the Rust types, against stock's header.

#[path = "../../../src/capi/abi/mod.rs"]
#[allow(dead_code, unused_imports, reason = "enumerators are checked in C, by ci/abi")]
mod abi;

use abi::*;
// The C half of the comparison is linked into the library.
use enet_abi as _;

include!(concat!(env!("OUT_DIR"), "/layouts.rs"));
