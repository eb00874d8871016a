//! What has followed one byte, or one pair of bytes.
//!
//! Most contexts see only a few values, so a context is a sorted list in two vectors, searched and
//! changed without a loop. One that outgrows its list moves its weights to a [`Table`].

use wide::{CmpGt, i16x8};

use super::interval::Share;
use super::table::{Table, halve_running_sums};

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
/// In lane 0 of `values`, a context without a table. It sorts before every byte.
const LISTED: i16 = -1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    /// [`LISTED`] and the values in rising order, or the index of a table alone.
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
    #[inline(always)]
    pub fn of(value: u8) -> Self {
        let mut context = Self { ends: [ESCAPE_STEP + VALUE_STEP; LANES], ..Self::EMPTY };
        context.ends[0] = ESCAPE_STEP;
        context.values[1] = value.into();
        context
    }

    /// The weight of all values and the escape; zero in an empty context.
    #[inline(always)]
    pub fn total(&self) -> u32 {
        self.ends[LAST].into()
    }

    #[inline(always)]
    pub fn escape(&self) -> Share {
        Share { start: 0, weight: self.ends[0].into() }
    }

    /// The value, if the context has seen exactly one.
    #[inline(always)]
    pub fn only_value(&self) -> Option<u8> {
        (self.values[2] == UNUSED).then_some(self.values[1] as u8)
    }

    #[inline(always)]
    fn table(&self) -> Option<usize> {
        usize::try_from(self.values[0]).ok()
    }

    /// Counts `value` and returns the share that it had before, or `None` if it is new here.
    #[inline(always)]
    pub fn count(&mut self, value: u8, tables: &mut Tables) -> Option<Share> {
        if self.table().is_none() {
            let from_value = i16x8::new(self.values).cmp_gt(i16x8::splat(i16::from(value) - 1));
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
        self.gain(ESCAPE_STEP);
        self.count_in_table(value, share, table);
        None
    }

    /// Counts the value whose share holds `point`, which must lie between the escape and the total.
    #[inline(always)]
    pub fn count_at(&mut self, point: u32, tables: &mut Tables) -> (u8, Share) {
        if let Some(index) = self.table() {
            let table = &mut tables.pool[index];
            let (value, share) = table.find(point as u16 - self.ends[0]);
            return (value, self.count_in_table(value, share, table));
        }
        let from_value = self.end_vector().cmp_gt(i16x8::splat(point as i16));
        let lane = first_lane(from_value);
        (self.values[lane] as u8, self.count_listed(lane, from_value))
    }

    /// Counts the [`only_value`](Self::only_value) and returns the share that it had before.
    #[inline(always)]
    pub fn count_only(&mut self) -> Share {
        self.count_listed(1, i16x8::new([0, -1, -1, -1, -1, -1, -1, -1]))
    }

    #[inline(always)]
    fn count_listed(&mut self, lane: usize, from_value: i16x8) -> Share {
        let start = self.ends[lane.wrapping_sub(1) % LANES];
        let share = Share { start: start.into(), weight: (self.ends[lane] - start).into() };
        self.set_ends(self.end_vector() + (from_value & i16x8::splat(VALUE_STEP as i16)));
        if share.weight > HEAVIEST_VALUE {
            self.halve_list();
        }
        share
    }

    #[cold]
    fn halve_list(&mut self) {
        halve_running_sums(&mut self.ends, 0);
    }

    #[inline(always)]
    fn insert(&mut self, value: u8, from_value: i16x8) {
        let (values, ends) = (i16x8::new(self.values), self.end_vector());
        let moved_values = one_lane_up(values).max(i16x8::splat(value.into()));
        self.values = values.min(moved_values).to_array();
        let moved_ends = one_lane_up(ends) + i16x8::splat(VALUE_STEP as i16);
        self.set_ends(from_value.blend(moved_ends, ends) + i16x8::splat(ESCAPE_STEP as i16));
    }

    #[inline(never)]
    fn move_to_table(&mut self, tables: &mut Tables) {
        let table = &mut tables.pool[tables.used];
        *table = Table::uniform(0);
        for lane in 1..LANES {
            table.add(self.values[lane] as u8, self.ends[lane] - self.ends[lane - 1]);
        }
        self.values = [tables.used as i16; LANES];
        self.values[2] = 0;
        tables.used += 1;
    }

    /// Returns `share`, a table's, as a part of the whole context.
    #[inline(always)]
    fn count_in_table(&mut self, value: u8, share: Share, table: &mut Table) -> Share {
        let start = self.escape().weight + share.start;
        table.add(value, VALUE_STEP);
        self.ends[LAST] += VALUE_STEP;
        if share.weight > HEAVIEST_VALUE || self.total() > HEAVIEST_TOTAL {
            self.ends[0] = self.ends[0].div_ceil(2);
            self.ends[LAST] = self.ends[0] + table.halve(0);
        }
        Share { start, ..share }
    }

    #[inline(always)]
    fn gain(&mut self, escape: u16) {
        self.ends[0] += escape;
        self.ends[LAST] += escape;
    }

    #[inline(always)]
    fn end_vector(&self) -> i16x8 {
        i16x8::new(self.ends.map(u16::cast_signed))
    }

    #[inline(always)]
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
#[inline(always)]
fn first_lane(mask: i16x8) -> usize {
    (mask.move_mask() | 1 << LANES).trailing_zeros() as usize % LANES
}

#[inline(always)]
fn one_lane_up(lanes: i16x8) -> i16x8 {
    let [a, b, c, d, e, f, g, _] = lanes.to_array();
    i16x8::new([0, a, b, c, d, e, f, g])
}
