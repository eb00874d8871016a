//! The acknowledgements that we owe: one for each copy received, in the order of arrival.

use crate::protocol::shrink::Shrink;
use crate::wire::{Command, Kind, Sequence, Stamp, Writer};

/// This takes 1 MiB. A remote that sends faster than we can answer has to send again.
const MOST_OWED: usize = 1 << 17;

/// Aligned, so that it is stored and loaded as one word.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Ack {
    sequence: Sequence,
    stamp: Stamp,
    channel: u8,
}

#[derive(Default)]
pub struct AckQueue {
    acks: Vec<Ack>,
    /// How many of them have been written.
    written: usize,
}

impl AckQueue {
    pub fn len(&self) -> usize {
        self.acks.len() - self.written
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Queues the acknowledgement that `command` asks for, if any. False if its datagram had no stamp to echo,
    /// or too many are owed.
    #[inline]
    pub fn push(&mut self, command: &Command<'_>, stamp: Option<Stamp>) -> bool {
        if command.wants_ack {
            let Some(stamp) = stamp.filter(|_| self.acks.len() < MOST_OWED) else { return false };
            self.acks.push(Ack { sequence: command.sequence, stamp, channel: command.channel });
        }
        true
    }

    /// Makes the newest acknowledgement the next to be written.
    pub fn put_newest_first(&mut self) {
        if let [first, .., newest] = &mut self.acks[self.written..] {
            std::mem::swap(first, newest);
        }
    }

    /// Writes as many as fit.
    pub fn write(&mut self, out: &mut Writer<'_>) {
        let count = self.len().min(out.room() / Kind::Acknowledge.size());
        for ack in &self.acks[self.written..][..count] {
            out.command(&Command::acknowledgement(ack.channel, ack.sequence, ack.stamp));
        }
        self.written += count;
        if self.is_empty() {
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.acks.clear();
        self.written = 0;
    }

    pub fn shrink(&mut self, recent: usize) {
        self.acks.shrink(recent + 1);
    }
}
