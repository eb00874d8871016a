//! The service loop, as a step function. Each interface runs its program's callbacks between steps.

use std::io;
use std::time::Duration;

use super::{Interface, Station};
use crate::Time;
use crate::net::{Backlog, Route, Transport};
use crate::protocol::Event;

/// One pass reads about this many datagrams at most, so a flood cannot keep a call from returning.
const DATAGRAMS_PER_PASS: usize = 1024;
/// Losses are judged once all that had arrived is read, or else after this many passes.
const MOST_UNFINISHED_PASSES: u32 = 16;
/// A longer absence is a pause, and says nothing about the program's frames.
const LONGEST_FRAME: u64 = 250_000;

/// What the caller must do next.
pub enum Step<I> {
    /// Let go of the engine's released packets.
    Release,
    /// Show [`Station::take_datagram`] to the program, and [`Station::accept`] it unless it is used up.
    Intercept,
    /// Call [`Station::wait`] with this deadline.
    Wait(Time),
    /// End the call with this event.
    Event(Event<I>),
    /// End the call without one.
    Done,
}

#[derive(Clone, Copy)]
enum Stage {
    Start,
    Send,
    Read,
    Process(Backlog),
    Answer,
    Report,
}

/// The progress of one service call. It lives on the caller's stack, so callbacks can make calls of their own.
pub struct Call {
    stage: Stage,
    timeout: Duration,
    deadline: Time,
    wants_event: bool,
    reads_left: usize,
}

impl Call {
    #[inline]
    pub fn new(timeout: Duration, wants_event: bool) -> Self {
        Self { stage: Stage::Start, timeout, deadline: Time::ZERO, wants_event, reads_left: 0 }
    }

    /// Ends the call without an event as soon as the batch is processed and answered.
    #[cfg(feature = "capi")]
    pub fn cut_short(&mut self) {
        (self.deadline, self.wants_event, self.reads_left) = (Time::ZERO, false, 0);
    }
}

impl<F: Interface, T: Transport> Station<F, T> {
    /// Advances `call`. An error means that the transport is broken, and ends the call.
    #[inline]
    pub fn step(&mut self, call: &mut Call) -> io::Result<Step<F::Incoming>> {
        loop {
            match call.stage {
                Stage::Start | Stage::Report
                    if call.wants_event
                        && let Some(event) = self.next_event() =>
                {
                    return Ok(Step::Event(event));
                }
                Stage::Start => {
                    self.read_clock();
                    (call.deadline, call.stage) = (self.engine.now() + call.timeout, Stage::Send);
                }
                Stage::Report if self.engine.now() >= call.deadline || self.waker.take() => {
                    return Ok(Step::Done);
                }
                Stage::Report => {
                    call.stage = Stage::Send;
                    return Ok(Step::Wait(self.deadline().min(call.deadline)));
                }
                _ => {
                    if let Some(step) = self.exchange(call)? {
                        return Ok(step);
                    }
                }
            }
        }
    }

    /// Blocks until a datagram may have come, and no longer than until `deadline`.
    pub fn wait(&mut self, deadline: Time) -> io::Result<()> {
        self.read_clock();
        self.transport.wait(self.engine.now(), deadline)?;
        self.read_clock();
        self.attended = self.engine.now();
        Ok(())
    }

    /// The next datagram for the program to see.
    #[inline]
    pub fn take_datagram(&mut self) -> Option<(Route, &[u8])> {
        self.inbox
            .pop()
            .inspect(|(route, datagram)| self.engine.frontend.count_received(*route, datagram.len()))
    }

    /// Processes a datagram that the program has seen, and perhaps changed.
    pub fn accept(&mut self, route: Route, datagram: &[u8]) {
        let slot = self.framer.unpack(&mut self.engine, route, datagram, self.unattended);
        self.note_arrival(slot);
    }

    /// Sends, reads and answers, up to the report or to something for the caller to do.
    fn exchange(&mut self, call: &mut Call) -> io::Result<Option<Step<F::Incoming>>> {
        while self.engine.released.is_empty() {
            call.stage = match call.stage {
                Stage::Send => {
                    self.end_interval_if_due();
                    self.engine.ring_alarms();
                    self.send()?;
                    self.bursts.start_pass();
                    call.reads_left = DATAGRAMS_PER_PASS;
                    Stage::Read
                }
                Stage::Read => Stage::Process(self.read()?),
                Stage::Process(_) if !self.inbox.is_empty() && self.engine.frontend.intercepts() => {
                    call.reads_left = call.reads_left.saturating_sub(1);
                    return Ok(Some(Step::Intercept));
                }
                Stage::Process(backlog) => {
                    // A batch of nothing but unusable datagrams counts too.
                    call.reads_left = call.reads_left.saturating_sub(self.process().max(1));
                    self.after_batch(backlog, call.reads_left)
                }
                Stage::Answer => {
                    self.send()?;
                    Stage::Report
                }
                Stage::Start | Stage::Report => return Ok(None),
            };
        }
        Ok(Some(Step::Release))
    }

    /// Shares out bandwidth and trims memory, once a second.
    #[inline]
    pub fn end_interval_if_due(&mut self) {
        if self.engine.end_interval_if_due() {
            self.forget_past_bursts();
        }
    }

    #[inline(always)]
    fn read(&mut self) -> io::Result<Backlog> {
        if !self.inbox.is_empty() {
            return Ok(Backlog::More);
        }
        let backlog = self.transport.receive(&mut self.inbox)?;
        if !self.inbox.is_empty() {
            // After the read, so that no round trip comes out shorter than it was.
            self.read_clock();
            self.unattended = self.engine.now().micros_since(self.attended).min(LONGEST_FRAME);
        }
        Ok(backlog)
    }

    /// Processes the whole inbox, and says how many datagrams that was.
    #[inline]
    fn process(&mut self) -> usize {
        let mut count = 0;
        while let Some((route, datagram)) = self.inbox.pop() {
            self.engine.frontend.count_received(route, datagram.len());
            let slot = self.framer.unpack(&mut self.engine, route, datagram, self.unattended);
            self.note_arrival(slot);
            count += 1;
        }
        self.bursts.was_busy |= count > 4;
        count
    }

    #[inline]
    fn note_arrival(&mut self, slot: Option<usize>) {
        if let Some(slot) = slot.filter(|&slot| self.bursts.note(slot)) {
            self.note_burst(slot);
        }
    }

    #[inline]
    fn after_batch(&mut self, backlog: Backlog, reads_left: usize) -> Stage {
        if backlog == Backlog::More && reads_left > 0 {
            return Stage::Read;
        }
        self.unfinished_passes = match backlog {
            Backlog::Drained => 0,
            Backlog::More => self.unfinished_passes % MOST_UNFINISHED_PASSES + 1,
        };
        if matches!(self.unfinished_passes, 0 | MOST_UNFINISHED_PASSES) {
            self.attended = self.engine.now();
            self.engine.judge();
        }
        self.stop_merging_if_alone();
        Stage::Answer
    }
}
