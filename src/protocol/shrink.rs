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
