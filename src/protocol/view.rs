//! What a program can learn about the engine's state.

use std::time::Duration;

use super::{ChannelStatistics, Engine, Frontend, PeerState, Slot, Statistics};

impl<F: Frontend> Engine<F> {
    #[inline]
    pub fn state(&self, slot: Slot) -> PeerState {
        self.connection(slot).map_or(PeerState::Disconnected, |connection| connection.state())
    }

    pub fn slots(&self) -> usize {
        self.peers.len()
    }

    /// The peers that show as connected.
    pub fn connected_peers(&self) -> usize {
        self.connected
    }

    /// Tells the slot's connections apart.
    pub fn generation(&self, slot: Slot) -> u32 {
        self.peers[slot].generation
    }

    pub fn channel_count(&self, slot: Slot) -> u8 {
        self.connection(slot).map_or(0, |connection| connection.channels)
    }

    pub fn statistics(&self, slot: Slot) -> Option<Statistics> {
        let connection = self.connection(slot)?;
        let (sender, totals) = (&connection.sender, &connection.totals);
        let channels = || (0..connection.channels).map(|channel| sender.channel_statistics(channel));
        Some(Statistics {
            round_trip: Duration::from_micros(sender.round_trip.smoothed()),
            minimum_round_trip: Duration::from_micros(sender.congestion.minimum_round_trip()),
            datagrams_sent: totals.datagrams_sent,
            datagrams_received: totals.datagrams_received,
            bytes_sent: totals.bytes_sent,
            bytes_received: totals.bytes_received,
            commands_acknowledged: totals.commands_acknowledged,
            commands_lost: totals.commands_lost,
            commands_resent: totals.commands_resent,
            commands_repeated: totals.commands_repeated,
            packets_throttled: totals.packets_throttled,
            bytes_queued: channels().map(|channel| channel.bytes_queued).sum(),
            bytes_in_flight: channels().map(|channel| channel.bytes_in_flight).sum(),
            congestion_window: sender.congestion.window() as u64,
        })
    }

    pub fn channel_statistics(&self, slot: Slot, channel: u8) -> Option<ChannelStatistics> {
        let connection = self.connection(slot).filter(|connection| channel < connection.channels)?;
        Some(connection.sender.channel_statistics(channel))
    }
}

#[cfg(feature = "capi")]
pub use internals::Queue;

/// The details that ENet's structs show, beyond what the Rust interface does.
#[cfg(feature = "capi")]
mod internals {
    use super::{Engine, Frontend, Slot};
    use crate::Time;
    use crate::protocol::connection::Phase;
    use crate::wire::{NO_PEER, Sequence};

    /// One of a peer's queues of commands.
    #[derive(Clone, Copy)]
    pub enum Queue {
        Acknowledgements,
        InFlight,
        UnsentReliable,
        UnsentOther,
        Delivered,
    }

    /// A peer's identifiers and counters.
    pub struct Identity {
        pub remote_slot: u16,
        pub connect_id: u32,
        pub incoming_session: u8,
        pub outgoing_session: u8,
        pub event_data: u32,
        pub last_control: Sequence,
        pub newest_unsequenced_in: Sequence,
        pub newest_unsequenced_out: Sequence,
    }

    impl<F: Frontend> Engine<F> {
        /// A peer whose view has changed since it was last given here.
        #[inline]
        pub fn take_changed(&mut self) -> Option<Slot> {
            self.changed.pop_first()
        }

        /// The connected peers that limit what we send them.
        pub fn limited_peers(&self) -> usize {
            self.limited
        }

        /// When the bandwidth interval began, and whether limits will be announced at its end.
        pub fn bandwidth_interval(&self) -> (Time, bool) {
            (self.allocator.epoch, self.allocator.is_stale)
        }

        #[inline]
        pub fn queue_length(&self, slot: Slot, queue: Queue) -> usize {
            self.connection(slot).map_or(0, |connection| match queue {
                Queue::Acknowledgements => connection.acks.len() - connection.acks_sent,
                Queue::InFlight => connection.sender.commands_in_flight(),
                Queue::UnsentReliable => connection.sender.pending().reliable,
                Queue::UnsentOther => connection.sender.pending().other,
                Queue::Delivered => connection.receiver.waiting.ready(),
            })
        }

        #[inline]
        pub fn waiting_bytes(&self, slot: Slot) -> usize {
            self.connection(slot).map_or(0, |connection| connection.receiver.waiting.bytes())
        }

        /// The channels that may have delivered since the last call, each with its last packet's two numbers.
        pub fn take_delivered(&mut self, slot: Slot) -> impl Iterator<Item = (usize, (Sequence, u16))> {
            self.peers[slot].connection.iter_mut().flat_map(|connection| connection.receiver.take_delivered())
        }

        #[inline]
        pub fn identity(&self, slot: Slot) -> Identity {
            let (peer, connection) = (&self.peers[slot], self.connection(slot));
            Identity {
                remote_slot: connection.map_or(NO_PEER, |connection| connection.remote_slot),
                connect_id: connection.map_or(0, |connection| connection.connect_id),
                incoming_session: peer.incoming_session,
                outgoing_session: peer.outgoing_session,
                event_data: connection.map_or(0, |connection| match connection.phase {
                    Phase::Closed(_) if !connection.lingers => connection.closing_data,
                    _ => connection.event_data,
                }),
                last_control: Sequence::of(connection.map_or(0, |connection| connection.sender.last_control)),
                newest_unsequenced_in: connection
                    .and_then(|connection| connection.receiver.unsequenced.newest())
                    .unwrap_or_default(),
                newest_unsequenced_out: connection
                    .map_or(Sequence(0), |connection| connection.sender.last_unsequenced),
            }
        }
    }
}
