//! The log's events, on the in-memory network. They have a process of their own, for its environment and logger.

#[expect(dead_code, reason = "the other tests use the rest")]
#[path = "api/pair.rs"]
mod pair;

use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use enet::net::sim::{Datagram, Network, Socket};
use enet::net::{Backlog, Inbox, Nudge, Outbox, Transport};
use enet::{Admission, Bandwidth, Config, Delivery, Host, Time};
use pair::{End, Pair, address};
use serde_json::Value;

const PATH: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/log.json");
const SERVER: &str = "10.0.0.1:7777";

/// Has hosts log to an empty file, for one test at a time.
fn start_log() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for (name, value) in [("ENET_LOG", "json"), ("ENET_LOG_FILE", PATH), ("ENET_LOG_INTERVAL", "1")] {
        // SAFETY: these tests read the environment only through `std`, which locks it.
        unsafe { std::env::set_var(name, value) };
    }
    std::fs::write(PATH, "").unwrap();
    turn
}

/// The server's events of one kind.
fn events(kind: &str) -> Vec<Value> {
    let log = std::fs::read_to_string(PATH).unwrap();
    let all = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let all = all.inspect(|event| _ = humantime::parse_rfc3339(event["time"].as_str().unwrap()).unwrap());
    all.filter(|event| event["event"] == kind && event["host"] == SERVER).collect()
}

fn number(event: &Value, field: &str) -> f64 {
    event[field].as_f64().unwrap_or_else(|| panic!("no {field} in {event}"))
}

#[test]
fn each_second_tells_a_peers_figures_and_what_limits_it() {
    let _turn = start_log();
    let mut pair = Pair::connected();
    for _ in 0..300 {
        pair.server.send(Delivery::Unreliable, vec![0; 100]);
        pair.run(10);
    }
    let samples = events("peer");
    let last = samples.last().unwrap();
    assert_eq!((samples.len(), &last["limited_by"]), (3, &"program".into()));
    assert_eq!(last["address"], pair.client.address().to_string());
    assert!((40.0..42.0).contains(&number(last, "rtt_ms")), "{last}");
    assert!((10_000.0..12_000.0).contains(&number(last, "send_rate")), "{last}");

    pair.impair("rate=2mbit loss=3");
    pair.server.send(Delivery::Reliable, vec![0; 5_000_000]);
    pair.run(4000);
    let last = events("peer").pop().unwrap();
    assert_eq!(last["limited_by"], "path");
    assert!(number(&last, "bytes_queued") > 3e6 && number(&last, "recent_loss_percent") > 1.0, "{last}");

    pair.server.host.set_bandwidth(Bandwidth { incoming: 0, outgoing: 20_000 });
    pair.run(2000);
    // The setting does not cap reliable data, but it drops unreliable packets.
    assert_eq!(events("peer").pop().unwrap()["limited_by"], "path");
    for _ in 0..300 {
        pair.server.send(Delivery::Unreliable, vec![0; 1000]);
        pair.run(10);
    }
    assert_eq!(events("peer").pop().unwrap()["limited_by"], "bandwidth");
}

#[test]
fn calls_without_a_slot_are_summed_up_every_ten_seconds() {
    let _turn = start_log();
    let mut pair = Pair::apart(Config { peers: 2, ..Config::default() }, Config::default());
    pair.call(1, 0);
    pair.client.host.flush().unwrap();
    pair.network.advance(pair::ms(20));
    let call = pair.server.host.transport().take().unwrap();
    for port in 1..=1500 {
        pair.network.inject(Datagram { from: address(&format!("10.9.9.9:{port}")), ..call.clone() });
        pair.run(10);
    }
    let floods = events("flood");
    assert!(floods.len() == 1 && number(&floods[0], "calls") > 500.0, "{floods:?}");
    assert_eq!(events("full").len(), 2);
}

#[test]
fn a_call_from_an_address_at_its_limit_is_reported() {
    let _turn = start_log();
    let mut pair = Pair::with(Config { peers_per_address: 1, ..Config::default() }, Config::default());
    pair.guest("10.0.0.2:5", 1);
    pair.run(1000);
    let [crowded] = &events("crowded")[..] else { panic!("there should be one line") };
    assert_eq!((&crowded["address"], number(crowded, "calls")), (&"10.0.0.2:5".into(), 1.0));
    assert!(events("full").is_empty());
}

/// Claims offload for as long as it `segments`, and loses every run of several datagrams.
struct Firewalled {
    socket: Socket,
    segments: bool,
}

