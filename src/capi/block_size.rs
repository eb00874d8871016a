//! Asking the C library how long one of its blocks is.

use std::ffi::c_void;
use std::sync::OnceLock;

use system::{can_measure, measure};

#[cfg(any(target_os = "linux", target_os = "freebsd"))]
mod system {
    pub use libc::malloc_usable_size as measure;

    /// A program may replace `malloc` and `free` alone, and the C library would then misread its blocks.
    #[cold]
    pub fn can_measure() -> bool {
        let file_of = |function: *const super::c_void| {
            // SAFETY: `Dl_info` is pointers, which stay null if no file has the address.
            unsafe {
                let mut found: libc::Dl_info = std::mem::zeroed();
                libc::dladdr(function, &mut found);
                found.dli_fbase
            }
        };
        file_of(libc::free as _) == file_of(measure as _)
    }
}

#[cfg(any(target_vendor = "apple", windows))]
mod system {
    #[cfg(windows)]
    pub use libc::_msize as measure;
    #[cfg(not(windows))]
    pub use libc::malloc_size as measure;

    pub fn can_measure() -> bool {
        true
    }
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple", windows)))]
mod system {
    pub unsafe fn measure(_: *mut super::c_void) -> usize {
        0
    }

    pub fn can_measure() -> bool {
        false
    }
}

/// Whether [`of`] works in this process.
pub fn is_known() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    // Not `get_or_init`: finding out takes the loader's lock, whose holder may be waiting for the answer too.
    ANSWER.get().copied().unwrap_or_else(|| {
        let answer = can_measure();
        let _ = ANSWER.set(answer);
        answer
    })
}

/// How many bytes of `block` may be written.
///
/// # Safety
/// [`is_known`] holds, and `block` is a live one from `malloc`.
#[inline]
pub unsafe fn of(block: *mut c_void) -> usize {
    // SAFETY: the caller's promise.
    unsafe { measure(block) }
}
