//! Acknowledgements and loss: detection by time and later acknowledgements (RFC 8985), probes (RFC 9002).

use super::stream::{Sent, State};
use super::{Queues, Sender};
use crate::Time;
use crate::protocol::congestion::Feedback;
use crate::protocol::connection::Context;
use crate::protocol::statistics::Totals;
use crate::protocol::{MILLISECOND, Metrics, Micros, Outgoing, Released};
use crate::wire::{CONTROL_CHANNEL, Command, Commands, Kind, Sequence, Stamp, Writer};

/// Probes back off no further than this, so that the end of an outage is noticed soon.
const LONGEST_BACKOFF: Micros = 500 * MILLISECOND;
/// Probes that stay unanswered grow to this size, so that a run of losses cannot swallow them all.
const MOST_PROBE_DATAGRAMS: usize = 4;
const LEAST_REORDER_WINDOW: Micros = MILLISECOND;
/// The reorder window in eighths of the round trip. It widens when a resend proves needless.
const REORDER_EIGHTHS: std::ops::RangeInclusive<u8> = 1..=8;
/// Real losses after which it narrows again by a step.
const LOSSES_PER_NARROWING: u8 = 16;

/// Jitter can raise a few round trips in a row, so congestion must last this long before it costs a packet.
const THROTTLE_PATIENCE: Micros = 200 * MILLISECOND;
const FLOOD_BYTES: u32 = 16 << 10;

pub struct Recovery {
    /// Probes since the last acknowledgement.
    pub probes: u32,
    pub last_probe: Time,
    /// Whether the next datagram of resends is a probe, which the window does not hold back.
    pub(super) is_probing: bool,
    /// Since when an acknowledgement has been owed to us without any coming.
    pub silent_since: Time,
    pub last_acknowledgement: Time,
    reorder_eighths: u8,
    losses_since_widening: u8,
    /// The earliest that the throttle may close further.
    next_throttle_step: Time,
}

impl Recovery {
    pub fn new(now: Time) -> Self {
        Self {
            probes: 0,
            last_probe: now,
            is_probing: false,
            silent_since: now,
            last_acknowledgement: now,
            reorder_eighths: *REORDER_EIGHTHS.start(),
            losses_since_widening: 0,
            next_throttle_step: now,
        }
    }
}

/// What the acknowledgements in one datagram settled.
#[derive(Clone, Copy)]
pub struct Acknowledged {
    commands: u32,
    bytes: usize,
    /// Commands that needed a second copy.
    rescued: u32,
    /// Commands that were declared lost, and then acknowledged for their first copy.
    spurious: u32,
    /// Datagrams of which this is the first news: followers, and leaders.
    datagrams: [u32; 2],
    shortest: Micros,
    longest: Micros,
}

impl Acknowledged {
    pub const NOTHING: Self = Self {
        commands: 0,
        bytes: 0,
        rescued: 0,
        spurious: 0,
        datagrams: [0; 2],
        shortest: Micros::MAX,
        longest: 0,
    };

    pub fn is_empty(&self) -> bool {
        self.commands == 0
    }

    fn sample(&mut self, round_trip: Micros) {
        self.shortest = self.shortest.min(round_trip);
        self.longest = self.longest.max(round_trip);
    }
}

