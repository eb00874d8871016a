//! One direction of a path: loss, then a drop-tail queue at a limited rate, then the time in flight.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

use super::Conditions;
use crate::Time;

/// The most that a link holds, queued and in flight together. More is dropped.
pub(super) const MAX_HELD_BYTES: usize = 64 << 20;
/// What holding a datagram costs besides its bytes, so that tiny ones are bounded too.
const BOOKKEEPING_BYTES: usize = 256;
/// IPv4 and UDP.
const HEADER_BYTES: usize = 28;
const MICROS_A_SECOND: u128 = 1_000_000;

/// What a link has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Datagrams that entered.
    pub sent: u64,
    /// Their bytes, without headers.
    pub sent_bytes: u64,
    /// Datagrams that came out, copies included.
    pub delivered: u64,
    /// Their bytes, without headers.
    pub delivered_bytes: u64,
    /// Datagrams taken by loss or an outage.
    pub lost: u64,
    /// Datagrams dropped because the queue was full, or because the link held 64 MiB.
    pub overflowed: u64,
    /// Copies made.
    pub duplicated: u64,
    /// Datagrams held back.
    pub reordered: u64,
    /// Bytes that wait for the rate limit now, headers included.
    pub queued_bytes: u64,
}

/// What a link carries.
pub(super) trait Cargo: Clone {
    fn length(&self) -> usize;
}

/// Datagrams in flight that keep their order, each with its time of arrival.
#[derive(Debug)]
struct Lane<T>(VecDeque<(Time, T)>);

impl<T> Lane<T> {
    fn push(&mut self, arrival: Time, datagram: T) {
        let arrival = self.0.back().map_or(arrival, |(last, _)| arrival.max(*last));
        self.0.push_back((arrival, datagram));
    }

    fn next_arrival(&self) -> Time {
        self.0.front().map_or(Time::NEVER, |(arrival, _)| *arrival)
    }
}

#[derive(Debug)]
pub(super) struct Link<T> {
    conditions: Conditions,
    random: Rng,
    counters: Counters,
    in_burst: bool,
    queue: VecDeque<T>,
    /// When the queue's head started to leave, or the rate last changed.
    leaving_since: Time,
    /// How much of the head had left by then, in millionths of a bit, so that no rate is rounded.
    head_start: u128,
    on_time: Lane<T>,
    held_back: Lane<T>,
    held_bytes: usize,
}

impl<T: Cargo> Link<T> {
    pub(super) fn new(conditions: Conditions, random: Rng) -> Self {
        Self {
            conditions,
            random,
            counters: Counters::default(),
            in_burst: false,
            queue: VecDeque::new(),
            leaving_since: Time::ZERO,
            head_start: 0,
            on_time: Lane(VecDeque::new()),
            held_back: Lane(VecDeque::new()),
            held_bytes: 0,
        }
    }

    pub(super) fn conditions(&self) -> Conditions {
        self.conditions
    }

    pub(super) fn set_conditions(&mut self, now: Time, conditions: Conditions) {
        self.drain_queue(now);
        if !self.queue.is_empty() {
            self.head_start += now.since(self.leaving_since).as_micros() * u128::from(self.conditions.rate);
        }
        self.leaving_since = now;
        self.conditions = conditions;
        self.drain_queue(now);
    }

    pub(super) fn counters(&mut self, now: Time) -> Counters {
        self.drain_queue(now);
        self.counters
    }

    pub(super) fn push(&mut self, now: Time, datagram: T) {
        self.drain_queue(now);
        self.counters.sent += 1;
        self.counters.sent_bytes += datagram.length() as u64;
        if self.conditions.outage || self.loses() {
            self.counters.lost += 1;
            return;
        }
        let queued_bytes = self.counters.queued_bytes + wire_bytes(&datagram);
        let queue_is_full = !self.queue.is_empty() && queued_bytes > self.conditions.queue as u64;
        if queue_is_full || !self.reserve(&datagram) {
            self.counters.overflowed += 1;
        } else if self.conditions.rate == 0 {
            self.launch(now, datagram);
        } else {
            if self.queue.is_empty() {
                (self.leaving_since, self.head_start) = (now, 0);
            }
            self.counters.queued_bytes = queued_bytes;
            self.queue.push_back(datagram);
        }
    }

