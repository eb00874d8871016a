//! Sharing out bandwidth limits, once a second.
//!
//! A limit narrows the reliable window and caps the throttle of unreliable packets. It does not cap the rate
//! of reliable data: programs that set a modem's figures rely on that.

use super::metrics::FULL_WINDOW;
use super::throttle::FULL_THROTTLE;
use super::{Engine, Frontend, Micros, SECOND, Slot};
use crate::Time;
use crate::wire::{Bandwidth, Body};

const INTERVAL: Micros = SECOND;
const WINDOW_STEP: u32 = 4096;
const BANDWIDTH_PER_STEP: u32 = 64 * 1024;

/// The reliable window between a sender and a receiver with these limits.
pub fn window_for(sender: u32, receiver: u32) -> u32 {
    let tightest = [sender, receiver].into_iter().filter(|&limit| limit != 0).min();
    tightest.map_or(FULL_WINDOW, |limit| {
        (limit / BANDWIDTH_PER_STEP * WINDOW_STEP).clamp(WINDOW_STEP, FULL_WINDOW)
    })
}

pub struct Allocator {
    /// When the current interval began.
    pub epoch: Time,
    /// Whether peers have come or gone, or the limits have changed, since they were last announced.
    pub is_stale: bool,
}

impl Allocator {
    pub fn new(now: Time) -> Self {
        Self { epoch: now, is_stale: false }
    }
}

/// The throttle at which `demand` bytes shrink to `supply`.
fn throttle_for(supply: u64, demand: u64) -> u32 {
    if demand <= supply {
        FULL_THROTTLE
    } else {
        (u128::from(supply) * u128::from(FULL_THROTTLE) / u128::from(demand)) as u32
    }
}

impl<F: Frontend> Engine<F> {
    /// Has the host's limits announced again at the end of this interval.
    pub fn bandwidth_changed(&mut self) {
        self.allocator.is_stale = true;
    }

    /// Ends the interval if its time is up, and says whether it was.
    #[inline]
    pub fn end_interval_if_due(&mut self) -> bool {
        let elapsed = self.now.micros_since(self.allocator.epoch);
        if elapsed >= INTERVAL {
            self.end_interval(elapsed);
        }
        elapsed >= INTERVAL
    }

    /// A host without limits has nothing to wake up for.
    pub(super) fn allocation_deadline(&self) -> Time {
        let has_limits = self.limited > 0 || self.frontend.settings().bandwidth != Bandwidth::default();
        let matters = self.connected > 0 && (has_limits || self.allocator.is_stale);
        if matters { self.allocator.epoch.plus_micros(INTERVAL) } else { Time::NEVER }
    }

    #[inline(never)]
    fn end_interval(&mut self, elapsed: Micros) {
        self.allocator.epoch = self.now;
        self.share_outgoing(elapsed);
        if self.connected > 0 && std::mem::take(&mut self.allocator.is_stale) {
            self.share_incoming();
        }
        for slot in self.used.iter() {
            self.peers[slot].connection.iter_mut().for_each(|connection| connection.trim());
        }
    }

    fn connected_slots(&self) -> impl Iterator<Item = Slot> {
        self.used.iter().filter(|&slot| self.state(slot).is_connected())
    }

    /// Gives all peers the same throttle ceiling, except those that their own limit holds lower.
    fn share_outgoing(&mut self, elapsed: Micros) {
        let settings = self.frontend.settings();
        let clock = self.frontend.clock(self.now);
        let supply_of = |limit: u32| match limit {
            0 => u64::MAX,
            _ => u64::from(limit).saturating_mul(elapsed) / SECOND,
        };
        let is_held_lower = |supply: u64, demand: u64, share: u32| {
            demand * u64::from(share) / u64::from(FULL_THROTTLE) > supply
        };
        let figures = |engine: &Self, slot: Slot| {
            let metrics = engine.frontend.metrics(slot);
            (supply_of(metrics.incoming_bandwidth), u64::from(metrics.outgoing_data_total))
        };
        // What the peers held lower leave over raises the share, which may hold more of them lower.
        let mut share = if settings.bandwidth.outgoing == 0 { FULL_THROTTLE } else { 0 };
        while share < FULL_THROTTLE {
            let (mut supply, mut demand) = (supply_of(settings.bandwidth.outgoing), 0);
            for (own_supply, own_demand) in self.connected_slots().map(|slot| figures(self, slot)) {
                if is_held_lower(own_supply, own_demand, share) {
                    supply = supply.saturating_sub(own_supply);
                } else {
                    demand += own_demand;
                }
            }
            match throttle_for(supply, demand) {
                raised if raised > share => share = raised,
                _ => break,
            }
        }
        for slot in self.used.iter() {
            if !self.state(slot).is_connected() {
                continue;
            }
            let (supply, demand) = figures(self, slot);
            let metrics = self.frontend.metrics_mut(slot);
            if is_held_lower(supply, demand, share) {
                metrics.limit_throttle(throttle_for(supply, demand).max(1));
                metrics.outgoing_bandwidth_epoch = clock;
            } else {
                metrics.limit_throttle(share);
            }
            (metrics.incoming_data_total, metrics.outgoing_data_total) = (0, 0);
        }
    }

    /// Tells each peer its max-min fair part of what we can take in, if that is news to it. The first time always
    /// counts: only this command makes a peer fit its window to a limit that it set after connecting.
    fn share_incoming(&mut self) {
        let settings = self.frontend.settings();
        let limits = settings.bandwidth;
        let slots: Vec<Slot> = self.connected_slots().collect();
        let offer = |engine: &Self, slot: Slot| engine.frontend.metrics(slot).outgoing_bandwidth;
        // As on stock, a peer without a limit of its own is not given one, and takes no part.
        let total_at =
            |share: u32| slots.iter().map(|&slot| u64::from(offer(self, slot).min(share))).sum::<u64>();
        let bits = (0..u32::BITS - limits.incoming.leading_zeros()).rev();
        let share = bits.fold(0, |share: u32, bit| {
            if total_at(share | 1 << bit) <= limits.incoming.into() { share | 1 << bit } else { share }
        });
        let share = share.min(limits.incoming);
        for slot in slots {
            let own = offer(self, slot);
            if limits.incoming != 0 && (own == 0 || own < share) {
                self.frontend.metrics_mut(slot).incoming_bandwidth_epoch = self.frontend.clock(self.now);
            }
            let told = Bandwidth { incoming: own.min(share), ..limits };
            if let Some(connection) =
                self.peers[slot].connection.as_deref_mut().filter(|connection| connection.is_open())
                && connection.told_bandwidth.replace(told) != Some(told)
            {
                self.queue_control(slot, Body::BandwidthLimit(told));
            }
        }
    }
}
