//! Transports, the clock and name lookup.
