//! Leaves the standard library's backtrace printer out of the shared library, where it would be a third of the
//! file. A panic still prints its message and place before it aborts.
//!
//! The printer runs only as a callback of the unwinder's stack walk. With a walk of our own that visits nothing,
//! LTO finds it unreachable. This must stay out of the static library, where it would replace the program's.

use std::ffi::{c_int, c_void};

const END_OF_STACK: c_int = 5;

// Hidden, so that it serves this file alone and is not exported.
std::arch::global_asm!(".hidden _Unwind_Backtrace");

/// cbindgen:ignore
#[unsafe(export_name = "_Unwind_Backtrace")]
extern "C" fn walk_nothing(_visit: *const c_void, _argument: *mut c_void) -> c_int {
    END_OF_STACK
}
