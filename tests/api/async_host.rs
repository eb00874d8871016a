//! Hosts on Tokio, over loopback.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use enet::{AsyncHost, Config, Delivery, DisconnectReason, Event, Host, Outcome, PeerId, Timeouts};
use futures_core::Stream;
use tokio::time::timeout;

use crate::pair::{address, ms};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

fn host(config: Config) -> AsyncHost {
    AsyncHost::new(Host::server(address("127.0.0.1:0"), config).unwrap()).unwrap()
}

/// Hosts that only datagrams and senders wake.
async fn quiet_pair() -> (AsyncHost, AsyncHost, PeerId) {
    let (mut server, mut client) = (host(Config::default()), host(Config::default()));
    let peer = client.connect(server.local_address().unwrap(), 1, 0).unwrap();
    let connected = async { tokio::join!(stop_pinging(&mut server), stop_pinging(&mut client)) };
    timeout(PATIENCE, connected).await.unwrap();
    let quiet = async {
        while server.next_timeout().min(client.next_timeout()) < Some(PATIENCE) {
            let idle = async { tokio::join!(server.next_event(), client.next_event()) };
            timeout(ms(20), idle).await.unwrap_err();
        }
    };
    timeout(PATIENCE, quiet).await.unwrap();
    (server, client, peer)
}

async fn stop_pinging(host: &mut AsyncHost) {
    let Ok(Event::Connect { peer, .. }) = host.next_event().await else { panic!("no connection") };
    host.peer(peer).unwrap().set_ping_interval(10 * PATIENCE);
    host.flush().unwrap();
}

#[tokio::test]
async fn another_task_sends_and_awaits_the_receipts() {
    let (mut server, mut client, peer) = quiet_pair().await;
    let sender = client.sender();
    tokio::spawn(async move { client.next_event().await });
    let receiving = tokio::spawn(async move {
        for length in [10, 2_000_000, 10] {
            let event = poll_fn(|context| Pin::new(&mut server).poll_next(context)).await;
            assert!(matches!(event, Some(Ok(Event::Receive { data, .. })) if data.len() == length));
        }
        server.flush().unwrap();
        server
    });
    for length in [10, 2_000_000, 10] {
        tokio::time::sleep(ms(20)).await;
        let receipt = sender.send_with_receipt(peer, 0, vec![0; length]).unwrap();
        assert_eq!(timeout(PATIENCE, receipt).await, Ok(Outcome::Acknowledged));
    }
    receiving.await.unwrap();
}

#[tokio::test]
async fn an_idle_host_sleeps_and_a_cancelled_wait_loses_nothing() {
    let (mut server, mut client, peer) = quiet_pair().await;
    let mut polls = 0;
    let counted = poll_fn(|context| {
        polls += 1;
        Pin::new(&mut server).poll_next(context)
    });
    timeout(ms(300), counted).await.unwrap_err();
    assert!(polls <= 3, "{polls}");
    client.send(peer, 0, Delivery::Unreliable, "once").unwrap();
    client.flush().unwrap();
    assert!(matches!(timeout(PATIENCE, server.next_event()).await, Ok(Ok(Event::Receive { .. }))));
}

#[tokio::test]
async fn timers_run_without_any_datagram() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut client =
        host(Config { timeouts: Timeouts { maximum: ms(100), ..Timeouts::default() }, ..Config::default() });
    let peer = client.connect(silent.local_addr().unwrap(), 1, 0).unwrap();
    let started = std::time::Instant::now();
    let event = timeout(PATIENCE, client.next_event()).await.unwrap().unwrap();
    assert_eq!(event, Event::Disconnect { peer, data: 0, reason: DisconnectReason::NeverConnected });
    assert!(started.elapsed() < PATIENCE / 2);
}
