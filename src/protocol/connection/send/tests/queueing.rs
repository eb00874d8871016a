//! From the program's call to commands on the wire, and back to the release of the packet.

use super::{STRIDE, finish};
use crate::protocol::testing::{CHANNELS, CLIENT, DELAY, MTU, Pair, pattern};
use crate::protocol::{Delivery, SendError};
use crate::wire::{Bandwidth, Body, Kind};

/// Whether each packet that the client has released counts as sent.
fn released(pair: &mut Pair) -> Vec<bool> {
    pair.client.collect();
    pair.client.released.drain(..).map(|released| released.sent).collect()
}

#[test]
fn the_delivery_and_the_length_choose_the_command() {
    for (delivery, whole, fragment) in [
        (Delivery::Reliable, Kind::Reliable, Kind::Fragment),
        (Delivery::Unreliable, Kind::Unreliable, Kind::Fragment),
        (Delivery::UnreliableFragments, Kind::Unreliable, Kind::UnreliableFragment),
        (Delivery::Unsequenced, Kind::Unsequenced, Kind::Fragment),
        (Delivery::UnsequencedFragments, Kind::Unsequenced, Kind::UnreliableFragment),
    ] {
        let (mut pair, packets) = (Pair::connected(), [0, STRIDE, STRIDE + 1, 3 * STRIDE].map(pattern));
        packets.iter().for_each(|packet| pair.client.queue(1, packet, delivery));
        pair.run_for(2 * DELAY);
        assert_eq!(
            (pair.sent(CLIENT, whole).len(), pair.sent(CLIENT, fragment).len()),
            (2, 5),
            "{delivery:?}"
        );
        assert_eq!(pair.server.take_received(), packets);
        assert_eq!(released(&mut pair), [true; 4]);
        assert_eq!(pair.client.peer().statistics().bytes_queued, 0);
        assert!(pair.client.peer().sender.is_idle());
    }
}

#[test]
fn small_packets_fill_datagrams_in_the_order_of_the_calls() {
    let mut pair = Pair::connected();
    for index in 0..250 {
        let delivery = if index % 3 == 0 { Delivery::Reliable } else { Delivery::Unreliable };
        pair.client.queue(index % CHANNELS, &[index], delivery);
    }
    pair.step();
    assert_eq!(pair.history.len(), 2);
    assert!(pair.history[0].bytes.len() > MTU as usize - 9);
    pair.run_for(DELAY);
    assert!(pair.server.take_received().concat().into_iter().eq(0..250));
}

#[test]
fn only_a_datagram_that_wants_an_acknowledgement_has_a_stamp() {
    let mut pair = Pair::connected();
    for (delivery, has_stamp) in [(Delivery::Unreliable, false), (Delivery::Reliable, true)] {
        pair.client.queue(0, b"", delivery);
        assert_eq!(pair.client.flush()[0].header().stamp.is_some(), has_stamp);
    }
}

#[test]
fn a_packet_that_cannot_be_sent_is_refused() {
    let mut pair = Pair::connected();
    let calling = pair.call();
    pair.client.settings().maximum_packet_size = 10;
    let mut error = |slot, channel, length| {
        pair.client.send(slot, channel, (Vec::new(), length, Delivery::Reliable)).err()
    };
    assert_eq!(error(calling, 0, 0), Some(SendError::NotConnected));
    assert_eq!(error(0, CHANNELS, 0), Some(SendError::NoSuchChannel { channels: CHANNELS }));
    assert_eq!(error(0, 0, 11), Some(SendError::TooLarge { limit: 10 }));
    assert_eq!(error(0, 0, 10), None);
}

#[test]
fn a_reliable_packet_has_no_more_fragments_than_stock_tells_apart() {
    let mut pair = Pair::connected();
    pair.client.settings().maximum_packet_size = usize::MAX;
    let error = pair.client.send(0, 0, (Vec::new(), 1 << 30, Delivery::Reliable)).err();
    assert_eq!(error, Some(SendError::TooLarge { limit: 32_768 * STRIDE }));
}

#[test]
fn a_packet_goes_reliably_when_the_unreliable_numbers_run_out() {
    for length in [0, 2 * STRIDE] {
        let mut pair = Pair::connected();
        let mut send =
            |length| pair.client.send(0, 0, (Vec::new(), length, Delivery::UnreliableFragments)).unwrap();
        assert!((1..=u16::MAX).all(|number| send(0).unreliable == number));
        assert!(send(length).is_reliable);
        assert_eq!(send(0).unreliable, 1);
    }
}

