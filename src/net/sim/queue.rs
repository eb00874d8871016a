//! A first-in, first-out queue that is served at a rate, which may change at any moment.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Time;

/// Amounts are kept in millionths of a bit: microseconds times bits a second, so that no rate is rounded.
pub(super) fn microbits(bytes: u64) -> u128 {
    u128::from(bytes) * 8 * 1_000_000
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Speed {
    Stalled,
    /// More than zero.
    BitsASecond(u64),
    Unlimited,
}

#[derive(Debug)]
pub(super) struct Entry<T> {
    pub(super) item: T,
    /// With headers.
    pub(super) bytes: u64,
    pub(super) entered: Time,
}

/// An entry counts as queued until its last bit has left.
#[derive(Debug)]
pub(super) struct Queue<T> {
    entries: VecDeque<Entry<T>>,
    bytes: u64,
    speed: Speed,
    /// When the head started to leave, or the speed last changed.
    leaving_since: Time,
    /// How much of the head had left by then, in millionths of a bit.
    head_start: u128,
}

impl<T> Queue<T> {
    pub(super) fn new() -> Self {
        Self {
            entries: VecDeque::new(),
            bytes: 0,
            speed: Speed::Unlimited,
            leaving_since: Time::ZERO,
            head_start: 0,
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn head(&self) -> Option<&Entry<T>> {
        self.entries.front()
    }

    pub(super) fn push(&mut self, entry: Entry<T>) {
        if self.entries.is_empty() {
            (self.leaving_since, self.head_start) = (entry.entered, 0);
        }
        self.bytes += entry.bytes;
        self.entries.push_back(entry);
    }

    /// All that was due to leave before `now` must have been taken.
    pub(super) fn set_speed(&mut self, now: Time, speed: Speed) {
        if !self.entries.is_empty() {
            self.head_start = self.served_by(now);
        }
        (self.leaving_since, self.speed) = (now, speed);
    }

    /// The microsecond in which the head has left, if the speed stays as it is.
    pub(super) fn next_departure(&self) -> Time {
        match (self.head(), self.speed) {
            (None, _) | (_, Speed::Stalled) => Time::NEVER,
            (_, Speed::Unlimited) => self.leaving_since,
            (Some(head), Speed::BitsASecond(rate)) => {
                let micros = microbits(head.bytes).saturating_sub(self.head_start).div_ceil(rate.into());
                self.leaving_since + Duration::from_micros(micros as u64)
            }
        }
    }

    /// Takes the head at its time of departure. The next entry gets the rest of that microsecond.
    pub(super) fn depart(&mut self, now: Time) -> Option<T> {
        self.head_start = self.served_by(now).saturating_sub(microbits(self.head()?.bytes));
        self.leaving_since = now;
        self.remove_head()
    }

    /// Takes the head without spending time on it.
    pub(super) fn remove_head(&mut self) -> Option<T> {
        let head = self.entries.pop_front()?;
        self.bytes -= head.bytes;
        Some(head.item)
    }

    fn served_by(&self, now: Time) -> u128 {
        let Speed::BitsASecond(rate) = self.speed else { return self.head_start };
        self.head_start + now.since(self.leaving_since).as_micros() * u128::from(rate)
    }
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::at;
    use super::*;

    #[test]
    fn a_datagram_keeps_its_progress_through_a_stall_and_a_new_rate() {
        let mut queue = Queue::new();
        queue.set_speed(at(0), Speed::BitsASecond(800_000));
        queue.push(Entry { item: (), bytes: 1000, entered: at(0) });
        assert_eq!(queue.next_departure(), at(10));
        queue.set_speed(at(4), Speed::Stalled);
        assert_eq!(queue.next_departure(), Time::NEVER);
        queue.set_speed(at(100), Speed::BitsASecond(1_600_000));
        assert_eq!(queue.next_departure(), at(103));
    }
}
