//! One end of one connection: what it sends, and the checks on what it receives.

use std::collections::BTreeSet;
use std::sync::Arc;

use enet::net::Transport;
use enet::{Bytes, Delivery, Peer};
use fastrand::Rng;

pub const CHANNELS: usize = 3;
const LABEL: usize = 8;
const DELIVERIES: [Delivery; 4] =
    [Delivery::Reliable, Delivery::Unreliable, Delivery::UnreliableFragments, Delivery::Unsequenced];

/// A packet whose release can be seen.
struct Counted {
    bytes: Vec<u8>,
    _alive: Arc<()>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// The packets on one channel in one direction.
#[derive(Clone, Copy, Default)]
struct Count {
    all: u8,
    reliable: u8,
}

pub struct Conversation {
    /// Tells this connection's packets from any other's.
    pub id: u32,
    to_send: u8,
    sent: [Count; CHANNELS],
    received: [Count; CHANNELS],
    unsequenced: BTreeSet<(u8, u8)>,
    /// The channels whose last packet has arrived.
    complete: usize,
    packets: Arc<()>,
}

impl Conversation {
    pub fn new(id: u32, random: &mut Rng) -> Self {
        let to_send = CHANNELS as u8 + if random.u8(..50) == 0 { random.u8(..200) } else { random.u8(..12) };
        let (sent, received, unsequenced, complete, packets) = Default::default();
        Self { id, to_send, sent, received, unsequenced, complete, packets }
    }

    pub fn has_sent_all(&self) -> bool {
        self.to_send == 0
    }

    pub fn has_received_all(&self) -> bool {
        self.complete == CHANNELS
    }

    pub fn assert_released(&self) {
        assert_eq!(Arc::strong_count(&self.packets), 1, "connection {} left packets behind", self.id);
    }

    /// Sends the next few packets. The last on each channel is reliable, and says that it is the last.
    pub fn speak(&mut self, peer: &mut Peer<'_, impl Transport>, random: &mut Rng) {
        for _ in 0..random.u8(..8).min(self.to_send) {
            self.to_send -= 1;
            let is_last = usize::from(self.to_send) < CHANNELS;
            let (channel, kind) = if is_last {
                (self.to_send, 0)
            } else {
                (random.u8(..CHANNELS as u8), random.u8(..6).saturating_sub(2))
            };
            let delivery = DELIVERIES[usize::from(kind)];
            let may_fragment = matches!(delivery, Delivery::Reliable | Delivery::UnreliableFragments);
            let length =
                if may_fragment && random.u8(..12) == 0 { random.usize(..6000) } else { random.usize(..60) };

            let count = &mut self.sent[usize::from(channel)];
            count.all += 1;
            count.reliable += u8::from(delivery == Delivery::Reliable);
            let mut bytes = self.id.to_le_bytes().to_vec();
            bytes.extend([channel | u8::from(is_last) << 7, kind, count.all, count.reliable]);
            bytes.extend(filler(count.all, length));
            peer.send(
                channel,
                delivery,
                Bytes::from_owner(Counted { bytes, _alive: Arc::clone(&self.packets) }),
            )
            .unwrap();
        }
    }

    pub fn hear(&mut self, channel: u8, packet: &[u8]) {
        let (id, (label, rest)) = (self.id, packet.split_first_chunk::<LABEL>().unwrap());
        let [from @ .., marked_channel, kind, all, reliable] = *label;
        assert_eq!((u32::from_le_bytes(from), marked_channel & 0x7F), (id, channel), "a packet strayed");
        assert!(filler(all, rest.len()).eq(rest.iter().copied()), "connection {id} damaged a packet");

        let (delivery, count) = (DELIVERIES[usize::from(kind)], &mut self.received[usize::from(channel)]);
        if delivery == Delivery::Unsequenced {
            return assert!(self.unsequenced.insert((channel, all)), "connection {id} repeated a packet");
        }
        count.reliable += u8::from(delivery == Delivery::Reliable);
        assert_eq!(reliable, count.reliable, "connection {id} lost, repeated or overtook a reliable packet");
        assert!(std::mem::replace(&mut count.all, all) < all, "connection {id} delivered out of order");
        self.complete += usize::from(marked_channel >> 7);
    }
}

fn filler(number: u8, length: usize) -> impl Iterator<Item = u8> {
    (0..length).map(move |index| (index % 251) as u8 ^ number)
}
