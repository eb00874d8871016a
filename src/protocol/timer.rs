//! One alarm for each slot, in a binary heap that knows where each is.

use super::Slot;
use crate::Time;

const UNSET: u16 = u16::MAX;

/// An alarm is only ever moved forward. One that rings early costs a look at its peer, which is cheaper
/// than moving it back on every acknowledgement.
pub struct Timers {
    heap: Vec<(Time, u16)>,
    positions: Box<[u16]>,
}

impl Timers {
    pub fn new(slots: usize) -> Self {
        Self { heap: Vec::new(), positions: vec![UNSET; slots].into() }
    }

    pub fn next(&self) -> Time {
        self.heap.first().map_or(Time::NEVER, |&(time, _)| time)
    }

    /// Makes sure that the slot's alarm rings no later than `time`.
    pub fn ring_by(&mut self, slot: Slot, time: Time) {
        self.advance(slot, time.max(Time::from_micros(1)));
    }

    fn advance(&mut self, slot: Slot, time: Time) {
        let mut position = usize::from(self.positions[slot]);
        match self.heap.get(position) {
            Some(&(set, _)) if set <= time => return,
            Some(_) => {}
            None if time == Time::NEVER => return,
            None => {
                position = self.heap.len();
                self.heap.push((time, slot as u16));
            }
        }
        while position > 0 && self.heap[(position - 1) / 2].0 > time {
            self.place(position, self.heap[(position - 1) / 2]);
            position = (position - 1) / 2;
        }
        self.place(position, (time, slot as u16));
    }

    /// Removes and returns a slot whose alarm has rung.
    pub fn pop_due(&mut self, now: Time) -> Option<Slot> {
        if self.next() > now {
            return None;
        }
        let slot = usize::from(self.heap.swap_remove(0).1);
        self.positions[slot] = UNSET;
        if let Some(&moved) = self.heap.first() {
            let mut position = 0;
            loop {
                let children = 2 * position + 1..self.heap.len().min(2 * position + 3);
                match children.min_by_key(|&child| self.heap[child].0) {
                    Some(child) if self.heap[child].0 < moved.0 => {
                        self.place(position, self.heap[child]);
                        position = child;
                    }
                    _ => break,
                }
            }
            self.place(position, moved);
        }
        Some(slot)
    }

    /// Removes the slot's alarm.
    pub fn cancel(&mut self, slot: Slot) {
        // Every other alarm is later than the clock's start, so this one comes out first.
        self.advance(slot, Time::ZERO);
        self.pop_due(Time::ZERO);
    }

    fn place(&mut self, position: usize, alarm: (Time, u16)) {
        self.heap[position] = alarm;
        self.positions[usize::from(alarm.1)] = position as u16;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alarms_ring_in_order_at_the_earliest_time_asked() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut timers, mut model) = (Timers::new(50), [Time::NEVER; 50]);
        for _ in 0..20_000 {
            let (slot, time) = (random.usize(..50), Time::from_micros(random.u64(1..1000)));
            match random.u8(..6) {
                0 => {
                    timers.cancel(slot);
                    model[slot] = Time::NEVER;
                }
                1 => {
                    if let Some(rung) = timers.pop_due(time) {
                        assert!(model[rung] <= time && model.iter().all(|&other| model[rung] <= other));
                        model[rung] = Time::NEVER;
                    }
                }
                _ => {
                    timers.ring_by(slot, time);
                    model[slot] = model[slot].min(time);
                }
            }
            assert_eq!(Some(&timers.next()), model.iter().min());
        }
    }
}
