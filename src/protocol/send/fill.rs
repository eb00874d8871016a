//! Choosing the commands of the next datagram.
//!
//! Control commands go first, then resends, repeats, new packets in the order of the calls, and last the
//! channels whose packets had to wait, by deficit round robin.

use super::Sender;
use super::queue::Queued;
use super::stream::State;
use crate::protocol::connection::Context;
use crate::protocol::statistics::Totals;
use crate::protocol::{Outgoing, Released};
use crate::wire::{Body, CONTROL_CHANNEL, Command, Kind, Sequence, Stamp, Writer};

/// A stock receiver refuses even the packet that it waits for once 32 MiB wait.
const RECEIVER_BUDGET: usize = 30 << 20;
/// An unreliable packet this far ahead of the receiver could be taken for one of an earlier lap.
const TOO_FAR_AHEAD: u32 = 32_768;
/// A channel with less than this in flight is sparse, and does not queue behind others (as in RFC 8290).
const SPARSE: usize = 2048;
/// How far sparse channels may take the flight past the congestion window.
const SPARSE_ALLOWANCE: usize = 4 * SPARSE;

/// What bounds the reliable data in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Window {
    /// Congestion control.
    Adaptive,
    /// Stock's rule, with this many bytes of payload.
    Fixed(usize),
}

/// The window, worked out for one datagram.
#[derive(Clone, Copy)]
struct Permit {
    /// Whether congestion control allows the whole datagram.
    open: bool,
    /// The payload that may be in flight in any case.
    payload: usize,
    /// The bytes in flight below which sparse channels may send.
    sparse: usize,
}

/// Why no more was written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    DatagramFull,
    WindowFull,
    /// This channel has nothing that the receiver would take.
    ChannelStalled,
}

/// The datagram being filled.
struct Job<'a, 'b, 'c, P> {
    out: &'a mut Writer<'b>,
    context: &'a mut Context<'c, P>,
    totals: &'a mut Totals,
    permit: Permit,
    stamp: Stamp,
    commands: u32,
    wants_ack: bool,
    window_was_full: bool,
}

pub struct Filled {
    /// Whether any command asks for an acknowledgement.
    pub wants_ack: bool,
    /// Whether there may be another datagram to send now.
    pub more: bool,
}

impl<P: Outgoing> Sender<P> {
    /// Writes as many commands as the datagram and the window take.
    pub fn fill(
        &mut self,
        out: &mut Writer<'_>,
        window: Window,
        totals: &mut Totals,
        context: &mut Context<'_, P>,
    ) -> Filled {
        let now = context.now;
        let was_quiet = self.queues.flight.commands == 0 && self.recovery.probes == 0;
        let permit = match window {
            Window::Fixed(payload) => Permit { open: false, payload, sparse: 0 },
            Window::Adaptive if self.queues.pending.reliable == 0 => {
                Permit { open: false, payload: 0, sparse: 0 }
            }
            Window::Adaptive => Permit {
                open: self.congestion.admits(now, self.queues.flight.bytes, context.metrics.datagram_limit()),
                payload: if self.congestion.has_shown_congestion(now) {
                    0
                } else {
                    context.metrics.window as usize
                },
                sparse: self.congestion.window() + SPARSE_ALLOWANCE,
            },
        };
        let stamp = Stamp::at(now);
        let mut job = Job {
            out,
            context,
            totals,
            permit,
            stamp,
            commands: 0,
            wants_ack: false,
            window_was_full: false,
        };
        let more = self.write_all(&mut job, window).is_err();

        let bytes = self.queues.flight.seal(now);
        if bytes > 0 {
            self.recovery.is_probing = false;
            if was_quiet {
                self.recovery.silent_since = now;
            }
        }
        self.congestion.on_sent(bytes, job.window_was_full && window == Window::Adaptive);
        let metrics = &mut *job.context.metrics;
        metrics.commands_sent = metrics.commands_sent.wrapping_add(job.commands);
        metrics.reliable_in_transit = self.queues.flight.payload as u32;
        Filled { wants_ack: job.wants_ack || bytes > 0, more }
    }

    /// Fails if the datagram fills up.
    fn write_all(&mut self, job: &mut Job<'_, '_, '_, P>, window: Window) -> Result<(), Stop> {
        self.write_control(job)?;
        self.write_lost(job)?;
        if !self.repeats.candidates.is_empty() {
            self.write_repeats(job, window);
        }
        self.write_fresh(job)?;
        self.write_backlog(job)
    }

