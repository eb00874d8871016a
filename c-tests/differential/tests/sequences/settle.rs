//! Services the hosts until they are quiet, and checks each event on the way.

use std::ptr::null_mut;

use enet_c_tests::sys::{self, ENetEvent, ENetPacket};
use enet_rig::{rig_advance, rig_next_delivery, rig_now};

use crate::library::{Host, call, field, is_connected, is_free};
use crate::packets;
use crate::run::Run;
use crate::sequence::{HOSTS, Reaction, Slot, Style};
use crate::trace::{Circumstances, Event, Value, require};

const SECOND: u64 = 1_000_000;
/// Hosts are serviced this often, and whenever a datagram arrives.
const TICK: u64 = 25_000;
/// Bandwidth is shared out once a second, and a change at one end can cause one at the other.
const CALM: u64 = 2 * SECOND + 2 * TICK;
/// A few timeouts, one after the other.
const LONGEST: u64 = 120 * SECOND;

impl Run {
    pub fn settle(&mut self, mut styles: [Style; HOSTS]) -> Result<(), String> {
        // While events are uncollected, nothing may hang on a timer.
        let may_defer = !(std::mem::take(&mut self.loose_ends) || self.deferred || self.circumstances.faults);
        for style in &mut styles {
            // With a NULL event, stock shares bandwidth out at other moments than it does with one.
            let is_unfit = self.circumstances.bandwidth_limits && *style != Style::Blocking;
            if is_unfit || (*style == Style::Deferring && !may_defer) {
                *style = Style::Polling;
            }
        }
        self.deferred = styles.contains(&Style::Deferring);
        let start = rig_now();
        let mut busy_until = start;
        loop {
            for (host, style) in styles.into_iter().enumerate() {
                self.service(host, style)?;
            }
            let now = rig_now();
            if self.faults.take_if(|(_, end)| now >= *end).is_some() {
                self.update_link();
            }
            if !self.deferred && self.is_busy() {
                busy_until = now;
            }
            // Calls come between two sharings of bandwidth, however long each library took to get here.
            let is_in_phase = !self.circumstances.bandwidth_limits
                || (SECOND / 2..SECOND * 3 / 4).contains(&(now % SECOND));
            if now >= busy_until + CALM && rig_next_delivery() == u64::MAX && is_in_phase {
                break;
            }
            require!(now < start + LONGEST, "the hosts never became quiet");
            self.pass_time(styles)?;
        }
        self.compare_point()
    }

    /// Whether anything is unacknowledged, or a connection is anything but established at both ends.
    fn is_busy(&self) -> bool {
        let is_established = |slot| {
            is_connected(self.peer(slot))
                && self.partner(slot).is_some_and(|end| is_connected(self.peer(end)))
        };
        self.faults.is_some()
            || !packets::all_released()
            || self.connections.keys().any(|slot| !is_free(self.peer(*slot)) && !is_established(*slot))
    }

    fn pass_time(&mut self, styles: [Style; HOSTS]) -> Result<(), String> {
        let now = rig_now();
        let next = rig_next_delivery().min(now - now % TICK + TICK);
        // A blocked host may send on a timer. It stays blocked no longer than its datagram is on the way.
        let millis = ((next - now) / 1000).min(self.setup.delay_millis);
        if let Some(host) = styles.iter().position(|style| *style == Style::Blocking) {
            let Host { library, raw } = self.hosts[host];
            let mut event = ENetEvent::default();
            let found =
                self.take(host, call!(library, enet_host_service(raw, &mut event, millis as u32)), &event)?;
            let waited = rig_now() - now;
            require!(waited <= (millis + 1) * 1000, "a service call of {millis} ms took {waited} us");
            require!(
                found || waited + 1000 > millis * 1000,
                "a service call of {millis} ms took {waited} us"
            );
            if found {
                return Ok(());
            }
        }
        rig_advance(next.min(rig_next_delivery()).saturating_sub(rig_now()));
        Ok(())
    }

    fn service(&mut self, host: usize, style: Style) -> Result<(), String> {
        let Host { library, raw } = self.hosts[host];
        let mut event = ENetEvent::default();
        if matches!(style, Style::Polling | Style::Blocking) {
            while self.take(host, call!(library, enet_host_service(raw, &mut event, 0)), &event)? {}
            return Ok(());
        }
        if style != Style::Deferring {
            self.collect(host, style)?;
        }
        loop {
            require!(
                call!(library, enet_host_service(raw, null_mut(), 0)) == 0,
                "servicing without an event failed"
            );
            let collected = style != Style::Deferring && self.collect(host, style)?;
            if !collected && self.hosts[host].traffic().waiting == 0 {
                return Ok(());
            }
        }
    }

