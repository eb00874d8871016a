//! Giving back the memory that a burst needed.

use std::collections::VecDeque;

/// A queue that can shrink to what recent traffic needs.
pub trait Trim {
    /// Shrinks if the capacity is far above the length plus `recent` entries.
    fn trim(&mut self, recent: usize);
}

fn is_oversized(capacity: usize, needed: usize) -> bool {
    capacity > needed.saturating_mul(3)
}

impl<T> Trim for VecDeque<T> {
    fn trim(&mut self, recent: usize) {
        if is_oversized(self.capacity(), self.len() + recent) {
            self.shrink_to(self.len() + recent);
        }
    }
}

impl<T> Trim for Vec<T> {
    fn trim(&mut self, recent: usize) {
        if is_oversized(self.capacity(), self.len() + recent) {
            self.shrink_to(self.len() + recent);
        }
    }
}