impl<P: Outgoing> Sender<P> {
    /// Takes the acknowledgements at the front of `commands`, and gives the rest. [`conclude`](Self::conclude)
    /// must follow the datagram's last.
    #[inline(never)]
    pub fn take_acknowledgements<'a>(
        &mut self,
        mut commands: Commands<'a>,
        acknowledged: &mut Acknowledged,
        context: &mut Context<'_, P>,
    ) -> Commands<'a> {
        // A copy, which can stay in registers.
        let (mut sum, stamp) = (*acknowledged, Stamp::at(context.now));
        while let Some(acknowledgement) = commands.acknowledgement() {
            self.acknowledge(acknowledgement, stamp, &mut sum, context);
        }
        *acknowledged = sum;
        commands
    }

    #[inline(always)]
    fn acknowledge(
        &mut self,
        (channel, sequence, echoed): (u8, Sequence, Stamp),
        stamp: Stamp,
        acknowledged: &mut Acknowledged,
        context: &mut Context<'_, P>,
    ) {
        let (queues, now) = (&mut self.queues, context.now);
        let command = if let Some(data) = queues.streams.channels.get_mut(usize::from(channel)) {
            let Some(settled) = data.stream.acknowledge(sequence, echoed, stamp) else { return };
            if data.ignored_resends > 0 {
                queues.end_refusal(channel);
            }
            queues.committed -= settled.deliverable;
            if let Some(packet) = settled.cargo {
                context.released.push(Released { packet, sent: true });
            }
            settled.command
        } else if channel == CONTROL_CHANNEL {
            let Some(settled) = queues.streams.control.acknowledge(sequence, echoed, stamp) else {
                return;
            };
            settled.command
        } else {
            return;
        };
        acknowledged.commands += 1;
        acknowledged.bytes += usize::from(command.size);
        acknowledged.rescued += u32::from(echoed != command.first_stamp);

        if command.state == State::InFlight {
            let datagram = queues.flight.resolve(&command);
            if datagram.stamp == echoed {
                if !std::mem::replace(&mut datagram.arrived, true) {
                    acknowledged.sample(now.micros_since(datagram.sent_at));
                    acknowledged.datagrams[usize::from(datagram.is_leader)] += 1;
                    queues.flight.overtake(command.datagram);
                }
                return;
            }
        } else {
            *queues.pending.of_reliable(channel) -= 1;
        }
        // Another copy than the last one on record arrived. Its stamp still gives a round trip.
        acknowledged.spurious += u32::from(echoed == command.first_stamp);
        acknowledged.sample(Micros::from(stamp.since(echoed)) * MILLISECOND + now.as_micros() % MILLISECOND);
    }

    /// Takes a single acknowledgement.
    #[inline(never)]
    pub fn acknowledge_once(
        &mut self,
        ack: (u8, Sequence, Stamp),
        context: &mut Context<'_, P>,
    ) -> Acknowledged {
        let mut acknowledged = Acknowledged::NOTHING;
        let mut bytes = [0; Kind::Acknowledge.size()];
        Writer::new(&mut bytes, 0).command(&Command::acknowledgement(ack.0, ack.1, ack.2));
        self.take_acknowledgements(Commands::new(&bytes), &mut acknowledged, context);
        acknowledged
    }

    /// Settles the CONNECT command, which is answered and never acknowledged.
    pub fn acknowledge_connect(&mut self, acknowledged: &mut Acknowledged, context: &mut Context<'_, P>) {
        let Some(&mut Sent { first_stamp, .. }) = self.queues.streams.control.command(1) else { return };
        *acknowledged = self.acknowledge_once((CONTROL_CHANNEL, Sequence(1), first_stamp), context);
        if self.recovery.probes > 0 {
            // The answer does not say which copy it is for (Karn's rule).
            *acknowledged = Acknowledged { commands: 1, ..Acknowledged::NOTHING };
        }
    }

    /// Draws the conclusions from one datagram's acknowledgements, which may have lain in the socket for
    /// `unattended`.
    pub fn conclude(
        &mut self,
        acknowledged: &Acknowledged,
        unattended: Micros,
        totals: &mut Totals,
        context: &mut Context<'_, P>,
    ) {
        let (now, clock) = (context.now, context.clock);
        let (recovery, metrics) = (&mut self.recovery, &mut *context.metrics);
        self.queues.flight.tidy();
        // A needless probe says that the remote was slow, not that the path reorders.
        if acknowledged.spurious > 0 && recovery.probes == 0 {
            recovery.reorder_eighths = (recovery.reorder_eighths + 1).min(*REORDER_EIGHTHS.end());
            recovery.losses_since_widening = 0;
        }
        (recovery.probes, recovery.silent_since, recovery.last_acknowledgement) = (0, now, now);
        metrics.last_receive_time = clock.max(1);
        metrics.earliest_timeout = 0;
        metrics.reliable_in_transit = self.queues.flight.payload as u32;
        metrics.commands_lost = metrics.commands_lost.wrapping_add(acknowledged.rescued);
        totals.commands_acknowledged += u64::from(acknowledged.commands);
        totals.commands_lost += u64::from(acknowledged.rescued);
        self.repeats.observe(acknowledged.commands, acknowledged.rescued, now);

        let has_sample = acknowledged.shortest <= acknowledged.longest;
        if has_sample {
            // The longest, because the probe timer must outlast the wait for a remote's next frame.
            self.round_trip.sample(acknowledged.longest, metrics, clock);
        }
        self.congestion.on_acknowledged(&Feedback {
            now,
            bytes: acknowledged.bytes,
            datagrams: acknowledged.datagrams,
            round_trip: has_sample.then_some(acknowledged.shortest),
            smoothed: self.round_trip.smoothed(),
            variation: self.round_trip.variation(),
            unattended,
            shows_loss: acknowledged.rescued > 0,
            datagram_size: metrics.datagram_limit(),
        });
        self.step_throttle(now, metrics);
    }

    /// Unreliable packets are dropped only for congestion that holding back reliable data cannot cure.
    fn step_throttle(&mut self, now: Time, metrics: &mut Metrics) {
        // A remote with slow frames shows the same delay, so there must be enough traffic to be the queue.
        let is_flooding = self.congestion.is_flooded() && metrics.outgoing_data_total > FLOOD_BYTES;
        if !(is_flooding || self.congestion.is_congested(now))
            || self.congestion.can_yield(metrics.datagram_limit())
        {
            self.recovery.next_throttle_step = now.plus_micros(THROTTLE_PATIENCE);
            metrics.open_throttle();
        } else if now >= self.recovery.next_throttle_step {
            self.recovery.next_throttle_step = now.plus_micros(self.round_trip.smoothed() / 4);
            metrics.close_throttle();
        }
    }

    /// When the oldest datagram counts as lost, because a later one has arrived.
    pub fn loss_deadline(&self) -> Time {
        match self.queues.flight.oldest() {
            Some(oldest) if self.queues.flight.oldest_is_overtaken() => {
                let window = self.round_trip.smoothed() * Micros::from(self.recovery.reorder_eighths) / 8;
                oldest.sent_at.plus_micros(self.round_trip.expected() + window.max(LEAST_REORDER_WINDOW))
            }
            _ => Time::NEVER,
        }
    }

    /// When to probe. With `patient`, the back-off has no ceiling.
    pub fn probe_deadline(&self, patient: bool) -> Time {
        let Some(oldest) = self.queues.flight.oldest() else { return Time::NEVER };
        let timeout = self.round_trip.resend_timeout();
        if self.recovery.probes == 0 {
            return oldest.sent_at.plus_micros(timeout);
        }
        let backed_off = timeout << self.recovery.probes.min(16);
        let ceiling = if patient { Micros::MAX } else { timeout.max(LONGEST_BACKOFF) };
        self.recovery.last_probe.plus_micros(backed_off.min(ceiling))
    }

    /// Queues for resending what later acknowledgements show to be lost.
    pub fn detect_losses(&mut self, now: Time) {
        let mut bytes = 0;
        while self.loss_deadline() <= now {
            if let Some(oldest) = self.queues.flight.oldest().filter(|oldest| !oldest.arrived) {
                self.congestion.on_lost(self.queues.flight.oldest_serial(), oldest.is_leader);
            }
            bytes += self.lose_oldest();
        }
        if bytes > 0 {
            let recovery = &mut self.recovery;
            recovery.losses_since_widening = (recovery.losses_since_widening + 1) % LOSSES_PER_NARROWING;
            if recovery.losses_since_widening == 0 {
                recovery.reorder_eighths = (recovery.reorder_eighths - 1).max(*REORDER_EIGHTHS.start());
            }
        }
    }

    /// Queues one datagram's worth of the overdue commands. Its acknowledgement will tell about the rest,
    /// so a jump in delay costs one needless datagram and not a whole window.
    pub fn probe(&mut self, now: Time, datagram_size: usize) {
        let overdue = |sent_at: Time, timeout| sent_at.plus_micros(timeout) <= now;
        let channel = self.queues.flight.oldest_span(0).map(|span| span.channel);
        let most = datagram_size * (1 + self.recovery.probes as usize / 2).min(MOST_PROBE_DATAGRAMS);
        let mut bytes = self.lose_oldest();
        if let Some(channel) = channel.filter(|_| self.recovery.probes > 0) {
            self.lead_with_head_of(channel);
        }
        while self.queues.flight.oldest().is_some_and(|oldest| {
            bytes + usize::from(oldest.unresolved) < most
                && overdue(oldest.sent_at, self.round_trip.expected())
        }) {
            bytes += self.lose_oldest();
        }
        let recovery = &mut self.recovery;
        recovery.probes = recovery.probes.saturating_add(1);
        recovery.last_probe = now;
        recovery.is_probing = true;
    }

    /// A receiver at its waiting limit ignores all but the command that the channel waits for.
    fn lead_with_head_of(&mut self, channel: u8) {
        let queues = &mut self.queues;
        let Some(channel) = queues.channel_to_probe(channel, self.recovery.probes) else { return };
        let head = queues.streams.channels[usize::from(channel)].stream.oldest();
        queues.lose(channel, head);
        queues.lost.push_front((channel, head));
        queues.flight.tidy();
    }

    /// Declares the oldest datagram lost, and gives the bytes that were still in flight in it.
    fn lose_oldest(&mut self) -> usize {
        let queues = &mut self.queues;
        let (mut bytes, mut index, serial) = (0, 0, queues.flight.oldest_serial());
        while let Some(span) = queues.flight.oldest_span(index) {
            for sequence in (0..span.count).map(|offset| span.first.wrapping_add(offset.into())) {
                // A channel's head may have left again since, in a later datagram.
                if queues.streams.command(span.channel, sequence).is_some_and(|sent| sent.datagram == serial)
                {
                    bytes += queues.lose(span.channel, sequence);
                }
            }
            index += 1;
        }
        queues.flight.tidy();
        bytes
    }
}

impl<P: Outgoing> Queues<P> {
    /// Queues a command for resending if it is in flight, and gives the bytes that this takes out of flight.
    fn lose(&mut self, channel: u8, sequence: u32) -> usize {
        let record = self.streams.command(channel, sequence);
        let Some(command) = record.filter(|command| command.state == State::InFlight) else { return 0 };
        command.state = State::Lost;
        self.flight.resolve(command);
        self.lost.push_back((channel, sequence));
        *self.pending.of_reliable(channel) += 1;
        command.size.into()
    }
}
