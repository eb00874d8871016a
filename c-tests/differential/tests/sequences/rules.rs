//! The differences from stock that are allowed. Each rule is a row of `docs/differences.md`.

use std::collections::BTreeMap;

use enet_c_tests::sys;

use crate::trace::{Circumstances, Event, Observation, Received, Value};

/// One thing that stock and the other library showed differently.
struct Difference {
    name: &'static str,
    circumstances: Circumstances,
    stock: Value,
    other: Value,
}

pub struct Rule {
    pub name: &'static str,
    /// Removes from a difference the part that this rule allows.
    apply: fn(&mut Difference),
}

/// The size that packets are cut to until the path has carried more.
pub const SAFE_DATAGRAM: u32 = 1200;
/// The longest packet that then stays whole, with a checksum.
const SAFE_PAYLOAD: usize = SAFE_DATAGRAM as usize - 32;
const LOSS_AT_DISCONNECT: &str = "loss-at-disconnect";

pub const RULES: [Rule; 12] = [
    Rule { name: "reference-count", apply: reference_count },
    Rule { name: "throttle", apply: throttle },
    Rule { name: "held-throttle", apply: held_throttle },
    Rule { name: "channel-sharing", apply: channel_sharing },
    Rule { name: "datagram-timing", apply: datagram_timing },
    Rule { name: LOSS_AT_DISCONNECT, apply: loss_at_disconnect },
    Rule { name: "bandwidth-announcements", apply: bandwidth_announcements },
    Rule { name: "waiting-data", apply: waiting_data },
    Rule { name: "early-traffic", apply: early_traffic },
    Rule { name: "fragments-while-closing", apply: fragments_while_closing },
    Rule { name: "safe-size", apply: safe_size },
    Rule { name: "peer-id", apply: peer_id },
];

/// Stock counts a reference for each fragment. Whether there is any must agree.
fn reference_count(difference: &mut Difference) {
    if difference.name == "referenceCount" {
        difference.change_both(|value| {
            if let Value::Number(count) = value {
                *count = count.signum();
            }
        });
    }
}

/// With faults or bandwidth limits, the throttle and so the fate of unreliable packets are each library's own.
fn throttle(difference: &mut Difference) {
    if !(difference.circumstances.faults || difference.circumstances.bandwidth_limits) {
        return;
    }
    difference.ignore_if(true, &["packetThrottle", "packetThrottleLimit"]);
    difference.change_both(|value| match value {
        Value::Number(_) => {}
        Value::Events(events) => events.retain(|event| packet(event).is_none_or(Received::is_reliable)),
        Value::Releases(releases) => {
            releases.iter_mut().for_each(|release| release.sent |= !release.is_reliable)
        }
    });
}

/// On a path whose round trip rises, a stock remote is sent settings that hold its throttle open, or release it.
fn held_throttle(difference: &mut Difference) {
    let is_sent_by_us = matches!(
        (difference.name, &difference.other),
        ("packetThrottleInterval", Value::Number(5003))
            | ("packetThrottleAcceleration", Value::Number(32 | 2))
            | ("packetThrottleDeceleration", Value::Number(0 | 2))
    );
    difference.ignore_if(difference.circumstances.faults && is_sent_by_us, &[difference.name]);
}

/// Once data has to wait, or is lost, only the order within each channel must agree.
fn channel_sharing(difference: &mut Difference) {
    let Circumstances { backlog, faults, bandwidth_limits, .. } = difference.circumstances;
    if backlog || faults || bandwidth_limits {
        difference.change_both(|value| {
            if let Value::Events(events) = value {
                let runs = events.split_mut(|event| packet(event).is_none());
                runs.for_each(|run| run.sort_by_key(|event| packet(event).map(Received::stream)));
            }
        });
    }
}

/// When a connection closes under faults or a backlog, how far each end had got is a race.
fn datagram_timing(difference: &mut Difference) {
    let Circumstances { backlog, faults, bandwidth_limits, unannounced, closed, cut_short, .. } =
        difference.circumstances;
    if !(closed && (backlog || faults || bandwidth_limits || unannounced)) {
        return;
    }
    difference.change_both(|value| {
        if let Value::Releases(releases) = value {
            releases.iter_mut().for_each(|release| release.sent = false);
        }
    });
    if cut_short {
        difference.change_both(forget_disconnect_data);
    }
    if let (true, Value::Events(stock), Value::Events(other)) =
        (cut_short, &mut difference.stock, &difference.other)
    {
        drop_surplus(stock, other);
    }
}

/// Packets that arrived before the remote's disconnect are delivered. Stock discards them.
fn loss_at_disconnect(difference: &mut Difference) {
    if let (Value::Events(stock), Value::Events(other)) = (&difference.stock, &mut difference.other)
        && difference.circumstances.closed
    {
        drop_surplus(other, stock);
    }
}

/// Until those packets are collected the peer shows as connected, so the calls that follow do other things.
fn lingers(stock: &Observation, other: &Observation) -> bool {
    let state = |state: sys::ENetPeerState| Value::Number(state.into());
    stock.name == "state"
        && stock.circumstances.closed
        && (&stock.value, &other.value)
            == (&state(sys::ENET_PEER_STATE_ZOMBIE), &state(sys::ENET_PEER_STATE_CONNECTED))
}

/// An unreliable packet that has lost a fragment is counted until each library gives it up.
fn waiting_data(difference: &mut Difference) {
    difference.ignore_if(difference.circumstances.faults, &["totalWaitingData"]);
}

