//! Which unsequenced packets have been seen.

use std::collections::VecDeque;
use std::ops::Range;

use crate::protocol::shrink::Shrink;
use crate::wire::Sequence;

/// Beyond this many gaps, 32 KiB of them, the oldest is forgotten and its packets count as seen.
const MOST_GAPS: usize = 2048;

/// A quiet connection keeps this many gaps. Packets in older ones are lost, not late.
const GAPS_KEPT_WHEN_QUIET: usize = 16;

/// One short of a whole lap, so that the first number may be 0 and earlier ones stay positive.
const BEFORE_FIRST: u64 = u16::MAX as u64;

/// Remembers the numbers that are missing, so a stream in order costs nothing.
pub struct UnsequencedWindow {
    /// The highest number seen, counted without wrapping.
    newest: u64,
    gaps: VecDeque<Range<u64>>,
}

impl UnsequencedWindow {
    pub fn new() -> Self {
        Self { newest: BEFORE_FIRST, gaps: VecDeque::new() }
    }

    #[cfg(feature = "capi")]
    pub fn newest(&self) -> Option<Sequence> {
        (self.newest > BEFORE_FIRST).then(|| Sequence::of(self.newest))
    }

    /// Notes that `group` has arrived. False if it had before, or is too old to tell.
    pub fn admit(&mut self, group: Sequence) -> bool {
        let number = self.newest.wrapping_add_signed(group.offset_from(self.newest));
        if number > self.newest {
            if number > self.newest + 1 {
                self.gaps.push_back(self.newest + 1..number);
            }
            self.newest = number;
        } else {
            let index = self.gaps.partition_point(|gap| gap.end <= number);
            let Some(gap) = self.gaps.get(index).filter(|gap| gap.contains(&number)).cloned() else {
                return false;
            };
            self.gaps.remove(index);
            for rest in [number + 1..gap.end, gap.start..number] {
                if !rest.is_empty() {
                    self.gaps.insert(index, rest);
                }
            }
        }
        if self.gaps.len() > MOST_GAPS {
            self.gaps.pop_front();
        }
        true
    }

    pub fn shrink(&mut self, recent: usize) {
        self.gaps.drain(..self.gaps.len().saturating_sub(recent.max(GAPS_KEPT_WHEN_QUIET)));
        self.gaps.shrink(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_number_is_admitted_once_through_shuffles_and_wraps() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut window = UnsequencedWindow::new();
        for start in (1..200_000u32).step_by(2000) {
            let mut numbers: Vec<u32> = (start..start + 2000).chain(start..start + 2000).collect();
            random.shuffle(&mut numbers);
            numbers.retain(|&number| window.admit(Sequence::of(number)));
            numbers.sort_unstable();
            assert!(numbers.into_iter().eq(start..start + 2000));
        }
    }

    /// A window that has seen the even numbers from 0, and lacks `gaps` odd ones.
    fn with_gaps(gaps: usize) -> UnsequencedWindow {
        let mut window = UnsequencedWindow::new();
        assert!((0..=gaps as u16).all(|index| window.admit(Sequence(2 * index))));
        window
    }

    #[test]
    fn the_oldest_gap_is_forgotten_when_there_are_too_many() {
        let mut window = with_gaps(MOST_GAPS + 1);
        assert!(!window.admit(Sequence(1)));
        assert!(window.admit(Sequence(3)));
    }

    #[test]
    fn a_quiet_connection_keeps_only_the_newest_gaps() {
        let mut window = with_gaps(GAPS_KEPT_WHEN_QUIET + 1);
        window.shrink(0);
        assert!(!window.admit(Sequence(1)));
        assert!(window.admit(Sequence(3)));
    }
}
