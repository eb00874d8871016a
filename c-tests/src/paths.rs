//! Where things are. Scripts get the same answers from `ci/path`.

use std::path::{Path, PathBuf};

/// The top of this checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("c-tests is inside the checkout").into()
}

/// Our headers: the directory to pass to `-I`.
pub fn our_include() -> PathBuf {
    root().join("include")
}

/// The directory in which `make` leaves our `libenet.so`, `libenet.so.7` and `libenet.a`.
pub fn our_dir() -> PathBuf {
    Path::new(env!("TARGET_DIR")).join("release")
}

/// Our shared library.
pub fn our_library() -> PathBuf {
    existing(our_dir().join("libenet.so"), "run `make`")
}

/// Our static library.
pub fn our_static_library() -> PathBuf {
    existing(our_dir().join("libenet.a"), "run `make`")
}

/// The Rust example `name`, which `cargo test --workspace` builds.
pub fn rust_example(name: &str) -> PathBuf {
    existing(
        Path::new(env!("TARGET_DIR")).join("debug/examples").join(name),
        "run `cargo build --examples --features tokio`",
    )
}

/// Stock's source tree. `c-tests/reference.flags` has the compiler flags for it.
pub fn reference_source() -> PathBuf {
    env!("REFERENCE_SOURCE").into()
}

/// Stock's headers, with 1.3.18's layout: the directory to pass to `-I`.
pub fn reference_include() -> PathBuf {
    reference_source().join("include")
}

/// The directory with stock's `libenet.so`, `libenet.so.7` and `libenet.a`.
pub fn reference_dir() -> PathBuf {
    env!("REFERENCE_DIR").into()
}

/// Stock's shared library.
pub fn reference_library() -> PathBuf {
    reference_dir().join("libenet.so.7")
}

/// Stock's static library.
pub fn reference_static_library() -> PathBuf {
    reference_dir().join("libenet.a")
}

/// The directory with `rig.h`: the one to pass to `-I`.
pub fn rig_include() -> PathBuf {
    root().join("c-tests/rig")
}

/// The directory in which `make rig` leaves `libenet_rig.so`.
pub fn rig_dir() -> PathBuf {
    existing(Path::new(env!("TARGET_DIR")).join("rig"), "run `make rig`")
}

/// The distribution's `libenet.so.7`.
pub fn system_library() -> PathBuf {
    let printed = crate::run(crate::compiler().arg("-print-file-name=libenet.so.7"));
    existing(printed.trim_end().into(), "run `ci/install-packages`")
}

/// The directory `name` for a test's files, under Cargo's target directory; made if it is missing.
pub fn scratch(name: &str) -> PathBuf {
    let directory = Path::new(env!("TARGET_DIR")).join("scratch").join(name);
    std::fs::create_dir_all(&directory).expect("the target directory is writable");
    directory
}

fn existing(path: PathBuf, remedy: &str) -> PathBuf {
    assert!(path.is_absolute() && path.exists(), "{} is missing: {remedy}", path.display());
    path
}
