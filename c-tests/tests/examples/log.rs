//! Where the log goes, and that a program outlives whatever happens there.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use enet_c_tests::{paths, run};

use crate::echo;
use crate::program::{c_echo, c_hello, finish};

/// Runs `command` with the log on and `errors` as its standard error. It must succeed.
fn survives(command: &mut Command, errors: impl Into<Stdio>) {
    let mut child = command.env("ENET_LOG", "1").stdout(Stdio::null()).stderr(errors).spawn().unwrap();
    let give_up = Instant::now() + Duration::from_secs(20);
    while child.try_wait().unwrap().is_none() && Instant::now() < give_up {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_reader_that_has_gone_or_reads_nothing_does_no_harm() {
    survives(&mut c_hello(&["0"]), std::io::pipe().unwrap().1);

    let (_reader, mut full) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(&[0; 512]).is_ok() {}
    full.set_nonblocking(false).unwrap();
    survives(&mut c_hello(&["0"]), std::os::fd::OwnedFd::from(full));
}

#[test]
fn a_file_without_room_does_no_harm() {
    survives(c_hello(&["0"]).env("ENET_LOG_FILE", "/dev/full"), Stdio::null());

    let (file, hello) = (paths::scratch("log-limit").join("log"), c_hello(&["0"]));
    let mut limited = Command::new("/bin/sh");
    limited.args(["-c", r#"ulimit -f 0 && exec "$0" 0"#]).arg(hello.get_program());
    limited.envs(hello.get_envs().filter_map(|(name, value)| Some((name, value?))));
    survives(limited.env("ENET_LOG_FILE", &file), Stdio::null());
    assert_eq!(fs::read(file).unwrap(), b"");
}

#[test]
fn a_file_is_appended_to_and_can_be_plotted() {
    let folder = paths::scratch("log-file");
    let (file, picture) = (folder.join("log.json"), folder.join("log.svg"));
    fs::write(&file, "earlier\n").unwrap();
    let mut hello = c_hello(&["0"]);
    hello.envs([("ENET_LOG", " JSON"), ("ENET_LOG_INTERVAL", "10ms"), ("ENET_SIMULATE", "rtt=50")]);
    assert_eq!(finish(hello.env("ENET_LOG_FILE", &file), 0).1, "");
    assert!(fs::read_to_string(&file).unwrap().starts_with("earlier\n{\"time\":\"2"));

    run(Command::new(paths::root().join("tools/plot-log")).args([&file, &picture]));
    // Four panels, with a line for each end of the connection.
    assert_eq!(fs::read_to_string(picture).unwrap().matches("<polyline").count(), 4 * 2);
}

#[test]
fn a_mistaken_setting_is_named_and_the_log_goes_on() {
    for (name, setting) in [("ENET_LOG_FILE", "/no/such/folder/log"), ("ENET_LOG_INTERVAL", "often")] {
        let log = finish(c_hello(&["0"]).env(name, setting), 0).1;
        assert!(log.starts_with(&format!("libenet-rs: {name}: cannot ")) && log.contains(setting), "{log}");
        assert_eq!(log.matches(" connected, ").count(), 2, "{log}");
    }
}

#[test]
fn a_failed_bind_is_explained() {
    let (_server, port) = echo::server(&paths::our_library());
    let log = finish(c_echo(&paths::our_library(), &["serve", "127.0.0.1", &port]).env("ENET_LOG", "1"), 1).1;
    assert!(log.contains(&format!("cannot listen on 127.0.0.1:{port}: Address already in use")), "{log}");
}
