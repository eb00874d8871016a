//! What needs a network of its own: several addresses, broadcasts, small MTUs, missing routes and IPv6.

use std::env;
use std::process::Command;

use socket2::SockRef;

use super::*;

const INSIDE: &str = "ENET_TEST_INSIDE_NAMESPACE";

/// Runs the calling test again in a new network namespace that has only `lo`, with `variables` set.
pub fn isolated_with(variables: &[(&str, &str)], body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        ip("link set lo up");
        return body();
    }
    let thread = std::thread::current();
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net", "--mount"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread.name().unwrap()])
        .env(INSIDE, "1")
        .envs(variables.iter().copied())
        .output()
        .expect("these tests need util-linux's `unshare`");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(report.contains("1 passed"), "in a user and network namespace:\n{report}");
}

fn isolated(body: impl Fn(Path)) {
    isolated_with(&[], || PATHS.into_iter().for_each(body));
}

fn ip(arguments: &str) {
    let status = Command::new("ip").args(arguments.split(' ')).status().expect("these tests need iproute2");
    assert!(status.success(), "ip {arguments}");
}

/// Runs `body` with 10.9.0.1/24 on a link that leads nowhere.
fn with_link(body: impl FnOnce()) {
    ip("link add near type veth peer name far");
    ip("address add 10.9.0.1/24 broadcast + dev near");
    ip("link set near up");
    ip("link set far up");
    ip("route add default dev near");
    body();
    ip("link delete near");
}

#[test]
fn a_server_on_any_address_answers_from_the_one_called() {
    isolated(|path| {
        ip("address replace fd00::2/128 dev lo nodad");
        // The kernel would add this by itself, but some time later.
        ip("-6 route replace local fd00::2 dev lo table local");
        for (any, caller, called) in [
            ("0.0.0.0:0", "127.0.0.1:0", "127.0.0.2"),
            ("[::]:0", "127.0.0.1:0", "127.0.0.2"),
            ("[::]:0", "[::1]:0", "fd00::2"),
        ] {
            for bursts in [false, true] {
                let (mut client, mut server) = (path.bind(caller), path.bind(any));
                server.expect_bursts(bursts);
                let call = route_via(called, &server);
                let back = converse(&mut client, &mut server, call);
                assert_eq!(back, Route { local: Some(call.remote.ip()), ..route_to(&client) });
            }
        }
    });
}

#[test]
fn a_broadcast_is_answered_from_the_interfaces_address() {
    isolated(|path| {
        with_link(|| {
            for any in ["0.0.0.0:0", "[::]:0"] {
                for everyone in ["255.255.255.255", "10.9.0.255"] {
                    let (mut client, mut server, sent) = (path.unbound(), path.bind(any), datagrams([10]));
                    send(&mut client, route_via(everyone, &server), &sent);
                    let back = expect(&mut server, &sent);
                    assert_eq!(back.local, Some([10, 9, 0, 1].into()));
                    send(&mut server, back, &sent);
                    assert_eq!(expect(&mut client, &sent), route_via("10.9.0.1", &server));
                }
            }
        });
    });
}

#[test]
fn answers_still_leave_when_the_address_called_has_gone() {
    isolated(|path| {
        ip("address add 10.9.0.1/32 dev lo");
        let (mut client, mut server) = (path.bind("127.0.0.1:0"), path.bind("0.0.0.0:0"));
        let call = route_via("10.9.0.1", &server);
        let back = converse(&mut client, &mut server, call);
        ip("address delete 10.9.0.1/32 dev lo");
        for sent in [datagrams([10]), datagrams([10; 3])] {
            send(&mut server, back, &sent);
            assert_eq!(expect(&mut client, &sent), route_via("127.0.0.1", &server));
        }
    });
}

#[test]
fn a_run_above_the_links_mtu_arrives_in_fragments() {
    isolated(|path| {
        ip("link set lo mtu 1280");
        for address in ["127.0.0.1:0", "[::1]:0"] {
            let (mut sender, mut receiver) = (path.bind(address), path.bind(address));
            let sent = datagrams([1392, 1392, 1392, 100, 100, 100]);
            send(&mut sender, route_to(&receiver), &sent);
            expect(&mut receiver, &sent);
        }
    });
}

#[test]
fn a_destination_without_a_usable_route_loses_only_its_own_datagrams() {
    isolated(|path| {
        ip("route replace prohibit 10.9.1.0/24");
        ip("route replace blackhole 10.9.2.0/24");
        ip("route replace unreachable 10.9.3.0/24");
        let (mut receiver, sent) = (path.bind("127.0.0.1:0"), datagrams([100; 5]));
        let mut outbox = Outbox::default();
        for (bad, datagram) in ["10.9.0.1", "10.9.1.1", "10.9.2.1", "10.9.3.1", "::1"].into_iter().zip(&sent)
        {
            outbox.push(route_via(bad, &receiver), datagram);
            outbox.push(route_to(&receiver), datagram);
        }
        path.unbound().send(&mut outbox).unwrap();
        expect(&mut receiver, &sent);
    });
}

#[test]
fn a_full_socket_leaves_the_rest_in_the_outbox() {
    isolated(|path| {
        with_link(|| {
            // Datagrams for a neighbour that does not answer are held, and count against the socket.
            let mut sender = path.unbound();
            SockRef::from(&sender).set_send_buffer_size(8192).unwrap();
            SockRef::from(&sender).set_nonblocking(false).unwrap();
            let sent = datagrams([1392; 200]);
            let mut outbox = outbox_of(route("10.9.0.2:9".parse().unwrap()), &sent);
            sender.send(&mut outbox).unwrap();
            let rest: Vec<_> = outbox.runs().flat_map(|run| run.datagrams()).collect();
            assert!((1..sent.len()).contains(&rest.len()), "{} are left", rest.len());
            assert!(rest == sent[sent.len() - rest.len()..]);
        });
    });
}

#[test]
fn an_ipv6_socket_can_be_nudged() {
    isolated(|path| {
        for mut transport in [path.bind("[::]:0"), path.bind("[::1]:0")] {
            transport.nudge()().unwrap();
            // The second wait is left to the datagram alone.
            expect_wake(&mut transport);
            expect_wake(&mut transport);
        }
    });
}

#[test]
fn a_name_that_cannot_be_resolved_is_quoted_in_the_error() {
    isolated_with(&[], || {
        let error = enet::net::lookup("nowhere.invalid:7777").unwrap_err();
        assert!(error.to_string().contains("cannot look up \"nowhere.invalid:7777\": "), "{error}");
    });
}

#[test]
fn offload_is_on_unless_the_environment_turns_it_off() {
    for setting in ["", "1", "0", " Off "] {
        isolated_with(&[("ENET_OFFLOAD", setting)], || {
            let on = matches!(env::var("ENET_OFFLOAD").unwrap().as_str(), "" | "1");
            assert_eq!(Path::Default.unbound().offload(), on);
            assert!(!Path::Portable.unbound().offload());
        });
    }
}
