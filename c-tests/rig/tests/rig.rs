//! Checks the shared library that `make rig` builds.

use std::process::Command;

use enet_c_tests::{compile, paths, run};

/// Builds `rig.c` against the rig and stock ENet.
fn build(name: &str, flags: &[&str]) -> Command {
    let program = paths::scratch("rig").join(name);
    let mut arguments = vec![paths::rig_include().join("tests/rig.c").display().to_string()];
    for include in [paths::rig_include(), paths::reference_include()] {
        arguments.push(format!("-I{}", include.display()));
    }
    for directory in [paths::rig_dir(), paths::reference_dir()] {
        // Unlike a run path, an old-style one wins over the library path that Cargo sets for tests.
        arguments.push(format!("-Wl,--disable-new-dtags,-L{0},-rpath,{0}", directory.display()));
    }
    arguments.extend(["-lenet_rig", "-lenet"].iter().chain(flags).map(|flag| flag.to_string()));
    compile(&program, arguments);
    Command::new(program)
}

#[test]
fn it_works_as_its_header_says() {
    run(&mut build("plain", &[]));
}

#[test]
fn it_works_under_address_sanitizer() {
    run(&mut build("sanitized", &["-fsanitize=address"]));
}

#[test]
fn it_exports_nothing_of_enet() {
    let symbols = run(Command::new("nm").arg("--dynamic").arg(paths::rig_dir().join("libenet_rig.so")));
    assert!(symbols.contains(" T rig_reset") && !symbols.contains(" enet_"), "{symbols}");
}
