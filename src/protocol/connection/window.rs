//! Stock's fixed window, which bounds the reliable data in flight where a bandwidth limit is set.

use crate::protocol::Throttle;

/// The window without any limit.
pub const FULL_WINDOW: u32 = 65_536;

/// The least window. It is also the step by which the window follows the limit.
pub const LEAST_WINDOW: u32 = 4096;

/// The bytes a second that earn one step.
const BANDWIDTH_PER_STEP: u32 = 64 * 1024;

/// The bytes that may be in flight under these bandwidth limits. A limit of zero means no limit.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_follows_the_tighter_limit_in_steps() {
        assert_eq!(window_for(0, 0), 65_536);
        assert_eq!(window_for(1, 0), 4096);
        assert_eq!(window_for(0, 196_607), 8192);
        assert_eq!(window_for(196_608, 1_000_000), 12_288);
        assert_eq!(window_for(u32::MAX, u32::MAX), 65_536);
    }

    #[test]
    fn the_throttle_narrows_the_window_down_to_one_datagram() {
        let at = |value| throttled(FULL_WINDOW, &Throttle { value, ..Throttle::new() }, 1392);
        assert_eq!([0, 8, 32, u32::MAX].map(at), [1392, 16_384, 65_536, 65_536]);
    }
}
