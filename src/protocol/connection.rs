//! The state of one connection.

use std::net::{IpAddr, SocketAddr};

use super::receive::Receiver;
use super::send::Sender;
use super::statistics::Totals;
use super::trim::Trim;
use super::{DisconnectReason, Frontend, Metrics, Released, Settings};
use crate::Time;
use crate::wire::{Bandwidth, NO_PEER, Sequence, Stamp, ThrottleSettings};

/// Where a peer stands, as its program sees it. The numbers are ENet's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerState {
    /// There is no connection.
    Disconnected = 0,
    /// We have called, and wait for the answer.
    Connecting = 1,
    /// We have answered a call, and wait for the caller to confirm.
    AcknowledgingConnect = 2,
    /// A caller has connected, and the event has not been collected.
    ConnectionPending = 3,
    /// Our call has succeeded, and the event has not been collected.
    ConnectionSucceeded = 4,
    /// Packets can be sent and received.
    Connected = 5,
    /// We will disconnect once all that is queued has arrived.
    DisconnectLater = 6,
    /// We have asked to disconnect, and wait for the confirmation.
    Disconnecting = 7,
    /// The connection is over, and the event has not been collected.
    Zombie = 9,
}

impl PeerState {
    /// Whether the peer counts among a host's connected ones.
    pub fn is_connected(self) -> bool {
        matches!(self, Self::Connected | Self::DisconnectLater)
    }
}

/// Where a connection stands with the remote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// With the throttle settings that the answer must echo.
    Calling(ThrottleSettings),
    Answering {
        since: Time,
    },
    Open,
    /// Sending what is queued before closing.
    Finishing,
    Closing,
    Closed(DisconnectReason),
}

/// What is known of a later connection from the remote's same slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Successor {
    None,
    /// It has called, unless that was a replay. A handshake or disconnect meant for this one would end it.
    Calling,
    /// It is open, and might take anything meant for this one as its own.
    Confirmed,
}

/// An acknowledgement that we owe.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct OwedAck {
    pub sequence: Sequence,
    pub stamp: Stamp,
    pub channel: u8,
}

/// What a connection borrows from its host for one operation.
pub struct Context<'a, P> {
    pub now: Time,
    /// That on the program's clock.
    pub clock: u32,
    pub settings: Settings,
    pub metrics: &'a mut Metrics,
    pub released: &'a mut Vec<Released<P>>,
}

impl<P> Context<'_, P> {
    /// `time` on the program's clock.
    pub fn clock_at(&self, time: Time) -> u32 {
        self.clock.wrapping_add(time.as_millis().wrapping_sub(self.now.as_millis()) as u32)
    }
}

pub struct Connection<F: Frontend> {
    pub phase: Phase,
    /// Whether we called.
    pub is_caller: bool,
    /// Whether the handshake was completed.
    pub was_established: bool,
    /// Whether the program has had the connect event.
    pub is_announced: bool,
    /// Whether a closed connection still shows as connected, because its last packets came with the close.
    pub lingers: bool,
    pub successor: Successor,
    /// Whether it is the successor of another.
    pub has_predecessor: bool,
    /// How the host counts it: as connected, and as limiting what we send.
    pub counted: (bool, bool),
    pub remote_slot: u16,
    pub connect_id: u32,
    pub channels: u8,
    /// The data of the connect event, or of the disconnect that waits for the queues to empty.
    pub event_data: u32,
    /// The data of the disconnect event.
    pub closing_data: u32,
    /// Our address that the remote called.
    pub local: Option<IpAddr>,
    /// The remote's address when it was entered in the host's directory.
    pub listed_as: Option<SocketAddr>,
    /// The limits that the remote was last told after the handshake.
    pub told_bandwidth: Option<Bandwidth>,
    /// Whether throttle settings were made during the handshake, which the remote must hear of afterwards.
    pub throttle_untold: bool,
    /// The remote's newest control command, and those that last set its bandwidth and its throttle.
    pub control_seen: [u64; 3],
    pub acks: Vec<OwedAck>,
    /// How many of them have left.
    pub acks_sent: usize,
    pub sender: Sender<F::Outgoing>,
    pub receiver: Receiver<F::Incoming>,
    pub totals: Totals,
    /// About how many packets and fragments have passed since the queues were last trimmed. Pings do not count.
    pub activity: usize,
}

impl<F: Frontend> Connection<F> {
    pub fn new(now: Time, phase: Phase, connect_id: u32, channels: u8) -> Box<Self> {
        Box::new(Self {
            phase,
            is_caller: matches!(phase, Phase::Calling(_)),
            was_established: false,
            is_announced: false,
            lingers: false,
            successor: Successor::None,
            has_predecessor: false,
            counted: (false, false),
            remote_slot: NO_PEER,
            connect_id,
            channels,
            event_data: 0,
            closing_data: 0,
            local: None,
            listed_as: None,
            told_bandwidth: None,
            throttle_untold: false,
            // A lap ahead, so that numbers from before the first stay positive.
            control_seen: [1 << 16, 0, 0],
            acks: Vec::new(),
            acks_sent: 0,
            sender: Sender::new(now),
            receiver: Receiver::new(),
            totals: Totals::default(),
            activity: 0,
        })
    }

    #[inline]
    pub fn state(&self) -> PeerState {
        match self.phase {
            Phase::Open if self.is_announced => PeerState::Connected,
            Phase::Calling(_) => PeerState::Connecting,
            Phase::Answering { .. } => PeerState::AcknowledgingConnect,
            _ if self.awaits_announcement() && self.is_caller => PeerState::ConnectionSucceeded,
            _ if self.awaits_announcement() => PeerState::ConnectionPending,
            Phase::Finishing => PeerState::DisconnectLater,
            Phase::Closing => PeerState::Disconnecting,
            Phase::Closed(_) if !self.lingers => PeerState::Zombie,
            Phase::Open | Phase::Closed(_) => PeerState::Connected,
        }
    }

    #[inline]
    pub fn awaits_announcement(&self) -> bool {
        self.was_established && !self.is_announced
    }

    /// Whether packets flow in either direction.
    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Finishing)
    }

    /// Whether what it sends would harm its successor.
    #[inline]
    pub fn is_muted(&self) -> bool {
        self.successor == Successor::Confirmed || (self.successor == Successor::Calling && !self.is_open())
    }

    #[inline]
    pub fn has_event(&self) -> bool {
        self.receiver.waiting.ready() > 0
            || self.awaits_announcement()
            || matches!(self.phase, Phase::Closed(_))
    }

    /// The next packet for the program, which must have had the connect event first.
    #[inline(always)]
    pub fn collect(&mut self) -> Option<(F::Incoming, u8)> {
        if self.is_announced { self.receiver.waiting.collect() } else { None }
    }

    pub fn forget_acks(&mut self) {
        self.acks.clear();
        self.acks_sent = 0;
    }

    /// Drops all packets and commands in both directions, and the channels with them.
    pub fn discard(&mut self, context: &mut Context<'_, F::Outgoing>) {
        self.sender.discard(context.released);
        self.receiver = Receiver::new();
        self.forget_acks();
        self.channels = 0;
        context.metrics.reliable_in_transit = 0;
    }

    /// Gives back the memory that the traffic since the last call did not need.
    pub fn trim(&mut self) {
        let recent = std::mem::take(&mut self.activity);
        self.acks.trim(recent + 1);
        self.sender.trim(recent);
        self.receiver.trim(recent);
    }
}
