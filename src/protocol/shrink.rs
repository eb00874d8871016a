//! Giving back the memory that a burst needed.

use std::collections::VecDeque;

/// A queue is left alone up to this multiple of what it needs, so that steady traffic never reallocates.
const SLACK: usize = 3;

/// A queue that can shrink to what recent traffic needs.
pub trait Shrink {
    /// Shrinks if the capacity is far above the length plus `recent` entries.
    fn shrink(&mut self, recent: usize);
}

fn is_oversized(capacity: usize, needed: usize) -> bool {
    capacity > needed.saturating_mul(SLACK)
}

impl<T> Shrink for VecDeque<T> {
    fn shrink(&mut self, recent: usize) {
        if is_oversized(self.capacity(), self.len() + recent) {
            self.shrink_to(self.len() + recent);
        }
    }
}

impl<T> Shrink for Vec<T> {
    fn shrink(&mut self, recent: usize) {
        if is_oversized(self.capacity(), self.len() + recent) {
            self.shrink_to(self.len() + recent);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_shrinks_only_when_it_is_far_too_large() {
        for (recent, capacity) in [(90, 300), (89, 99)] {
            let (mut vector, mut deque) = (Vec::with_capacity(300), VecDeque::with_capacity(300));
            vector.extend(0..10);
            deque.extend(0..10);
            vector.shrink(recent);
            deque.shrink(recent);
            assert_eq!((vector.capacity(), deque.capacity()), (capacity, capacity));
        }
    }
}
