//! The implementations that are measured.

use std::path::Path;
use std::str::FromStr;

use enet_bench_common::driver::Library;
use enet_bench_common::driver::c::CLibrary;
use enet_c_tests::paths;

use crate::driver::rust::RustApi;
use crate::driver::rusty::RustyEnet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Stock,
    Shared,
    #[cfg(static_library)]
    Static,
    Rust,
    /// The shared library with `ENET_OFFLOAD=0`.
    Portable,
    Rusty,
}

impl Subject {
    pub const ALL: &[Self] = &[
        Self::Stock,
        Self::Shared,
        #[cfg(static_library)]
        Self::Static,
        Self::Rust,
        Self::Portable,
        Self::Rusty,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stock => "stock",
            Self::Shared => "shared",
            #[cfg(static_library)]
            Self::Static => "static",
            Self::Rust => "rust",
            Self::Portable => "portable",
            Self::Rusty => "rusty_enet",
        }
    }

    pub fn is_ours(self) -> bool {
        !matches!(self, Self::Stock | Self::Rusty)
    }

    pub fn open(self, shared_library: &Path) -> Box<dyn Library> {
        match self {
            Self::Stock => Box::new(CLibrary::load(&paths::reference_library())),
            Self::Shared | Self::Portable => Box::new(CLibrary::load(shared_library)),
            #[cfg(static_library)]
            Self::Static => Box::new(CLibrary::linked()),
            Self::Rust => Box::new(RustApi),
            Self::Rusty => Box::new(RustyEnet),
        }
    }
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|subject| subject.name().eq_ignore_ascii_case(name.trim()));
        let names = || Self::ALL.iter().map(|subject| subject.name()).collect::<Vec<_>>().join(", ");
        found.copied().ok_or_else(|| format!("the subjects are {}", names()))
    }
}
