//! C enums as they cross the boundary. Programs store values of their own in them, which a Rust enum cannot
//! hold. The headers show each of these as the enum that it stands for.

use std::ffi::c_uint;

use super::{ENetEventType, ENetPeerState, ENetSocketOption, ENetSocketShutdown, ENetSocketType};

macro_rules! raw_enums {
    ($($raw:ident for $known:ident,)*) => {$(
        #[doc = concat!("Any value of a C [`", stringify!($known), "`].")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $raw(pub c_uint);

        impl From<$known> for $raw {
            fn from(known: $known) -> Self {
                Self(known as c_uint)
            }
        }

        impl PartialEq<$known> for $raw {
            fn eq(&self, known: &$known) -> bool {
                self.0 == *known as c_uint
            }
        }
    )*};
}

raw_enums! {
    RawEventType for ENetEventType,
    RawPeerState for ENetPeerState,
    RawSocketOption for ENetSocketOption,
    RawSocketShutdown for ENetSocketShutdown,
    RawSocketType for ENetSocketType,
}
