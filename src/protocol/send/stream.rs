//! One channel's reliable messages, from being queued to being acknowledged.

use std::collections::VecDeque;

use super::cargo::{Cargo, Cut, Label};
use crate::protocol::trim::Trim;
use crate::wire::{Sequence, Stamp, Writer};

/// Beyond this, stock takes a late copy of a fragment for the start of a new packet.
pub const MOST_RELIABLE_FRAGMENTS: u32 = 32_768;
/// A quarter of the numbers, so that a copy must be over two round trips late to pass for a new command.
const MOST_OUTSTANDING: usize = 16_384;
/// Stock receivers count blocks from their last whole packet, and do not take more than seven.
const BLOCK: u32 = 4096;
const BLOCKS_TAKEN: u32 = 7;
/// Stock stores fragments this far into a packet but may not acknowledge them. It acknowledges by the
/// command's number and stores by the packet's, so these borrow the number of an earlier fragment.
const FIRST_BORROWER: u32 = 6 * BLOCK;
const BORROW_DISTANCE: u32 = MOST_OUTSTANDING as u32;

struct Message<C> {
    /// Taken once every command is acknowledged.
    cargo: Option<C>,
    cut: Cut,
    first: u32,
    unacknowledged: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    InFlight,
    Lost,
    Acknowledged,
}

/// A command that has been sent at least once.
#[derive(Clone, Copy)]
pub struct Sent {
    message: u32,
    /// The serial number of the datagram that it was last sent or resent in.
    pub datagram: u32,
    pub size: u16,
    pub payload: u16,
    pub first_stamp: Stamp,
    pub state: State,
}

/// The next command that has never been sent.
#[derive(Clone, Copy)]
pub struct Unsent {
    pub size: usize,
    pub payload: usize,
    /// The length of the message that it starts, if it starts one.
    pub starts: Option<u32>,
}

/// What an acknowledgement settled.
pub struct Settled<C> {
    /// The command as it was before.
    pub command: Sent,
    /// Its message's cargo, if it was the last to be acknowledged.
    pub cargo: Option<C>,
    /// The bytes of the messages that the receiver can now deliver.
    pub deliverable: usize,
}

/// Sequence numbers here are 32 bits wide and wrap; the wire has their low half.
pub struct Stream<C> {
    messages: VecDeque<Message<C>>,
    /// How many messages have left the front.
    retired: u32,
    /// How many of `messages` have been sent whole.
    started: usize,
    /// From the oldest unacknowledged command on.
    commands: VecDeque<Sent>,
    oldest: u32,
    /// Payload bytes that were sent and are not acknowledged.
    pub in_flight: usize,
}

impl<C: Cargo> Stream<C> {
    /// A stream whose first command follows `last`.
    pub fn after(last: u32) -> Self {
        let oldest = last.wrapping_add(1);
        Self {
            messages: VecDeque::new(),
            retired: 0,
            started: 0,
            commands: VecDeque::new(),
            oldest,
            in_flight: 0,
        }
    }