    /// Takes what waits without servicing, and says whether there was anything.
    fn collect(&mut self, host: usize, style: Style) -> Result<bool, String> {
        let Host { library, raw } = self.hosts[host];
        let mut found = false;
        for slot in self.slots().into_iter().filter(|slot| slot.0 == host && style == Style::PeerReceive) {
            let mut channel = 0;
            while self.connection(slot).is_open
                && let packet = call!(library, enet_peer_receive(self.peer(slot), &mut channel))
                && !packet.is_null()
            {
                self.receive(slot, channel, packet)?;
                found = true;
            }
        }
        let mut event = ENetEvent::default();
        while self.take(host, call!(library, enet_host_check_events(raw, &mut event)), &event)? {
            found = true;
        }
        Ok(found)
    }

    /// Handles the result of a call that may give an event, and says whether it did.
    fn take(&mut self, host: usize, result: i32, event: &ENetEvent) -> Result<bool, String> {
        if result == 0
            && event.type_ == sys::ENET_EVENT_TYPE_NONE
            && event.peer.is_null()
            && event.packet.is_null()
        {
            return Ok(false);
        }
        require!(result == 1, "host {host} returned {result} with {event:?}");
        let slot =
            Slot(host, self.hosts[host].slot_of(event.peer).ok_or("an event names no peer of its host")?);
        match event.type_ {
            sys::ENET_EVENT_TYPE_RECEIVE => self.receive(slot, event.channelID, event.packet)?,
            sys::ENET_EVENT_TYPE_CONNECT => {
                let connection = self.connection(slot);
                require!(
                    is_connected(event.peer) && !connection.is_open,
                    "{slot:?} has a stray connect event"
                );
                connection.is_open = true;
                connection.seen.clear();
                connection.newest.clear();
                connection.events.push(Event::Connect(event.data));
                let connections_so_far = field!(event.peer, data).wrapping_byte_add(1);
                field!(event.peer, data = connections_so_far);
            }
            sys::ENET_EVENT_TYPE_DISCONNECT => {
                require!(is_free(event.peer), "{slot:?} is not free at its disconnect event");
                self.connection(slot).is_open = false;
                self.connection(slot).events.push(Event::Disconnect(event.data));
            }
            other => return Err(format!("{slot:?} has an event of type {other}")),
        }
        Ok(true)
    }

    fn receive(&mut self, slot: Slot, channel: u8, packet: *mut ENetPacket) -> Result<(), String> {
        let (received, is_echo) = packets::identify(packet, channel)?;
        let connection = self.connection(slot);
        require!(connection.is_open, "{slot:?} is not open, and got {received:?}");
        if let Some(number) = received.number {
            require!(connection.seen.insert((number, is_echo)), "{slot:?} got {received:?} twice");
            let (_, is_unsequenced) = received.stream();
            if !is_unsequenced {
                let newest = connection.newest.insert((channel, is_echo), number);
                require!(newest < Some(number), "{slot:?} got {received:?} after {newest:?}");
            }
        }
        connection.events.push(Event::Receive(received));
        let library = self.hosts[slot.0].library;
        if self.setup.reaction == Reaction::Echo && received.number.is_some() && !is_echo {
            packets::echo(library, self.peer(slot), channel, packet);
        } else {
            call!(library, enet_packet_destroy(packet));
        }
        Ok(())
    }

    fn compare_point(&mut self) -> Result<(), String> {
        self.circumstances.faults |= self.hosts.iter().any(|host| host.traffic().overflowed > 0);
        let waiting = [sys::ENET_PEER_STATE_CONNECTION_PENDING, sys::ENET_PEER_STATE_CONNECTION_SUCCEEDED];
        for slot in self.slots() {
            let unannounced =
                self.both_ends(slot).any(|end| waiting.contains(&field!(self.peer(end), state)));
            self.connection(slot).circumstances.unannounced |= unannounced;
            let events = std::mem::take(&mut self.connection(slot).events);
            self.observe(slot.0, Some(slot.1), "events", Value::Events(events));
        }
        for host in 0..HOSTS {
            self.observe_fields(host)?;
        }
        self.observe_releases(0, "released by servicing")?;
        self.callers = [0; HOSTS];
        self.is_quiet = !self.deferred;
        if self.is_quiet {
            for connection in self.connections.values_mut() {
                (connection.offered_bytes, connection.circumstances) = (0, Circumstances::default());
            }
        }
        Ok(())
    }
}
