//! Arithmetic on eight weights at once.

use wide::i16x8;

/// Moves each lane `STEP` places up, and fills in zeros.
#[inline]
pub fn lanes_up<const STEP: usize>(lanes: i16x8) -> i16x8 {
    let lanes = lanes.to_array();
    i16x8::new(std::array::from_fn(|lane| if lane < STEP { 0 } else { lanes[lane - STEP] }))
}

#[inline]
pub fn running_sums(weights: i16x8) -> i16x8 {
    let of_two = weights + lanes_up::<1>(weights);
    let of_four = of_two + lanes_up::<2>(of_two);
    of_four + lanes_up::<4>(of_four)
}

/// The weights whose running sums from `start` are `ends`, with what each has beyond `floor` halved, rounding up.
#[inline]
pub fn halved_weights(ends: i16x8, start: i16, floor: i16) -> i16x8 {
    let weights = ends - lanes_up::<1>(ends) - i16x8::new([start, 0, 0, 0, 0, 0, 0, 0]);
    weights - ((weights - i16x8::splat(floor)) >> 1)
}
