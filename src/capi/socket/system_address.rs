//! `ENetAddress` in the form that system calls take.

use super::system::{self, sockaddr, socklen_t};
use crate::capi::abi::ENetAddress;

/// A `sockaddr_in`.
pub(crate) struct SystemAddress(system::sockaddr_in);

impl SystemAddress {
    pub(crate) const LENGTH: socklen_t = size_of::<system::sockaddr_in>() as socklen_t;

    pub(crate) fn new(address: ENetAddress) -> Self {
        // SAFETY: `sockaddr_in` is plain integers.
        let mut converted = Self(unsafe { std::mem::zeroed() });
        converted.0.sin_family = system::AF_INET as _;
        converted.0.sin_port = address.port.to_be();
        // SAFETY: `in_addr` is one `u32`, which each system names differently.
        unsafe { (&raw mut converted.0.sin_addr).cast::<u32>().write(address.host) };
        converted
    }

    /// Converts a program's address, if it gave one.
    ///
    /// # Safety
    /// `address` is null or readable.
    pub(crate) unsafe fn read(address: *const ENetAddress) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { address.as_ref() }.copied().map(Self::new)
    }

    /// Runs a system call that reports an address, and passes that on to the program if `call` succeeds.
    ///
    /// # Safety
    /// `address` is null or writable.
    pub(crate) unsafe fn report<T, E>(
        address: *mut ENetAddress,
        call: impl FnOnce(*mut sockaddr, &mut socklen_t) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut found = Self::new(ENetAddress::default());
        let value = call((&raw mut found.0).cast(), &mut { Self::LENGTH })?;
        if !address.is_null() {
            // SAFETY: `address` is writable, and `in_addr` is one `u32`. Writing field by field leaves the
            // padding alone, which programs compare with `memcmp`.
            unsafe {
                (*address).host = (&raw const found.0.sin_addr).cast::<u32>().read();
                (*address).port = u16::from_be(found.0.sin_port);
            }
        }
        Ok(value)
    }

    pub(crate) fn as_ptr(&self) -> *const sockaddr {
        (&raw const self.0).cast()
    }

    /// The pointer and length with which a system call is given an address or none.
    pub(crate) fn argument(address: Option<&Self>) -> (*const sockaddr, socklen_t) {
        address.map_or((std::ptr::null(), 0), |address| (address.as_ptr(), Self::LENGTH))
    }
}
