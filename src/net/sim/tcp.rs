//! Someone else's endless download, which fills the link's queue as TCP with CUBIC does (RFC 9438).
//!
//! Its segments are only numbers. Nothing is resent, since a new segment loads the link just as much.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Time;

/// A full segment on Ethernet, with its headers.
pub(super) const SEGMENT_BYTES: u64 = 1500;
/// In segments, from RFC 6928.
const INITIAL_WINDOW: f64 = 10.0;
/// In segments: the 6 MB that Linux lets a receiver's buffer grow to.
const LARGEST_WINDOW: f64 = 4000.0;
/// The download's server is at least this far away. With the largest window, that bounds the cost of simulating it.
const SHORTEST_ROUND_TRIP: Duration = Duration::from_millis(10);
/// The least retransmission timeout of RFC 6298.
const TIMEOUT: Duration = Duration::from_secs(1);
/// The RFC's beta: what a loss leaves of the window.
const BETA: f64 = 0.7;
/// The RFC's C, in segments for each cubed second.
const C: f64 = 0.4;
/// The RFC's alpha: the growth, in segments a round trip, that matches Reno's mean rate.
const ALPHA: f64 = 3.0 * (1.0 - BETA) / (1.0 + BETA);
/// The RFC lets the window grow by at most half in a round trip.
const LARGEST_GROWTH: f64 = 1.5;

#[derive(Debug)]
pub(super) struct TcpFlow {
    /// In segments.
    window: f64,
    /// `None` in the first slow start.
    last_cut: Option<Cut>,
    /// The segments from `oldest` up to `next` are in flight.
    oldest: u64,
    next: u64,
    /// Acknowledgements on their way back, which meet no queue: when each arrives, and its segment.
    acknowledgements: VecDeque<(Time, u64)>,
    /// When the flow starts, and from then on when it gives up what is in flight.
    timer: Time,
}

#[derive(Debug)]
struct Cut {
    time: Time,
    window_before: f64,
    /// Earlier segments were sent before the cut, so their loss is old news.
    first_segment: u64,
    /// What Reno's window would be by now.
    reno_window: f64,
}

impl TcpFlow {
    pub(super) fn starting_at(start: Time) -> Self {
        let acknowledgements = VecDeque::new();
        Self { window: INITIAL_WINDOW, last_cut: None, oldest: 0, next: 0, acknowledgements, timer: start }
    }

    /// Notes that `segment` has left the queue of a link with this one-way `delay`.
    pub(super) fn on_departure(&mut self, now: Time, segment: u64, delay: Duration) {
        self.acknowledgements.push_back((now + delay.saturating_mul(2).max(SHORTEST_ROUND_TRIP), segment));
    }

    pub(super) fn next_event(&self) -> Time {
        self.acknowledgements.front().map_or(self.timer, |(arrival, _)| self.timer.min(*arrival))
    }

    /// Handles the event that is due, and returns the segments to send.
    pub(super) fn handle_event(&mut self, now: Time) -> std::ops::Range<u64> {
        let has_arrived = self.acknowledgements.front().is_some_and(|(arrival, _)| *arrival <= now);
        match if has_arrived { self.acknowledgements.pop_front() } else { None } {
            Some((_, segment)) if !(self.oldest..self.next).contains(&segment) => return 0..0,
            Some((_, segment)) => self.on_acknowledgement(now, segment),
            None if self.next > 0 => {
                self.cut(now);
                (self.window, self.oldest) = (1.0, self.next);
            }
            None => {}
        }
        self.timer = now + TIMEOUT;
        let first = self.next;
        self.next = first.max(self.oldest + self.window as u64);
        first..self.next
    }

    fn on_acknowledgement(&mut self, now: Time, segment: u64) {
        // The queue keeps order, so a gap is a loss.
        let is_after_gap = segment > self.oldest;
        self.oldest = segment + 1;
        match &mut self.last_cut {
            Some(cut) if segment <= cut.first_segment => {}
            _ if is_after_gap => self.cut(now),
            Some(cut) if self.window >= cut.window_before * BETA => {
                let seconds_to_regain = (cut.window_before * (1.0 - BETA) / C).cbrt();
                let cubic =
                    cut.window_before + C * (now.since(cut.time).as_secs_f64() - seconds_to_regain).powi(3);
                cut.reno_window += ALPHA / self.window;
                let target = cubic.clamp(self.window, self.window * LARGEST_GROWTH);
                self.window = cut.reno_window.max(self.window + (target - self.window) / self.window);
            }
            // Slow start, at first and after a timeout.
            _ => self.window += 1.0,
        }
        self.window = self.window.min(LARGEST_WINDOW);
    }

    fn cut(&mut self, now: Time) {
        let window_before = self.window;
        self.window = (window_before * BETA).max(1.0);
        self.last_cut =
            Some(Cut { time: now, window_before, first_segment: self.next, reno_window: self.window });
    }
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::{at, millis};
    use super::*;

    /// How many segments are sent in each round trip of 100 ms, on a link without a queue.
    fn rounds(count: usize, is_lost: impl Fn(u64) -> bool) -> Vec<u64> {
        let (mut flow, mut sent) = (TcpFlow::starting_at(Time::ZERO), vec![0; count]);
        while flow.next_event() < at(100 * count as u64) {
            let now = flow.next_event();
            for segment in flow.handle_event(now) {
                sent[now.as_millis() as usize / 100] += 1;
                if !is_lost(segment) {
                    flow.on_departure(now, segment, millis(50));
                }
            }
        }
        sent
    }

    #[test]
    fn the_window_doubles_up_to_the_receivers() {
        assert_eq!(rounds(11, |_| false), [10, 20, 40, 80, 160, 320, 640, 1280, 2560, 4000, 4000]);
    }

    #[test]
    fn losses_in_one_round_cut_once_and_the_window_levels_off_where_it_was() {
        let sent = rounds(100, |segment| [150, 160, 170].contains(&segment));
        assert_eq!(sent[4..6], [160, 112]);
        // From 160 segments, the RFC's K is 4.9 s.
        assert!(sent[45..65].iter().all(|window| (158..=161).contains(window)), "{sent:?}");
        assert!(sent[99] > 185, "{sent:?}");
    }

    #[test]
    fn it_starts_again_from_one_segment_after_losing_everything() {
        assert_eq!(rounds(13, |segment| segment < 10), [10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2]);
    }
}
