//! Weights for all 256 byte values, kept as running sums on two levels.
//!
//! Finding a byte's share takes three loads, changing it four vector additions, and finding the
//! byte at a point two vector comparisons. None of them branches.

use wide::{CmpGt, i8x16, i16x8, i16x16};

use super::interval::Share;
use super::lanes::{halved_weights, running_sums};

const ROW: usize = 16;
type Row = [u16; ROW];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Table {
    /// For each row of sixteen values, the weight of all rows before it.
    row_starts: Row,
    /// For each value, its weight plus that of the values before it in its row.
    ends: [Row; ROW],
}

impl Table {
    /// A table in which every value weighs `weight`.
    pub const fn uniform(weight: u16) -> Self {
        let (mut row_starts, mut ends) = ([0; ROW], [0; ROW]);
        let mut index = 0;
        while index < ROW {
            row_starts[index] = (index * ROW) as u16 * weight;
            ends[index] = (index + 1) as u16 * weight;
            index += 1;
        }
        Self { row_starts, ends: [ends; ROW] }
    }

    #[inline]
    pub fn share(&self, value: u8) -> Share {
        let (row, column) = place(value);
        self.share_in_row(row, column)
    }

    #[inline]
    fn share_in_row(&self, row: usize, column: usize) -> Share {
        let ends = &self.ends[row];
        let before = std::hint::select_unpredictable(column == 0, 0, ends[column.wrapping_sub(1) % ROW]);
        Share { start: u32::from(self.row_starts[row] + before), weight: u32::from(ends[column] - before) }
    }

    /// The value whose share holds `point`, which must be below the sum of the weights.
    #[inline]
    pub fn find(&self, point: u16) -> (u8, Share) {
        self.find_in_row(self.row_at(point), point)
    }

    /// As [`find`](Self::find), for a table in which no value weighs less than one.
    #[inline]
    pub fn find_in_full(&self, point: u16) -> (u8, Share) {
        let row = self.row_at(point);
        // In a short datagram most rows are still all ones, and need no search.
        if self.ends[row][ROW - 1] == ROW as u16 {
            let value = (row * ROW) as u16 + (point - self.row_starts[row]);
            return (value as u8, Share { start: point.into(), weight: 1 });
        }
        self.find_in_row(row, point)
    }

    #[inline]
    fn row_at(&self, point: u16) -> usize {
        // Vectors compare signed numbers, and a row's start can pass 32,767.
        let starts = vector(self.row_starts) ^ i16x16::splat(i16::MIN);
        (first_above(starts, point as i16 ^ i16::MIN) + ROW - 1) % ROW
    }

    #[inline]
    fn find_in_row(&self, row: usize, point: u16) -> (u8, Share) {
        let column = first_above(vector(self.ends[row]), (point - self.row_starts[row]) as i16) % ROW;
        ((row * ROW + column) as u8, self.share_in_row(row, column))
    }

    #[inline]
    pub fn add(&mut self, value: u8, weight: u16) {
        let (row, column) = place(value);
        add_from(&mut self.row_starts, row + 1, weight);
        add_from(&mut self.ends[row], column, weight);
    }

    /// Halves what each value weighs beyond `floor`, rounding up. Returns the sum of the weights.
    #[cold]
    pub fn halve(&mut self, floor: u16) -> u16 {
        let mut sum = 0;
        for (start, ends) in self.row_starts.iter_mut().zip(&mut self.ends) {
            *start = sum;
            let [first, second] =
                [0, ROW / 2].map(|at| i16x8::new(std::array::from_fn(|lane| ends[at + lane] as i16)));
            let second = running_sums(halved_weights(second, first.to_array()[7], floor as i16));
            let first = running_sums(halved_weights(first, 0, floor as i16));
            let second = second + i16x8::splat(first.to_array()[7]);
            let halves = [first, second].map(|half| half.to_array().map(i16::cast_unsigned));
            ends.copy_from_slice(halves.as_flattened());
            sum += ends[ROW - 1];
        }
        sum
    }
}

#[inline]
fn place(value: u8) -> (usize, usize) {
    (usize::from(value) / ROW, usize::from(value) % ROW)
}

#[inline]
fn vector(row: Row) -> i16x16 {
    i16x16::new(row.map(u16::cast_signed))
}

/// The first lane that exceeds `limit`, or 16.
#[inline]
fn first_above(lanes: i16x16, limit: i16) -> usize {
    let above = i8x16::from_i16x16_saturate(lanes.cmp_gt(i16x16::splat(limit))).move_mask();
    (above | 1 << ROW).trailing_zeros() as usize
}

#[inline]
fn add_from(row: &mut Row, first: usize, weight: u16) {
    const MASKS: [[u16; ROW]; 2] = [[0; ROW], [u16::MAX; ROW]];
    let mask: Row = MASKS.as_flattened()[ROW - first..][..ROW].try_into().unwrap_or_default();
    let sums = vector(*row) + (vector(mask) & i16x16::splat(weight as i16));
    *row = sums.to_array().map(i16::cast_unsigned);
}
