//! Makes a sequence's calls, and records what each shows at once.

use enet_c_tests::sys::{self, ENetAddress, ENetPacket};

use crate::library::{Host, address_of, call, field, is_connected};
use crate::packets;
use crate::rules::SAFE_DATAGRAM;
use crate::run::Run;
use crate::sequence::{Close, HOSTS, HostCall, Length, Message, PeerCall, Reaction, Slot, Target};
use crate::trace::{Circumstances, Value};

/// The datagram's header and a fragment's.
const FRAGMENT_OVERHEAD: usize = 28;
const CHECKSUM_BYTES: usize = 4;

impl Run {
    pub fn call_host(&mut self, host: usize, call: HostCall) -> Result<(), String> {
        let Host { library, raw } = self.hosts[host];
        match call {
            HostCall::Connect { target, channels, data } => {
                return self.connect(host, target, channels, data);
            }
            HostCall::Restart => return self.restart(host),
            HostCall::Broadcast(message) => {
                let length = self.length(message, field!(raw, mtu));
                for slot in self.slots().into_iter().filter(|slot| slot.0 == host) {
                    self.offer(slot, length);
                }
                let packet = packets::create(library, message, length, None);
                call!(library, enet_host_broadcast(raw, message.channel, packet));
            }
            HostCall::Flush => call!(library, enet_host_flush(raw)),
            HostCall::ChannelLimit(limit) => call!(library, enet_host_channel_limit(raw, limit)),
            HostCall::BandwidthLimit([down, up]) => {
                self.circumstances.changed_limits |= field!(raw, connectedPeers) > 0;
                call!(library, enet_host_bandwidth_limit(raw, down, up));
            }
            HostCall::Mtu(mtu) => field!(raw, mtu = mtu),
            HostCall::DuplicatePeers(limit) => {
                self.finish_calls()?;
                field!(raw, duplicatePeers = limit);
            }
        }
        self.after_call(host)
    }

    pub fn call_peer(&mut self, slot: Slot, call: PeerCall) -> Result<(), String> {
        let (library, peer) = (self.hosts[slot.0].library, self.peer(slot));
        match call {
            PeerCall::Send { message, copies } => (0..copies).for_each(|_| self.send(slot, message)),
            PeerCall::Close { how, data } => {
                // The other end may be calling from the same slot already.
                if self.connection(slot).circumstances.closed && self.callers != [0; HOSTS] {
                    self.finish_calls()?;
                }
                self.note_closing(slot, how);
                match how {
                    Close::Disconnect => call!(library, enet_peer_disconnect(peer, data)),
                    Close::Later => call!(library, enet_peer_disconnect_later(peer, data)),
                    Close::Now => call!(library, enet_peer_disconnect_now(peer, data)),
                    Close::Reset => call!(library, enet_peer_reset(peer)),
                }
            }
            PeerCall::Ping => call!(library, enet_peer_ping(peer)),
            PeerCall::PingInterval(interval) => call!(library, enet_peer_ping_interval(peer, interval)),
            PeerCall::Timeout([limit, least, most]) => {
                call!(library, enet_peer_timeout(peer, limit, least, most))
            }
            // These commands are unordered, so under faults any of them may come last. On a peer that is not
            // connected, stock queues one that breaks the next handshake.
            PeerCall::ThrottleConfigure(_) if self.faults.is_some() || !is_connected(peer) => {}
            PeerCall::ThrottleConfigure([interval, up, down]) => {
                call!(library, enet_peer_throttle_configure(peer, interval, up, down));
            }
        }
        self.after_call(slot.0)?;
        // Whether a ping is now overdue depends on when each library sent the last one.
        if matches!(call, PeerCall::PingInterval(_)) { self.finish_calls() } else { Ok(()) }
    }

    fn after_call(&mut self, host: usize) -> Result<(), String> {
        self.is_quiet = false;
        for slot in self.slots().into_iter().filter(|slot| slot.0 == host) {
            let state = field!(self.peer(slot), state);
            self.observe(host, Some(slot.1), "state after the call", Value::Number(state.into()));
        }
        self.observe_releases(host, "released by the call")
    }