impl Transport for Firewalled {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_address()
    }

    fn send(&mut self, outbox: &mut Outbox) -> io::Result<()> {
        for run in outbox.runs().filter(|run| run.datagrams().len() == 1) {
            self.socket.send_to(run.bytes, run.route.remote);
        }
        outbox.clear();
        Ok(())
    }

    fn receive(&mut self, inbox: &mut Inbox) -> io::Result<Backlog> {
        self.socket.receive(inbox)
    }

    fn wait(&mut self, now: Time, deadline: Time) -> io::Result<()> {
        self.socket.wait(now, deadline)
    }

    fn nudge(&self) -> Nudge {
        self.socket.nudge()
    }

    fn now(&self) -> Time {
        self.socket.now()
    }

    fn random(&mut self) -> u32 {
        self.socket.random()
    }

    fn segments(&self) -> bool {
        self.segments
    }
}

#[test]
fn the_loss_of_offload_is_reported_once_for_a_peer_and_once_for_the_host() {
    let _turn = start_log();
    let network = Network::new(7);
    let transport = Firewalled { socket: network.bind(address(SERVER)).unwrap(), segments: true };
    let mut server = Host::with_transport(transport, Config::default()).unwrap();
    let mut client = End::new(&network, "10.0.0.2:2", Config::default());
    client.host.connect(address(SERVER), 1, 0).unwrap();
    for (segments, lines) in [(true, 1), (false, 2)] {
        server.transport_mut().segments = segments;
        for _ in 0..300 {
            server.broadcast(0, Delivery::Reliable, vec![0; 5000]).unwrap();
            while server.service(pair::ms(10)).unwrap().is_some() {}
            client.service();
        }
        assert_eq!(events("offload_off").len(), lines);
    }
    let addresses: Vec<_> = events("offload_off").iter().map(|event| event["address"].clone()).collect();
    assert_eq!(addresses, ["10.0.0.2:2".into(), Value::Null]);
}

#[test]
fn a_host_wakes_to_tell_whom_it_has_turned_away() {
    let _turn = start_log();
    let mut pair = Pair::apart(Config::default(), Config::default());
    pair.server.host.set_admission(|_| Admission::Refuse(1));
    pair.call(1, 0);
    pair.wait_for_client();
    assert!(pair.server.host.next_timeout().is_some());
    pair.run(1000);
    assert_eq!(events("declined")[0]["address"], pair.client.address().to_string());
    assert_eq!(pair.server.host.next_timeout(), None);
}

#[test]
fn a_narrow_tunnel_shows_as_a_lowered_size_and_a_stuck_channel() {
    let _turn = start_log();
    let mut pair = Pair::connected();
    pair.server.send(Delivery::Reliable, vec![0; 100_000]);
    pair.run(1000);
    pair.network.set_filter(|datagram| datagram.data.len() <= 1300);
    pair.server.peer().send(1, Delivery::Reliable, vec![0; 5000]).unwrap();
    for _ in 0..200 {
        pair.server.send(Delivery::Reliable, "small");
        pair.run(20);
    }
    let fields = |kind, field| events(kind).iter().map(|event| number(event, field)).collect::<Vec<_>>();
    assert_eq!((fields("datagram_size", "size"), fields("stuck", "channel")), (vec![1200.0], vec![1.0]));
}

#[test]
fn connects_beyond_the_rate_limit_are_counted() {
    let _turn = start_log();
    let mut pair = Pair::apart(Config { peers: 1, ..Config::default() }, Config::default());
    pair.impair("rtt=0");
    for _ in 0..500 {
        let mut guest = End::new(&pair.network, "10.0.0.3:0", Config::default());
        guest.host.connect(address(SERVER), 1, 0).unwrap();
        pair.run_with(&mut guest, 4);
        guest.peer().disconnect_now(0).unwrap();
        pair.run(1);
    }
    pair.run(1000);
    let written = events("connect").len() + events("disconnect").len();
    let dropped: f64 = events("lines_dropped").iter().map(|event| number(event, "lines")).sum();
    assert!((100..170).contains(&written), "{written}");
    assert_eq!(written + dropped as usize, 1000);
}

#[test]
fn the_log_crate_gets_the_same_events_without_the_environment() {
    static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            LINES.lock().unwrap().push(format!("{} {} {}", record.level(), record.target(), record.args()));
        }
        fn flush(&self) {}
    }
    let _turn = start_log();
    // SAFETY: as above.
    unsafe { std::env::set_var("ENET_LOG", "0") };
    log::set_logger(&Logger).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    let mut pair = Pair::with(Config { peers: 1, ..Config::default() }, Config::default());
    pair.guest("10.0.0.3:3", 1);
    pair.run(1000);
    log::set_max_level(log::LevelFilter::Off);
    let lines = LINES.lock().unwrap();
    for (level, text) in
        [("INFO", " connected, "), ("WARN", "the host is full"), ("DEBUG", "limited by the program")]
    {
        let start = format!("{level} enet host {SERVER}: ");
        assert!(lines.iter().any(|line| line.starts_with(&start) && line.contains(text)), "{lines:#?}");
    }
    assert_eq!(std::fs::read_to_string(PATH).unwrap(), "");
}
