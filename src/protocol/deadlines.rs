//! What happens when time passes: resends, pings, pacing and timeouts.

use super::connection::{Connection, Phase};
use super::timeout::patience;
use super::{DisconnectReason, Engine, Frontend, MILLISECOND, Metrics, Micros, SECOND, Slot};
use crate::Time;

/// A stock remote forgets us as it confirms a disconnect, so a lost confirmation never comes again. After
/// this many probes and this long, that is likelier than its having missed them all.
const CLOSING_PROBES: u32 = 5;
const CLOSING_PATIENCE: Micros = SECOND;

impl<F: Frontend> Engine<F> {
    /// When there is next something to do without a datagram or a call from the program.
    pub fn deadline(&self) -> Time {
        if self.may_transmit() || !self.due.is_empty() {
            return self.now;
        }
        self.timers.next().min(self.allocation_deadline())
    }

    /// Lets the peers whose alarm has rung send what is due. Losses wait for [`judge`](Self::judge).
    #[inline]
    pub fn ring_alarms(&mut self) {
        while let Some(slot) = self.timers.pop_due(self.now) {
            self.due.insert(slot);
            self.sending.insert(slot);
        }
    }

    /// Declares losses and timeouts. Call it after reading, as the acknowledgements may be waiting.
    #[inline]
    pub fn judge(&mut self) {
        self.ring_alarms();
        while let Some(slot) = self.due.pop_first() {
            self.judge_peer(slot);
        }
    }

    fn judge_peer(&mut self, slot: Slot) {
        let Some((connection, context)) = self.borrow(slot) else { return };
        let silent_since = context.clock_at(connection.sender.recovery.silent_since);
        let (now, metrics) = (context.now, context.metrics);
        connection.sender.round_trip.adopt(metrics);
        connection.sender.detect_losses(now);
        let must_probe = connection.probe_deadline() <= now;
        if (must_probe || connection.sender.recovery.probes > 0)
            && connection.verdict_deadline(metrics) <= now
        {
            let reason = match connection.phase {
                Phase::Closing => DisconnectReason::Local,
                _ if connection.was_established => DisconnectReason::TimedOut,
                _ => DisconnectReason::NeverConnected,
            };
            return self.close(slot, reason, 0);
        }
        if must_probe {
            // The first probe may be needless. If it goes unanswered too, the count need not wait for news.
            let was_ignored = connection.sender.recovery.probes > 0;
            metrics.commands_lost = metrics.commands_lost.wrapping_add(was_ignored.into());
            connection.sender.probe(now, metrics.datagram_limit() - context.settings.overhead());
            metrics.earliest_timeout = silent_since;
        }
        // Commands may have changed queues, and a full socket can put off sending them.
        self.changed.insert(slot);
        self.sending.insert(slot);
    }
}

impl<F: Frontend> Connection<F> {
    #[inline]
    pub(super) fn deadline(&self, metrics: &Metrics) -> Time {
        let sender = &self.sender;
        if sender.commands_in_flight() == 0 {
            return self.ping_deadline(metrics);
        }
        let verdict = if sender.recovery.probes > 0 { self.verdict_deadline(metrics) } else { Time::NEVER };
        let pacing = sender.pacing_deadline(metrics.datagram_limit());
        sender.loss_deadline().min(self.probe_deadline()).min(verdict).min(pacing)
    }

    #[inline]
    pub(super) fn ping_deadline(&self, metrics: &Metrics) -> Time {
        if self.phase != Phase::Open || self.sender.commands_in_flight() > 0 {
            return Time::NEVER;
        }
        self.sender
            .recovery
            .last_acknowledgement
            .plus_micros(Micros::from(metrics.ping_interval) * MILLISECOND)
    }

    pub(super) fn probe_deadline(&self) -> Time {
        // A caller's address may be forged, so it gets no more answers than stock would send.
        self.sender.probe_deadline(matches!(self.phase, Phase::Answering { .. }))
    }

    #[inline(never)]
    fn verdict_deadline(&self, metrics: &Metrics) -> Time {
        let recovery = &self.sender.recovery;
        // A stock caller learns no round trip from the handshake, so it waits longer for a server that starts
        // to load a level on its connect event.
        let is_unmeasured = self.is_caller && self.was_established && self.totals.commands_acknowledged == 1;
        let rtt = if is_unmeasured { metrics.rtt.max(Metrics::INITIAL_RTT) } else { metrics.rtt };
        let mut patience = patience(&Metrics { rtt, ..*metrics }, recovery.probes);
        if self.phase == Phase::Closing && recovery.probes >= CLOSING_PROBES {
            let last_chance = recovery.last_probe.plus_micros(self.sender.round_trip.resend_timeout());
            patience = patience.min(last_chance.micros_since(recovery.silent_since).max(CLOSING_PATIENCE));
        }
        recovery.silent_since.plus_micros(patience)
    }
}
