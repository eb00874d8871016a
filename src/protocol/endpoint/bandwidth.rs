//! Sharing out bandwidth limits, once a second.
//!
//! A limit narrows the reliable window and caps the throttle of unreliable packets. It does not cap the rate
//! of reliable data: some programs set a limit far below what they send, and work only because stock allows that.

use super::{Endpoint, Slot};
use crate::Time;
use crate::protocol::{Connection, Interface, Micros, SECOND, Throttle};
use crate::wire::Bandwidth;

/// The same as stock's.
const INTERVAL: Micros = SECOND;

/// The peers that are told our limits between two reads. Their acknowledgements fit the socket, where those of a
/// whole large host would be lost, and the announcements sent again and again.
const ANNOUNCEMENTS_PER_PASS: usize = 256;

/// What one connected peer asked of the host in an interval.
#[derive(Clone, Copy)]
pub struct Demand {
    /// The bytes that we were given to send to it.
    bytes: u64,
    /// Its own limits.
    limits: Bandwidth,
}

impl Demand {
    pub fn of(connection: &Connection<impl Interface>) -> Self {
        Self { bytes: connection.sender.demand(), limits: connection.remote_bandwidth }
    }

    /// The bytes that the peer's own limit allows, if they are fewer than `throttle` would let through.
    fn own_cap(&self, throttle: u32, elapsed: Micros) -> Option<u64> {
        let supply = supply(self.limits.incoming, elapsed);
        (self.bytes * u64::from(throttle) / u64::from(Throttle::FULL) > supply).then_some(supply)
    }
}

pub struct BandwidthInterval {
    pub start: Time,
    /// Whether peers have come or gone, or our limits have changed, since they were last announced.
    pub must_announce: bool,
    /// Our limits, with the most that one peer may send us, and the lowest slot that has yet to be told them.
    announcement: Option<(Bandwidth, Slot)>,
}

/// How the host's limits are divided for the next interval.
pub struct Shares {
    elapsed: Micros,
    /// The throttle's ceiling for all peers that their own limit does not hold lower.
    throttle: u32,
}

impl BandwidthInterval {
    pub(super) fn new(now: Time) -> Self {
        Self { start: now, must_announce: false, announcement: None }
    }

    pub(super) fn end(&self) -> Time {
        self.start.plus_micros(INTERVAL)
    }

    pub(super) fn is_announcing(&self) -> bool {
        self.announcement.is_some()
    }

    /// Starts the next interval, and divides the host's `limits` between the connected peers.
    pub(super) fn share_out(
        &mut self,
        now: Time,
        limits: Bandwidth,
        demands: impl Iterator<Item = Demand> + Clone,
    ) -> Shares {
        let elapsed = now.micros_since(std::mem::replace(&mut self.start, now));
        if demands.clone().next().is_some() && std::mem::take(&mut self.must_announce) {
            let incoming = incoming_share(limits.incoming, demands.clone());
            self.announcement = Some((Bandwidth { incoming, ..limits }, 0));
        }
        Shares { elapsed, throttle: common_throttle(limits.outgoing, elapsed, demands) }
    }
}

impl Shares {
    pub fn apply(&self, connection: &mut Connection<impl Interface>) {
        if !connection.state().is_connected() {
            return;
        }
        let demand = Demand::of(connection);
        let own_cap = demand.own_cap(self.throttle, self.elapsed);
        let ceiling = own_cap.map_or(self.throttle, |supply| throttle_for(supply, demand.bytes).max(1));
        connection.path.throttle.set_limit(ceiling);
        connection.sender.start_bandwidth_interval();
    }
}

impl<I: Interface> Endpoint<I> {
    /// Tells the next few peers the limits that are being announced.
    #[cold]
    pub(super) fn announce_bandwidth(&mut self) {
        let mut told = 0;
        while told < ANNOUNCEMENTS_PER_PASS
            && let Some((limits, next)) = self.bandwidth.announcement.take()
            && let Some(slot) = self.slots.first_used_from(next)
        {
            self.bandwidth.announcement = Some((limits, slot + 1));
            self.update(slot, |connection, _| {
                // As on stock, a peer without a limit of its own is not given one.
                let limits = Bandwidth {
                    incoming: limits.incoming.min(connection.remote_bandwidth.outgoing),
                    ..limits
                };
                told +=
                    usize::from(connection.state().is_connected() && connection.announce_bandwidth(limits));
            });
        }
    }
}

/// The bytes that a limit allows in `elapsed`; zero means no limit.
fn supply(limit: u32, elapsed: Micros) -> u64 {
    if limit == 0 { u64::MAX } else { u64::from(limit).saturating_mul(elapsed) / SECOND }
}

/// The throttle at which `demand` bytes shrink to `supply`.
fn throttle_for(supply: u64, demand: u64) -> u32 {
    if demand <= supply {
        return Throttle::FULL;
    }
    (u128::from(supply) * u128::from(Throttle::FULL) / u128::from(demand)) as u32
}

/// The highest throttle that keeps all peers together within `limit`.
fn common_throttle(limit: u32, elapsed: Micros, demands: impl Iterator<Item = Demand> + Clone) -> u32 {
    let mut throttle = if limit == 0 { Throttle::FULL } else { 0 };
    // Peers that their own limit holds lower leave more for the others, which may hold more of them lower.
    while throttle < Throttle::FULL {
        let (mut left, mut wanted) = (supply(limit, elapsed), 0);
        for demand in demands.clone() {
            match demand.own_cap(throttle, elapsed) {
                Some(cap) => left = left.saturating_sub(cap),
                None => wanted += demand.bytes,
            }
        }
        match throttle_for(left, wanted) {
            raised if raised > throttle => throttle = raised,
            _ => break,
        }
    }
    throttle
}

