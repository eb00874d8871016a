//! Another Rust static library, with its own copy of the standard library.

/// Unwinds, so that it needs its own panic machinery to be intact.
#[unsafe(no_mangle)]
pub extern "C" fn neighbour_catches_a_panic() -> bool {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(std::env::args().count()))).is_err()
}
