//! `ENET_LOG`, `ENET_SIMULATE` and `ENET_OFFLOAD`, under programs that know nothing of them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use enet_c_tests::paths;

use crate::program::{c_echo, c_hello, finish, rust};
use crate::{echo, hello};

fn log_with(name: &str, setting: &str) -> String {
    finish(c_hello(&["0"]).env("ENET_LOG", "1").env(name, setting), 0).1
}

/// The number that follows `label`.
fn figure(line: &str, label: &str) -> f64 {
    let rest = line.split_once(label).unwrap_or_else(|| panic!("no {label:?} in {line:?}")).1;
    rest.split([' ', '%']).next().unwrap().parse().unwrap()
}

#[test]
fn the_log_names_the_library_each_host_and_each_connect_and_disconnect() {
    for mut hello in hello::both("0") {
        let log = finish(hello.env("ENET_LOG", "1"), 0).1;
        let lines: Vec<_> = log.lines().map(|line| line.split_once("Z libenet-rs: ").unwrap().1).collect();
        let [banner, server, client, peers @ ..] = &lines[..] else { panic!("{log}") };
        assert!(banner.starts_with("version ") && banner.ends_with(", in place of ENet 1.3.18"), "{log}");
        let address = server.strip_prefix("host ").unwrap().strip_suffix(": 32 slots, offload on").unwrap();
        assert!(address.starts_with("127.0.0.1:") && client.ends_with(": 4 slots, offload on"), "{log}");

        assert_eq!(peers.len(), 4, "{log}");
        let (served, called): (Vec<&str>, _) =
            peers.iter().partition(|line| line.starts_with(&format!("host {address}: ")));
        assert!(served[0].contains(" connected, "), "{log}");
        assert!(served[1].contains(" disconnected (asked by the other side), "), "{log}");
        assert!(called[0].contains(&format!("peer 0 at {address} connected, ")), "{log}");
        assert!(called[1].contains(" disconnected (asked by this side), "), "{log}");
    }
}

#[test]
fn the_log_is_silent_unless_it_is_asked_for() {
    for setting in ["", "0", " Off ", "no", "FALSE"] {
        assert_eq!(log_with("ENET_LOG", setting), "");
    }
    for setting in [" 1 ", "on", "Yes", "true"] {
        assert!(log_with("ENET_LOG", setting).contains("Z libenet-rs: version"));
    }
}

#[test]
fn the_log_tells_what_the_other_variables_did() {
    assert_eq!(log_with("ENET_OFFLOAD", "0").matches("slots, offload off\n").count(), 2);
    for setting in ["", " ", "0", "OFF"] {
        assert!(!log_with("ENET_SIMULATE", setting).contains("impaired"));
    }
    assert_eq!(log_with("ENET_SIMULATE", "delay=1").matches(", impaired by ENET_SIMULATE\n").count(), 2);
}

/// The log's last line, once 50 kB have gone to a stock server and back over a simulated link.
fn after_an_echo(setting: &str) -> String {
    let ((_server, port), message) = (echo::server(&paths::reference_library()), "x".repeat(50_000));
    let mut client = c_echo(&paths::our_library(), &["call", "127.0.0.1", &port, &message]);
    let (echoed, log) = finish(client.env("ENET_LOG", "1").env("ENET_SIMULATE", setting), 0);
    assert!(echoed.trim_end() == message);
    let line = log.lines().last().unwrap();
    assert!(figure(line, "%, ") > 50_000.0 && figure(line, "bytes sent, ") > 50_000.0, "{line}");
    line.into()
}

#[test]
fn a_simulated_link_delays_a_program_however_it_is_typed() {
    for (setting, least) in [("rtt=80", 80.0), (" RTT = 0.06 s, Jitter=5ms; ", 50.0), ("WiFi", 20.0)] {
        let line = after_an_echo(setting);
        assert!(figure(&line, "round trip ") >= least, "{setting}: {line}");
    }
}

#[test]
fn a_simulated_link_loses_datagrams() {
    let ((_server, port), message) = (echo::server(&paths::our_library()), "x".repeat(100_000));
    let mut client = c_echo(&paths::our_library(), &["call", "127.0.0.1", &port]);
    client.args([&message; 5]).env("ENET_LOG", "1").env("ENET_SIMULATE", "loss=10%");
    let (echoed, log) = finish(&mut client, 0);
    assert!(echoed.lines().eq([&message; 5]));
    assert!(figure(log.lines().last().unwrap(), "loss ") > 1.0, "{log}");
}

#[test]
fn a_setting_that_is_not_understood_fails_host_creation_with_one_line() {
    for (setting, named) in [
        (&b"rtt=80 los=5"[..], "los=5"),
        (b"loss=150", "loss=150"),
        (b"rtt=fast", "rtt=fast"),
        (b"wify", "wify"),
        (b"\x1b[2J\xFF", "\\u{1b}[2J\u{FFFD}"),
    ] {
        let (setting, message) =
            (OsStr::from_bytes(setting), format!("ENET_SIMULATE: cannot understand \"{named}\": expected "));
        let mut client = c_echo(&paths::our_library(), &["call", "127.0.0.1", "1"]);
        let complaints = finish(client.env("ENET_SIMULATE", setting), 1).1;
        let (ours, programs) = complaints.split_once('\n').unwrap();
        assert!(ours.starts_with(&format!("libenet-rs: {message}")), "{ours}");
        assert_eq!(programs, "echo: cannot start the client\n");

        let complaint = finish(rust("hello", &["0"]).env("ENET_SIMULATE", setting), 1).1;
        assert!(complaint.starts_with(&format!("hello: {message}")) && complaint.lines().count() == 1);
    }
}
