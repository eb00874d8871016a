//! Links the static library that `ENET_STATIC_LIBRARY` names, if any, as one more subject.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(static_library)");
    println!("cargo::rerun-if-env-changed=ENET_STATIC_LIBRARY");
    let Ok(library) = env::var("ENET_STATIC_LIBRARY") else { return };
    println!("cargo::rerun-if-changed={library}");

    // As `make install` prepares it, so that its copy of std does not clash with this program's.
    let prepared = format!("{}/libenet.a", env::var("OUT_DIR").expect("Cargo sets it"));
    let objcopy =
        Command::new("objcopy").args(["@../../packaging/static.flags", &library, &prepared]).status();
    assert!(objcopy.is_ok_and(|status| status.success()), "objcopy cannot prepare {library}");

    println!("cargo::rustc-cfg=static_library");
    println!("cargo::rustc-link-arg-bins={prepared}");
    // What follows an archive on the command line is what it may call.
    println!("cargo::rustc-link-arg-bins=-lc");
}
