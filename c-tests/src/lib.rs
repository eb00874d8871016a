//! What the C tests share: where each library is, how to load one, and how to compile C.

pub mod paths;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// Stock's header as bindgen reads it. [`Enet`](sys::Enet) has a method for each function.
#[allow(non_camel_case_types, non_snake_case, unnecessary_transmutes, reason = "generated from C")]
#[allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, reason = "generated from C")]
#[allow(clippy::type_complexity, clippy::too_many_arguments, reason = "generated from C")]
pub mod sys {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}

/// Loads the libenet at `path`, apart from any other in this process.
pub fn load(path: &Path) -> sys::Enet {
    // SAFETY: no libenet runs code of its own when it is loaded or unloaded.
    unsafe { sys::Enet::new(path) }.unwrap_or_else(|error| panic!("cannot load {}: {error}", path.display()))
}

/// Compiles and links `output` with `$CC`, or `cc`, and fails on any warning.
///
/// `arguments` are the sources, include directories and libraries, in the compiler's order.
#[track_caller]
pub fn compile(output: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    run(compiler().args(["-O2", "-g", "-o"]).arg(output).args(arguments));
}

/// `$CC`, or `cc`, set to fail on any warning.
pub fn compiler() -> Command {
    let mut command = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    command.args(["-Wall", "-Wextra", "-Werror"]);
    command
}

/// Runs `command` and returns its standard output; panics with all that it printed if it fails.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("cannot run {command:?}: {error}"),
    };
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout
}