    fn connect(&mut self, host: usize, target: Target, channels: usize, data: u32) -> Result<(), String> {
        let (address, callee) = match target {
            Target::Host(callee) => (address_of(callee), Some(callee)),
            Target::Broadcast(callee) => (ENetAddress { host: u32::MAX, ..address_of(callee) }, Some(callee)),
            Target::Nobody => (address_of(HOSTS), None),
        };
        // Which slot a repeated CONNECT finds free depends on when it is repeated.
        let may_refuse = |callee: usize| {
            let Host { raw, .. } = self.hosts[callee];
            self.hosts[callee].free_slots() <= self.callers[callee]
                || field!(raw, duplicatePeers) < field!(raw, peerCount)
        };
        let takes_awaited_slot =
            self.callers[host] > 0 && self.hosts[host].free_slots() <= self.callers[host];
        // On stock, a datagram for a slot's last connection can end its next attempt, or divert a broadcast.
        let may_meet_stale = self.loose_ends || matches!(target, Target::Broadcast(_));
        let is_race =
            self.faults.is_some() || may_meet_stale || takes_awaited_slot || callee.is_some_and(may_refuse);
        if is_race {
            self.finish_calls()?;
        }

        let Host { library, raw } = self.hosts[host];
        let peer = call!(library, enet_host_connect(raw, &address, channels, data));
        let slot = self.hosts[host].slot_of(peer).map_or(-1, |slot| slot as i64);
        self.observe(host, None, "enet_host_connect", Value::Number(slot));
        if let Ok(slot) = usize::try_from(slot) {
            self.connection(Slot(host, slot)).last_call = field!(peer, connectID);
        }
        if let Some(callee) = callee {
            self.callers[callee] += 1;
        }
        self.after_call(host)?;
        if is_race { self.finish_calls() } else { Ok(()) }
    }

    /// A new host starts its session IDs afresh, so the old one's connections must end before it makes any.
    fn restart(&mut self, host: usize) -> Result<(), String> {
        if self.callers != [0; HOSTS] {
            self.finish_calls()?;
        }
        for slot in self.slots().into_iter().filter(|slot| slot.0 == host) {
            self.note_closing(slot, Close::Reset);
        }
        let library = self.hosts.remove(host).library;
        self.hosts.insert(host, Host::create(library, &self.setup, host));
        self.after_call(host)?;
        self.finish_calls()
    }

    fn fragment_size(&self, mtu: u32) -> usize {
        mtu as usize - FRAGMENT_OVERHEAD - if self.setup.checksum { CHECKSUM_BYTES } else { 0 }
    }

    fn length(&self, message: Message, mtu: u32) -> usize {
        match message.length {
            // Stock's range coder crashes on an empty packet.
            Length::Bytes(length) => length.max(self.setup.compression.into()),
            Length::Fragments(count, more) => (count * self.fragment_size(mtu)).saturating_add_signed(more),
        }
    }

    fn send(&mut self, slot: Slot, message: Message) {
        let (library, peer) = (self.hosts[slot.0].library, self.peer(slot));
        let length = self.length(message, field!(peer, mtu));
        let is_reliable = message.flags & sys::ENET_PACKET_FLAG_RELIABLE != 0;
        let follow_up =
            (self.setup.reaction == Reaction::FollowUp && is_reliable && !message.kept).then_some(peer);
        let packet: *mut ENetPacket = packets::create(library, message, length, follow_up);
        self.offer(slot, length);

        let result = call!(library, enet_peer_send(peer, message.channel, packet));
        let references = field!(packet, referenceCount);
        self.observe(slot.0, Some(slot.1), "enet_peer_send", Value::Number(result.into()));
        let added = references as i64 - i64::from(message.kept);
        self.observe(slot.0, Some(slot.1), "referenceCount", Value::Number(added));
        if references == 0 {
            call!(library, enet_packet_destroy(packet));
        }
    }

    pub fn both_ends(&self, slot: Slot) -> impl Iterator<Item = Slot> + use<> {
        [slot].into_iter().chain(self.partner(slot))
    }

    /// Bytes count at both ends, because they may be echoed.
    fn offer(&mut self, slot: Slot, length: usize) {
        let window = self.both_ends(slot).map(|end| field!(self.peer(end), windowSize)).min().unwrap_or(0);
        let is_cut = length > self.fragment_size(field!(self.peer(slot), mtu).min(SAFE_DATAGRAM));
        for end in self.both_ends(slot) {
            let connection = self.connection(end);
            connection.circumstances.fragments |= is_cut;
            connection.offered_bytes += length;
            connection.circumstances.backlog |= connection.offered_bytes > window as usize;
        }
    }

    fn note_closing(&mut self, slot: Slot, how: Close) {
        self.connection(slot).is_open = false;
        let is_calling = field!(self.peer(slot), state) == sys::ENET_PEER_STATE_CONNECTING;
        self.loose_ends |= is_calling || self.connection(slot).circumstances.closed;
        for end in self.both_ends(slot) {
            let Circumstances { closed, cut_short, finishing, .. } = &mut self.connection(end).circumstances;
            *cut_short |= *closed || how != Close::Later;
            *closed = true;
            *finishing |= how == Close::Later;
        }
    }
}
