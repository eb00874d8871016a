//! Stock's fixed window, which takes the place of congestion control where a bandwidth limit is set.

use crate::protocol::Throttle;

/// The window without any limit.
pub const FULL_WINDOW: u32 = 65_536;

/// The least window. It is also the step by which the window follows the limit.
pub const LEAST_WINDOW: u32 = 4096;

/// The bytes a second that earn one step.
const BANDWIDTH_PER_STEP: u32 = 64 * 1024;

/// The bytes that may be in flight between a sender and a receiver with these limits; zero means none.
pub fn window_for(sender: u32, receiver: u32) -> u32 {
    let tightest = [sender, receiver].into_iter().filter(|&limit| limit != 0).min();
    tightest.map_or(FULL_WINDOW, |limit| {
        (limit / BANDWIDTH_PER_STEP * LEAST_WINDOW).clamp(LEAST_WINDOW, FULL_WINDOW)
    })
}

/// The part of `window` that the throttle leaves, but at least one datagram.
pub fn throttled(window: u32, throttle: &Throttle, datagram_size: usize) -> usize {
    let left = u64::from(window) * u64::from(throttle.value.min(Throttle::FULL)) / u64::from(Throttle::FULL);
    (left as usize).max(datagram_size)
}
