//! A seeded network and a virtual clock under any ENet library, on libenet-rs's own simulator.
//!
//! The rig defines libc's clock, random, waiting and socket functions. A C program links the shared library
//! and includes `rig.h`, which describes the behaviour. A Rust test depends on this crate, calls
//! [`rig_reset`], shapes the network in [`with_network`], and loads libraries with `dlopen`.

/// Defines libc functions. Each body gives `None` to pass the call on to libc, whose own function is
/// `NAME::real`. Bodies may rely on all that libc's manual asks of the caller.
macro_rules! interpose {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            let simulate = || -> Option<$result> { $body };
            // SAFETY: these are the caller's own arguments, for the function that it meant to call.
            simulate().unwrap_or_else(|| unsafe { $name::real($($argument),*) })
        }

        pub(crate) mod $name {
            use std::sync::atomic::AtomicPtr;

            use super::*;

            pub(crate) unsafe fn real($($argument: $type),*) -> $result {
                static ADDRESS: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                let address = crate::next_definition(&ADDRESS, concat!(stringify!($name), "\0"));
                // SAFETY: libc's function of this name has this signature.
                unsafe { std::mem::transmute::<*mut libc::c_void, Function>(address)($($argument),*) }
            }
        }
    )*};
}

mod clock;
mod control;
mod links;
mod receive;
mod send;
mod socket;
mod wait;
mod world;

use std::sync::atomic::{AtomicPtr, Ordering};

pub use control::*;
use libc::{c_int, c_void};
pub use links::*;

/// An `errno` value.
type Errno = c_int;

/// Looks up libc's definition of `name`, which ends in a NUL. No lock is taken: allocators read the clock.
fn next_definition(cache: &AtomicPtr<c_void>, name: &str) -> *mut c_void {
    let mut address = cache.load(Ordering::Relaxed);
    if address.is_null() {
        // SAFETY: `name` is a C string.
        address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) };
        assert!(!address.is_null(), "the rig must come before libc, which must define {name}");
        cache.store(address, Ordering::Relaxed);
    }
    address
}

/// Reports a result as libc does: an error is -1, with `errno` set.
fn report<T: From<i8>>(result: Result<T, Errno>) -> T {
    result.unwrap_or_else(|errno| {
        // SAFETY: this is the thread's own `errno`.
        unsafe { *libc::__errno_location() = errno };
        T::from(-1)
    })
}

/// A C array as a slice. `start` may be NULL if `count` is 0.
///
/// # Safety
///
/// Otherwise as for [`std::slice::from_raw_parts`].
unsafe fn array<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// Like [`array`], for writing.
///
/// # Safety
///
/// As for [`std::slice::from_raw_parts_mut`], unless `count` is 0.
unsafe fn array_mut<'a, T>(start: *mut T, count: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, count) } }
}
