//! What is known of the way to a peer: its address, round trip, datagram size and congestion.

mod congestion;
mod proof;
mod remote_throttle;
mod rtt;
mod throttle;

pub use congestion::{Congestion, Feedback, Flight};
pub use proof::Proof;
pub use remote_throttle::RemoteThrottle;
pub use rtt::RttEstimator;
pub use throttle::{RecentDrops, Throttle};

use crate::Time;
use crate::datagram::Route;
use crate::wire::MAXIMUM_MTU;

/// The least that an MTU which a program wrote is raised to. It holds a handshake.
const SMALLEST_DATAGRAM: u32 = 64;

/// A size that every path carries, tunnels included. QUIC assumes the same (RFC 9000, section 14).
const SAFE_DATAGRAM: usize = 1200;

/// The faster ways of sending that one datagram relies on.
#[derive(Clone, Copy, Default)]
pub struct Risks {
    /// It is longer than the safe size.
    pub is_large: bool,
    /// It is part of a segmented run.
    pub is_segmented: bool,
}

pub struct Path {
    pub route: Route,
    /// As the handshake agreed, or as the program wrote it since.
    pub mtu: u32,
    /// The bytes that encryption adds to each datagram once it is built.
    pub trailer_size: u8,
    pub rtt: RttEstimator,
    pub congestion: Congestion,
    pub throttle: Throttle,
    pub drops: RecentDrops,
    pub remote_throttle: RemoteThrottle,
    /// Whether datagrams arrive when the system is given several of them as one (`UDP_SEGMENT`).
    pub segmentation: Proof,
    /// Whether datagrams of the whole MTU arrive (RFC 8899).
    pub full_size: Proof,
}

impl Path {
    pub fn new(now: Time, route: Route, mtu: u32) -> Self {
        Self {
            route,
            mtu,
            trailer_size: 0,
            rtt: RttEstimator::new(),
            congestion: Congestion::new(now),
            throttle: Throttle::new(),
            drops: RecentDrops::default(),
            remote_throttle: RemoteThrottle::new(now),
            segmentation: Proof::new(),
            full_size: Proof::new(),
        }
    }

    /// Turns to `route`, of which nothing is known but that its round trip may be like the last one's.
    pub fn restart(&mut self, now: Time, route: Route) {
        (self.route, self.congestion) = (route, Congestion::new(now));
        (self.segmentation, self.full_size) = (Proof::new(), Proof::new());
    }

    /// The longest datagram that the handshake allows, before any trailer.
    pub fn largest_datagram(&self) -> usize {
        self.mtu.clamp(SMALLEST_DATAGRAM, MAXIMUM_MTU) as usize - usize::from(self.trailer_size)
    }

    /// The longest datagram to build now. A stock receiver cannot take a packet that is cut a second time, so
    /// packets are cut to the safe size until the path has shown that it carries more.
    pub fn datagram_size(&self) -> usize {
        if self.full_size.is_trusted() {
            self.largest_datagram()
        } else {
            self.largest_datagram().min(SAFE_DATAGRAM - usize::from(self.trailer_size))
        }
    }

    /// Whether the fate of a datagram of `length` bytes says anything about the full size.
    pub fn tests_full_size(&self, length: usize) -> bool {
        let full = self.largest_datagram() + usize::from(self.trailer_size);
        length > SAFE_DATAGRAM && (self.full_size.is_trusted() || length >= full)
    }

    /// Notes that a datagram which took these risks has arrived.
    pub fn on_arrived(&mut self, risks: Risks, sent_at: Time) {
        self.proofs(risks).for_each(|proof| proof.on_arrived(sent_at));
    }

    /// Notes that a datagram which took these risks seems to be lost.
    pub fn on_lost(&mut self, risks: Risks, sent_at: Time) {
        self.proofs(risks).for_each(|proof| proof.on_lost(sent_at));
    }

    fn proofs(&mut self, risks: Risks) -> impl Iterator<Item = &mut Proof> {
        let proofs = [(risks.is_large, &mut self.full_size), (risks.is_segmented, &mut self.segmentation)];
        proofs.into_iter().filter_map(|(applies, proof)| applies.then_some(proof))
    }
}
