//! One direction of a path: loss, then a policer, then a queue at a limited rate, then the time in flight.
//!
//! A link does nothing between calls. Each call first works through what has happened since the last one.

use std::collections::VecDeque;

use fastrand::Rng;

use super::codel::Codel;
use super::loss::{happens, loses};
use super::policer::Policer;
use super::queue::{Entry, Queue, Speed};
use super::schedule::{Purpose, Schedule};
use super::tcp::{SEGMENT_BYTES, TcpFlow};
use super::{Conditions, batch, change, pause, wander};
use crate::Time;

/// The most that a link holds, queued and in flight together. More is dropped.
pub(super) const MAX_HELD_BYTES: usize = 64 << 20;
/// What holding a datagram costs besides its bytes, so that tiny ones are bounded too.
const BOOKKEEPING_BYTES: usize = 256;
/// IPv4 and UDP.
const HEADER_BYTES: usize = 28;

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
    /// Datagrams taken by loss, a dropout or an outage.
    pub lost: u64,
    /// Datagrams dropped by a full queue, CoDel or the policer, or because the link held 64 MiB.
    pub overflowed: u64,
    /// Copies made.
    pub duplicated: u64,
    /// Datagrams held back.
    pub reordered: u64,
    /// Bytes that wait for the rate limit now, with headers, and with those of the TCP flow.
    pub queued_bytes: u64,
    /// Bytes of the TCP flow that got through, with headers. The counts of datagrams leave that flow out.
    pub tcp_bytes: u64,
}

/// What a link carries.
pub(super) trait Payload: Clone {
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

/// What shares the queue.
#[derive(Debug)]
enum Traffic<T> {
    Datagram(T),
    TcpSegment(u64),
}

#[derive(Debug)]
pub(super) struct Link<T> {
    conditions: Conditions,
    schedule: Schedule,
    random: Rng,
    counters: Counters,
    lost_the_last: bool,
    policer: Policer,
    codel: Codel,
    tcp: TcpFlow,
    queue: Queue<Traffic<T>>,
    /// How many of the queue's entries are datagrams.
    queued_datagrams: usize,
    /// When the queue's speed must next be looked up.
    speed_until: Time,
    on_time: Lane<T>,
    held_back: Lane<T>,
    held_bytes: usize,
}

impl<T: Payload> Link<T> {
    pub(super) fn new(now: Time, conditions: Conditions, random: Rng) -> Self {
        Self {
            conditions,
            schedule: Schedule { seed: random.get_seed(), start: now },
            random,
            counters: Counters::default(),
            lost_the_last: false,
            policer: Policer::default(),
            codel: Codel::default(),
            tcp: TcpFlow::starting_at(conditions.tcp_after.map_or(Time::NEVER, |after| now + after)),
            queue: Queue::new(),
            queued_datagrams: 0,
            speed_until: now,
            on_time: Lane(VecDeque::new()),
            held_back: Lane(VecDeque::new()),
            held_bytes: 0,
        }
    }

    /// The two directions of one path. They share a schedule, since a radio stalls in both at once.
    pub(super) fn pair(now: Time, conditions: [Conditions; 2], random: &mut Rng) -> [Self; 2] {
        let [first, second] = conditions.map(|conditions| Self::new(now, conditions, random.fork()));
        let schedule = first.schedule;
        [first, Self { schedule, ..second }]
    }

    pub(super) fn conditions(&self) -> Conditions {
        self.conditions
    }

    pub(super) fn set_conditions(&mut self, now: Time, conditions: Conditions) {
        self.catch_up(now);
        if conditions.tcp_after != self.conditions.tcp_after {
            let start = conditions.tcp_after.map_or(Time::NEVER, |after| self.schedule.start + after);
            self.tcp = TcpFlow::starting_at(start.max(now));
        }
        self.conditions = conditions;
        self.update_speed(now);
        self.catch_up(now);
    }

    pub(super) fn counters(&mut self, now: Time) -> Counters {
        self.catch_up(now);
        Counters { queued_bytes: self.queue.bytes(), ..self.counters }
    }

    pub(super) fn push(&mut self, now: Time, datagram: T) {
        self.catch_up(now);
        self.counters.sent += 1;
        self.counters.sent_bytes += datagram.length() as u64;
        let bytes = (datagram.length() + HEADER_BYTES) as u64;
        if self.loses(now) {
            self.counters.lost += 1;
        } else if self.admits(now, bytes) && self.reserve(&datagram) {
            self.queued_datagrams += 1;
            self.enqueue(now, Traffic::Datagram(datagram), bytes);
            self.catch_up(now);
        } else {
            self.counters.overflowed += 1;
        }
    }

    /// Takes the next datagram that has come out by `now`.
    pub(super) fn pop(&mut self, now: Time) -> Option<T> {
        self.catch_up(now);
        let overtaken = self.held_back.next_arrival() < self.on_time.next_arrival();
        let lane = if overtaken { &mut self.held_back } else { &mut self.on_time };
        if lane.next_arrival() > now {
            return None;
        }
        let (_, datagram) = lane.0.pop_front()?;
        self.held_bytes -= held_bytes(&datagram);
        self.counters.delivered += 1;
        self.counters.delivered_bytes += datagram.length() as u64;
        Some(datagram)
    }

    /// Nothing comes out before this. The next datagram may be later, if it has yet to leave the queue.
    pub(super) fn next_arrival(&self) -> Time {
        let in_flight = self.on_time.next_arrival().min(self.held_back.next_arrival());
        if self.queued_datagrams == 0 {
            return in_flight;
        }
        let shortest_flight = change::least_delay(&self.conditions).saturating_sub(self.conditions.jitter);
        in_flight.min(self.queue.next_departure().min(self.speed_until) + shortest_flight)
    }

