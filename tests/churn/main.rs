//! Many connections that come and go, with every packet checked. `docs/testing.md` has the long runs.

#![cfg(unix)]

mod conversation;
#[path = "../support/meter.rs"]
mod meter;
mod simulation;
mod soak;