#[test]
fn bytes_that_the_program_has_cut_off_since_go_as_zeros() {
    let mut pair = Pair::connected();
    pair.client.send(0, 0, (vec![7; 2000], 5000, Delivery::Reliable)).unwrap();
    finish(&mut pair);
    assert_eq!(pair.server.take_received(), [[vec![7; 2000], vec![0; 3000]].concat()]);
}

#[test]
fn fragments_that_were_cut_for_a_larger_mtu_still_arrive() {
    let mut pair = Pair::connected();
    pair.client.queue(0, &pattern(5000), Delivery::Reliable);
    pair.client.with_peer(|peer, _| peer.path.mtu = 600);
    finish(&mut pair);
    assert_eq!(pair.server.take_received(), [pattern(5000)]);
}

#[test]
fn a_setting_that_is_replaced_before_it_arrives_is_resent_as_a_ping() {
    let mut pair = Pair::connected();
    pair.lose_next(1, Kind::BandwidthLimit);
    let [old, new] = [1 << 20, 2 << 20].map(|incoming| Bandwidth { incoming, outgoing: 0 });
    for limits in [old, new] {
        pair.client.with_peer(|peer, _| peer.announce_bandwidth(limits));
        pair.step();
    }
    finish(&mut pair);
    let sent = pair.sent(CLIENT, Kind::BandwidthLimit);
    assert!(sent.iter().map(|sent| sent.1.body).eq([old, new].map(Body::BandwidthLimit)));
    assert_eq!(pair.sent(CLIENT, Kind::Ping)[0].1.sequence, sent[0].1.sequence);
}

#[test]
fn a_reliable_packet_is_released_when_all_of_it_is_acknowledged() {
    let mut pair = Pair::connected();
    pair.lose_next(1, Kind::Fragment);
    pair.client.queue(0, &pattern(3 * STRIDE), Delivery::Reliable);
    assert_eq!(pair.client.peer().statistics().bytes_queued, 3 * STRIDE as u64);
    pair.run_for(2 * DELAY);
    assert_eq!(pair.client.peer().statistics().bytes_in_flight, STRIDE as u64);
    assert_eq!(released(&mut pair), []);
    finish(&mut pair);
    assert_eq!(released(&mut pair), [true]);
}

#[test]
fn a_reset_releases_every_packet_as_not_sent() {
    let mut pair = Pair::connected();
    pair.client.queue(0, b"in flight", Delivery::Reliable);
    pair.client.queue(1, &vec![0; 1 << 20], Delivery::Reliable);
    pair.step();
    pair.client.queue(0, b"queued", Delivery::Unreliable);
    pair.client.reset(0);
    assert_eq!(released(&mut pair), [false; 3]);
}

#[test]
fn the_throttle_drops_whole_unreliable_packets_and_no_reliable_one() {
    let mut pair = Pair::connected();
    pair.client.with_peer(|peer, _| peer.path.throttle.set_limit(15));
    (0..32).for_each(|_| pair.client.queue(0, &pattern(2 * STRIDE), Delivery::UnreliableFragments));
    (0..32).for_each(|_| pair.client.queue(0, b"", Delivery::Reliable));
    finish(&mut pair);
    assert_eq!((pair.server.packets.len(), pair.sent(CLIENT, Kind::UnreliableFragment).len()), (48, 32));
    assert_eq!(pair.client.peer().statistics().packets_throttled, 16);
    assert_eq!(released(&mut pair).iter().filter(|&&sent| !sent).count(), 16);
}

#[test]
fn a_full_socket_costs_unreliable_packets_a_datagram_at_a_time() {
    let mut pair = Pair::connected();
    for delivery in [Delivery::Reliable, Delivery::Unreliable].repeat(3) {
        pair.client.queue(0, &[u8::from(delivery == Delivery::Reliable); 1000], delivery);
    }
    for dropped in [2, 1, 0] {
        assert_eq!(pair.client.drop_unreliable(), dropped > 0);
        assert_eq!(released(&mut pair).len(), dropped);
    }
    pair.client.end_flush();
    finish(&mut pair);
    assert_eq!(pair.server.take_received(), [[1; 1000]; 3]);
    assert_eq!(pair.client.peer().statistics().packets_throttled, 3);
}

#[test]
fn a_reliable_packet_that_a_full_socket_held_back_is_left_for_the_goodbye() {
    let mut pair = Pair::connected();
    pair.client.queue(0, b"kept", Delivery::Reliable);
    pair.client.queue(0, b"dropped", Delivery::Unreliable);
    assert!(pair.client.drop_unreliable());
    assert!(pair.client.peer().sender.has_backlog());
}
