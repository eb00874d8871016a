//! A connection's incoming packets: what is taken, and in which order it is delivered.

mod channel;
mod reassembly;
mod unsequenced;
mod waiting;

use channel::{Held, Position, ReceiveChannel};
use reassembly::Reassembly;
pub use reassembly::ReassemblyBudget;
use unsequenced::Unsequenced;
use waiting::Waiting;

use crate::protocol::{Delivery, HostSettings, Incoming};
use crate::wire::{Fragment, Sequence};

/// Why a command is neither taken nor acknowledged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// It makes no sense here, so the rest of its datagram is not trusted either.
    Invalid,
    /// It may be taken when it comes again.
    NoRoom,
    /// The same, and the program is told that an allocation failed.
    NoMemory,
}

const UNTOUCHED: (u8, u8) = (u8::MAX, 0);

type Outcome = Result<(), Refusal>;

pub struct Receiver<I> {
    /// Grows to the highest channel used.
    channels: Vec<ReceiveChannel<I>>,
    pub waiting: Waiting<I>,
    pub unsequenced: Unsequenced,
    /// The channel whose unfinished packet was let past the limit. Only one is at a time.
    over_limit: Option<u8>,
    /// Whether any channel may hold an unfinished unreliable packet.
    has_unfinished: bool,
    /// The lowest and highest channel that has had a command lately.
    touched: (u8, u8),
}

impl<I: Incoming> Receiver<I> {
    pub fn new() -> Self {
        Self {
            channels: Vec::new(),
            waiting: Waiting::new(),
            unsequenced: Unsequenced::new(),
            over_limit: None,
            has_unfinished: false,
            touched: UNTOUCHED,
        }
    }

    /// The channels that may have delivered since the last call.
    #[cfg(feature = "capi")]
    pub fn take_changed_channels(&mut self) -> std::ops::Range<usize> {
        let (lowest, highest) = std::mem::replace(&mut self.touched, UNTOUCHED);
        lowest.into()..usize::from(highest) + 1
    }

    /// Those of `channels` that have had a command, each with its last packet's reliable and unreliable number.
    #[cfg(feature = "capi")]
    pub fn last_delivered(
        &self,
        channels: std::ops::Range<usize>,
    ) -> impl Iterator<Item = (usize, (Sequence, u16))> {
        let channels = self.channels.iter().enumerate().take(channels.end).skip(channels.start);
        channels.map(|(id, channel)| (id, (Sequence::of(channel.delivered.0), channel.delivered.1)))
    }

    #[inline(always)]
    pub fn reliable(
        &mut self,
        id: u8,
        sequence: Sequence,
        payload: &[u8],
        settings: &HostSettings,
    ) -> Outcome {
        self.touch(id);
        match self.channels.get_mut(usize::from(id)) {
            Some(channel)
                if channel.is_clear()
                    && sequence == Sequence::of(channel.next())
                    && self.waiting.has_room(settings.maximum_waiting_data) =>
            {
                channel.deliver(
                    (channel.next(), 0),
                    copy(payload, Delivery::Reliable, settings)?,
                    &mut self.waiting,
                );
                Ok(())
            }
            _ => self.reliable_out_of_turn(id, sequence, payload, settings),
        }
    }

    #[inline(never)]
    fn reliable_out_of_turn(
        &mut self,
        id: u8,
        sequence: Sequence,
        payload: &[u8],
        settings: &HostSettings,
    ) -> Outcome {
        let channel = self.channel(id);
        let number = match channel.locate(sequence) {
            Position::Seen => return Ok(()),
            Position::OutOfWindow => return Err(Refusal::NoRoom),
            Position::Ahead(number) => number,
        };
        match channel.reliable.get(&number) {
            Some(Held::Whole(..)) => return Ok(()),
            Some(Held::Unfinished(_)) => return Err(Refusal::Invalid),
            None => {}
        }
        if !self.make_room(settings) && !self.unblocks(id, number, settings) {
            return Err(Refusal::NoRoom);
        }
        let packet = copy(payload, Delivery::Reliable, settings)?;
        self.channels[usize::from(id)].accept_reliable(number, 1, packet, &mut self.waiting);
        Ok(())
    }

