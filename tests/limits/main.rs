//! The bounds of `docs/limits.md`, each under ten times the load that reaches it, on virtual time.

#![cfg(unix)]

mod besieged;
mod crowd;
mod handshakes;
mod lies;
mod memory;
#[path = "../support/meter.rs"]
mod meter;
mod script;
mod stage;
mod work;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