    /// Queues a message whose commands are numbered from `first`.
    #[inline]
    pub fn push(&mut self, cargo: C, cut: Cut, first: u32) {
        self.messages.push_back(Message { cargo: Some(cargo), cut, first, unacknowledged: cut.count() });
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    #[inline]
    pub fn has_unsent(&self) -> bool {
        self.started < self.messages.len()
    }

    pub fn has_outstanding(&self) -> bool {
        !self.commands.is_empty()
    }

    /// The number of the oldest command that is not acknowledged.
    pub fn oldest(&self) -> u32 {
        self.oldest
    }

    /// The number of the next command to be sent for the first time.
    #[inline]
    pub fn next_sequence(&self) -> u32 {
        self.oldest.wrapping_add(self.commands.len() as u32)
    }

    /// The next new command, if there is one and the receiver's window takes it.
    #[inline]
    pub fn unsent(&self) -> Option<Unsent> {
        let message = self.messages.get(self.started)?;
        let sequence = self.next_sequence();
        let number = sequence.wrapping_sub(message.first);
        let block_start = self.messages.front()?.first.wrapping_sub(1) & !(BLOCK - 1);
        let in_window = sequence.wrapping_sub(block_start) < BLOCKS_TAKEN * BLOCK || number >= FIRST_BORROWER;
        if !in_window || self.commands.len() >= MOST_OUTSTANDING {
            return None;
        }
        Some(Unsent {
            size: message.cut.size(number, message.cargo.as_ref()?.kind()),
            payload: message.cut.part(number),
            starts: (number == 0).then_some(message.cut.length),
        })
    }

    /// Writes the command that [`unsent`](Self::unsent) gave.
    #[inline]
    pub fn send(&mut self, unsent: Unsent, channel: u8, datagram: u32, stamp: Stamp, out: &mut Writer<'_>) {
        let sequence = self.next_sequence();
        let message = &self.messages[self.started];
        message.write(channel, sequence, out);
        self.commands.push_back(Sent {
            message: self.retired.wrapping_add(self.started as u32),
            datagram,
            size: unsent.size as u16,
            payload: unsent.payload as u16,
            first_stamp: stamp,
            state: State::InFlight,
        });
        self.in_flight += unsent.payload;
        self.started += usize::from(sequence.wrapping_sub(message.first) + 1 == message.cut.count());
    }

    /// The record of a command that was sent, unless it and all before it are acknowledged.
    pub fn command(&mut self, sequence: u32) -> Option<&mut Sent> {
        self.commands.get_mut(sequence.wrapping_sub(self.oldest) as usize)
    }

    /// Writes another copy of a command that is not acknowledged.
    pub fn write_again(&self, channel: u8, sequence: u32, out: &mut Writer<'_>) {
        let command = &self.commands[sequence.wrapping_sub(self.oldest) as usize];
        self.messages[command.message.wrapping_sub(self.retired) as usize].write(channel, sequence, out);
    }

    /// Takes an acknowledgement that echoes `echoed` and arrived at `now`, if it is news.
    #[inline]
    pub fn acknowledge(&mut self, sequence: Sequence, echoed: Stamp, now: Stamp) -> Option<Settled<C>> {
        let mut index = usize::from(sequence.since(Sequence::of(self.oldest)));
        if index >= self.commands.len() {
            index = self.borrower_of(sequence)?;
        }
        let record = &mut self.commands[index];
        let command = *record;
        // An echo from before the first copy belongs to an earlier command with this number.
        if command.state == State::Acknowledged
            || echoed.since(command.first_stamp) > now.since(command.first_stamp)
        {
            return None;
        }
        record.state = State::Acknowledged;
        self.in_flight -= usize::from(command.payload);
        let message = &mut self.messages[command.message.wrapping_sub(self.retired) as usize];
        message.unacknowledged -= 1;
        let cargo = if message.unacknowledged == 0 { message.cargo.take() } else { None };
        let deliverable = if index == 0 { self.retire() } else { 0 };
        Some(Settled { command, cargo, deliverable })
    }

    /// The cargo of every message that is not wholly acknowledged.
    pub fn cargo_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut C> {
        self.messages.iter_mut().filter_map(|message| message.cargo.as_mut())
    }

    pub fn into_cargo(self) -> impl Iterator<Item = C> {
        self.messages.into_iter().filter_map(|message| message.cargo)
    }

    pub fn trim(&mut self, recent: usize) {
        self.messages.trim(recent);
        self.commands.trim(recent);
    }

    #[inline]
    fn retire(&mut self) -> usize {
        while self.commands.front().is_some_and(|command| command.state == State::Acknowledged) {
            self.commands.pop_front();
            self.oldest = self.oldest.wrapping_add(1);
        }
        let mut deliverable = 0;
        while let Some(message) = self.messages.front().filter(|message| message.unacknowledged == 0) {
            deliverable += message.cut.length as usize;
            self.messages.pop_front();
            self.retired = self.retired.wrapping_add(1);
            self.started -= 1;
        }
        deliverable
    }

    #[cold]
    fn borrower_of(&self, sequence: Sequence) -> Option<usize> {
        let index = usize::from(sequence.since(Sequence::of(self.oldest.wrapping_sub(BORROW_DISTANCE))));
        let message = &self.messages[self.commands.get(index)?.message.wrapping_sub(self.retired) as usize];
        (self.oldest.wrapping_add(index as u32).wrapping_sub(message.first) >= FIRST_BORROWER)
            .then_some(index)
    }
}

impl<C: Cargo> Message<C> {
    #[inline(always)]
    fn write(&self, channel: u8, sequence: u32, out: &mut Writer<'_>) {
        let number = sequence.wrapping_sub(self.first);
        let sequence =
            Sequence::of(sequence.wrapping_sub(if number >= FIRST_BORROWER { BORROW_DISTANCE } else { 0 }));
        if let Some(cargo) = &self.cargo {
            cargo.write(self.cut, Label { channel, sequence, start: Sequence::of(self.first), number }, out);
        }
    }
}
