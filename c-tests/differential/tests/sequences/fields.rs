//! The fields that programs read from a quiet host: most are compared, and times and totals are checked.

use enet_c_tests::sys::{self, ENetPeer};

use crate::library::{Host, call, field, is_connected};
use crate::run::Run;
use crate::sequence::Slot;
use crate::trace::{Value, require};

/// The names and values of fields.
macro_rules! numbers {
    ($pointer:expr, $($($name:ident).+),+) => {
        [$((stringify!($($name).+), field!($pointer, $($name).+) as i64)),+]
    };
}

/// The lengths of a peer's queues.
macro_rules! lengths {
    ($library:expr, $peer:expr, $($list:ident),+) => {
        [$((stringify!($list), call!($library, enet_list_size(&raw mut (*$peer).$list)) as i64)),+]
    };
}

impl Run {
    pub fn observe_fields(&mut self, host: usize) -> Result<(), String> {
        for slot in self.slots().into_iter().filter(|slot| slot.0 == host) {
            self.observe_peer(slot);
            if is_connected(self.peer(slot)) && !self.deferred {
                self.check_times(slot)?;
            }
        }
        let raw = self.hosts[host].raw;
        let settings = numbers!(raw, address.host, address.port, incomingBandwidth, outgoingBandwidth, mtu);
        let limits =
            numbers!(raw, peerCount, channelLimit, duplicatePeers, maximumPacketSize, maximumWaitingData);
        let counts = numbers!(raw, connectedPeers, bandwidthLimitedPeers);
        for (name, value) in [&settings[..], &limits, &counts].concat() {
            self.observe(host, None, name, Value::Number(value));
        }
        check_totals(&self.hosts[host])
    }

    fn observe_peer(&mut self, slot: Slot) {
        let (library, peer) = (self.hosts[slot.0].library, self.peer(slot));
        let was_called = ![0, self.connection(slot).last_call].contains(&field!(peer, connectID));
        let outgoing_id = if was_called { "outgoingPeerID from a caller" } else { "outgoingPeerID" };
        let mut values = [
            &numbers!(peer, state, address.host, address.port, data, channelCount, mtu, eventData)[..],
            &numbers!(peer, incomingPeerID, incomingSessionID, outgoingSessionID),
            &[(outgoing_id, field!(peer, outgoingPeerID).into())],
            &numbers!(
                peer,
                incomingBandwidth,
                outgoingBandwidth,
                windowSize,
                packetThrottle,
                packetThrottleLimit
            ),
            &numbers!(peer, packetThrottleInterval, packetThrottleAcceleration, packetThrottleDeceleration),
            &numbers!(peer, pingInterval, timeoutLimit, timeoutMinimum, timeoutMaximum, totalWaitingData),
            &lengths!(library, peer, dispatchedCommands),
            &[("has channels", i64::from(!field!(peer, channels).is_null()))],
            &[("has its host", i64::from(field!(peer, host) == self.hosts[slot.0].raw))],
        ]
        .concat();
        if !self.deferred {
            values.extend(numbers!(peer, reliableDataInTransit));
            values.extend(lengths!(
                library,
                peer,
                acknowledgements,
                outgoingCommands,
                outgoingSendReliableCommands
            ));
        }
        for (name, value) in values {
            self.observe(slot.0, Some(slot.1), name, Value::Number(value));
        }
    }

    fn check_times(&self, slot: Slot) -> Result<(), String> {
        let peer: *mut ENetPeer = self.peer(slot);
        let now = call!(self.hosts[slot.0].library, enet_time_get());
        // A ping that is due waits for the next service call, and then for its answer.
        let silence = i64::from(field!(peer, pingInterval)) + 100;
        let age = |time: i64| i64::from(now.wrapping_sub(time as u32) as i32);
        for (name, time) in numbers!(peer, lastSendTime, lastReceiveTime) {
            let longest = if self.circumstances.faults { 5000 } else { silence };
            require!((-1..=longest).contains(&age(time)), "{slot:?}: {name} is {} ms ago", age(time));
        }

        let path = 2 * self.setup.delay_millis as i64;
        let (round_trip, variance) = match self.circumstances.faults {
            true => (1..=500, 0..=500),
            false => (path - 1..=path + 1, 0..=path),
        };
        let throttle = 0..=i64::from(sys::ENET_PEER_PACKET_THROTTLE_SCALE);
        let values =
            numbers!(peer, roundTripTime, roundTripTimeVariance, packetThrottle, packetThrottleLimit);
        for ((name, value), range) in
            values.into_iter().zip([round_trip, variance, throttle.clone(), throttle])
        {
            require!(range.contains(&value), "{slot:?}: {name} is {value}, outside {range:?}");
        }
        let loss = field!(peer, packetLoss);
        require!(loss <= sys::ENET_PEER_PACKET_LOSS_SCALE, "{slot:?}: packetLoss is {loss}");
        Ok(())
    }
}

/// The totals must be what the rig saw at the socket.
fn check_totals(host: &Host) -> Result<(), String> {
    let traffic = host.traffic();
    let seen = [traffic.sent_bytes, traffic.sent, traffic.received_bytes, traffic.received];
    let totals = numbers!(host.raw, totalSentData, totalSentPackets, totalReceivedData, totalReceivedPackets);
    for ((name, total), seen) in totals.into_iter().zip(seen) {
        require!(total as u64 == seen, "{name} is {total}, and the socket had {seen}");
    }
    let age = call!(host.library, enet_time_get()).wrapping_sub(field!(host.raw, serviceTime));
    require!(age <= 1, "serviceTime is {age} ms ago");
    Ok(())
}
