//! Links the static library that `ENET_STATIC_LIBRARY` names, if any, as one more subject.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(static_library)");
    println!("cargo::rerun-if-env-changed=ENET_STATIC_LIBRARY");
    if let Ok(library) = std::env::var("ENET_STATIC_LIBRARY") {
        println!("cargo::rerun-if-changed={library}");
        println!("cargo::rustc-cfg=static_library");
        println!("cargo::rustc-link-arg-bins={library}");
        // What follows an archive on the command line is what it may call.
        println!("cargo::rustc-link-arg-bins=-lc");
    }
}
