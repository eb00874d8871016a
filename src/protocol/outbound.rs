//! A datagram's way out.

use std::net::{IpAddr, SocketAddr};

use super::connection::{Connection, Context, Phase};
use super::metrics::FULL_WINDOW;
use super::send::Window;
use super::throttle::FULL_THROTTLE;
use super::{Engine, Frontend, Slot};
use crate::wire::{Body, CHECKSUM_SIZE, Command, Header, Kind, MAXIMUM_MTU, NO_PEER, Stamp, Writer};

/// The space that a datagram is built in. A fragment that was cut before the checksum was turned on
/// overshoots the MTU by the checksum.
pub const DATAGRAM_ROOM: usize = MAXIMUM_MTU as usize + CHECKSUM_SIZE;

/// How the datagrams of one connection are addressed.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub remote: SocketAddr,
    pub local: Option<IpAddr>,
    /// What stands in the checksum's place while it is computed.
    pub checksum_key: u32,
    peer: u16,
    session: u8,
}

/// A datagram whose commands have been written.
pub struct Transmit {
    pub envelope: Envelope,
    pub header: Header,
    /// The length of its commands.
    pub length: usize,
}

impl Envelope {
    fn around(self, length: usize, stamp: Option<Stamp>) -> Transmit {
        Transmit {
            envelope: self,
            header: Header { peer: self.peer, session: self.session, compressed: false, stamp },
            length,
        }
    }
}

impl<F: Frontend> Engine<F> {
    /// Whether [`transmit`](Self::transmit) may have a datagram.
    #[inline]
    pub fn may_transmit(&self) -> bool {
        !self.sending.is_empty() || !self.strays.is_empty()
    }

    /// Writes the commands of the next datagram to `body`, which is [`DATAGRAM_ROOM`] less the settings'
    /// overhead. One peer's datagrams come back to back.
    pub fn transmit(&mut self, body: &mut [u8]) -> Option<Transmit> {
        if let Some(stray) = self.strays.pop_front() {
            let mut out = Writer::new(body, 0);
            out.command(&stray.command);
            return Some(stray.envelope.around(out.len(), None));
        }
        loop {
            let slot = self.sending.first()?;
            if let Some(transmit) = self.transmit_to(slot, body, None) {
                return Some(transmit);
            }
        }
    }

    /// Prepares for the peer's queues to be discarded. True if stock would have sent some of them by now,
    /// which [`transmit_goodbye`](Self::transmit_goodbye) then gives.
    pub fn begin_goodbye(&mut self, slot: Slot) -> bool {
        let Some((connection, context)) = self.borrow(slot) else { return false };
        let is_owed = connection.is_open() && connection.sender.has_backlog();
        if is_owed {
            connection.sender.discard_fresh(context.released);
        }
        is_owed
    }

    /// As [`transmit`](Self::transmit), for what congestion control held back within stock's window.
    pub fn transmit_goodbye(&mut self, slot: Slot, body: &mut [u8]) -> Option<Transmit> {
        self.transmit_to(
            slot,
            body,
            Some(Window::Fixed(self.frontend.metrics(slot).window.min(FULL_WINDOW) as usize)),
        )
    }

    pub(super) fn envelope(&self, slot: Slot, connection: &Connection<F>) -> Envelope {
        let is_known = connection.remote_slot != NO_PEER;
        Envelope {
            remote: self.frontend.address(slot),
            local: connection.local,
            checksum_key: if is_known { connection.connect_id } else { 0 },
            peer: connection.remote_slot,
            session: if is_known { self.peers[slot].outgoing_session } else { 0 },
        }
    }

    fn transmit_to(&mut self, slot: Slot, body: &mut [u8], window: Option<Window>) -> Option<Transmit> {
        let Some((connection, mut context)) =
            self.borrow(slot).filter(|(connection, _)| !matches!(connection.phase, Phase::Closed(_)))
        else {
            self.sending.remove(slot);
            return None;
        };
        let mut out = Writer::new(body, context.metrics.datagram_limit() - context.settings.overhead());
        let fixed = window.or_else(|| fixed_window(&context));
        connection.sender.round_trip.adopt(context.metrics);
        let (stamp, more) = connection.fill(&mut out, fixed.unwrap_or(Window::Adaptive), &mut context);
        let is_muted = connection.is_muted();
        let has_finished = connection.phase == Phase::Finishing && connection.sender.is_idle();
        let data = connection.event_data;

        if !more {
            self.sending.remove(slot);
            self.settle(slot);
            if has_finished {
                self.disconnect(slot, data);
            }
        }
        self.changed.insert(slot);
        let connection = self.connection(slot).filter(|_| !out.is_empty() && !is_muted)?;
        Some(self.envelope(slot, connection).around(out.len(), stamp))
    }
}

/// Stock's window, where either side limits this direction's bandwidth.
fn fixed_window<P>(context: &Context<'_, P>) -> Option<Window> {
    let metrics = &*context.metrics;
    (context.settings.bandwidth.outgoing != 0 || metrics.incoming_bandwidth != 0).then(|| {
        let throttled = u64::from(metrics.window) * u64::from(metrics.throttle.min(FULL_THROTTLE))
            / u64::from(FULL_THROTTLE);
        Window::Fixed((throttled as usize).max(metrics.datagram_limit()))
    })
}

impl<F: Frontend> Connection<F> {
    /// Whether an acknowledgement may have let something move.
    #[inline]
    pub(super) fn has_work(&self) -> bool {
        let pending = self.sender.pending();
        pending.reliable + pending.other > 0 || self.phase == Phase::Finishing
    }

    /// Fills one datagram. Gives its stamp, if it needs one, and whether another may follow.
    fn fill(
        &mut self,
        out: &mut Writer<'_>,
        window: Window,
        context: &mut Context<'_, F::Outgoing>,
    ) -> (Option<Stamp>, bool) {
        // Acknowledgements go first: stock abandons a datagram at the first command that it rejects.
        let owed = &self.acks[self.acks_sent..];
        let count = owed.len().min(out.room() / Kind::Acknowledge.size());
        for ack in &owed[..count] {
            out.command(&Command::acknowledgement(ack.channel, ack.sequence, ack.stamp));
        }
        self.acks_sent += count;
        context.metrics.add_demand(out.len());

        let (mut stamp, mut more) = (None, true);
        if self.acks_sent == self.acks.len() {
            self.forget_acks();
            if self.ping_deadline(context.metrics) <= context.now
                && self.sender.pending().reliable == 0
                && self.sender.control_is_settled()
            {
                self.sender.queue_control(Body::Ping, context.metrics);
            }
            let filled = self.sender.fill(out, window, &mut self.totals, context);
            (stamp, more) = (filled.wants_ack.then(|| Stamp::at(context.now)), filled.more);
        }
        if !out.is_empty() {
            let header = if stamp.is_some() { Header::MAXIMUM_SIZE } else { Header::MINIMUM_SIZE };
            self.totals.datagrams_sent += 1;
            self.totals.bytes_sent += (header + context.settings.checksum_size() + out.len()) as u64;
            self.activity += usize::from(out.len() > Kind::Connect.size());
            context.metrics.note_send(context.clock);
        }
        if stamp.is_some() && !more {
            context.metrics.next_timeout = context.clock_at(self.probe_deadline());
        }
        (stamp, more)
    }
}
