//! Choosing the commands of the next datagram.
//!
//! Control commands go first, then resends, repeats, new packets in the order of the calls, and last the
//! channels whose packets had to wait, by deficit round robin.

mod resends;
mod unreliable;

use super::Sender;
use super::cargo::Cut;
use super::queue::Queued;
use super::stream::{Stream, Unsent};
use crate::protocol::Outgoing;
use crate::protocol::connection::Context;
use crate::protocol::statistics::Totals;
use crate::wire::{CONTROL_CHANNEL, Kind, Stamp, Writer};

/// A stock receiver refuses even the packet that it waits for once 32 MiB wait.
const RECEIVER_BUDGET: usize = 30 << 20;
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
        if self.queues.streams.control.has_unsent() {
            self.write_control(job)?;
        }
        if !self.queues.lost.is_empty() {
            self.write_lost(job)?;
        }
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

    #[inline(never)]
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

    fn write_fresh(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        self.write_in_turn(job)?;
        while let Some(&Queued { kind, cut, channel: id, .. }) = self.queues.fresh.front() {
            if kind != Kind::Reliable {
                self.write_unreliable(job)?;
            } else if !(cut.is_whole() && self.write_whole(id, cut, job)?) {
                let queues = &mut self.queues;
                let Some(Queued { packet, reliable, .. }) = queues.fresh.pop_front() else { break };
                let channel = &mut queues.streams.channels[usize::from(id)];
                channel.stream.push(packet, cut, reliable);
                queues.in_turn = (!channel.in_backlog).then_some(id);
                self.write_in_turn(job)?;
            }
        }
        Ok(())
    }

    /// The short way for the usual packet: the one at the front, which is reliable and needs no fragments. False
    /// if anything waits, or this would have to.
    #[inline(always)]
    fn write_whole(&mut self, id: u8, cut: Cut, job: &mut Job<'_, '_, '_, P>) -> Result<bool, Stop> {
        let (stream, unsent) = (&self.queues.streams.channels[usize::from(id)].stream, Unsent::of(cut, 0));
        if !self.queues.backlog.is_empty() || !stream.receiver_takes(0) {
            return Ok(false);
        }
        if let Err(stop) = self.admit(stream, unsent, job) {
            return if stop == Stop::DatagramFull { Err(stop) } else { Ok(false) };
        }
        let Some(Queued { packet, .. }) = self.queues.fresh.pop_front() else { return Ok(false) };
        let (stream, datagram) = self.launch(id, unsent, job);
        stream.send_whole((packet, cut), id, datagram, job.stamp, job.out);
        Ok(true)
    }

    /// Sends the rest of the packet whose turn it is, or puts its channel in the backlog.
    #[inline]
    fn write_in_turn(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        let Some(id) = self.queues.in_turn else { return Ok(()) };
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
    #[inline(never)]
    fn write_reliable(&mut self, id: u8, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        let channel = &self.queues.streams.channels[usize::from(id)];
        let stream = &channel.stream;
        let unsent = stream.unsent().filter(|_| !channel.is_refused()).ok_or(Stop::ChannelStalled)?;
        self.admit(stream, unsent, job)?;
        let (stream, datagram) = self.launch(id, unsent, job);
        stream.send(unsent, id, datagram, job.stamp, job.out);
        Ok(())
    }

    /// Holds a new command against the receiver's memory, the datagram and the window.
    #[inline(always)]
    fn admit(&self, stream: &Stream<P>, unsent: Unsent, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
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
        Ok(())
    }

    /// Counts a new command as in flight. Gives its stream, to write it, and its datagram's serial number.
    #[inline(always)]
    fn launch(&mut self, id: u8, unsent: Unsent, job: &mut Job<'_, '_, '_, P>) -> (&mut Stream<P>, u32) {
        let queues = &mut self.queues;
        let channel = &mut queues.streams.channels[usize::from(id)];
        let sequence = channel.stream.next_sequence();
        channel.queued -= unsent.payload as u64;
        queues.committed += unsent.starts.unwrap_or(0) as usize;
        queues.pending.reliable -= 1;
        job.commands += 1;
        self.repeats.offer(id, sequence, unsent.size, job.context.now);
        (&mut channel.stream, queues.flight.record(id, sequence, unsent.size, unsent.payload))
    }
}

impl<P: Outgoing> Job<'_, '_, '_, P> {
    #[inline]
    fn make_sure_of_room(&self, size: usize) -> Result<(), Stop> {
        if self.out.fits(size) { Ok(()) } else { Err(Stop::DatagramFull) }
    }
}
