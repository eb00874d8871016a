//! Encrypted connections on virtual time, with someone on the wire.

mod floods;
mod handshakes;
mod roaming;
mod traffic;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::{Encryption, Key, Security};
use crate::protocol::testing::{Pair, TestHost};

const STRANGER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(198, 51, 100, 9)), 9000);

fn seeded(bytes: &mut [u8]) -> bool {
    thread_local! {
        static RANDOM: std::cell::RefCell<fastrand::Rng> = fastrand::Rng::with_seed(1).into();
    }
    RANDOM.with_borrow_mut(|random| random.fill(bytes));
    true
}

fn secret(byte: u8) -> Encryption {
    Encryption { secret: Some(Key([byte; 32])), ..Encryption::default() }
}

fn private_key(byte: u8) -> Encryption {
    Encryption { private_key: Some(Key([byte; 32])), ..Encryption::default() }
}

fn server_key(byte: u8) -> Encryption {
    Encryption { server_key: Key([byte; 32]).public().ok(), ..Encryption::default() }
}

/// A client's keys and a server's that go together, for each Noise pattern.
fn matching_keys() -> [(Encryption, Encryption); 3] {
    let with_secret = |keys| Encryption { secret: secret(1).secret, ..keys };
    [
        (secret(1), secret(1)),
        (server_key(2), private_key(2)),
        (with_secret(server_key(2)), with_secret(private_key(2))),
    ]
}

fn give(host: &mut TestHost, keys: Encryption) {
    Security::configure(&mut host.context.security, keys, seeded).unwrap();
}

fn pair_with((client, server): (Encryption, Encryption)) -> Pair {
    let mut pair = Pair::new();
    give(&mut pair.client, client);
    give(&mut pair.server, server);
    pair
}

fn connected() -> Pair {
    let mut pair = pair_with((secret(1), secret(1)));
    pair.connect();
    pair.history.clear();
    pair
}

/// The one datagram that `host` has to send.
#[track_caller]
fn only_datagram(host: &mut TestHost) -> Vec<u8> {
    let [datagram] = host.flush().try_into().expect("there should be one datagram");
    datagram.bytes
}

/// `datagram` with each bit changed in turn, cut to each shorter length, and with a byte added.
fn damaged(datagram: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let flipped = (0..8 * datagram.len()).map(|bit| {
        let mut copy = datagram.to_vec();
        copy[bit / 8] ^= 1 << (bit % 8);
        copy
    });
    flipped
        .chain((0..datagram.len()).map(|length| datagram[..length].to_vec()))
        .chain([[datagram, &[0]].concat()])
}

fn contains(datagram: &[u8], bytes: &[u8]) -> bool {
    datagram.windows(bytes.len()).any(|window| window == bytes)
}
