//! Writing commands again: those that are lost, and repeats of those that may be.

use super::{Job, Stop, Window};
use crate::protocol::Outgoing;
use crate::protocol::send::Sender;
use crate::protocol::send::stream::State;

impl<P: Outgoing> Sender<P> {
    #[inline(never)]
    pub(super) fn write_lost(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        while let Some(&(channel, sequence)) = self.queues.lost.front() {
            let record = self.queues.streams.command(channel, sequence).copied();
            let mut is_refused = false;
            if self.queues.must_set_aside(channel, sequence) {
                self.queues.set_aside.push((channel, sequence));
            } else if let Some(mut command) = record.filter(|command| command.state == State::Lost) {
                let (size, payload) = (usize::from(command.size), usize::from(command.payload));
                job.make_sure_of_room(size)?;
                let in_channel = self.channel_statistics(channel).bytes_in_flight as usize;
                if !(self.recovery.is_probing
                    || payload == 0
                    || self.window_takes(payload, in_channel - payload, job.permit))
                {
                    job.window_was_full = true;
                    // New data would take the room that this is waiting for.
                    job.permit.payload = 0;
                    return Ok(());
                }
                let queues = &mut self.queues;
                command.datagram = queues.flight.record(channel, sequence, size, payload);
                command.state = State::InFlight;
                queues.streams.command(channel, sequence).into_iter().for_each(|record| *record = command);
                queues.streams.write_again(channel, sequence, job.out);
                *queues.pending.of_reliable(channel) -= 1;
                job.totals.commands_resent += 1;
                job.commands += 1;
                is_refused = queues.note_resend(channel, sequence);
            }
            self.queues.lost.pop_front();
            if is_refused {
                // Stock abandons a datagram at the first command that it refuses.
                return Err(Stop::DatagramFull);
            }
        }
        Ok(())
    }

    /// Repeats never cause a datagram: they use the room left in one that leaves anyway.
    #[inline(never)]
    pub(super) fn write_repeats(&mut self, job: &mut Job<'_, '_, '_, P>, window: Window) {
        let now = job.context.now;
        let is_thin = self.queues.backlog.is_empty() && self.queues.in_turn.is_none();
        if !is_thin || window != Window::Adaptive || self.congestion.is_congested(now) {
            self.repeats.candidates.clear();
        }
        if job.out.is_empty() && self.queues.fresh.is_empty() {
            return;
        }
        let mut sizes = self.queues.fresh.iter().map(|queued| queued.cut.total_size());
        let Some(mut room) = sizes.try_fold(job.out.room(), usize::checked_sub) else { return };
        let streams = &mut self.queues.streams;
        self.repeats.candidates.retain_mut(|candidate| {
            let (channel, sequence) = (candidate.channel, candidate.sequence);
            if streams.command(channel, sequence).is_none_or(|command| command.state != State::InFlight) {
                return false;
            }
            if !candidate.is_due(now) || usize::from(candidate.size) > room {
                return true;
            }
            room -= usize::from(candidate.size);
            streams.write_again(channel, sequence, job.out);
            job.totals.commands_repeated += 1;
            job.wants_ack = true;
            candidate.repeated(now)
        });
    }
}