/// The max-min fair share of `limit`: the highest rate at which all peers together stay within it, if each sends
/// that rate or its own limit, whichever is lower. It is found one bit at a time.
fn incoming_share(limit: u32, demands: impl Iterator<Item = Demand> + Clone) -> u32 {
    let fits = |share: u32| {
        demands.clone().map(|demand| u64::from(demand.limits.outgoing.min(share))).sum::<u64>()
            <= limit.into()
    };
    let bits = (0..u32::BITS - limit.leading_zeros()).rev();
    bits.fold(0, |share, bit| if fits(share | 1 << bit) { share | 1 << bit } else { share }).min(limit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Delivery;
    use crate::protocol::testing::{CLIENT, Pair, SERVER, START, TestHost};
    use crate::wire::Kind;

    /// The common throttle for peers that each want some bytes, and have some limit of their own.
    fn throttle(limit: u32, peers: &[(u64, u32)]) -> u32 {
        let demand = |&(bytes, incoming)| Demand { bytes, limits: Bandwidth { incoming, outgoing: 0 } };
        common_throttle(limit, SECOND, peers.iter().map(demand))
    }

    fn share(limit: u32, peers: &[u32]) -> u32 {
        let demand = |&outgoing| Demand { bytes: 0, limits: Bandwidth { incoming: 0, outgoing } };
        incoming_share(limit, peers.iter().map(demand))
    }

    #[test]
    fn the_throttle_shrinks_all_demands_alike_to_fit_the_limit() {
        assert_eq!(throttle(0, &[(1 << 40, 0)]), 32);
        assert_eq!(throttle(4000, &[(1000, 0), (3000, 0)]), 32);
        assert_eq!(throttle(1000, &[(1000, 0), (3000, 0)]), 8);
        assert_eq!(throttle(1, &[(1000, 0)]), 0);
    }

    #[test]
    fn a_peer_with_a_low_limit_of_its_own_leaves_more_for_the_others() {
        assert_eq!(throttle(2100, &[(4000, 100), (4000, 0)]), 16);
    }

    #[test]
    fn a_long_interval_supplies_more() {
        assert_eq!(supply(1000, 5 * SECOND / 2), 2500);
    }

    #[test]
    fn the_incoming_limit_is_shared_max_min_fairly() {
        assert_eq!(share(900, &[5000, 5000, 5000]), 300);
        assert_eq!(share(900, &[100, 5000, 5000]), 400);
        assert_eq!(share(900, &[100, 100]), 900);
        assert_eq!(share(u32::MAX, &[u32::MAX, u32::MAX]), u32::MAX / 2);
    }

    #[test]
    fn a_peers_own_limit_caps_its_throttle_for_as_long_as_the_demand_lasts() {
        for (incoming, ceiling) in [(26_000, 8), (100, 1)] {
            let mut pair = Pair::new();
            pair.client.settings().bandwidth.incoming = incoming;
            pair.connect();
            (0..100).for_each(|_| pair.server.queue(0, &[0; 1000], Delivery::Unreliable));
            pair.run_until(|pair| pair.server.bandwidth.start > START);
            assert_eq!(pair.server.peer().settings().throttle.limit, ceiling);
            pair.run_for(SECOND);
            assert_eq!(pair.server.peer().settings().throttle.limit, Throttle::FULL);
        }
    }

    #[test]
    fn peers_are_told_their_share_whenever_one_comes_or_goes() {
        let mut pair = Pair::new();
        pair.server.settings().bandwidth.incoming = 90_000;
        pair.client.settings().bandwidth.outgoing = 1_000_000;
        let share_soon = |pair: &mut Pair| {
            pair.run_for(2 * SECOND);
            pair.client.peer().remote_bandwidth.incoming
        };
        pair.connect();
        assert_eq!(share_soon(&mut pair), 90_000);
        let second = pair.connect();
        assert_eq!(share_soon(&mut pair), 45_000);
        pair.client.update(second, |peer, context| peer.disconnect(0, context));
        assert_eq!(share_soon(&mut pair), 90_000);
        assert_eq!(pair.sent(SERVER, Kind::BandwidthLimit).len(), 4);
    }

    #[test]
    fn a_large_host_announces_to_a_few_peers_in_each_pass_until_all_are_told() {
        let (mut pair, peers) = (Pair::new(), 2 * ANNOUNCEMENTS_PER_PASS + 1);
        (pair.client, pair.server) = (TestHost::new(CLIENT, peers), TestHost::new(SERVER, peers));
        (0..peers).for_each(|call| _ = pair.client.connect(SERVER, 1, 0, call as u32).unwrap());
        pair.run_until(|pair| pair.server.bandwidth.start > START);
        for told in [ANNOUNCEMENTS_PER_PASS, 2 * ANNOUNCEMENTS_PER_PASS, peers] {
            assert_eq!(pair.sent(SERVER, Kind::BandwidthLimit).len(), told);
            assert_eq!(pair.server.deadline() == pair.now, told < peers);
            pair.step();
        }
    }

    #[test]
    fn a_peer_is_never_told_to_send_more_than_its_own_limit() {
        for outgoing in [0, 20_000] {
            let mut pair = Pair::new();
            pair.server.settings().bandwidth.incoming = 90_000;
            pair.client.settings().bandwidth.outgoing = outgoing;
            pair.connect();
            pair.run_for(2 * SECOND);
            assert_eq!(pair.client.peer().remote_bandwidth.incoming, outgoing);
        }
    }
}
