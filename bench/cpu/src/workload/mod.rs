//! The workloads, each written once for every subject. Each returns a cost and checks what arrives.

pub mod crowd;
pub mod memory;
pub mod multitude;
pub mod pair;
pub mod parts;
pub mod threads;

use std::time::{Duration, Instant};

use enet_bench_common::driver::{Event, Host, Library, Mode, Settings, payload};

use crate::parameters::Parameters;

/// Longer than any healthy wait, on a busy machine too.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Workload {
    pub unit: &'static str,
    /// Every parameter that it takes, with its default.
    pub defaults: &'static str,
    pub run: fn(&Setup) -> f64,
}

/// What a workload runs with.
pub struct Setup<'a> {
    pub subject: &'a dyn Library,
    pub stock: &'a dyn Library,
    pub subject_is_ours: bool,
    pub parameters: &'a Parameters,
    /// How long to go on repeating.
    pub duration: Duration,
}

impl<'a> Setup<'a> {
    fn count(&self, name: &str) -> usize {
        let count = self.parameters.get(name);
        assert!(count > 0, "{name} must be at least 1");
        count
    }

    fn size(&self) -> usize {
        let size = self.count("size");
        assert!(payload::SIZES.contains(&size), "size must be in {:?}", payload::SIZES);
        size
    }

    fn mode(&self) -> Mode {
        match self.parameters.get::<String>("mode").as_str() {
            "reliable" => Mode::Reliable,
            "unreliable" => Mode::Unreliable,
            "unsequenced" => Mode::Unsequenced,
            _ => panic!("mode must be reliable, unreliable or unsequenced"),
        }
    }

    fn settings(&self, slots: usize) -> Settings {
        Settings {
            slots,
            any_address: self.parameters.flag("any"),
            checksum: self.parameters.flag("checksum"),
            compress: self.parameters.flag("compress"),
            intercept: self.parameters.flag("intercept"),
            shared_port: self.parameters.flag("sharers").then_some(0),
            ipv6: self.subject_is_ours && self.parameters.flag("ipv6"),
            own_transport: self.subject_is_ours && self.parameters.flag("transport"),
            asynchronous: self.parameters.flag("async"),
        }
    }

    fn subject_host(&self, slots: usize) -> Box<dyn Host + 'a> {
        self.subject.host(self.settings(slots))
    }

    fn other_is_stock(&self) -> bool {
        let other: String = self.parameters.get("other");
        assert!(other == "same" || other == "stock", "other must be same or stock");
        other == "stock"
    }

    /// A one-slot host for the far end.
    fn other_host(&self) -> Box<dyn Host + 'a> {
        let library = if self.other_is_stock() { self.stock } else { self.subject };
        library.host(Settings { shared_port: None, ..self.settings(1) })
    }

    /// Connects `count` far ends to `server`, which gives them its first slots.
    fn clients(&self, server: &mut dyn Host, count: usize) -> Vec<Box<dyn Host + 'a>> {
        let mut clients: Vec<_> = (0..count).map(|_| self.other_host()).collect();
        // More handshakes at once would overflow the server's socket.
        for group in clients.chunks_mut(100) {
            let port = server.port();
            group.iter_mut().for_each(|client| _ = client.connect(port));
            exchange_until(group.len(), server, group, |event| matches!(event, Event::Connect { .. }));
        }
        // At any hiccup of the machine, stock's throttle drops messages and shrinks the window. That would
        // make its figures erratic, and flatter ours.
        for (peer, client) in clients.iter_mut().enumerate() {
            if !self.subject_is_ours {
                server.hold_throttle(peer);
            }
            if !self.subject_is_ours || self.other_is_stock() {
                client.hold_throttle(0);
            }
            drain(&mut **client);
            drain(server);
        }
        clients
    }

    /// The median, in nanoseconds, of the costs that `round` returns in seconds.
    fn median(&self, mut round: impl FnMut() -> f64) -> f64 {
        // Not counted: it grows the heap and the windows.
        round();
        let end = Instant::now() + self.duration;
        let mut costs = vec![round()];
        while Instant::now() < end {
            costs.push(round());
        }
        1e9 * enet_bench_common::spread::median(&costs)
    }
}

fn check_arrivals(arrived: usize, sent: usize) {
    assert!(arrived as f64 >= 0.99 * sent as f64, "only {arrived} of {sent} messages arrived");
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Repeats `step` until it returns true.
fn until(mut step: impl FnMut() -> bool) {
    let start = Instant::now();
    while !step() {
        assert!(start.elapsed() < PATIENCE, "stalled");
    }
}

/// Services `host` until it is quiet, and shows `receive` each message.
fn drain_with(host: &mut dyn Host, mut receive: impl FnMut(&[u8])) -> usize {
    let mut received = 0;
    loop {
        match host.service(0) {
            Some(Event::Receive { data, .. }) => receive(data),
            Some(Event::Connect { peer } | Event::Disconnect { peer }) => panic!("peer {peer} came or went"),
            None => return received,
        }
        received += 1;
    }
}

/// Services `host` until it is quiet, and returns how many messages came.
fn drain(host: &mut dyn Host) -> usize {
    drain_with(host, |data| _ = payload::check(data))
}

/// Services all until each side has had `count` events, which `expected` must accept. Returns the server's seconds.
fn exchange_until(
    count: usize,
    server: &mut dyn Host,
    clients: &mut [Box<dyn Host + '_>],
    expected: fn(&Event) -> bool,
) -> f64 {
    let collect = |host: &mut dyn Host, events: &mut usize| {
        while let Some(event) = host.service(0) {
            assert!(expected(&event), "unexpected {event:?}");
            *events += 1;
        }
    };
    let (mut at_server, mut at_clients, mut spent) = (0, 0, 0.0);
    until(|| {
        clients.iter_mut().for_each(|client| collect(&mut **client, &mut at_clients));
        spent += seconds(|| collect(server, &mut at_server));
        at_server == count && at_clients == count
    });
    spent
}