    #[inline]
    fn window_takes(&self, payload: usize, in_channel: usize, permit: Permit) -> bool {
        let flight = &self.queues.flight;
        permit.open
            || flight.payload + payload <= permit.payload
            || flight.payload == 0
            || (in_channel + payload < SPARSE && flight.bytes < permit.sparse)
    }

    fn write_control(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        let queues = &mut self.queues;
        while let Some(unsent) = queues.streams.control.unsent() {
            job.make_sure_of_room(unsent.size)?;
            let sequence = queues.streams.control.next_sequence();
            let datagram = queues.flight.record(CONTROL_CHANNEL, sequence, unsent.size, 0);
            queues.streams.control.send(unsent, CONTROL_CHANNEL, datagram, job.stamp, job.out);
            queues.pending.other -= 1;
            job.commands += 1;
        }
        Ok(())
    }

    fn write_lost(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        while let Some(&(channel, sequence)) = self.queues.lost.front() {
            let record = self.queues.streams.command(channel, sequence).copied();
            if let Some(mut command) = record.filter(|command| command.state == State::Lost) {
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
            }
            self.queues.lost.pop_front();
        }
        Ok(())
    }

    /// Repeats never cause a datagram: they use the room left in one that leaves anyway.
    fn write_repeats(&mut self, job: &mut Job<'_, '_, '_, P>, window: Window) {
        let now = job.context.now;
        let is_thin = self.queues.backlog.is_empty() && self.queues.in_turn.is_none();
        if !is_thin || window != Window::Adaptive || self.congestion.is_congested(now) {
            self.repeats.candidates.clear();
        }
        if job.out.is_empty() && self.queues.fresh.is_empty() {
            return;
        }
        let (streams, fresh_size) = (&mut self.queues.streams, self.queues.fresh_size);
        self.repeats.candidates.retain_mut(|candidate| {
            let (channel, sequence) = (candidate.channel, candidate.sequence);
            if streams.command(channel, sequence).is_none_or(|command| command.state != State::InFlight) {
                return false;
            }
            if !candidate.is_due(now) || fresh_size.saturating_add(candidate.size.into()) > job.out.room() {
                return true;
            }
            streams.write_again(channel, sequence, job.out);
            job.totals.commands_repeated += 1;
            job.wants_ack = true;
            candidate.repeated(now)
        });
    }

    fn write_fresh(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        loop {
            if let Some(id) = self.queues.in_turn {
                self.write_in_turn(id, job)?;
            }
            let queues = &mut self.queues;
            let Some(front) = queues.fresh.front() else { return Ok(()) };
            let (kind, size) = (front.kind, front.cut.total_size(front.kind));
            let sent = kind != Kind::Reliable && self.write_unreliable(job)?;

            let queues = &mut self.queues;
            let Some(Queued { packet, cut, reliable, channel: id, .. }) = queues.fresh.pop_front() else {
                return Ok(());
            };
            queues.fresh_size = queues.fresh_size.wrapping_sub(size);
            let channel = &mut queues.streams.channels[usize::from(id)];
            if kind == Kind::Reliable {
                channel.stream.push(packet, cut, reliable);
                queues.in_turn = (!channel.in_backlog).then_some(id);
            } else {
                channel.queued -= u64::from(cut.length);
                queues.pending.other -= cut.count() as usize;
                job.context.released.push(Released { packet, sent });
            }
        }
    }

    /// Sends the channel's one new packet, or puts the channel in the backlog.
    #[inline]
    fn write_in_turn(&mut self, id: u8, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        loop {
            let stream = &self.queues.streams.channels[usize::from(id)].stream;
            if !stream.has_unsent() {
                break;
            }
            let must_share = !self.queues.backlog.is_empty() && stream.in_flight >= SPARSE;
            match if must_share { Err(Stop::WindowFull) } else { self.write_reliable(id, job) } {
                Ok(()) => {}
                Err(Stop::DatagramFull) => return Err(Stop::DatagramFull),
                Err(_) => {
                    self.queues.streams.channels[usize::from(id)].in_backlog = true;
                    self.queues.backlog.push_back(id);
                    break;
                }
            }
        }
        self.queues.in_turn = None;
        Ok(())
    }

