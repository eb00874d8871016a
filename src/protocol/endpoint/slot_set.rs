//! A set of slots whose lowest member is found in constant time.

use super::Slot;

/// Holds slots below 4,096.
pub struct SlotSet {
    words: Box<[u64]>,
    /// One bit for each word that is not zero.
    occupied: u64,
}

impl SlotSet {
    pub fn empty(slots: usize) -> Self {
        Self { words: vec![0; slots.div_ceil(64)].into(), occupied: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.occupied == 0
    }

    pub fn contains(&self, slot: Slot) -> bool {
        self.words[slot / 64] >> (slot % 64) & 1 != 0
    }

    /// Says whether the slot is new to the set.
    pub fn insert(&mut self, slot: Slot) -> bool {
        let is_new = !self.contains(slot);
        if is_new {
            self.words[slot / 64] |= 1 << (slot % 64);
            self.occupied |= 1 << (slot / 64);
        }
        is_new
    }

    pub fn remove(&mut self, slot: Slot) {
        let word = &mut self.words[slot / 64];
        *word &= !(1 << (slot % 64));
        if *word == 0 {
            self.occupied &= !(1 << (slot / 64));
        }
    }

    pub fn first(&self) -> Option<Slot> {
        self.first_in(self.occupied)
    }

    pub fn pop_first(&mut self) -> Option<Slot> {
        self.first().inspect(|&slot| self.remove(slot))
    }

    /// The lowest member that is not below `start`.
    pub fn first_from(&self, start: Slot) -> Option<Slot> {
        match self.words.get(start / 64)? >> (start % 64) {
            0 => self.first_in(self.occupied & (!1 << (start / 64))),
            rest => Some(start + rest.trailing_zeros() as usize),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Slot> + Clone {
        std::iter::successors(self.first(), |slot| self.first_from(slot + 1))
    }

    fn first_in(&self, words: u64) -> Option<Slot> {
        let index = words.trailing_zeros() as usize;
        Some(index * 64 + self.words.get(index)?.trailing_zeros() as usize)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_an_ordered_set() {
        let mut random = fastrand::Rng::with_seed(2);
        for slots in [1, 64, 65, 4095] {
            let (mut set, mut model) = (SlotSet::empty(slots), BTreeSet::new());
            for _ in 0..2000 {
                let slot = random.usize(..slots);
                if random.bool() {
                    set.insert(slot);
                    model.insert(slot);
                } else {
                    assert_eq!(set.pop_first(), model.pop_first());
                }
                assert!(set.iter().eq(model.iter().copied()));
            }
        }
    }
}
