//! Builds stock ENet from the sources in the enet-sys crate, and Rust bindings to its header.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=reference.flags");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (source, target) = locate()?;
    let reference = out.join("reference");
    build_reference(&source, &reference)?;
    write_bindings(&source.join("include"), &out.join("bindings.rs"))?;

    println!("cargo::rustc-env=REFERENCE_SOURCE={}", source.display());
    println!("cargo::rustc-env=REFERENCE_DIR={}", reference.display());
    println!("cargo::rustc-env=TARGET_DIR={}", target.display());
    Ok(())
}

/// Asks Cargo for stock's source directory and the workspace's target directory.
fn locate() -> Result<(PathBuf, PathBuf)> {
    let json = run(Command::new(env::var("CARGO")?).args(["metadata", "--format-version=1"]))?;
    let metadata: serde_json::Value = serde_json::from_slice(&json)?;
    let manifest = metadata["packages"]
        .as_array()
        .and_then(|packages| packages.iter().find(|package| package["name"] == "enet-sys"))
        .and_then(|package| package["manifest_path"].as_str())
        .ok_or("cargo metadata does not list enet-sys")?;
    let target = metadata["target_directory"].as_str().ok_or("cargo metadata names no target directory")?;
    Ok((Path::new(manifest).with_file_name("vendor/enet"), target.into()))
}

/// Leaves `libenet.so.7`, `libenet.so` and `libenet.a` in `directory`.
fn build_reference(source: &Path, directory: &Path) -> Result<()> {
    let mut build = cc::Build::new();
    for entry in fs::read_dir(source)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "c") {
            build.file(path);
        }
    }
    for flag in fs::read_to_string("reference.flags")?.lines() {
        build.flag(flag);
    }
    build.include(source.join("include")).out_dir(directory).cargo_metadata(false);
    // The flags file alone decides how the reference is compiled, whatever Cargo's profile is.
    build.no_default_flags(true).warnings(false).flag("-fPIC").compile("enet");

    // Without -Bsymbolic, stock would call our exports whenever both are in one process.
    run(Command::new(build.get_compiler().path())
        .current_dir(directory)
        .args(["-shared", "-Wl,-Bsymbolic,-soname,libenet.so.7", "-o", "libenet.so.7"])
        .arg("-Wl,--whole-archive,libenet.a,--no-whole-archive"))?;
    run(Command::new("ln").current_dir(directory).args(["-sf", "libenet.so.7", "libenet.so"]))?;
    Ok(())
}

fn write_bindings(include: &Path, output: &Path) -> Result<()> {
    bindgen::builder()
        .header(include.join("enet/enet.h").to_string_lossy())
        .clang_arg(format!("-I{}", include.display()))
        .allowlist_item("_?(enet_|ENet|ENET_).*")
        .dynamic_library_name("Enet")
        .prepend_enum_name(false)
        .derive_default(true)
        .generate_comments(false)
        .layout_tests(false)
        .wrap_unsafe_ops(true)
        .generate()?
        .write_to_file(output)?;
    Ok(())
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output.stdout)
}
