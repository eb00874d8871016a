//! What is known of the way to a peer: its address, round trip, datagram size and congestion.

mod congestion;
mod proof;
mod rtt;
mod throttle;

pub use congestion::{Congestion, Feedback};
pub use proof::Proof;
pub use rtt::RttEstimator;
pub use throttle::Throttle;

use crate::Time;
use crate::datagram::Route;
use crate::wire::MAXIMUM_MTU;

/// The least that an MTU which a program wrote is raised to. It holds a handshake.
const SMALLEST_DATAGRAM: u32 = 64;

pub struct Path {
    pub route: Route,
    /// As the handshake agreed, or as the program wrote it since.
    pub mtu: u32,
    pub rtt: RttEstimator,
    pub congestion: Congestion,
    pub throttle: Throttle,
    /// Whether datagrams arrive when the system is given several of them as one (`UDP_SEGMENT`).
    pub segmentation: Proof,
}

impl Path {
    pub fn new(now: Time, route: Route, mtu: u32) -> Self {
        Self {
            route,
            mtu,
            rtt: RttEstimator::new(),
            congestion: Congestion::new(now),
            throttle: Throttle::new(),
            segmentation: Proof::new(),
        }
    }

    /// The longest datagram to build.
    pub fn datagram_size(&self) -> usize {
        self.mtu.clamp(SMALLEST_DATAGRAM, MAXIMUM_MTU) as usize
    }
}
