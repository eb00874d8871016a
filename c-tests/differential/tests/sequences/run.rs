//! Runs a sequence on one library for each host.
//!
//! Calls are made while the hosts are quiet, and the link has a fixed delay, so what crosses on the way is the
//! same on any library. Where a result would still be a race, the run settles the hosts between the calls.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use enet::net::sim::{Conditions, LinkId};
use enet_c_tests::sys::ENetPeer;
use enet_rig::{rig_now, rig_reset, rig_reset_near_wrap, rig_stop, with_network};

use crate::library::{Host, Library, field, is_free};
use crate::packets;
use crate::sequence::{HOSTS, Sequence, Setup, Slot, Step, Style};
use crate::trace::{Circumstances, Event, Observation, Trace, Value};

/// What a program knows of one slot.
#[derive(Default)]
pub struct Connection {
    /// From the connect event, until the disconnect event or a call that closes it.
    pub is_open: bool,
    /// The connect ID of the last call that the program made from it.
    pub last_call: u32,
    /// The packets that it has received, and the last of each stream; echoes apart.
    pub seen: BTreeSet<(u32, bool)>,
    pub newest: BTreeMap<(u8, bool), u32>,
    /// The rest is about the calls since the hosts were last quiet.
    pub events: Vec<Event>,
    pub offered_bytes: usize,
    pub circumstances: Circumstances,
}

pub struct Run {
    pub setup: Setup,
    pub hosts: Vec<Host>,
    pub connections: BTreeMap<Slot, Connection>,
    /// Those that hold for all connections.
    pub circumstances: Circumstances,
    /// Connects to each host, and whether there were calls at all, since the hosts were last quiet.
    pub callers: [usize; HOSTS],
    pub is_quiet: bool,
    /// Whether the last servicing left events uncollected.
    pub deferred: bool,
    /// Whether a connection was closed at both ends or during its handshake, which leaves datagrams unanswered.
    pub loose_ends: bool,

    /// The faults to apply until the hosts are next quiet, and when they end.
    pub faults: Option<(Conditions, u64)>,
    link: LinkId,
    step: usize,
    trace: Vec<Observation>,
}

pub fn run(sequence: &Sequence, libraries: [Library; HOSTS]) -> Trace {
    let setup = sequence.setup;
    match setup.clock_wraps_after_millis {
        Some(millis) => rig_reset_near_wrap(setup.seed, millis * 1000),
        None => rig_reset(setup.seed),
    }
    packets::start_ledger();
    let mut run = Run::new(sequence, libraries);
    let result = run.perform(&sequence.steps).map_err(|complaint| format!("step {}: {complaint}", run.step));
    run.hosts.clear();
    rig_stop();
    result.and_then(|()| packets::close_ledger()).map(|()| run.trace)
}

impl Run {
    fn new(sequence: &Sequence, libraries: [Library; HOSTS]) -> Self {
        let setup = sequence.setup;
        let link = with_network(|network| network.add_link(Conditions::PERFECT));
        with_network(|network| network.route(None, None, link));
        let slots =
            (0..HOSTS).flat_map(|host| (0..setup.hosts[host].slots).map(move |slot| Slot(host, slot)));
        let run = Self {
            setup,
            hosts: (0..HOSTS).map(|host| Host::create(libraries[host], &setup, host)).collect(),
            connections: slots.map(|slot| (slot, Connection::default())).collect(),
            circumstances: Circumstances {
                bandwidth_limits: sequence.has_bandwidth_limits(),
                ..Default::default()
            },
            callers: [0; HOSTS],
            is_quiet: true,
            deferred: false,
            loose_ends: false,

            faults: None,
            link,
            step: 0,
            trace: Vec::new(),
        };
        run.update_link();
        run
    }

    fn perform(&mut self, steps: &[Step]) -> Result<(), String> {
        for step in steps {
            match *step {
                Step::Host(host, call) => self.call_host(host, call)?,
                Step::Peer(host, nth, call) => self.call_peer(self.nth_slot(host, nth), call)?,
                Step::Settle(styles) => self.settle(styles)?,
                Step::Faults(ref settings, millis) => {
                    self.finish_calls()?;
                    self.faults =
                        Some((settings.parse().expect("generated settings"), rig_now() + millis * 1000));
                    self.circumstances.faults = true;
                    self.update_link();
                }
            }
            self.step += 1;
        }
        self.finish_calls()
    }

    /// Settles the hosts, unless they are quiet already.
    pub fn finish_calls(&mut self) -> Result<(), String> {
        if self.is_quiet { Ok(()) } else { self.settle([Style::Polling; HOSTS]) }
    }

    pub fn update_link(&self) {
        let perfect =
            Conditions { delay: Duration::from_millis(self.setup.delay_millis), ..Conditions::PERFECT };
        let conditions = self.faults.map_or(perfect, |(conditions, _)| conditions);
        with_network(|network| network.set_conditions(self.link, conditions));
    }

    pub fn peer(&self, Slot(host, slot): Slot) -> *mut ENetPeer {
        field!(self.hosts[host].raw, peers).wrapping_add(slot)
    }

    pub fn slots(&self) -> Vec<Slot> {
        self.connections.keys().copied().collect()
    }

    pub fn connection(&mut self, slot: Slot) -> &mut Connection {
        self.connections.get_mut(&slot).expect("every slot has one")
    }

    fn nth_slot(&self, host: usize, nth: usize) -> Slot {
        let mut slots: Vec<Slot> = self.slots().into_iter().filter(|slot| slot.0 == host).collect();
        slots.sort_by_key(|slot| is_free(self.peer(*slot)));
        slots[nth % slots.len()]
    }

    /// The other end of the connection in `slot`.
    pub fn partner(&self, slot: Slot) -> Option<Slot> {
        let id = field!(self.peer(slot), connectID);
        let shares_id =
            |other: &Slot| !is_free(self.peer(*other)) && field!(self.peer(*other), connectID) == id;
        self.connections.keys().copied().filter(|other| other.0 != slot.0).find(shares_id)
    }

    /// Records a value. One about a whole host is subject to the circumstances of every connection.
    pub fn observe(&mut self, host: usize, slot: Option<usize>, name: &'static str, value: Value) {
        let circumstances = match slot {
            Some(slot) => self.circumstances | self.connection(Slot(host, slot)).circumstances,
            None => self.connections.values().fold(self.circumstances, |all, one| all | one.circumstances),
        };
        self.trace.push(Observation { step: self.step, host, slot, name, value, circumstances });
    }

    pub fn observe_releases(&mut self, host: usize, name: &'static str) -> Result<(), String> {
        self.observe(host, None, name, Value::Releases(packets::take_releases()?));
        Ok(())
    }
}
