//! The counters that have arrived, as a ring of bits (RFC 6479).

const WORD_BITS: u64 = u64::BITS as u64;

/// A datagram may be overtaken by 1,984 others: all these words but the one being filled.
const WORDS: u64 = 32;

#[derive(Default)]
pub struct ReplayWindow {
    /// One more than the highest counter seen.
    next: u64,
    seen: [u64; WORDS as usize],
}

impl ReplayWindow {
    /// Whether `counter` is higher than any that has arrived.
    pub fn is_newest(&self, counter: u64) -> bool {
        counter >= self.next
    }

    /// Whether `counter` is certain not to have arrived.
    pub fn is_fresh(&self, counter: u64) -> bool {
        self.is_newest(counter)
            || (self.next - counter <= (WORDS - 1) * WORD_BITS
                && self.seen[word(counter)] & bit(counter) == 0)
    }

    /// Notes a fresh counter. Its datagram must be authentic, or a forger could move the window.
    pub fn insert(&mut self, counter: u64) {
        for entered in (self.next.div_ceil(WORD_BITS)..=counter / WORD_BITS).take(WORDS as usize) {
            self.seen[word(entered * WORD_BITS)] = 0;
        }
        self.seen[word(counter)] |= bit(counter);
        self.next = self.next.max(counter + 1);
    }
}

fn word(counter: u64) -> usize {
    (counter / WORD_BITS % WORDS) as usize
}

fn bit(counter: u64) -> u64 {
    1 << (counter % WORD_BITS)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_set_of_all_counters() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut window, mut seen) = (ReplayWindow::default(), BTreeSet::new());
        for _ in 0..100_000 {
            let highest: u64 = seen.last().copied().unwrap_or(0);
            let counter = match random.u32(..1000) {
                0 => highest + random.u64(..5000),
                1..200 => highest + random.u64(..4),
                _ => highest.saturating_sub(random.u64(..2200)),
            };
            let is_fresh = !seen.contains(&counter) && counter + 1984 > highest;
            assert_eq!(window.is_fresh(counter), is_fresh, "{counter} after {highest}");
            if is_fresh {
                window.insert(counter);
                seen.insert(counter);
            }
        }
    }
}
