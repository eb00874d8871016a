//! The record of one stream between the server and one player: what was sent when, and what arrived.

use enet_bench_common::driver::{Mode, payload};

use crate::game::{Pace, SECOND, Stream};

/// How far an endless stream keeps ahead of its receiver, in bytes: more than any of the links holds.
const BYTES_AHEAD: usize = 4 << 20;

pub struct Message {
    pub sent: u64,
    pub arrived: Option<u64>,
}

pub struct Flow {
    pub stream: Stream,
    pub messages: Vec<Message>,
    /// Earlier messages have arrived, or were unreliable and have been overtaken.
    next_expected: usize,
}

impl Flow {
    pub fn new(stream: Stream) -> Self {
        Self { stream, messages: Vec::new(), next_expected: 0 }
    }

    /// Records the next message as sent and returns it, if it is due for a player who `joined` then.
    pub fn take_due(&mut self, now: u64, joined: u64) -> Option<&'static [u8]> {
        let (age, serial) = (now.checked_sub(joined + self.stream.start)?, self.messages.len());
        let is_due = match self.stream.pace {
            Pace::Hertz(hertz) => serial as f64 <= hertz * age as f64 / SECOND as f64,
            Pace::Once => serial == 0,
            Pace::Endless => (serial - self.next_expected) * self.stream.size < BYTES_AHEAD,
        };
        is_due.then(|| {
            self.messages.push(Message { sent: now, arrived: None });
            payload::message(serial, self.stream.size)
        })
    }

    /// Panics if the message is damaged or out of order.
    pub fn on_arrival(&mut self, now: u64, data: &[u8]) {
        let serial = match self.stream.mode {
            Mode::Reliable => self.next_expected,
            _ => payload::serial(data, self.next_expected),
        };
        payload::check_in_order(data, serial, self.stream.size);
        self.messages.get_mut(serial).expect("a message came twice or out of order").arrived = Some(now);
        self.next_expected = serial + 1;
    }

    /// Whether a message whose delay counts has yet to arrive.
    pub fn is_awaited(&self) -> bool {
        self.stream.mode == Mode::Reliable
            && self.stream.pace != Pace::Endless
            && self.next_expected < self.messages.len()
    }
}
