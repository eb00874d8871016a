//! Channels whose commands do not get through while others do.

use super::{STRIDE, finish, has_data_on};
use crate::protocol::testing::{CLIENT, Pair, pattern};
use crate::protocol::{Delivery, DisconnectReason, MILLISECOND, Micros, SECOND};
use crate::wire::Kind;

/// Sends a small packet on channel 1 in every frame, for `duration` or until the connection ends.
fn play(pair: &mut Pair, duration: Micros) {
    let end = pair.now.plus_micros(duration);
    while pair.now < end && pair.client.disconnects.is_empty() {
        pair.client.queue(1, b"input", Delivery::Reliable);
        pair.run_for(50 * MILLISECOND);
    }
}

/// Hosts on a path that has dropped all of a download on channel 0 for three seconds.
fn stuck() -> Pair {
    let mut pair = Pair::connected();
    pair.set_filter(|datagram| !has_data_on(datagram, 0));
    pair.client.queue(0, &pattern(10 * STRIDE), Delivery::Reliable);
    play(&mut pair, 3 * SECOND);
    pair.history.clear();
    pair
}

#[test]
fn a_stuck_channel_sends_only_its_oldest_command_and_seldom() {
    let mut pair = stuck();
    pair.client.queue(0, &pattern(2 * STRIDE), Delivery::Reliable);
    play(&mut pair, 3 * SECOND);
    let commands = pair.history.iter().flat_map(|datagram| datagram.commands());
    let sent =
        Vec::from_iter(commands.filter(|command| command.channel == 0).map(|command| command.sequence.0));
    assert!((5..=7).contains(&sent.len()) && sent.iter().all(|&sequence| sequence == 1), "{sent:?}");
}

#[test]
fn a_stuck_channel_goes_on_when_the_path_mends() {
    let mut pair = stuck();
    pair.set_filter(|_| true);
    play(&mut pair, SECOND);
    assert!(pair.server.take_received().contains(&pattern(10 * STRIDE)));
    play(&mut pair, 31 * SECOND);
    assert!(pair.client.disconnects.is_empty());
}

#[test]
fn a_channel_that_stays_stuck_ends_the_connection() {
    let mut pair = stuck();
    play(&mut pair, 7 * SECOND);
    assert!(pair.client.disconnects.is_empty());
    play(&mut pair, 21 * SECOND);
    assert_eq!(pair.client.disconnects, [(0, 0, DisconnectReason::TimedOut)]);
}

#[test]
fn channels_that_the_receiver_refuses_give_way_to_the_packet_that_fills_it() {
    let (mut pair, packet) = (Pair::new(), pattern(200 * STRIDE));
    pair.server.settings().bandwidth.incoming = 1 << 17;
    pair.server.settings().maximum_waiting_data = packet.len();
    pair.connect();
    (0..4).for_each(|channel| pair.client.queue(channel, &packet, Delivery::Reliable));
    finish(&mut pair);
    assert_eq!(pair.server.take_received(), [&packet[..]; 4]);
    let resends = pair.client.peer().statistics().commands_resent;
    assert!(resends < 100, "{resends} resends for 800 fragments");
}

#[test]
fn a_refused_channel_resends_only_its_oldest_command_until_that_is_taken() {
    let mut pair = Pair::connected();
    pair.set_filter(|datagram| !has_data_on(datagram, 1));
    (0..2).for_each(|_| pair.client.queue(1, &pattern(STRIDE), Delivery::Reliable));
    pair.client.queue(0, &vec![0; 2 << 20], Delivery::Reliable);
    let copies = |pair: &Pair, sequence| {
        pair.sent(CLIENT, Kind::Reliable).iter().filter(|(_, command)| command.sequence.0 == sequence).count()
    };
    pair.run_until(|pair| copies(pair, 1) == 5 || pair.now.micros_since(pair.history[0].sent_at) > SECOND);
    assert_eq!((copies(&pair, 1), copies(&pair, 2)), (5, 3));
    pair.set_filter(|_| true);
    finish(&mut pair);
    assert_eq!(pair.server.packets.len(), 3);
}