    /// Empties the link at once.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = T> {
        (self.held_bytes, self.queued_datagrams) = (0, 0);
        let in_flight = self.on_time.0.drain(..).chain(self.held_back.0.drain(..));
        let queued = std::iter::from_fn(|| self.queue.remove_head()).filter_map(|traffic| match traffic {
            Traffic::Datagram(datagram) => Some(datagram),
            Traffic::TcpSegment(_) => None,
        });
        in_flight.map(|(_, datagram)| datagram).chain(queued)
    }

    /// Handles, in their order, all departures, changes of speed and events of the TCP flow up to `now`.
    fn catch_up(&mut self, now: Time) {
        loop {
            let departure = self.queue.next_departure();
            let new_speed = if self.queue.head().is_some() { self.speed_until } else { Time::NEVER };
            match departure.min(new_speed).min(self.tcp.next_event()) {
                next if next > now || next == Time::NEVER => return,
                next if next == departure => self.depart(next),
                next if next == new_speed => self.update_speed(next),
                next => self.send_segments(next),
            }
        }
    }

    fn loses(&mut self, now: Time) -> bool {
        let Conditions { outage, dropout, dropout_every, loss, burst, .. } = self.conditions;
        let dropout = pause::current_or_next(self.schedule, Purpose::Dropout, dropout, dropout_every, now);
        if outage || dropout.contains(&now) {
            return true;
        }
        self.lost_the_last = loses(&mut self.random, loss, burst, self.lost_the_last);
        self.lost_the_last
    }

    /// Whether so many bytes pass the policer and find room in the queue.
    fn admits(&mut self, now: Time, bytes: u64) -> bool {
        let Conditions { police, bucket, queue, .. } = self.conditions;
        (police == 0 || self.policer.admits(now, bytes, police, bucket))
            && (self.queue.head().is_none() || self.queue.bytes() + bytes <= queue as u64)
    }

    fn reserve(&mut self, datagram: &T) -> bool {
        let held_bytes = self.held_bytes + held_bytes(datagram);
        let fits = held_bytes <= MAX_HELD_BYTES;
        if fits {
            self.held_bytes = held_bytes;
        }
        fits
    }

    fn send_segments(&mut self, now: Time) {
        for segment in self.tcp.handle_event(now) {
            if !self.loses(now) && self.admits(now, SEGMENT_BYTES) {
                self.enqueue(now, Traffic::TcpSegment(segment), SEGMENT_BYTES);
            }
        }
    }

    fn enqueue(&mut self, now: Time, item: Traffic<T>, bytes: u64) {
        // The speed is not followed while the queue is empty.
        if now >= self.speed_until {
            self.update_speed(now);
        }
        self.queue.push(Entry { item, bytes, entered: now });
    }

    fn update_speed(&mut self, now: Time) {
        let Conditions { stall, stall_every, wander, .. } = self.conditions;
        let stall = pause::current_or_next(self.schedule, Purpose::Stall, stall, stall_every, now);
        let (rate, rate_until) = change::rate(self.schedule, &self.conditions, now);
        let (factor, factor_until) = wander::factor(self.schedule, wander, now);
        let (speed, until) = match rate {
            _ if stall.contains(&now) => (Speed::Stalled, stall.end),
            0 => (Speed::Unlimited, stall.start.min(rate_until)),
            _ => {
                let rate = ((rate as f64 * factor) as u64).max(1);
                (Speed::BitsASecond(rate), stall.start.min(rate_until).min(factor_until))
            }
        };
        self.queue.set_speed(now, speed);
        self.speed_until = until;
    }

    fn depart(&mut self, now: Time) {
        match self.queue.depart(now) {
            Some(Traffic::Datagram(datagram)) => {
                self.queued_datagrams -= 1;
                if happens(&mut self.random, self.conditions.duplicate) && self.reserve(&datagram) {
                    self.counters.duplicated += 1;
                    self.fly(now, datagram.clone());
                }
                self.fly(now, datagram);
            }
            Some(Traffic::TcpSegment(segment)) => {
                self.counters.tcp_bytes += SEGMENT_BYTES;
                self.tcp.on_departure(now, segment, change::delay(self.schedule, &self.conditions, now));
            }
            None => {}
        }
        if !self.conditions.codel.is_zero() {
            self.apply_codel(now);
        }
    }

    /// Lets CoDel judge each entry whose turn has come.
    fn apply_codel(&mut self, now: Time) {
        while let Some(&Entry { bytes, entered, .. }) = self.queue.head()
            && self.codel.drops(now, now.since(entered), self.queue.bytes() - bytes, self.conditions.codel)
        {
            if let Some(Traffic::Datagram(datagram)) = self.queue.remove_head() {
                self.queued_datagrams -= 1;
                self.held_bytes -= held_bytes(&datagram);
                self.counters.overflowed += 1;
            }
        }
    }

    fn fly(&mut self, departure: Time, datagram: T) {
        let Conditions { jitter, batch, reorder, reorder_by, .. } = self.conditions;
        let delay = change::delay(self.schedule, &self.conditions, departure);
        let ready = if jitter.is_zero() {
            departure + delay
        } else {
            let earliest = departure + delay.saturating_sub(jitter);
            let latest = departure + delay.saturating_add(jitter);
            Time::from_micros(self.random.u64(earliest.as_micros()..=latest.as_micros()))
        };
        let arrival = batch::release(self.schedule, batch, ready);
        if happens(&mut self.random, reorder) {
            self.counters.reordered += 1;
            self.held_back.push(arrival + reorder_by, datagram);
        } else {
            self.on_time.push(arrival, datagram);
        }
    }
}

fn held_bytes(datagram: &impl Payload) -> usize {
    datagram.length() + BOOKKEEPING_BYTES
}
