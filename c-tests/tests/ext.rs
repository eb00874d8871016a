//! Runs the tests of `enet/ext.h`, which are in `ext/`.

use std::path::PathBuf;
use std::process::Command;

use enet_c_tests::{compile, paths, run};

fn build(name: &str) -> PathBuf {
    let program = paths::scratch("ext").join(name);
    compile(
        &program,
        [
            paths::root().join(format!("c-tests/ext/{name}.c")).display().to_string(),
            format!("-I{}", paths::our_include().display()),
            format!("-I{}", paths::rig_include().display()),
            format!("-Wl,--disable-new-dtags,-L{0},-rpath,{0}", paths::rig_dir().display()),
            format!("-DSTOCK={:?}", paths::reference_library()),
            "-lenet_rig".into(),
            paths::our_static_library().display().to_string(),
            "-pthread".into(),
            "-ldl".into(),
        ],
    );
    program
}

#[test]
fn the_additions_work_on_both_paths() {
    let program = build("ext");
    let names = run(&mut Command::new(&program));
    assert!(!names.is_empty());
    for name in names.lines() {
        for offload in ["1", "0"] {
            run(Command::new(&program).arg(name).env("ENET_OFFLOAD", offload));
        }
    }
}

#[test]
fn a_host_changes_to_ipv6_in_the_middle_of_a_transfer() {
    let program = build("ipv6");
    for offload in ["1", "0"] {
        run(Command::new(&program).env("ENET_OFFLOAD", offload));
    }
}
