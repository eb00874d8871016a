//! Sorting small packets by size, so that each interface can reuse their memory.
//!
//! A burst outruns the C library's own cache, and allocation is then a quarter of a small message's cost.

/// Capacities are 8 more than a multiple of this, as the C library's are, so rounding up to one is free.
const STEP: usize = 16;

/// The lengths that share one size of block.
#[derive(Clone, Copy)]
pub struct SizeClass(usize);

impl SizeClass {
    pub const COUNT: usize = 16;

    /// The class of `length` bytes, if so few are worth keeping.
    #[inline(always)]
    pub fn of(length: usize) -> Option<Self> {
        let index = length.checked_add(STEP - 9)? / STEP;
        (length > 0 && index < Self::COUNT).then_some(Self(index))
    }

    pub const fn index(self) -> usize {
        self.0
    }

    pub const fn capacity(self) -> usize {
        self.0 * STEP + 8
    }
}

/// How many more blocks of a class a thread keeps: as many as it has asked for since it last freed them all. A
/// thread that only destroys packets therefore keeps none.
#[derive(Clone, Copy)]
pub struct Quota(u32);

impl Quota {
    pub const NONE: Self = Self(0);
    const MOST: u32 = 1 << 20;

    #[inline(always)]
    #[must_use]
    pub fn after_taking(self) -> Self {
        Self((self.0 + 1).min(Self::MOST))
    }

    /// What is left after one more is kept, if one may be.
    #[inline(always)]
    pub fn after_keeping(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }
}
