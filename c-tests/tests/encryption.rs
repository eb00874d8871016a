//! Encryption through the C interface. The programs are in `encryption/`.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::process::Command;

use enet_c_tests::{compile, paths, run};

#[test]
fn keys_work_from_calls_and_variables_and_errors_name_no_value() {
    let scratch = paths::scratch("encryption");
    let source = paths::root().join("c-tests/encryption/keys.c").display().to_string();
    compile(&scratch.join("keys"), [&source, &format!("-I{}", paths::our_include().display()), "-ldl"]);
    let arguments = [paths::our_library(), paths::reference_library(), scratch.join("key")];
    let output = Command::new(scratch.join("keys")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "libenet-rs: ENET_SECRET: neither 64 hexadecimal digits nor a readable file (entity not found)\n\
         libenet-rs: ENET_SECRET: neither 64 hexadecimal digits nor a readable file (entity not found)\n\
         libenet-rs: ENET_KEY: its file does not hold 64 hexadecimal digits\n\
         libenet-rs: ENET_SERVER_KEY: its file does not hold 64 hexadecimal digits\n\
         libenet-rs: ENET_REQUIRE_ENCRYPTION: encryption is required, but there is no key\n"
    );
}

#[test]
fn a_caller_on_another_noise_library_connects_talks_and_roams() {
    // Debian's Python, which has the packages of ci/packages.
    run(Command::new("/usr/bin/python3")
        .arg(paths::root().join("c-tests/encryption/peer.py"))
        .arg(paths::our_library()));
}
