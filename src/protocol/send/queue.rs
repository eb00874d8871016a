//! Taking packets and control commands into the queues.

use super::cargo::{Control, Cut};
use super::stream::{MOST_RELIABLE_FRAGMENTS, Stream};
use super::{Channel, Sender};
use crate::protocol::{Delivery, Metrics, Outgoing, Settings};
use crate::wire::{Body, Kind};

const MOST_UNRELIABLE_FRAGMENTS: u32 = 1 << 20;

/// Why a packet was not queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendError {
    NotConnected,
    NoSuchChannel { channels: u8 },
    TooLarge { limit: usize },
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
    #[inline]
    pub fn queue(
        &mut self,
        id: u8,
        (packet, length, delivery): (P, usize, Delivery),
        settings: &Settings,
        metrics: &mut Metrics,
    ) -> Result<(), SendError> {
        let queues = &mut self.queues;
        if usize::from(id) >= queues.streams.channels.len() {
            add_channels_through(id, &mut queues.streams.channels);
        }
        let channel = &mut queues.streams.channels[usize::from(id)];
        let stride = metrics.datagram_limit() - settings.overhead() - Kind::Fragment.size();
        let whole = length <= stride;
        let kind = match delivery {
            Delivery::Unsequenced | Delivery::UnsequencedFragments if whole => Kind::Unsequenced,
            // Unreliable numbers do not wrap: a reliable packet starts them afresh.
            _ if channel.numbered.1 == u16::MAX => Kind::Reliable,
            Delivery::Unreliable if whole => Kind::Unreliable,
            Delivery::UnreliableFragments | Delivery::UnsequencedFragments => Kind::Unreliable,
            _ => Kind::Reliable,
        };
        let fragments =
            if kind == Kind::Reliable { MOST_RELIABLE_FRAGMENTS } else { MOST_UNRELIABLE_FRAGMENTS };
        let limit = settings.maximum_packet_size.min(stride * fragments as usize);
        if length > limit {
            return Err(SendError::TooLarge { limit });
        }

        let cut = Cut { length: length as u32, stride: if whole { 0 } else { stride as u16 } };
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
        metrics.add_demand(cut.total_size(kind));
        queues.fresh_size = queues.fresh_size.wrapping_add(cut.total_size(kind));
        queues.fresh.push_back(Queued {
            packet,
            cut,
            reliable,
            unreliable: channel.numbered.1,
            channel: id,
            kind,
        });
        Ok(())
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
        control.push(Control(body), Cut::NO_PAYLOAD, self.last_control);
        self.queues.pending.other += 1;
        metrics.add_demand(body.kind().size());
    }
}

#[cold]
fn add_channels_through<P: Outgoing>(id: u8, channels: &mut Vec<Channel<P>>) {
    let new = || Channel { stream: Stream::after(0), numbered: (0, 0), queued: 0, in_backlog: false };
    channels.resize_with(usize::from(id) + 1, new);
}
