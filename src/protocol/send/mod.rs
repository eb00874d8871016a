//! A connection's outgoing side: queues, the order of sending, and loss recovery.

mod cargo;
mod fill;
mod flight;
mod queue;
mod recovery;
mod refusal;
mod repeats;
mod stream;

use std::collections::VecDeque;

use cargo::Control;
pub use fill::Window;
use flight::Flight;
use queue::Queued;
pub use queue::{Receipt, SendError};
pub use recovery::Acknowledged;
use recovery::Recovery;
use repeats::Repeats;
use stream::{Sent, Stream};

use super::congestion::Congestion;
use super::rtt::RoundTrip;
use super::trim::Trim;
use super::{ChannelStatistics, Outgoing, Released};
use crate::Time;
use crate::wire::{CONTROL_CHANNEL, Sequence, Writer};

/// One channel's outgoing state.
struct Channel<P> {
    stream: Stream<P>,
    /// The numbers given to the last reliable command, and to the last unreliable packet since.
    numbered: (u32, u16),
    /// Payload bytes of any kind that have not been sent.
    queued: u64,
    in_backlog: bool,
    /// How often its oldest command was resent since its last acknowledgement, while another channel was
    /// amid the fragments of a packet.
    ignored_resends: u8,
}

/// The reliable streams, addressed by channel number.
struct Streams<P> {
    /// Grows to the highest channel used.
    channels: Vec<Channel<P>>,
    control: Stream<Control>,
}

impl<P: Outgoing> Streams<P> {
    fn command(&mut self, channel: u8, sequence: u32) -> Option<&mut Sent> {
        match channel {
            CONTROL_CHANNEL => self.control.command(sequence),
            _ => self.channels[usize::from(channel)].stream.command(sequence),
        }
    }

    fn write_again(&self, channel: u8, sequence: u32, out: &mut Writer<'_>) {
        match channel {
            CONTROL_CHANNEL => self.control.write_again(channel, sequence, out),
            _ => self.channels[usize::from(channel)].stream.write_again(channel, sequence, out),
        }
    }
}

/// Counts of commands that wait to be sent or resent.
#[derive(Clone, Copy, Default)]
pub struct Pending {
    /// Of reliable packets.
    pub reliable: usize,
    /// Of unreliable packets, and control commands.
    pub other: usize,
}

impl Pending {
    fn of_reliable(&mut self, channel: u8) -> &mut usize {
        if channel == CONTROL_CHANNEL { &mut self.other } else { &mut self.reliable }
    }
}

/// Everything that is queued or in flight.
struct Queues<P> {
    /// Packets that no transmission has looked at yet, in the order of the calls.
    fresh: VecDeque<Queued<P>>,
    /// How many fragments of the front one have left, if it is unreliable.
    fragments_sent: u32,
    /// The channel whose reliable packet is leaving in the order of the calls.
    in_turn: Option<u8>,
    /// Channels whose reliable packets had to wait. They take turns.
    backlog: VecDeque<u8>,
    /// What the front one has sent in this turn.
    turn_size: usize,
    /// Commands to resend, by channel and number. Some may have been acknowledged since.
    lost: VecDeque<(u8, u32)>,
    /// Those of them whose channel the receiver refuses for now.
    set_aside: Vec<(u8, u32)>,
    streams: Streams<P>,
    flight: Flight,
    /// The bytes of packets that the receiver may have started on, but cannot deliver yet.
    committed: usize,
    pending: Pending,
}

impl<P: Outgoing> Queues<P> {
    fn after(last_control: u32) -> Self {
        Self {
            fresh: VecDeque::new(),
            fragments_sent: 0,
            in_turn: None,
            backlog: VecDeque::new(),
            turn_size: 0,
            lost: VecDeque::new(),
            set_aside: Vec::new(),
            streams: Streams { channels: Vec::new(), control: Stream::after(last_control) },
            flight: Flight::default(),
            committed: 0,
            pending: Pending::default(),
        }
    }
}

pub struct Sender<P> {
    queues: Queues<P>,
    /// The number of the last control command queued.
    pub last_control: u32,
    /// The number of the last unsequenced packet sent.
    pub last_unsequenced: Sequence,
    pub round_trip: RoundTrip,
    pub congestion: Congestion,
    pub recovery: Recovery,
    repeats: Repeats,
}

impl<P: Outgoing> Sender<P> {
    pub fn new(now: Time) -> Self {
        Self {
            queues: Queues::after(0),
            last_control: 0,
            last_unsequenced: Sequence(0),
            round_trip: RoundTrip::new(),
            congestion: Congestion::new(now),
            recovery: Recovery::new(now),
            repeats: Repeats::default(),
        }
    }

    pub fn pending(&self) -> Pending {
        self.queues.pending
    }

    pub fn commands_in_flight(&self) -> usize {
        self.queues.flight.commands
    }

    /// Whether nothing is queued or unacknowledged.
    pub fn is_idle(&self) -> bool {
        self.pending().reliable + self.pending().other + self.commands_in_flight() == 0
    }

    /// Whether a reliable packet was held back by an earlier transmission.
    pub fn has_backlog(&self) -> bool {
        !self.queues.backlog.is_empty()
    }

    /// When the pacer next lets data go that it is holding back.
    pub fn pacing_deadline(&self, datagram_size: usize) -> Time {
        self.congestion.deadline(self.queues.flight.bytes, datagram_size)
    }

    /// Whether every control command has been acknowledged.
    pub fn control_is_settled(&self) -> bool {
        self.queues.streams.control.is_empty()
    }

    pub fn channel_statistics(&self, channel: u8) -> ChannelStatistics {
        self.queues.streams.channels.get(usize::from(channel)).map_or_else(
            ChannelStatistics::default,
            |channel| ChannelStatistics {
                bytes_queued: channel.queued,
                bytes_in_flight: channel.stream.in_flight as u64,
            },
        )
    }

    /// Drops the packets that no transmission has looked at. Nothing may be queued afterwards.
    pub fn discard_fresh(&mut self, released: &mut Vec<Released<P>>) {
        released.extend(
            self.queues.fresh.drain(..).map(|queued| Released { packet: queued.packet, sent: false }),
        );
    }

    /// Drops all that is queued or in flight.
    pub fn discard(&mut self, released: &mut Vec<Released<P>>) {
        for channel in std::mem::take(&mut self.queues.streams.channels) {
            released.extend(channel.stream.into_cargo().map(|packet| Released { packet, sent: false }));
        }
        self.discard_fresh(released);
        self.queues = Queues::after(self.last_control);
        self.repeats.candidates.clear();
        self.recovery.probes = 0;
        self.congestion.on_sent(0, false);
    }

    pub fn trim(&mut self, recent: usize) {
        let queues = &mut self.queues;
        queues.fresh.trim(recent);
        queues.lost.trim(recent);
        queues.flight.trim(recent + 1);
        queues.set_aside.shrink_to_fit();
        queues.streams.control.trim(1);
        queues.streams.channels.iter_mut().for_each(|channel| channel.stream.trim(recent));
    }
}
