//! `echo.c`, with stock or our library at each end.

use std::path::Path;

use enet_c_tests::paths;

use crate::program::{Running, c_echo, c_network_thread, finish, rust};

/// A server and its port.
pub fn server(library: &Path) -> (Running, String) {
    Running::serve(&mut c_echo(library, &["serve", "127.0.0.1", "0"]))
}

#[test]
fn messages_come_back_in_each_pairing() {
    let (libraries, long) = ([paths::our_library(), paths::reference_library()], "long".repeat(25_000));
    for library in &libraries {
        let (_server, port) = server(library);
        for library in &libraries {
            let mut client = c_echo(library, &["call", "localhost", &port, "one", "", &long, "%s ü\x1b[2J"]);
            assert!(finish(&mut client, 0).0 == format!("one\n\n{long}\n%s ü?[2J\n"));
        }
    }
}

#[test]
fn the_server_with_a_network_thread_echoes_too() {
    let ((_server, port), long) = (Running::serve(&mut c_network_thread(&["0"])), "long".repeat(25_000));
    let mut client = c_echo(&paths::reference_library(), &["call", "127.0.0.1", &port, "one", &long]);
    assert!(finish(&mut client, 0).0 == format!("one\n{long}\n"));
    assert!(finish(&mut c_network_thread(&["7x"]), 1).1.contains("usage"));
}

#[test]
fn the_tokio_echo_talks_to_stock_in_both_roles() {
    let (stock, long) = (paths::reference_library(), "long".repeat(25_000));
    let (_ours, port) = Running::serve(&mut rust("echo", &["serve", "127.0.0.1", "0"]));
    let (_stocks, stock_port) = server(&stock);
    for mut client in
        [c_echo(&stock, &["call", "127.0.0.1", &port]), rust("echo", &["call", "127.0.0.1", &stock_port])]
    {
        assert!(finish(client.args(["one", &long]), 0).0 == format!("one\n{long}\n"));
    }
}

#[test]
fn stock_clients_spread_over_the_hosts_of_a_shared_port() {
    let (server, port) = Running::serve(&mut rust("cores", &["127.0.0.1:0", "2"]));
    let hosts = (0..30).map(|_| {
        assert_eq!(
            finish(&mut c_echo(&paths::reference_library(), &["call", "127.0.0.1", &port, "one"]), 0).0,
            "one\n"
        );
        server.line().pop().unwrap()
    });
    assert_eq!(hosts.collect::<std::collections::BTreeSet<_>>(), ['0', '1'].into());
}

#[test]
fn mistakes_are_reported() {
    let (_server, port) = server(&paths::our_library());
    for (arguments, complaint) in [
        (&["serve", "127.0.0.1", &port][..], "port taken"),
        (&["call", "127.0.0.1", "0"], "from 1 to 65535"),
        (&["call"], "usage"),
    ] {
        assert!(finish(&mut c_echo(&paths::our_library(), arguments), 1).1.contains(complaint));
    }
}
