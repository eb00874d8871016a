//! The simulator does to datagrams what its conditions say.

use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use enet::net::sim::{Conditions, Datagram, Direction, Impaired, LinkId, Network, Simulation, Socket};
use enet::net::{Inbox, Outbox, Route, Transport};
use enet::{Config, Host, Time};

fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

fn conditions(text: &str) -> Conditions {
    text.parse().unwrap()
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Two sockets with a link from the first to the second.
struct Path {
    network: Network,
    link: LinkId,
    sender: Socket,
    receiver: Socket,
}

impl Path {
    fn new(seed: u64, settings: &str) -> Self {
        let network = Network::new(seed);
        let link = network.add_link(conditions(settings));
        network.route(Some(1), Some(2), link);
        let [sender, receiver] =
            ["10.0.0.1:1", "10.0.0.2:2"].map(|text| network.bind(address(text)).unwrap());
        Self { network, link, sender, receiver }
    }

    fn send(&self, count: usize, length: usize) {
        for _ in 0..count {
            self.sender.send_to(&vec![0; length], self.receiver.address());
        }
    }

    /// Sends a number every millisecond, and returns them as they arrived.
    fn stream(&self, count: u32) -> Vec<u32> {
        self.receiver.set_receive_buffer(usize::MAX);
        for number in 0..count {
            self.sender.send_to(&number.to_be_bytes(), self.receiver.address());
            self.network.advance(millis(1));
        }
        self.network.advance_to(Time::NEVER);
        let datagrams = std::iter::from_fn(|| self.receiver.take());
        datagrams.map(|datagram| u32::from_be_bytes(datagram.data.try_into().unwrap())).collect()
    }

    /// Sends `length` bytes every millisecond, and returns the delays of those that arrive, rounded up to 1 ms.
    fn delays(&self, count: u32, length: usize) -> Vec<u32> {
        let (mut now, mut delays) = (0, Vec::new());
        while now < count || self.network.next_delivery().is_some() {
            if now < count {
                let mut data = now.to_be_bytes().to_vec();
                data.resize(length, 0);
                self.sender.send_to(&data, self.receiver.address());
            }
            self.network.advance(millis(1));
            now += 1;
            let arrived = std::iter::from_fn(|| self.receiver.take());
            delays.extend(
                arrived.map(|datagram| now - u32::from_be_bytes(datagram.data[..4].try_into().unwrap())),
            );
        }
        delays
    }

    fn micros_until_empty(&self) -> u64 {
        self.network.advance_to(Time::NEVER);
        self.network.now().as_micros()
    }
}

fn send(transport: &mut impl Transport, route: Route, data: &[u8]) {
    let mut outbox = Outbox::default();
    outbox.push(route, data);
    transport.send(&mut outbox).unwrap();
}

/// Waits for a datagram as a host does, for at most a second.
fn receive(transport: &mut impl Transport) -> Option<(Route, Vec<u8>)> {
    let deadline = transport.now() + millis(1000);
    let mut inbox = Inbox::default();
    while transport.now() < deadline {
        transport.receive(&mut inbox).unwrap();
        if let Some((route, data)) = inbox.pop() {
            return Some((route, data.to_vec()));
        }
        transport.wait(transport.now(), deadline).unwrap();
    }
    None
}

fn to(remote: SocketAddr) -> Route {
    Route { remote, local: None }
}

#[test]
fn a_seed_fixes_the_run() {
    let run = |seed| Path::new(seed, "mobile duplicate=5 reorder=5").stream(1000);
    assert_eq!(run(7), run(7));
    assert_ne!(run(7), run(8));
}

#[test]
fn losses_come_in_runs_and_are_counted() {
    let path = Path::new(1, "loss=20 burst=4");
    let arrived = path.stream(20_000);
    let lost = path.network.counters(path.link).lost as usize;
    let runs = arrived.windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
    assert_eq!(lost + arrived.len(), 20_000);
    assert!((3600..4400).contains(&lost) && (900..1100).contains(&runs), "{lost} in {runs} runs");
    assert_eq!(Path::new(1, "loss=100 burst=3").stream(1000), []);
}

#[test]
fn a_stall_delays_and_a_dropout_loses() {
    for rate in ["rate=0", "rate=100mbit"] {
        let delays = Path::new(1, &format!("{rate} stall=200 stall_every=1")).delays(3000, 100);
        assert_eq!(delays.len(), 3000);
        assert!((199..=201).contains(delays.iter().max().unwrap()));
        assert!((290..=320).contains(&delays.iter().filter(|&&delay| delay > 100).count()));
    }
    assert_eq!(Path::new(1, "dropout=200 dropout_every=1").delays(3000, 100), [1; 2400]);
}

#[test]
fn both_directions_of_a_path_drop_out_together() {
    let Path { network, sender, receiver, .. } = Path::new(1, "off");
    let [there, back] = network.add_link_pair([conditions("dropout=200 dropout_every=1"); 2]);
    network.route(Some(1), Some(2), there);
    network.route(Some(2), Some(1), back);
    for _ in 0..3000 {
        sender.send_to(b"ping", receiver.address());
        receiver.send_to(b"pong", sender.address());
        assert_eq!(sender.take().is_some(), receiver.take().is_some());
        network.advance(millis(1));
    }
    assert_eq!(network.counters(back).lost, 600);
}

#[test]
fn batches_and_changes_of_route_show_in_the_delay() {
    let batched = Path::new(1, "batch=20").delays(1000, 100);
    assert!((20..=40).contains(batched.iter().max().unwrap()));
    let rerouted = Path::new(1, "delay=10 later_delay=60 later_after=1").delays(2000, 100);
    assert_eq!(rerouted, [[10; 1000], [60; 1000]].concat());
}

#[test]
fn what_is_queued_follows_the_rate() {
    let drained = |settings| {
        let path = Path::new(1, &format!("rate=8mbit queue=20MB {settings}"));
        path.send(20_000, 972);
        path.micros_until_empty() / 1000
    };
    assert_eq!(drained("later_rate=2mbit later_after=15"), 35_000);
    let wandering = drained("wander=50");
    assert!(wandering != 20_000 && (18_000..22_000).contains(&wandering), "{wandering}");
}

#[test]
fn a_policer_drops_without_delaying() {
    assert_eq!(Path::new(1, "police=4mbit bucket=10kB").delays(1001, 972), [1; 510]);
}

#[test]
fn a_tcp_flow_fills_the_link_and_its_queue_unless_codel_manages_it() {
    for (settings, expected_delay) in [("", 150..215), ("codel=5", 15..30)] {
        let path = Path::new(1, &format!("rtt=30 rate=8mbit queue=200kB tcp_after=1 {settings}"));
        let mut delays = path.delays(21_000, 4);
        assert!(delays[..990].iter().all(|&delay| delay == 16));
        delays.sort();
        assert!(expected_delay.contains(&delays[10_000]), "{settings}: {}", delays[10_000]);
        let counters = path.network.counters(path.link);
        assert!(counters.tcp_bytes > 17_000_000, "{settings}: {counters:?}");
        assert_eq!(counters.sent, counters.delivered + counters.overflowed);

        path.network.set_conditions(path.link, conditions("rate=8mbit"));
        path.network.advance(millis(300));
        assert_eq!(path.network.counters(path.link).queued_bytes, 0);
    }
}

#[test]
fn a_link_does_the_same_however_often_it_is_looked_at() {
    let run = |looks| {
        let path = Path::new(
            1,
            "train rate=2mbit stall=50 stall_every=1 codel=5 tcp_after=0 later_rtt=4 later_after=2",
        );
        let look = |_| {
            path.send(2, 500);
            for _ in 0..looks {
                path.network.advance(millis(20) / looks);
                path.network.counters(path.link);
            }
            std::iter::from_fn(|| path.receiver.take()).count()
        };
        (0..500).map(look).collect::<Vec<_>>()
    };
    assert_eq!(run(1), run(40));
}

#[test]
fn extreme_conditions_neither_panic_nor_hang() {
    for time in [Duration::ZERO, Duration::from_nanos(1), Duration::MAX] {
        for change in [
            |link, time| Conditions { stall: time, stall_every: time, ..link },
            |link, time| Conditions { dropout: time, dropout_every: time, ..link },
            |link, time| Conditions { step: time, step_every: time, batch: time, ..link },
            |link, time| Conditions { later_delay: Some(time), codel: time, tcp_after: Some(time), ..link },
            |link, _| Conditions {
                wander: f64::NAN,
                rate: u64::MAX,
                police: u64::MAX,
                bucket: usize::MAX,
                ..link
            },
            |link, time| Conditions { later_rate: Some(0), later_after: time, tcp_after: Some(time), ..link },
        ] {
            let path = Path::new(1, "off");
            path.network.set_conditions(path.link, change(conditions("rate=1mbit"), time));
            path.send(10, 100);
            path.network.advance(millis(200));
            assert_eq!(path.network.counters(path.link).sent, 10);
        }
    }
}

#[test]
fn jitter_spans_its_range_and_keeps_order() {
    let flight = |seed| {
        let path = Path::new(seed, "delay=40 jitter=10");
        path.send(1, 1);
        path.micros_until_empty()
    };
    assert!((30_000..31_000).contains(&(0..200).map(flight).min().unwrap()));
    assert!((49_000..=50_000).contains(&(0..200).map(flight).max().unwrap()));
    assert!(Path::new(1, "delay=40 jitter=30").stream(1000).into_iter().eq(0..1000));
}

#[test]
fn copies_and_late_datagrams_are_counted() {
    let path = Path::new(1, "duplicate=10");
    let copies = path.stream(10_000).len() as u64 - 10_000;
    assert_eq!(copies, path.network.counters(path.link).duplicated);
    assert!((900..1100).contains(&copies));

    let path = Path::new(1, "reorder=10");
    let mut arrived = path.stream(10_000);
    assert!(!arrived.is_sorted());
    arrived.sort();
    assert!(arrived.into_iter().eq(0..10_000));
    assert!((900..1100).contains(&path.network.counters(path.link).reordered));
}

#[test]
fn the_rate_is_exact_when_a_datagram_takes_less_than_a_microsecond() {
    let path = Path::new(1, "rate=1gbit queue=10MB");
    path.send(10_000, 22);
    assert_eq!(path.micros_until_empty(), 4000);
}

#[test]
fn a_full_queue_drops_and_a_new_rate_applies_to_what_waits() {
    let path = Path::new(1, "rate=8mbit queue=10kB");
    path.send(15, 972);
    let counters = path.network.counters(path.link);
    assert_eq!((counters.overflowed, counters.queued_bytes), (5, 10_000));
    path.network.advance(Duration::from_micros(4500));
    assert_eq!(path.receiver.counters().waiting, 4);
    path.network.set_conditions(path.link, conditions("rate=800kbit"));
    assert_eq!(path.micros_until_empty(), 4500 + 55_000);
}

#[test]
fn chained_links_share_a_bottleneck() {
    let path = Path::new(1, "delay=5");
    let bottleneck = path.network.add_link(conditions("rate=8mbit"));
    path.network.chain(path.link, bottleneck);
    path.network.route(None, Some(2), bottleneck);
    path.send(10, 972);
    for _ in 0..10 {
        path.network.send(Datagram {
            from: address("10.0.0.3:3"),
            to: path.receiver.address(),
            data: vec![0; 972],
        });
    }
    assert_eq!(path.micros_until_empty(), 20_000);
    assert_eq!(path.network.counters(path.link).delivered, 10);
}

#[test]
fn a_link_holds_at_most_64_mib() {
    for (count, length) in [(20_000, 4096), (300_000, 0)] {
        let path = Path::new(1, "delay=60s");
        path.send(count, length);
        let counters = path.network.counters(path.link);
        assert_eq!(counters.sent - counters.overflowed, (64 << 20) / (length as u64 + 256));
    }
}

#[test]
fn a_socket_holds_as_much_as_on_linux() {
    for (length, held) in [(1392, 184), (10, 512)] {
        let path = Path::new(1, "off");
        path.send(1000, length);
        let counters = path.receiver.counters();
        assert_eq!((counters.waiting, counters.overflowed), (held, 1000 - held));
    }
}

#[test]
fn an_address_is_taken_until_its_socket_is_dropped() {
    let network = Network::new(1);
    let first = network.bind(address("10.0.0.1:7")).unwrap();
    for taken in ["10.0.0.1:7", "0.0.0.0:7", "[::]:7"] {
        assert_eq!(network.bind(address(taken)).unwrap_err().kind(), ErrorKind::AddrInUse);
    }
    drop(first);
    network.bind(address("0.0.0.0:7")).unwrap();
}

#[test]
fn a_broadcast_reaches_every_socket_on_its_port() {
    let network = Network::new(1);
    let sockets = ["10.0.0.1:7", "10.0.0.2:7", "10.0.0.3:8"].map(|text| network.bind(address(text)).unwrap());
    sockets[2].send_to(b"anyone?", address("255.255.255.255:7"));
    assert_eq!(sockets.map(|socket| socket.take().is_some()), [true, true, false]);
}

#[test]
fn a_socket_on_every_address_can_answer_from_the_one_called() {
    let network = Network::new(1);
    let mut server = network.bind(address("[::]:7")).unwrap();
    let client = network.bind(address("[fd00::1]:0")).unwrap();
    client.send_to(b"hello", address("[fd00::9]:7"));
    let (route, _) = receive(&mut server).unwrap();
    send(&mut server, route, b"hello");
    assert_eq!(client.take().unwrap().from, address("[fd00::9]:7"));
}

#[test]
fn a_server_on_every_ipv6_address_serves_both_families() {
    let network = Network::new(1);
    let host = |text| Host::with_transport(network.bind(address(text)).unwrap(), Config::default()).unwrap();
    let mut server = host("[::]:7");
    for (from, to) in [("10.0.0.2:0", "10.0.0.1:7"), ("[fd00::2]:0", "[fd00::1]:7"), ("[::]:0", "10.0.0.1:7")]
    {
        let mut client = host(from);
        client.connect(address(to), 1, 0).unwrap();
        let server_has_event = |_| {
            client.service(millis(1)).unwrap();
            server.service(millis(1)).unwrap().is_some()
        };
        assert!((0..10).any(server_has_event), "{from} to {to}");
    }
}

#[test]
fn an_endless_wait_on_an_idle_network_is_an_error() {
    let mut host = Host::with_transport(Path::new(1, "shared").sender, Config::default()).unwrap();
    let message = host.service(Duration::MAX).unwrap_err().to_string();
    assert!(message.contains("no datagram is on its way"), "{message}");
    assert!(host.service(millis(10)).unwrap().is_none());
}

#[test]
fn waiting_ends_at_an_arrival_a_nudge_or_the_deadline() {
    let mut path = Path::new(1, "delay=30");
    path.send(1, 1);
    path.receiver.nudge()().unwrap();
    for expected in [0, 30, 100] {
        path.receiver.wait(path.network.now(), Time::ZERO + millis(100)).unwrap();
        assert_eq!(path.network.now().as_millis(), expected);
        path.receiver.take();
    }
}

#[test]
fn injection_passes_the_filter_and_an_outage() {
    let path = Path::new(1, "off");
    path.network.set_filter(|datagram| datagram.data[3] % 2 == 1);
    assert_eq!(path.stream(6), [1, 3, 5]);
    path.network.set_conditions(path.link, Conditions { outage: true, ..Conditions::PERFECT });
    assert_eq!(path.stream(6), []);
    let datagram = Datagram { from: path.sender.address(), to: path.receiver.address(), data: vec![0; 4] };
    path.network.inject(datagram.clone());
    assert_eq!(path.receiver.take(), Some(datagram));
}

#[test]
fn one_impaired_host_adds_the_whole_round_trip() {
    let Path { network, sender, .. } = Path::new(1, "off");
    let itself = to(sender.address());
    let mut impaired = Impaired::new(sender, conditions("rtt=80"), 1);
    send(&mut impaired, itself, b"ping");
    assert_eq!(impaired.next_deadline(), Some(Time::ZERO + millis(40)));
    assert_eq!(receive(&mut impaired), Some((itself, b"ping".to_vec())));
    assert_eq!(network.now().as_millis(), 80);
}

#[test]
fn an_impaired_host_can_be_watched_changed_and_fed() {
    let sender = Path::new(1, "off").sender;
    let itself = to(sender.address());
    let mut impaired = Impaired::new(sender, Conditions::PERFECT, 1);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    impaired.set_filter(move |direction, _, data| {
        log.lock().unwrap().push((direction, data[0]));
        data[0] != 1
    });
    impaired.set_conditions(Direction::Incoming, conditions("loss=100"));
    send(&mut impaired, itself, &[1]);
    send(&mut impaired, itself, &[2]);
    assert_eq!(receive(&mut impaired), None);
    assert_eq!(
        *seen.lock().unwrap(),
        [(Direction::Outgoing, 1), (Direction::Outgoing, 2), (Direction::Incoming, 2)]
    );
    assert_eq!(impaired.counters(Direction::Incoming).lost, 1);

    impaired.inject(address("192.0.2.1:9"), &[3]);
    assert_eq!(receive(&mut impaired), Some((to(address("192.0.2.1:9")), vec![3])));
}

#[test]
fn a_goodbye_outlives_an_impaired_host() {
    let path = Path::new(1, "off");
    let mut impaired = Impaired::new(path.sender, conditions("rtt=80"), 1);
    send(&mut impaired, to(path.receiver.address()), b"goodbye");
    assert_eq!(path.receiver.take(), None);
    drop(impaired);
    assert_eq!(path.receiver.take().unwrap().data, b"goodbye");
}

#[test]
fn a_seed_in_the_environment_fixes_which_datagrams_are_lost() {
    let survivors = |settings| {
        // SAFETY: only Rust's own functions, which take a lock, read the environment in these tests.
        unsafe { std::env::set_var("ENET_SIMULATE", settings) };
        let mut host = Host::server(address("127.0.0.1:0"), Config::default()).unwrap();
        let sockets: Vec<_> = (0..24).map(|_| UdpSocket::bind("127.0.0.1:0").unwrap()).collect();
        for socket in &sockets {
            socket.set_read_timeout(Some(millis(5))).unwrap();
            host.connect(socket.local_addr().unwrap(), 1, 0).unwrap();
            host.flush().unwrap();
        }
        sockets.iter().map(|socket| socket.recv(&mut [0; 1500]).is_ok()).collect::<Vec<_>>()
    };
    assert_eq!(survivors("out_loss=50 seed=1"), survivors("out_loss=50 seed=1"));
    assert_ne!(survivors("out_loss=50 seed=1"), survivors("out_loss=50 seed=2"));
    assert_eq!(survivors("in_loss=100"), [true; 24]);
}

#[test]
fn settings_parse_however_they_are_typed() {
    let expected = Conditions { delay: millis(40), jitter: millis(10), loss: 0.05, ..Conditions::PERFECT };
    for text in [
        "rtt=80 jitter=10 loss=5",
        "  RTT = 80 ms,Jitter=10MS ;\tloss = 5 %\n",
        "rtt:0.08s, jitter 10000us, loss 5.0%,",
        "off delay=40 jitter=10 loss=1 loss=5",
        "ping=80,jitter=10,loss=5",
        "latency=80 jitter=10 loss=5 off",
    ] {
        assert_eq!(conditions(text), expected, "{text:?}");
    }
    assert_eq!(conditions(" "), Conditions::PERFECT);
    assert_eq!(conditions("WiFi"), conditions("rtt=40 jitter=10 loss=1 burst=2 rate=30 Mbit/s"));
    assert_eq!(conditions("mobile,queue=64KiB"), Conditions { queue: 65_536, ..Conditions::MOBILE });
    assert_eq!(conditions("bandwidth=10Mb/s"), conditions("rate=10000"));
    assert_eq!(conditions("loss=7 wifi"), Conditions { loss: 0.07, ..Conditions::WIFI });
}

#[test]
fn a_simulation_has_two_directions_and_a_seed() {
    let simulation: Simulation = "IN_loss=5 seed 18446744073709551615 rate=9 out_rate=2".parse().unwrap();
    assert_eq!(simulation.incoming, conditions("loss=5 rate=9"));
    assert_eq!(simulation.outgoing, conditions("rate=2"));
    assert_eq!(simulation.seed, Some(u64::MAX));
}

#[test]
fn an_error_is_one_line_that_names_the_culprit() {
    for (text, culprit) in [
        ("rtt=80, los=5 jitter=1", "los=5"),
        ("wify", "wify"),
        ("mobile rtt=80, wifi", "wifi"),
        ("seed=1.5", "seed=1.5"),
        ("seed=1", "seed=1"),
        ("rtt=80 out_loss = 5 jitter=1", "out_loss = 5"),
        ("wander=20", "wander"),
        ("rtt=fast loss=1", "rtt=fast"),
        ("loss=101 rtt=1", "loss=101"),
        ("loss=-1", "loss=-1"),
        ("loss=0,5 rtt=1", "loss=0,5"),
        ("rtt=", "rtt="),
        ("rtt=2 min", "rtt=2 min"),
        ("rate=5MB/s", "rate=5MB/s"),
        ("rtt=1e999", "rtt=1e999"),
        ("rtt=80 los=5", "los=5"),
        ("rtt\n=\x1b[2J", "rtt\\n=\\u{1b}[2J"),
    ] {
        let message = text.parse::<Conditions>().unwrap_err().to_string();
        assert!(message.contains(&format!("\"{culprit}\"")), "{text:?}: {message}");
        assert!(!message.contains(char::is_control), "{message:?}");
    }
    assert!("x".repeat(1 << 20).parse::<Conditions>().unwrap_err().to_string().len() < 600);
    assert!("loss=2,5".parse::<Conditions>().unwrap_err().to_string().contains("comma"));
}
