//! Taking packets and control commands into the queues.

use super::cargo::{Control, Cut};
use super::stream::{MOST_RELIABLE_FRAGMENTS, Stream};
use super::{Channel, Sender};
use crate::protocol::{Delivery, Metrics, Outgoing, Settings};
use crate::wire::{Body, Kind, Sequence};

const MOST_UNRELIABLE_FRAGMENTS: u32 = 1 << 20;

/// Why a packet was not queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendError {
    NotConnected,
    NoSuchChannel { channels: u8 },
    TooLarge { limit: usize },
}

/// How a packet was queued, and the numbers that its channel has given out since.
#[cfg_attr(not(feature = "capi"), expect(dead_code, reason = "only C programs are told"))]
pub struct Receipt {
    pub is_reliable: bool,
    pub reliable: Sequence,
    pub unreliable: u16,
}

/// A packet with its place in its channel.
pub struct Queued<P> {
    pub packet: P,
    pub cut: Cut,
    /// Its first reliable number, or the last one before it.
    pub reliable: u32,
    pub unreliable: u16,
    pub channel: u8,
    /// The command that it would be if it went whole.
    pub kind: Kind,
}

impl<P: Outgoing> Sender<P> {
    /// Queues the `length` bytes of `packet`, which is dropped if it is refused.
    #[inline(always)]
    pub fn queue(
        &mut self,
        id: u8,
        (packet, length, delivery): (P, usize, Delivery),
        settings: &Settings,
        metrics: &mut Metrics,
    ) -> Result<Receipt, SendError> {
        let queues = &mut self.queues;
        if usize::from(id) >= queues.streams.channels.len() {
            add_channels_through(id, &mut queues.streams.channels);
        }
        let channel = &mut queues.streams.channels[usize::from(id)];
        let stride = metrics.datagram_limit() - settings.overhead() - Kind::Fragment.size();
        let limit = settings.maximum_packet_size;
        // Unreliable numbers do not wrap: a reliable packet starts them afresh.
        let has_number = channel.numbered.1 != u16::MAX;
        let (kind, cut) = match delivery {
            _ if length > stride || length > limit => cut_up(length, stride, limit, delivery, has_number)?,
            Delivery::Unsequenced | Delivery::UnsequencedFragments => {
                (Kind::Unsequenced, Cut::whole(length, Kind::Unsequenced))
            }
            Delivery::Unreliable | Delivery::UnreliableFragments if has_number => {
                (Kind::Unreliable, Cut::whole(length, Kind::Unreliable))
            }
            _ => (Kind::Reliable, Cut::whole(length, Kind::Reliable)),
        };
        let mut reliable = channel.numbered.0;
        if kind == Kind::Reliable {
            channel.numbered = (reliable.wrapping_add(cut.count()), 0);
            reliable = reliable.wrapping_add(1);
            queues.pending.reliable += cut.count() as usize;
        } else {
            channel.numbered.1 += u16::from(kind == Kind::Unreliable);
            queues.pending.other += cut.count() as usize;
        }
        channel.queued += length as u64;
        metrics.add_demand(cut.total_size());
        queues.fresh.push_back(Queued {
            packet,
            cut,
            reliable,
            unreliable: channel.numbered.1,
            channel: id,
            kind,
        });
        let (reliable, unreliable) = (Sequence::of(channel.numbered.0), channel.numbered.1);
        Ok(Receipt { is_reliable: kind == Kind::Reliable, reliable, unreliable })
    }

    /// Queues a reliable command on the control channel.
    pub fn queue_control(&mut self, body: Body<'static>, metrics: &mut Metrics) {
        let control = &mut self.queues.streams.control;
        if matches!(body, Body::BandwidthLimit(_) | Body::ThrottleConfigure(_)) {
            // Receivers apply these in any order, so a resend of the old one could undo the new one.
            if let Some(replaced) = control.cargo_mut().rfind(|earlier| earlier.0.kind() == body.kind()) {
                replaced.0 = Body::Ping;
            }
        }
        self.last_control = self.last_control.wrapping_add(1);
        control.push(Control(body), Cut::whole(0, body.kind()), self.last_control);
        self.queues.pending.other += 1;
        metrics.add_demand(body.kind().size());
    }
}

/// Cuts a packet that is too long for one datagram, unless it is too long altogether.
#[inline(always)]
fn cut_up(
    length: usize,
    stride: usize,
    limit: usize,
    delivery: Delivery,
    has_number: bool,
) -> Result<(Kind, Cut), SendError> {
    let (kind, fragments) = match delivery {
        Delivery::UnreliableFragments | Delivery::UnsequencedFragments if has_number => {
            (Kind::Unreliable, MOST_UNRELIABLE_FRAGMENTS)
        }
        _ => (Kind::Reliable, MOST_RELIABLE_FRAGMENTS),
    };
    let limit = limit.min(stride * fragments as usize);
    if length > limit {
        Err(SendError::TooLarge { limit })
    } else {
        Ok((kind, Cut::fragments(length, stride)))
    }
}

#[cold]
fn add_channels_through<P: Outgoing>(id: u8, channels: &mut Vec<Channel<P>>) {
    let new = || Channel {
        stream: Stream::after(0),
        numbered: (0, 0),
        queued: 0,
        in_backlog: false,
        ignored_resends: 0,
    };
    channels.resize_with(usize::from(id) + 1, new);
}
