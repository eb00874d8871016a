//! The acknowledgements that we owe: one for each copy received, in the order of arrival.

use crate::protocol::shrink::Shrink;
use crate::wire::{Command, Kind, Sequence, Stamp, Writer};

/// Bounds the queue at 1 MiB. Beyond it commands go unacknowledged, and the remote sends them again.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::testing::control;
    use crate::wire::{Body, CONTROL_CHANNEL, Commands};

    fn owing(sequences: impl IntoIterator<Item = u16>) -> AckQueue {
        let mut acks = AckQueue::default();
        assert!(
            sequences.into_iter().all(|sequence| acks.push(&control(sequence, Body::Ping), Some(Stamp(7))))
        );
        acks
    }

    /// The numbers that are acknowledged in `room` bytes.
    fn write(acks: &mut AckQueue, room: usize) -> Vec<u16> {
        let mut buffer = vec![0; room];
        acks.write(&mut Writer::new(&mut buffer, room));
        let commands = Commands::new(&buffer).inspect(|ack| {
            assert_eq!(*ack, Command::acknowledgement(CONTROL_CHANNEL, ack.sequence, Stamp(7)));
        });
        commands.map(|ack| ack.sequence.0).collect()
    }

    #[test]
    fn each_copy_is_acknowledged_in_order_as_room_allows() {
        let mut acks = owing([2, 1, 2]);
        assert_eq!(write(&mut acks, 3 * Kind::Acknowledge.size() - 1), [2, 1]);
        assert_eq!(acks.len(), 1);
        assert_eq!(write(&mut acks, 100), [2]);
        assert!(acks.is_empty());
    }

    #[test]
    fn only_a_command_that_asks_and_has_a_stamp_is_acknowledged() {
        let (mut acks, ping) = (AckQueue::default(), control(1, Body::Ping));
        assert!(acks.push(&Command { wants_ack: false, ..ping }, None));
        assert!(!acks.push(&ping, None));
        assert!(acks.is_empty());
    }

    #[test]
    fn the_newest_can_go_first() {
        let mut acks = owing([1, 2, 3]);
        acks.put_newest_first();
        assert_eq!(write(&mut acks, 100)[0], 3);
    }

    #[test]
    fn the_queue_is_bounded_and_takes_more_once_it_is_written() {
        let (mut acks, ping) = (owing((0..=u16::MAX).chain(0..=u16::MAX)), control(1, Body::Ping));
        assert!(!acks.push(&ping, Some(Stamp(7))));
        acks.written = MOST_OWED - 1;
        assert_eq!(write(&mut acks, 100), [u16::MAX]);
        assert!(acks.push(&ping, Some(Stamp(7))));
    }
}
