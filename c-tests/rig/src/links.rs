//! `rig.h`: links. Its comments describe each function.

use std::time::Duration;

use enet::net::sim::{Conditions, LinkId};
use libc::c_int;

use crate::{with_network, world};

pub type RigLink = u32;

#[repr(C)]
pub struct RigConditions {
    pub delay: u64,
    pub jitter: u64,
    pub loss: f64,
    pub burst: f64,
    pub duplicate: f64,
    pub reorder: f64,
    pub reorder_by: u64,
    pub rate: u64,
    pub queue: u64,
    pub outage: c_int,
}

impl From<&RigConditions> for Conditions {
    fn from(given: &RigConditions) -> Self {
        Self {
            delay: Duration::from_micros(given.delay),
            jitter: Duration::from_micros(given.jitter),
            loss: given.loss,
            burst: given.burst,
            duplicate: given.duplicate,
            reorder: given.reorder,
            reorder_by: match given.reorder_by {
                0 => Self::PERFECT.reorder_by,
                micros => Duration::from_micros(micros),
            },
            rate: given.rate,
            queue: match given.queue {
                0 => Self::PERFECT.queue,
                bytes => bytes.try_into().unwrap_or(usize::MAX),
            },
            outage: given.outage != 0,
            ..Self::PERFECT
        }
    }
}

#[repr(C)]
pub struct RigCounters {
    pub sent: u64,
    pub sent_bytes: u64,
    pub delivered: u64,
    pub delivered_bytes: u64,
    pub lost: u64,
    pub overflowed: u64,
    pub duplicated: u64,
    pub reordered: u64,
    pub queued_bytes: u64,
}

fn id(link: RigLink) -> LinkId {
    world::with(|world| *world.links.get(link as usize).expect("not a link made since rig_reset"))
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_link(from: u16, to: u16, conditions: &RigConditions) -> RigLink {
    let link = rig_link_new(conditions);
    rig_route(from, to, link);
    link
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_link_new(conditions: &RigConditions) -> RigLink {
    world::with(|world| {
        world.links.push(world.network.add_link(conditions.into()));
        (world.links.len() - 1) as RigLink
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_route(from: u16, to: u16, link: RigLink) {
    let [from, to] = [from, to].map(|port| (port != 0).then_some(port));
    let link = id(link);
    with_network(|network| network.route(from, to, link));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_link_chain(link: RigLink, next: RigLink) {
    let (link, next) = (id(link), id(next));
    with_network(|network| network.chain(link, next));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_link_set(link: RigLink, conditions: &RigConditions) {
    let link = id(link);
    with_network(|network| network.set_conditions(link, conditions.into()));
}

#[unsafe(no_mangle)]
pub extern "C" fn rig_link_counters(link: RigLink) -> RigCounters {
    let link = id(link);
    let counters = with_network(|network| network.counters(link));
    RigCounters {
        sent: counters.sent,
        sent_bytes: counters.sent_bytes,
        delivered: counters.delivered,
        delivered_bytes: counters.delivered_bytes,
        lost: counters.lost,
        overflowed: counters.overflowed,
        duplicated: counters.duplicated,
        reordered: counters.reordered,
        queued_bytes: counters.queued_bytes,
    }
}
