//! What a program can learn of a connection, and that a simulation tells the same each time.

use std::sync::mpsc;

use enet::net::Transport;
use enet::net::sim::Network;
use enet::{Config, Delivery, Error, Event, Host, Timeouts};

use crate::pair::{Pair, address, ms};

#[test]
fn a_receiver_sees_a_large_packet_grow() {
    let mut pair = Pair::connected();
    pair.impair("rate=8mbit loss=2");
    pair.client.send(Delivery::Reliable, vec![0; 1_000_000]);
    let progress = |pair: &Pair, channel| {
        let figures = pair.server.host.channel_statistics(pair.server.id(), channel).unwrap();
        (figures.incoming_received, figures.incoming_length)
    };
    let mut seen = Vec::new();
    while pair.server.events.is_empty() {
        seen.push(progress(&pair, 0));
        assert_eq!(progress(&pair, 1), (0, 0));
        pair.run(50);
    }
    seen.dedup();
    assert!(seen.len() > 10 && seen.is_sorted(), "{seen:?}");
    assert!(seen[1..].iter().all(|&(received, length)| received < length && length == 1_000_000));
    assert_eq!(progress(&pair, 0), (0, 0));
}

#[test]
fn the_maximum_unfragmented_size_is_exact() {
    let mut pair = Pair::with(Config { mtu: 1000, ..Config::default() }, Config::default());
    let size = pair.client.peer().maximum_unfragmented_size();
    pair.client.send(Delivery::Unreliable, vec![0; size]);
    pair.client.send(Delivery::Unreliable, vec![0; size + 1]);
    pair.run(100);
    let deliveries = pair.server.take().into_iter().map(|event| match event {
        Event::Receive { delivery, .. } => delivery,
        other => panic!("{other:?}"),
    });
    assert!(deliveries.eq([Delivery::Unreliable, Delivery::Reliable]));
}

#[test]
fn jitter_and_recent_loss_follow_the_link() {
    let mut pair = Pair::connected();
    let mut play = |link: &str, seconds: u64| {
        pair.impair(link);
        for _ in 0..seconds * 50 {
            pair.client.send(Delivery::Reliable, "move");
            pair.run(20);
        }
        pair.client.host.statistics(pair.client.id()).unwrap()
    };
    let calm = play("", 40);
    assert!(calm.jitter <= ms(1) && calm.recent_loss() == 0.0, "{calm:?}");
    let rough = play("loss=10 jitter=10", 15);
    assert!(
        rough.jitter > ms(2) && (0.1..0.3).contains(&rough.recent_loss()) && rough.loss() < 0.1,
        "{rough:?}"
    );
    let mended = play("", 30);
    assert!(mended.recent_loss() < 0.01 && mended.loss() > 0.02, "{mended:?}");
}

#[test]
fn the_address_is_known_at_the_disconnect_event() {
    let mut pair = Pair::connected();
    let (first, at) = (pair.server.id(), pair.client.address());
    pair.client.peer().disconnect(0).unwrap();
    pair.run(100);
    let guest = pair.guest("10.0.0.3:1", 1);
    let second = pair.server.id();
    assert_eq!(first.index(), second.index());
    assert_eq!([first, second].map(|peer| pair.server.host.address_of(peer).unwrap()), [at, guest.address()]);
    assert!(matches!(pair.server.host.statistics(first), Err(Error::StalePeer)));
    assert!(matches!(pair.client.host.address_of(first), Err(Error::StalePeer)));
    pair.server.peer().reset();
    assert!(matches!(pair.server.host.address_of(first), Err(Error::StalePeer)));
}

#[test]
fn configured_timeouts_end_calls_and_connections() {
    let timeouts = Timeouts { minimum: ms(1000), maximum: ms(1000), ..Timeouts::default() };
    let config = Config { timeouts, ..Config::default() };
    let mut pair = Pair::with(config, config);
    pair.impair("loss=100");
    pair.run(3000);
    assert_eq!((pair.server.take().len(), pair.client.take().len()), (1, 1));
    pair.call(1, 0);
    assert!((ms(1000)..ms(2000)).contains(&pair.wait_for_client()));
}

#[test]
fn one_seed_gives_the_same_datagrams() {
    let run = |seed| {
        let (network, (sent, datagrams)) = (Network::new(seed), mpsc::channel());
        network.set_filter(move |datagram| sent.send(datagram.data.clone()).is_ok());
        // A box must pass on the clock and the random numbers too.
        let mut hosts = ["10.0.0.1:1", "10.0.0.2:2"].map(|at| {
            let transport: Box<dyn Transport> = Box::new(network.bind(address(at)).unwrap());
            Host::with_transport(transport, Config::default()).unwrap()
        });
        hosts[1].connect(address("10.0.0.1:1"), 1, 0).unwrap();
        (0..100).for_each(|turn| _ = hosts[turn % 2].service(ms(10)).unwrap());
        assert_eq!(hosts[0].peers().len(), 1);
        datagrams.try_iter().collect::<Vec<_>>()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn threads_can_read_a_host_together() {
    let mut pair = Pair::connected();
    let count = std::cell::Cell::new(0);
    pair.server.host.set_intercept(move |_| {
        count.set(count.get() + 1);
        enet::Verdict::Pass
    });
    let read = || pair.server.host.statistics(pair.server.id()).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(read).join().unwrap()), read());
}
