//! What has followed one byte, or one pair of bytes.
//!
//! Most contexts see only a few values, so a context is a sorted list in two vectors, searched and
//! changed without a loop. One that outgrows its list moves its weights to a [`Table`].

use std::hint::select_unpredictable;

use wide::{CmpGt, i16x8};

use super::interval::Share;
use super::lanes::{halved_weights, lanes_up, running_sums};
use super::table::Table;

/// What a value gains each time it is seen.
const VALUE_STEP: u16 = 2;
/// What the escape gains with each new value.
const ESCAPE_STEP: u16 = 5;
/// Weights are halved after seeing a value that weighed more than this...
const HEAVIEST_VALUE: u32 = 251;
/// ...or when the total passes this.
const HEAVIEST_TOTAL: u32 = 0xFF00;

/// Lane 0 is the escape's; the others hold values.
pub const LANES: usize = 8;
const LAST: usize = LANES - 1;
/// In `values`, an unused lane. It sorts after every byte.
const UNUSED: i16 = 256;
/// In lane 0 of `values`, a list whose favourite is its first value.
const LISTED: i16 = -1;
/// In `values` of a context with a table, where its favourite is.
const FAVOURITE: usize = 1;
const VALUE_LANES: i16x8 = i16x8::new([0, -1, -1, -1, -1, -1, -1, -1]);

/// A decoder tries a value before it searches only if the value weighs this much...
const LIGHTEST_FAVOURITE: u32 = 24;
/// ...and more than one part in this many of the total. Both change speed alone, not the format.
const LONGEST_ODDS: u32 = 5;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    /// A list: its favourite's lane, negated so that it sorts first, then the values in rising order.
    /// With a table: the table's index, the favourite value, and zeros.
    values: [i16; LANES],
    /// Running sums of the weights, from the escape's to the total. With a table, only those two count.
    ends: [u16; LANES],
}

impl Context {
    pub const ZEROED: Self = Self { values: [0; LANES], ends: [0; LANES] };
    pub const EMPTY: Self = {
        let mut values = [UNUSED; LANES];
        values[0] = LISTED;
        Self { values, ends: [0; LANES] }
    };

    /// A context that has seen `value` and nothing else.
    #[inline]
    pub fn of(value: u8) -> Self {
        let mut ends = [ESCAPE_STEP + VALUE_STEP; LANES];
        ends[0] = ESCAPE_STEP;
        // Written as one vector: a processor cannot forward two smaller writes to a vector read.
        let ceiling = i16x8::new(Self::EMPTY.values);
        let floor = i16x8::new([LISTED, 0, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED]);
        Self { values: i16x8::splat(value.into()).max(floor).min(ceiling).to_array(), ends }
    }

    /// The weight of all values and the escape; zero in an empty context.
    #[inline]
    pub fn total(&self) -> u32 {
        self.ends[LAST].into()
    }

    #[inline]
    pub fn escape(&self) -> Share {
        Share { start: 0, weight: self.ends[0].into() }
    }

    /// The value, if the context has seen exactly one.
    #[inline]
    pub fn only_value(&self) -> Option<u8> {
        (self.values[2] == UNUSED).then_some(self.values[1] as u8)
    }

    #[inline]
    fn table(&self) -> Option<usize> {
        usize::try_from(self.values[0]).ok()
    }

    /// A value that [`count_at`](Self::count_at) has found lately, if it is heavy enough to bet on.
    #[inline]
    pub fn favourite(&self, tables: &Tables) -> Option<(u8, Share)> {
        let (value, share) = match self.table() {
            Some(index) => {
                let value = self.values[FAVOURITE] as u8;
                (value, tables.pool[index].share(value).after(self.escape().weight))
            }
            None => (self.values[self.favourite_lane()] as u8, self.listed_share(self.favourite_lane())),
        };
        self.is_heavy(share).then_some((value, share))
    }

    #[inline]
    fn is_heavy(&self, share: Share) -> bool {
        (share.weight >= LIGHTEST_FAVOURITE) & (share.weight * LONGEST_ODDS > self.total())
    }

    /// Counts what [`favourite`](Self::favourite) gave.
    #[inline]
    pub fn count_favourite(&mut self, value: u8, share: Share, tables: &mut Tables) {
        match self.table() {
            Some(index) => self.count_in_table(value, share, &mut tables.pool[index]),
            None => self.count_listed(self.favourite_lane(), self.lanes_from(value)),
        };
    }

    #[inline]
    fn favourite_lane(&self) -> usize {
        self.values[0].wrapping_neg() as usize % LANES
    }

    /// A mask of the lanes from where `value` is, or belongs, onwards.
    #[inline]
    fn lanes_from(&self, value: u8) -> i16x8 {
        i16x8::new(self.values).cmp_gt(i16x8::splat(i16::from(value) - 1))
    }

    #[inline]
    fn listed_share(&self, lane: usize) -> Share {
        let start = self.ends[lane.wrapping_sub(1) % LANES];
        Share { start: start.into(), weight: (self.ends[lane] - start).into() }
    }