    fn write_backlog(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        let mut stalled = 0;
        while let Some(&id) = self.queues.backlog.front().filter(|_| stalled < self.queues.backlog.len()) {
            let before = job.out.len();
            match self.write_reliable(id, job) {
                Ok(()) => stalled = 0,
                Err(Stop::ChannelStalled) => stalled += 1,
                Err(Stop::WindowFull) => break,
                Err(Stop::DatagramFull) => return Err(Stop::DatagramFull),
            }
            let queues = &mut self.queues;
            queues.turn_size += job.out.len() - before;
            let channel = &mut queues.streams.channels[usize::from(id)];
            channel.in_backlog = channel.stream.has_unsent();
            if !channel.in_backlog || stalled > 0 || queues.turn_size >= SPARSE {
                queues.turn_size = 0;
                queues.backlog.pop_front();
                queues.backlog.extend(channel.in_backlog.then_some(id));
            }
        }
        Ok(())
    }

    /// Writes the channel's next new command.
    #[inline(always)]
    fn write_reliable(&mut self, id: u8, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        let stream = &self.queues.streams.channels[usize::from(id)].stream;
        let unsent = stream.unsent().ok_or(Stop::ChannelStalled)?;
        // The first packet of a channel can be delivered by itself, so it may be the one that crosses the line.
        let adds = if stream.has_outstanding() { unsent.starts.unwrap_or(0) as usize } else { 0 };
        if unsent.starts.is_some() && self.queues.committed + adds >= RECEIVER_BUDGET {
            return Err(Stop::ChannelStalled);
        }
        job.make_sure_of_room(unsent.size)?;
        if !self.window_takes(unsent.payload, stream.in_flight, job.permit) {
            job.window_was_full = true;
            return Err(Stop::WindowFull);
        }

        let queues = &mut self.queues;
        let channel = &mut queues.streams.channels[usize::from(id)];
        let sequence = channel.stream.next_sequence();
        let datagram = queues.flight.record(id, sequence, unsent.size, unsent.payload);
        channel.stream.send(unsent, id, datagram, job.stamp, job.out);
        channel.queued -= unsent.payload as u64;
        queues.committed += unsent.starts.unwrap_or(0) as usize;
        queues.pending.reliable -= 1;
        job.commands += 1;
        self.repeats.offer(id, sequence, unsent.size, job.context.now);
        Ok(())
    }

    /// Writes the rest of the unreliable packet at the front. False if it is to be dropped instead.
    #[inline]
    fn write_unreliable(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<bool, Stop> {
        let queues = &mut self.queues;
        let &Queued { ref packet, cut, reliable, unreliable: number, channel, kind } = &queues.fresh[0];
        let sequence = Sequence::of(reliable);
        for part in queues.fragments_sent..cut.count() {
            queues.fragments_sent = part;
            job.make_sure_of_room(cut.size(part, kind))?;
            if part == 0 {
                let oldest = queues.streams.channels[usize::from(channel)].stream.oldest();
                let too_far =
                    kind == Kind::Unreliable && reliable.wrapping_add(1).wrapping_sub(oldest) > TOO_FAR_AHEAD;
                if too_far || !job.context.metrics.throttle_admits() {
                    job.totals.packets_throttled += 1;
                    return Ok(false);
                }
            }
            if kind == Kind::Unsequenced {
                self.last_unsequenced.0 = self.last_unsequenced.0.wrapping_add(1);
                let group = self.last_unsequenced;
                cut.write(packet, 0, job.out, |payload| {
                    loose(channel, Sequence(0), Body::Unsequenced { group, payload })
                });
            } else if cut.is_whole() {
                cut.write(packet, 0, job.out, |payload| {
                    loose(channel, sequence, Body::Unreliable { number, payload })
                });
            } else {
                cut.write(packet, part, job.out, |payload| {
                    loose(channel, sequence, Body::UnreliableFragment(cut.fragment(number, part, payload)))
                });
            }
            job.commands = job.commands.wrapping_add(1);
        }
        queues.fragments_sent = 0;
        Ok(true)
    }
}

impl<P> Job<'_, '_, '_, P> {
    #[inline]
    fn make_sure_of_room(&self, size: usize) -> Result<(), Stop> {
        if self.out.fits(size) { Ok(()) } else { Err(Stop::DatagramFull) }
    }
}

#[inline(always)]
fn loose(channel: u8, sequence: Sequence, body: Body<'_>) -> Command<'_> {
    Command { channel, sequence, wants_ack: false, body }
}
