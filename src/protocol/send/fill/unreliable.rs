//! Writing the packets that are sent once, unless the throttle drops them.

use super::{Job, Stop};
use crate::protocol::send::Sender;
use crate::protocol::send::queue::Queued;
use crate::protocol::{Outgoing, Released};
use crate::wire::{Body, Command, Kind, Sequence};

/// An unreliable packet this far ahead of the receiver could be taken for one of an earlier lap.
const TOO_FAR_AHEAD: u32 = 32_768;

impl<P: Outgoing> Sender<P> {
    /// Writes the rest of the unreliable packet at the front, or drops it, and releases it.
    #[inline(always)]
    pub(super) fn write_unreliable(&mut self, job: &mut Job<'_, '_, '_, P>) -> Result<(), Stop> {
        let queues = &mut self.queues;
        let &Queued { ref packet, cut, reliable, unreliable: number, channel: id, kind } = &queues.fresh[0];
        let (channel, sequence) = (&mut queues.streams.channels[usize::from(id)], Sequence::of(reliable));
        let mut sent = true;
        if queues.fragments_sent == 0 {
            job.make_sure_of_room(cut.size(0))?;
            let ahead = reliable.wrapping_add(1).wrapping_sub(channel.stream.oldest());
            sent = (ahead <= TOO_FAR_AHEAD || kind == Kind::Unsequenced)
                && job.context.metrics.throttle_admits();
        }
        if !sent {
            job.totals.packets_throttled += 1;
        } else if !cut.is_whole() {
            job.write_fragments(&queues.fresh[0], &mut queues.fragments_sent)?;
        } else if kind == Kind::Unsequenced {
            self.last_unsequenced.0 = self.last_unsequenced.0.wrapping_add(1);
            let group = self.last_unsequenced;
            cut.write(packet, 0, job.out, |payload| {
                loose(id, Sequence(0), Body::Unsequenced { group, payload })
            });
        } else {
            cut.write(packet, 0, job.out, |payload| {
                loose(id, sequence, Body::Unreliable { number, payload })
            });
        }
        job.commands += u32::from(sent && cut.is_whole());
        channel.queued -= u64::from(cut.length);
        queues.pending.other -= cut.count() as usize;
        if let Some(Queued { packet, .. }) = queues.fresh.pop_front() {
            job.context.released.push(Released { packet, sent });
        }
        Ok(())
    }
}

impl<P: Outgoing> Job<'_, '_, '_, P> {
    /// Writes an unreliable packet's fragments from the `next`th on, and counts them there until the last.
    #[inline(never)]
    fn write_fragments(&mut self, queued: &Queued<P>, next: &mut u32) -> Result<(), Stop> {
        let &Queued { ref packet, cut, reliable, unreliable, channel, .. } = queued;
        for part in *next..cut.count() {
            *next = part;
            self.make_sure_of_room(cut.size(part))?;
            cut.write(packet, part, self.out, |payload| {
                loose(
                    channel,
                    Sequence::of(reliable),
                    Body::UnreliableFragment(cut.fragment(unreliable, part, payload)),
                )
            });
            self.commands += 1;
        }
        *next = 0;
        Ok(())
    }
}

#[inline(always)]
fn loose(channel: u8, sequence: Sequence, body: Body<'_>) -> Command<'_> {
    Command { channel, sequence, wants_ack: false, body }
}
