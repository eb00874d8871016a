//! Keeps libenet-rs's C symbols out of the rig.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A build of the whole workspace turns the `capi` feature on for every member. Exported from here, those
    // symbols would stand in for the library under test.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
}
