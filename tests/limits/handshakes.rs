//! What an address gets before it has finished the handshake, and what replayed handshakes do.

use std::collections::BTreeSet;
use std::time::Duration;

use enet::{Config, Delivery};

use crate::besieged::Besieged;
use crate::script::{self, CONTROL};
use crate::stage::{Stage, arrivals};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_call_gets_six_answers_whatever_else_comes_from_its_address() {
    let mut stage = Stage::new(Config::default());
    let socket = stage.socket();
    let chatter =
        [script::ping(2), script::reliable(0, 1, b"x"), script::acknowledgement(CONTROL, 1, 40_000)];
    for _ in 0..290 {
        socket.send_to(&script::call(1), stage.address);
        for (session, command) in
            (0..4).flat_map(|session| chatter.iter().map(move |command| (session, command)))
        {
            socket.send_to(&script::datagram(session << 12, command), stage.address);
        }
        stage.host.broadcast(0, Delivery::Reliable, vec![0; 1000]).unwrap();
        assert_eq!(stage.run_for(Duration::from_millis(100)), []);
    }
    assert_eq!(stage.run_for(MINUTE), []);
    assert_eq!(arrivals(&socket), [48; 6]);
    assert_eq!(stage.host.next_timeout(), None);
}

#[test]
fn a_disconnect_gets_no_more_bytes_than_it_has() {
    let (mut stage, remote) = Stage::with_remote(Config::default());
    let datagram = script::datagram(remote.route, &script::disconnect().repeat(100));
    for _ in 0..10 {
        remote.socket.send_to(&datagram, stage.address);
        stage.events();
        assert_eq!(arrivals(&remote.socket), [10]);
    }
}

#[test]
fn strangers_get_nothing() {
    let (mut stage, remote) = Stage::with_remote(Config::default());
    let stranger = stage.socket();
    for route in [remote.route, 1, 0x0FFF] {
        for command in [script::ping(2), script::reliable(0, 1, b"x"), script::disconnect()] {
            stranger.send_to(&script::datagram(route, &command), stage.address);
        }
    }
    let call = script::call(1);
    (0..call.len()).for_each(|length| stranger.send_to(&call[..length], stage.address));
    assert_eq!(stage.run_for(Duration::from_secs(2)), []);
    assert_eq!(arrivals(&stranger), []);
    assert_eq!(stage.deliver(&remote, &script::reliable(0, 1, b"mine")), ["mine"]);
}

#[test]
fn a_replay_of_an_earlier_call_does_not_silence_the_disconnect() {
    let (mut stage, remote) = Stage::with_remote(Config::default());
    remote.socket.send_to(&script::call(99), stage.address);
    stage.deliver(&remote, &script::ping(2));
    arrivals(&remote.socket);
    stage.host.peer(remote.peer).unwrap().disconnect(0).unwrap();
    stage.host.flush().unwrap();
    assert_eq!(arrivals(&remote.socket), [12]);
}

#[test]
fn a_replay_of_an_earlier_call_does_not_silence_the_answer_to_a_later_one() {
    let mut stage = Stage::new(Config::default());
    let socket = stage.socket();
    for connect_id in [2, 1, 2] {
        socket.send_to(&script::call(connect_id), stage.address);
        stage.events();
    }
    arrivals(&socket);
    stage.run_for(Duration::from_millis(600));
    let answered: Vec<_> = std::iter::from_fn(|| socket.take()).map(|answer| answer.data[47]).collect();
    assert_eq!(answered, [2]);
}

#[test]
fn a_connection_says_no_more_once_its_remote_has_made_another_in_the_same_slot() {
    let (mut stage, old) = Stage::with_remote(Config::default());
    let (old_peer, new) = (old.peer, stage.complete_call(old.socket, 2));
    stage.host.send(old_peer, 0, Delivery::Reliable, vec![0; 1000]).unwrap();
    stage.run_for(MINUTE);
    assert!(stage.host.peer(old_peer).is_err(), "the old one times out");
    assert!(arrivals(&new.socket).iter().all(|&length| length < 1000));
}

#[test]
fn connect_ids_differ_between_hosts_with_the_same_history() {
    let first_id = |_| {
        let stage = Stage::new(Config::default());
        // A simulated socket would give the host its network's seed. This transport leaves that to the system.
        let (mut host, socket) = (Besieged::host(stage.socket()), stage.socket());
        host.connect(socket.address(), 1, 0).unwrap();
        host.flush().unwrap();
        socket.take().unwrap().data[44..48].to_vec()
    };
    assert!((0..20).map(first_id).collect::<BTreeSet<_>>().len() >= 19);
}