    /// Takes the next datagram that has come out by `now`.
    pub(super) fn pop(&mut self, now: Time) -> Option<T> {
        self.drain_queue(now);
        let overtaken = self.held_back.next_arrival() < self.on_time.next_arrival();
        let lane = if overtaken { &mut self.held_back } else { &mut self.on_time };
        if lane.next_arrival() > now {
            return None;
        }
        let (_, datagram) = lane.0.pop_front()?;
        self.held_bytes -= datagram.length() + BOOKKEEPING_BYTES;
        self.counters.delivered += 1;
        self.counters.delivered_bytes += datagram.length() as u64;
        Some(datagram)
    }

    /// Nothing comes out before this. Jitter and reordering may make the next datagram later.
    pub(super) fn next_arrival(&self) -> Time {
        let in_flight = self.on_time.next_arrival().min(self.held_back.next_arrival());
        let shortest_flight = self.conditions.delay.saturating_sub(self.conditions.jitter);
        self.head_departure().map_or(in_flight, |(departure, _)| in_flight.min(departure + shortest_flight))
    }

    /// Empties the link at once.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = T> {
        (self.held_bytes, self.counters.queued_bytes) = (0, 0);
        let in_flight = self.on_time.0.drain(..).chain(self.held_back.0.drain(..));
        in_flight.map(|(_, datagram)| datagram).chain(self.queue.drain(..))
    }

    /// Bursts follow Gilbert's model: a good state that loses nothing and a bad one that loses everything.
    fn loses(&mut self) -> bool {
        let Conditions { loss, burst, .. } = self.conditions;
        self.in_burst = if burst > 1.0 && loss > 0.0 && loss < 1.0 {
            let odds = loss / (1.0 - loss);
            // At a high loss, bursts must be longer than was asked for.
            let ending = 1.0 / burst.max(odds);
            self.happens(if self.in_burst { 1.0 - ending } else { ending * odds })
        } else {
            self.happens(loss)
        };
        self.in_burst
    }

    fn happens(&mut self, chance: f64) -> bool {
        chance > 0.0 && self.random.f64() < chance
    }

    fn reserve(&mut self, datagram: &T) -> bool {
        let held_bytes = self.held_bytes + datagram.length() + BOOKKEEPING_BYTES;
        let fits = held_bytes <= MAX_HELD_BYTES;
        if fits {
            self.held_bytes = held_bytes;
        }
        fits
    }

    /// The microsecond in which the queue's head has left, and the head start that this gives the next.
    fn head_departure(&self) -> Option<(Time, u128)> {
        let size = u128::from(wire_bytes(self.queue.front()?)) * 8 * MICROS_A_SECOND;
        let rate = u128::from(self.conditions.rate);
        if rate == 0 {
            return Some((self.leaving_since, 0));
        }
        let micros = size.saturating_sub(self.head_start).div_ceil(rate);
        let departure = self.leaving_since + Duration::from_micros(micros as u64);
        Some((departure, self.head_start + micros * rate - size))
    }

    fn drain_queue(&mut self, now: Time) {
        while let Some((departure, head_start)) = self.head_departure()
            && departure <= now
            && let Some(datagram) = self.queue.pop_front()
        {
            (self.leaving_since, self.head_start) = (departure, head_start);
            self.counters.queued_bytes -= wire_bytes(&datagram);
            self.launch(departure, datagram);
        }
    }

    fn launch(&mut self, departure: Time, datagram: T) {
        if self.happens(self.conditions.duplicate) && self.reserve(&datagram) {
            self.counters.duplicated += 1;
            self.fly(departure, datagram.clone());
        }
        self.fly(departure, datagram);
    }

    fn fly(&mut self, departure: Time, datagram: T) {
        let Conditions { delay, jitter, reorder, reorder_by, .. } = self.conditions;
        let arrival = if jitter.is_zero() {
            departure + delay
        } else {
            let earliest = departure + delay.saturating_sub(jitter);
            let latest = departure + delay.saturating_add(jitter);
            Time::from_micros(self.random.u64(earliest.as_micros()..=latest.as_micros()))
        };
        if self.happens(reorder) {
            self.counters.reordered += 1;
            self.held_back.push(arrival + reorder_by, datagram);
        } else {
            self.on_time.push(arrival, datagram);
        }
    }
}

fn wire_bytes(datagram: &impl Cargo) -> u64 {
    (datagram.length() + HEADER_BYTES) as u64
}
