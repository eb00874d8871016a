//! Checksums, compression, the intercept hook and bare datagrams.

use std::sync::mpsc;

use enet::codec::RangeCoder;
use enet::{Checksum, Compressor, Config, Delivery, Host, Verdict};

use crate::pair::{Pair, address};

fn sum(parts: &[&[u8]]) -> u32 {
    parts.iter().copied().flatten().map(|&byte| u32::from(byte)).sum()
}

#[test]
fn a_checksum_keeps_damage_out() {
    for (checksum, expected) in
        [(Some(Checksum::Crc32), "intact"), (Some(Checksum::Custom(sum)), "intact"), (None, "intacT")]
    {
        let mut pair = Pair::apart(Config::default(), Config::default());
        pair.server.host.set_checksum(checksum);
        pair.client.host.set_checksum(checksum);
        pair.connect();
        let mut damage = Some(b'T');
        pair.server.host.set_intercept(move |datagram| {
            if let Some(wrong) = damage.take() {
                *datagram.data.last_mut().unwrap() = wrong;
            }
            Verdict::Pass
        });
        pair.client.send(Delivery::Reliable, "intact");
        pair.run(1000);
        assert_eq!(pair.server.packets(), [expected]);
    }
}

#[test]
fn a_custom_checksum_is_sent_big_endian() {
    let mut pair = Pair::apart(Config::default(), Config::default());
    pair.client.host.set_checksum(Some(Checksum::Custom(|_| 0x0102_0304)));
    pair.call(1, 0);
    pair.client.host.flush().unwrap();
    pair.network.advance_to(enet::Time::NEVER);
    assert_eq!(pair.server.host.transport().take().unwrap().data[4..8], [1, 2, 3, 4]);
}

/// Replaces the zeros at a datagram's end by their count.
struct TrailingZeros;

impl Compressor for TrailingZeros {
    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        let zeros = input.iter().rev().take_while(|&&byte| byte == 0).count();
        let packed = [&input[..input.len() - zeros], &(zeros as u16).to_le_bytes()].concat();
        output.get_mut(..packed.len())?.copy_from_slice(&packed);
        Some(packed.len())
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        let (kept, zeros) = input.split_last_chunk()?;
        let output = output.get_mut(..kept.len() + usize::from(u16::from_le_bytes(*zeros)))?;
        output.fill(0);
        output[..kept.len()].copy_from_slice(kept);
        Some(output.len())
    }
}

#[test]
fn a_compressor_shortens_datagrams() {
    type Make = fn() -> Option<Box<dyn Compressor>>;
    let kinds: [(Make, _); 3] = [
        (|| Some(RangeCoder::new()), 1..200),
        (|| Some(Box::new(TrailingZeros)), 1..50),
        (|| None, 1000..1050),
    ];
    let mut pair = Pair::connected();
    for (make, length) in kinds {
        pair.server.host.set_compressor(make());
        pair.client.host.set_compressor(make());
        let before = pair.network.counters(pair.link).sent_bytes;
        pair.client.send(Delivery::Reliable, vec![0; 1000]);
        pair.run(50);
        assert_eq!(pair.server.packets(), [vec![0; 1000]]);
        assert!(length.contains(&(pair.network.counters(pair.link).sent_bytes - before)));
    }
}

#[test]
fn an_intercept_consumes_datagrams_until_it_is_cleared() {
    let mut pair = Pair::connected();
    pair.server.host.set_intercept(|_| Verdict::Consume);
    pair.client.send(Delivery::Reliable, "late");
    pair.run(500);
    assert_eq!(pair.server.take(), []);
    pair.server.host.clear_intercept();
    pair.run(1000);
    assert_eq!(pair.server.packets(), ["late"]);
}

#[test]
fn a_bare_query_gets_a_bare_reply_beside_the_protocol() {
    let mut pair = Pair::connected();
    pair.server.host.set_intercept(|datagram| {
        if datagram.data != b"who?" {
            return Verdict::Pass;
        }
        *datagram.data = format!("you are {}", datagram.from.ip()).into();
        Verdict::Reply
    });
    let socket = pair.network.bind(address("10.0.0.9:0")).unwrap();
    let mut browser = Host::with_transport(socket, Config::default()).unwrap();
    let (sender, replies) = mpsc::channel();
    browser.set_intercept(move |datagram| {
        sender.send((datagram.from, datagram.data.clone())).unwrap();
        Verdict::Consume
    });
    browser.send_raw(pair.server.address(), b"who?").unwrap();
    pair.client.send(Delivery::Reliable, "undisturbed");
    pair.run(100);
    assert_eq!(browser.service(Default::default()).unwrap(), None);
    assert_eq!(Vec::from_iter(replies.try_iter()), [(pair.server.address(), b"you are 10.0.0.9".to_vec())]);
    assert_eq!(pair.server.packets(), ["undisturbed"]);
}

#[test]
fn an_intercept_may_leave_a_datagram_at_any_length() {
    let mut pair = Pair::connected();
    for verdict in [Verdict::Pass, Verdict::Reply] {
        for length in [0, 1, 1 << 20] {
            pair.server.host.set_intercept(move |datagram| {
                datagram.data.resize(length, 0);
                verdict
            });
            pair.client.send(Delivery::Unsequenced, "mangled");
            pair.run(50);
        }
    }
    pair.server.host.clear_intercept();
    pair.client.send(Delivery::Reliable, "alive");
    pair.run(1000);
    assert_eq!(pair.server.packets(), ["alive"]);
}