    /// Counts `value` and returns the share that it had before, or `None` if it is new here.
    #[inline(always)]
    pub fn count(&mut self, value: u8, tables: &mut Tables) -> Option<Share> {
        if self.table().is_none() {
            let from_value = self.lanes_from(value);
            let lane = first_lane(from_value);
            if self.values[lane] == value.into() {
                return Some(self.count_listed(lane, from_value));
            }
            if self.values[LAST] == UNUSED {
                self.insert(value, from_value);
                return None;
            }
            self.move_to_table(tables);
        }
        let table = &mut tables.pool[self.values[0] as usize];
        let share = table.share(value);
        if share.weight > 0 {
            return Some(self.count_in_table(value, share, table));
        }
        self.ends[0] += ESCAPE_STEP;
        self.ends[LAST] += ESCAPE_STEP;
        self.count_in_table(value, share, table);
        None
    }

    /// Counts the value whose share holds `point`, which must lie between the escape and the total.
    #[inline(always)]
    pub fn count_at(&mut self, point: u32, tables: &mut Tables) -> (u8, Share) {
        if let Some(index) = self.table() {
            let table = &mut tables.pool[index];
            let (value, share) = table.find(point as u16 - self.ends[0]);
            self.values[FAVOURITE] =
                select_unpredictable(self.is_heavy(share), value.into(), self.values[FAVOURITE]);
            return (value, self.count_in_table(value, share, table));
        }
        let from_value = self.end_vector().cmp_gt(i16x8::splat(point as i16));
        let lane = first_lane(from_value);
        let value = self.values[lane] as u8;
        self.values = VALUE_LANES.blend(i16x8::new(self.values), i16x8::splat(-(lane as i16))).to_array();
        (value, self.count_listed(lane, from_value))
    }

    /// Counts the [`only_value`](Self::only_value) and returns the share that it had before.
    #[inline]
    pub fn count_only(&mut self) -> Share {
        self.count_listed(1, VALUE_LANES)
    }

    #[inline]
    fn count_listed(&mut self, lane: usize, from_value: i16x8) -> Share {
        let share = self.listed_share(lane);
        self.set_ends(self.end_vector() + (from_value & i16x8::splat(VALUE_STEP as i16)));
        if share.weight > HEAVIEST_VALUE {
            self.halve_list();
        }
        share
    }

    #[cold]
    fn halve_list(&mut self) {
        self.set_ends(running_sums(halved_weights(self.end_vector(), 0, 0)));
    }

    #[inline]
    fn insert(&mut self, value: u8, from_value: i16x8) {
        let (values, ends) = (i16x8::new(self.values), self.end_vector());
        let moved_values = lanes_up::<1>(values).max(i16x8::splat(value.into()));
        self.values = values.min(moved_values).to_array();
        let moved_ends = lanes_up::<1>(ends) + i16x8::splat(VALUE_STEP as i16);
        self.set_ends(from_value.blend(moved_ends, ends) + i16x8::splat(ESCAPE_STEP as i16));
    }

    #[cold]
    fn move_to_table(&mut self, tables: &mut Tables) {
        let table = &mut tables.pool[tables.used];
        *table = Table::uniform(0);
        for lane in 1..LANES {
            table.add(self.values[lane] as u8, self.ends[lane] - self.ends[lane - 1]);
        }
        self.values = [tables.used as i16, self.values[self.favourite_lane()], 0, 0, 0, 0, 0, 0];
        tables.used += 1;
    }

    /// Returns `share`, a table's, as a part of the whole context.
    #[inline]
    fn count_in_table(&mut self, value: u8, share: Share, table: &mut Table) -> Share {
        let share = share.after(self.escape().weight);
        table.add(value, VALUE_STEP);
        self.ends[LAST] += VALUE_STEP;
        if share.weight > HEAVIEST_VALUE || self.total() > HEAVIEST_TOTAL {
            self.ends[0] = self.ends[0].div_ceil(2);
            self.ends[LAST] = self.ends[0] + table.halve(0);
        }
        share
    }

    #[inline]
    fn end_vector(&self) -> i16x8 {
        i16x8::new(self.ends.map(u16::cast_signed))
    }

    #[inline]
    fn set_ends(&mut self, ends: i16x8) {
        self.ends = ends.to_array().map(i16::cast_unsigned);
    }
}

/// The tables of the contexts that have outgrown their lists.
#[repr(C)]
pub struct Tables {
    pool: [Table; Self::MOST],
    used: usize,
}

impl Tables {
    /// A context takes a table for its eighth value.
    const MOST: usize = super::model::MOST_ENTRIES / LANES + 1;
    pub const ZEROED: Self = Self { pool: [Table::uniform(0); Self::MOST], used: 0 };

    pub fn clear(&mut self) {
        self.used = 0;
    }
}

/// The first lane that is set in `mask`, or the escape's if none is.
#[inline]
fn first_lane(mask: i16x8) -> usize {
    (mask.move_mask() | 1 << LANES).trailing_zeros() as usize % LANES
}