    #[inline]
    pub fn unreliable(
        &mut self,
        id: u8,
        after: Sequence,
        number: u16,
        payload: &[u8],
        settings: &HostSettings,
    ) -> Outcome {
        let Some(place) = self.channel(id).place(after, number) else { return Ok(()) };
        if !self.make_room(settings) {
            return Err(Refusal::NoRoom);
        }
        let packet = copy(payload, Delivery::Unreliable, settings)?;
        self.channels[usize::from(id)].accept_unreliable(place, packet, &mut self.waiting);
        Ok(())
    }

    pub fn unsequenced(
        &mut self,
        id: u8,
        group: Sequence,
        payload: &[u8],
        settings: &HostSettings,
    ) -> Outcome {
        if !self.make_room(settings) {
            return Err(Refusal::NoRoom);
        }
        if self.unsequenced.admit(group) {
            self.waiting.deliver(copy(payload, Delivery::Unsequenced, settings)?, id);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn reliable_fragment(
        &mut self,
        id: u8,
        fragment: &Fragment<'_>,
        settings: &HostSettings,
        budget: &ReassemblyBudget,
    ) -> Outcome {
        check(fragment, settings)?;
        let channel = self.channel(id);
        // The command's own number only labels the acknowledgement, as on stock.
        let start = match channel.locate(Sequence::of(u32::from(fragment.start) + fragment.number)) {
            Position::Seen => return Ok(()),
            Position::OutOfWindow => return Err(Refusal::NoRoom),
            Position::Ahead(number) => number.checked_sub(fragment.number.into()),
        };
        let start = start.filter(|&start| start >= channel.next()).ok_or(Refusal::Invalid)?;
        let is_next = start == channel.next();
        if !channel.reliable.contains_key(&start) {
            let packet = Reassembly::new(fragment, is_next, budget)?;
            if !self.make_room(settings) {
                if self.over_limit.is_some() || !self.unblocks(id, start, settings) {
                    return Err(Refusal::NoRoom);
                }
                self.over_limit = Some(id);
            }
            self.waiting.hold(packet.cost());
            self.channels[usize::from(id)].hold_reliable(start, Held::Unfinished(Box::new(packet)));
        }

        let (channel, waiting) = (&mut self.channels[usize::from(id)], &mut self.waiting);
        let Some(Held::Unfinished(unfinished)) = channel.reliable.get_mut(&start) else { return Ok(()) };
        let extends_order = is_next && fragment.number == unfinished.contiguous();
        if !extends_order && !waiting.has_room_for_entry(settings.maximum_waiting_data) {
            return Err(Refusal::NoRoom);
        }
        if let Some(packet) = add(unfinished, fragment, Delivery::Reliable, waiting, budget)? {
            let count = unfinished.count();
            waiting.unhold(unfinished.cost());
            channel.reliable.remove(&start);
            channel.accept_reliable(start, count, packet, waiting);
            self.over_limit.take_if(|over_limit| *over_limit == id && is_next);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn unreliable_fragment(
        &mut self,
        id: u8,
        after: Sequence,
        fragment: &Fragment<'_>,
        settings: &HostSettings,
        budget: &ReassemblyBudget,
    ) -> Outcome {
        check(fragment, settings)?;
        let channel = self.channel(id);
        let Some(place) = channel.place(after, fragment.start) else { return Ok(()) };
        let index = match channel.unfinished().iter().rposition(|(other, _)| *other == place) {
            Some(index) if self.waiting.has_room_for_entry(settings.maximum_waiting_data) => index,
            None if self.make_room(settings) => {
                self.has_unfinished = true;
                self.channels[usize::from(id)].start_unreliable(
                    place,
                    Reassembly::new(fragment, false, budget)?,
                    &mut self.waiting,
                )
            }
            _ => return Err(Refusal::NoRoom),
        };
        let (channel, waiting) = (&mut self.channels[usize::from(id)], &mut self.waiting);
        let unfinished = &mut channel.unfinished()[index].1;
        if let Some(packet) = add(unfinished, fragment, Delivery::UnreliableFragments, waiting, budget)? {
            waiting.unhold(channel.unfinished().remove(index).1.cost());
            channel.accept_unreliable(place, packet, waiting);
        }
        Ok(())
    }

    /// Drops all that cannot be delivered as things stand.
    pub fn drop_held(&mut self) {
        self.channels = Vec::new();
        self.waiting.forget_held();
    }

    pub fn shrink(&mut self, recent: usize) {
        self.waiting.shrink(recent);
        self.unsequenced.shrink(recent);
        if recent < 8 {
            self.channels.iter_mut().for_each(ReceiveChannel::shrink);
        }
    }

    #[inline]
    fn channel(&mut self, id: u8) -> &mut ReceiveChannel<I> {
        if usize::from(id) >= self.channels.len() {
            self.add_channels_through(id);
        }
        self.touch(id);
        &mut self.channels[usize::from(id)]
    }

    #[inline(always)]
    fn touch(&mut self, id: u8) {
        self.touched = (self.touched.0.min(id), self.touched.1.max(id));
    }

    #[cold]
    fn add_channels_through(&mut self, id: u8) {
        self.channels.extend((self.channels.len() as u8..=id).map(ReceiveChannel::new));
    }

    /// Whether another packet may be taken, if need be at the cost of unfinished unreliable ones.
    #[inline]
    fn make_room(&mut self, settings: &HostSettings) -> bool {
        self.waiting.has_room(settings.maximum_waiting_data) || self.evict(settings)
    }

    #[cold]
    fn evict(&mut self, settings: &HostSettings) -> bool {
        if std::mem::take(&mut self.has_unfinished) {
            for channel in &mut self.channels {
                channel.drop_unfinished_through((u64::MAX, u16::MAX), &mut self.waiting);
            }
        }
        self.waiting.has_room(settings.maximum_waiting_data)
    }

    /// Whether the packet that starts at `number` must be let past the limit, because what fills the budget
    /// cannot be delivered without it.
    #[cold]
    fn unblocks(&self, id: u8, number: u64, settings: &HostSettings) -> bool {
        let channel = &self.channels[usize::from(id)];
        number == channel.next()
            && self.waiting.ready_is_within(settings.maximum_waiting_data)
            && (channel.is_blocked() || self.waiting.ready() == 0)
    }
}

#[inline(always)]
fn copy<I: Incoming>(payload: &[u8], delivery: Delivery, settings: &HostSettings) -> Result<I, Refusal> {
    if payload.len() > settings.maximum_packet_size {
        return Err(Refusal::Invalid);
    }
    I::copy_of(payload, delivery).ok_or(Refusal::NoMemory)
}

fn check(fragment: &Fragment<'_>, settings: &HostSettings) -> Outcome {
    let allowed =
        reassembly::is_plausible(fragment) && fragment.total as usize <= settings.maximum_packet_size;
    if allowed { Ok(()) } else { Err(Refusal::Invalid) }
}

/// Adds a fragment, and keeps the budget in step with the bookkeeping that it causes.
fn add<I: Incoming>(
    unfinished: &mut Reassembly<I>,
    fragment: &Fragment<'_>,
    delivery: Delivery,
    waiting: &mut Waiting<I>,
    budget: &ReassemblyBudget,
) -> Result<Option<I>, Refusal> {
    waiting.unhold(unfinished.cost());
    let outcome = unfinished.add(fragment, delivery, budget);
    waiting.hold(unfinished.cost());
    outcome
}