/// A peer takes commands as soon as the handshake is done. Stock waits for its connect event to be collected,
/// so its remote has an unanswered ping for `enet_peer_disconnect_later` to wait for.
fn early_traffic(difference: &mut Difference) {
    let Circumstances { unannounced, finishing, .. } = difference.circumstances;
    difference.ignore_if(unannounced && finishing, &["state after the call"]);
}

/// Limits that have not changed are not announced again, which is when stock refits its window to its own.
fn bandwidth_announcements(difference: &mut Difference) {
    let Circumstances { changed_limits, bandwidth_limits, .. } = difference.circumstances;
    difference.ignore_if(changed_limits && bandwidth_limits, &["windowSize"]);
}

/// A peer in `enet_peer_disconnect_later` acknowledges the packets that it discards. Stock leaves out fragments.
fn fragments_while_closing(difference: &mut Difference) {
    let Circumstances { finishing, fragments, cut_short, .. } = difference.circumstances;
    // Stock also skips the commands that follow such a fragment in its datagram.
    let settings = ["packetThrottleInterval", "packetThrottleAcceleration", "packetThrottleDeceleration"];
    difference.ignore_if(finishing && fragments, &settings);
    match (&mut difference.stock, &mut difference.other) {
        _ if !(finishing && fragments) => {}
        (Value::Releases(stock), Value::Releases(other)) => {
            // Which commands share a datagram with a fragment is each library's own.
            for (stock, other) in stock.iter_mut().zip(other) {
                stock.sent |= other.sent;
                other.sent = stock.sent;
            }
        }
        // With both ends closing, that decides whose disconnect comes first.
        _ if cut_short => difference.change_both(forget_disconnect_data),
        _ => {}
    }
}

/// Until the path has carried a full datagram, a packet that is longer than the safe size is cut to that.
fn safe_size(difference: &mut Difference) {
    let is_cut = |received: &Received| received.length > SAFE_PAYLOAD && !received.is_reliable();
    difference.change_both(|value| {
        if let Value::Events(events) = value {
            for event in events {
                if let Event::Receive(received) = event
                    && is_cut(received)
                {
                    received.flags &= !sys::ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT;
                }
            }
        }
    });
}

/// The first call from a slot gives the remote a random peer ID.
fn peer_id(difference: &mut Difference) {
    difference.ignore_if(true, &["outgoingPeerID from a caller"]);
}

fn forget_disconnect_data(value: &mut Value) {
    if let Value::Events(events) = value {
        for event in events {
            if let Event::Disconnect(data) = event {
                *data = 0;
            }
        }
    }
}

fn packet(event: &Event) -> Option<&Received> {
    if let Event::Receive(received) = event { Some(received) } else { None }
}

/// Cuts each stream of `events` to the length that it has in `model`.
fn drop_surplus(events: &mut Vec<Event>, model: &[Event]) {
    let mut room = BTreeMap::new();
    for received in model.iter().filter_map(packet) {
        *room.entry(received.stream()).or_insert(0) += 1;
    }
    events.retain(|event| {
        packet(event).is_none_or(|received| {
            let room = room.entry(received.stream()).or_insert(0);
            *room -= 1;
            *room >= 0
        })
    });
}

impl Difference {
    fn ignore_if(&mut self, condition: bool, names: &[&str]) {
        if condition && names.contains(&self.name) {
            self.other = self.stock.clone();
        }
    }

    fn change_both(&mut self, mut change: impl FnMut(&mut Value)) {
        change(&mut self.stock);
        change(&mut self.other);
    }
}

/// How much was compared, and how often each rule was the one that settled a difference.
#[derive(Debug, Default)]
pub struct Tally {
    pub observations: u64,
    pub events: u64,
    /// Comparisons that an allowed difference cut short.
    pub ended_early: u64,
    pub excused: BTreeMap<&'static str, u64>,
}

/// Describes the first difference that no rule allows.
pub fn compare(stock: &[Observation], other: &[Observation], tally: &mut Tally) -> Result<(), String> {
    let subject = |seen: &Observation| (seen.step, seen.host, seen.slot, seen.name);
    for (stock, other) in stock.iter().zip(other) {
        if subject(stock) != subject(other) {
            return Err(format!("the runs have parted:\n  stock {stock:?}\n  other {other:?}"));
        }
        tally.observations += 1;
        if let Value::Events(events) = &stock.value {
            tally.events += events.len() as u64;
        }
        if lingers(stock, other) {
            *tally.excused.entry(LOSS_AT_DISCONNECT).or_default() += 1;
            tally.ended_early += 1;
            return Ok(());
        }
        if stock.value != other.value {
            *tally.excused.entry(excuse(stock, other)?).or_default() += 1;
        }
    }
    if stock.len() == other.len() { Ok(()) } else { Err("one run is longer than the other".into()) }
}

fn excuse(stock: &Observation, other: &Observation) -> Result<&'static str, String> {
    let Observation { step, host, slot, name, .. } = *stock;
    let circumstances = stock.circumstances | other.circumstances;
    let mut difference =
        Difference { name, circumstances, stock: stock.value.clone(), other: other.value.clone() };
    let settles = |rule: &&Rule| {
        (rule.apply)(&mut difference);
        difference.stock == difference.other
    };
    RULES.iter().find(settles).map(|rule| rule.name).ok_or_else(|| {
        let (stock, other) = (&stock.value, &other.value);
        format!("step {step}: host {host}, slot {slot:?}, {name}:\n  stock {stock:?}\n  other {other:?}\n  {circumstances:?}")
    })
}
