//! Gives the shared library the soname that programs linked against libenet ask for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let family = std::env::var("CARGO_CFG_TARGET_FAMILY").unwrap_or_default();
    let vendor = std::env::var("CARGO_CFG_TARGET_VENDOR").unwrap_or_default();
    if family == "unix" && vendor != "apple" {
        // The `rustc-cdylib-link-arg` form would leak into crates that depend on this one.
        println!("cargo::rustc-link-arg=-Wl,-soname,libenet.so.7");
    }
}
