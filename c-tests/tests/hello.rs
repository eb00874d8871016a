//! `examples/hello.c` does what it says, on our library.

use std::net::UdpSocket;
use std::path::Path;
use std::process::Command;

use enet_c_tests::{compile, paths, run};

fn hello(name: &str, port: &str) -> Command {
    let program = paths::scratch("hello").join(name);
    let source = paths::root().join("examples/hello.c");
    compile(&program, [&source, Path::new("-I"), &paths::our_include(), &paths::our_static_library()]);
    let mut command = Command::new(program);
    command.arg(port);
    command
}

fn complaint(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_server_prints_the_message_between_connect_and_disconnect() {
    let printed = run(&mut hello("free", "0"));
    let said = |side| printed.lines().filter_map(|line| line.strip_prefix(side)).collect::<Vec<_>>();
    assert_eq!(said("server: "), ["connected", "\"hello\" and 42 on channel 0", "disconnected"]);
    assert_eq!(said("client: "), ["connected", "disconnected"]);
}

#[test]
fn a_taken_port_is_reported() {
    let holder = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = holder.local_addr().unwrap().port().to_string();
    assert!(complaint(hello("taken", &port)).contains(&format!("port {port}: is it taken?")));
}

#[test]
fn a_port_out_of_range_is_refused() {
    assert!(complaint(hello("range", "65536")).contains("from 0 to 65535"));
}
