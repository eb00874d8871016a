//! Gives the shared library the name and version that programs linked against libenet ask for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let options = if target("VENDOR") == "apple" {
        // The numbers are those that libtool makes of libenet 1.3.18's version, 7:6:0.
        "-install_name,@rpath/libenet.7.dylib,-compatibility_version,8.0.0,-current_version,8.6.0"
    } else if target("OS") == "android" {
        // An app's package takes only files whose names end in `.so`.
        "-soname,libenet.so"
    } else if target("FAMILY") == "unix" {
        "-soname,libenet.so.7"
    } else {
        return;
    };
    // The `rustc-cdylib-link-arg` form would leak into crates that depend on this one.
    println!("cargo::rustc-link-arg=-Wl,{options}");
}
