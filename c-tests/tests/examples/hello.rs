//! `hello.c` and `hello.rs` do the same.

use std::net::UdpSocket;
use std::process::Command;

use crate::program::{c_hello, finish, rust};

pub fn both(port: &str) -> [Command; 2] {
    [c_hello(&[port]), rust("hello", &[port])]
}

#[test]
fn the_server_prints_the_message_between_connect_and_disconnect() {
    for mut hello in both("0") {
        let (printed, complaints) = finish(&mut hello, 0);
        let said = |side| printed.lines().filter_map(|line| line.strip_prefix(side)).collect::<Vec<_>>();
        assert_eq!(said("server: "), ["connected", "\"hello\" and 42 on channel 0", "disconnected"]);
        assert_eq!(said("client: "), ["connected", "disconnected"]);
        assert_eq!(complaints, "");
    }
}

#[test]
fn a_taken_port_is_reported() {
    let holder = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = holder.local_addr().unwrap().port().to_string();
    let [in_c, in_rust] = both(&port).map(|mut hello| finish(&mut hello, 1).1);
    assert_eq!(in_c, format!("hello: cannot listen on port {port}: is it taken?\n"));
    assert!(
        in_rust.starts_with(&format!("hello: cannot listen on 127.0.0.1:{port}: Address already in use"))
    );
}

#[test]
fn a_port_out_of_range_is_refused() {
    for mut hello in both("65536") {
        assert_eq!(finish(&mut hello, 1).1, "hello: the port must be a number from 0 to 65535\n");
    }
}
