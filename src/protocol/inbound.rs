//! A datagram's way in.

use std::net::{IpAddr, SocketAddr};

use super::bandwidth::window_for;
use super::connection::{Connection, Context, OwedAck, Phase, Successor};
use super::handshake::is_broadcast;
use super::receive::{Credit, Refusal};
use super::send::Acknowledged;
use super::{DisconnectReason, Engine, Frontend, Micros, Slot};
use crate::wire::{Body, CONTROL_CHANNEL, Command, Commands, Header, NO_PEER, Stamp};

/// A remote that sends faster than we can answer has to send again.
const MOST_OWED_ACKS: usize = 1 << 17;

/// What is known of a datagram before its commands are read.
pub struct Arrival {
    pub remote: SocketAddr,
    pub local: Option<IpAddr>,
    pub header: Header,
    /// How long it may have waited for the program's next service call.
    pub unattended: Micros,
}

/// Who a datagram is for.
#[derive(Clone, Copy)]
pub struct Addressee {
    to: Target,
    /// What stands in the checksum's place while it is computed.
    pub checksum_key: u32,
}

#[derive(Clone, Copy)]
enum Target {
    Host,
    Connection(Slot),
    Departed(Slot),
}

impl Addressee {
    /// The slot of the connection that it is for, if any.
    pub fn slot(&self) -> Option<Slot> {
        if let Target::Connection(slot) = self.to { Some(slot) } else { None }
    }
}

impl<F: Frontend> Engine<F> {
    /// Finds whom a datagram is for, before any work is spent on unpacking it.
    #[inline]
    pub fn addressee(&self, arrival: &Arrival) -> Option<Addressee> {
        if arrival.header.peer == NO_PEER {
            return Some(Addressee { to: Target::Host, checksum_key: 0 });
        }
        let slot = Slot::from(arrival.header.peer);
        let peer = self.peers.get(slot)?;
        if let Some(connection) = peer.connection.as_deref() {
            let address = self.frontend.address(slot);
            let is_from_it = match connection.phase {
                Phase::Calling(_) => address == arrival.remote || is_broadcast(address),
                Phase::Closed(_) => false,
                _ => address == arrival.remote && arrival.header.session == peer.incoming_session,
            };
            if is_from_it {
                return Some(Addressee { to: Target::Connection(slot), checksum_key: connection.connect_id });
            }
        }
        let departed = peer.departed.as_deref().filter(|departed| self.now < departed.until)?;
        (departed.envelope.remote == arrival.remote && departed.session == arrival.header.session)
            .then_some(Addressee { to: Target::Departed(slot), checksum_key: departed.envelope.checksum_key })
    }

    /// Takes the commands of a datagram that is `length` bytes long in all.
    pub fn receive(&mut self, addressee: Addressee, arrival: &Arrival, commands: &[u8], length: usize) {
        match addressee.to {
            Target::Connection(slot) => self.receive_for(slot, arrival, commands, length),
            Target::Departed(slot) => self.take_from_departed(slot, arrival, commands),
            Target::Host => {
                if let Some(Command { body: Body::Connect { offer, data }, .. }) = first_command(commands) {
                    self.answer(arrival, &offer, data, length);
                }
            }
        }
    }

    fn receive_for(&mut self, slot: Slot, arrival: &Arrival, mut commands: &[u8], length: usize) {
        if let Some((connection, context)) = self.borrow(slot) {
            context.metrics.incoming_data_total =
                context.metrics.incoming_data_total.wrapping_add(length as u32);
            // It is still in use, so any later call from its slot was a replay.
            connection.successor = Successor::None;
            connection.totals.datagrams_received += 1;
            connection.totals.bytes_received += length as u64;
        }
        while let Some(connection) = self.peers[slot].connection.as_deref_mut() {
            if connection.is_open() {
                let (settings, clock) = (self.frontend.settings(), self.frontend.clock(self.now));
                let metrics = self.frontend.metrics_mut(slot);
                let mut context =
                    Context { now: self.now, clock, settings, metrics, released: &mut self.released };
                commands = connection.take_traffic(commands, arrival, &self.credit, &mut context);
                if !connection.acks.is_empty() || connection.has_work() {
                    self.sending.insert(slot);
                }
            }
            let Some(command) = first_command(commands) else { break };
            if self.take_transition(slot, arrival, &command).is_none() {
                break;
            }
            commands = &commands[command.body.kind().size()..];
        }
        self.settle(slot);
    }

    /// Takes a command that may change the connection's phase. `None` ends the datagram.
    #[inline(never)]
    fn take_transition(&mut self, slot: Slot, arrival: &Arrival, command: &Command<'_>) -> Option<()> {
        let (connection, mut context) = self.borrow(slot)?;
        match (command.body, connection.phase) {
            (Body::Disconnect { data }, _) => {
                self.take_disconnect(slot, arrival, command, data);
                None
            }
            (Body::VerifyConnect(answer), Phase::Calling(_) | Phase::Open | Phase::Finishing) => {
                self.take_answer(slot, arrival, &answer)?;
                let connection = self.peers[slot].connection.as_deref_mut()?;
                connection.owe_ack(command, arrival.header.stamp)?;
                // A stock server abandons the datagram at any other command that comes first.
                let last = connection.acks.len().checked_sub(1)?;
                connection.acks.swap(connection.acks_sent.min(last), last);
                self.sending.insert(slot);
                Some(())
            }
            (Body::Acknowledge { sequence, stamp }, Phase::Answering { .. } | Phase::Closing) => {
                let acknowledged =
                    connection.sender.acknowledge_once((command.channel, sequence, stamp), &mut context);
                if acknowledged.is_empty() {
                    return Some(());
                }
                connection.sender.conclude(
                    &acknowledged,
                    arrival.unattended,
                    &mut connection.totals,
                    &mut context,
                );
                if connection.phase == Phase::Closing {
                    self.close(slot, DisconnectReason::Local, 0);
                    return None;
                }
                self.establish(slot);
                Some(())
            }
            // Skipped, since the command that matters to a closing connection may follow.
            (Body::Ping | Body::BandwidthLimit(_) | Body::ThrottleConfigure(_), Phase::Closing) => Some(()),
            _ => None,
        }
    }
}

#[inline(never)]
fn first_command(commands: &[u8]) -> Option<Command<'_>> {
    Commands::new(commands).next()
}

impl<F: Frontend> Connection<F> {
    /// Takes the commands of an open connection up to one that may change its phase, and gives the rest.
    #[inline(never)]
    fn take_traffic<'a>(
        &mut self,
        bytes: &'a [u8],
        arrival: &Arrival,
        credit: &Credit,
        context: &mut Context<'_, F::Outgoing>,
    ) -> &'a [u8] {
        let mut acknowledged = Acknowledged::NOTHING;
        let mut commands = Commands::new(bytes);
        let rest = loop {
            let rest = commands.rest();
            let Some(command) = commands.next() else { break &[][..] };
            self.activity += usize::from(command.channel != CONTROL_CHANNEL);
            let (channel, sequence, settings) = (command.channel, command.sequence, &context.settings);
            let outcome = match command.body {
                Body::Acknowledge { .. } => {
                    commands =
                        self.sender.take_acknowledgements(Commands::new(rest), &mut acknowledged, context);
                    continue;
                }
                Body::Connect { .. } | Body::VerifyConnect(_) | Body::Disconnect { .. } => break rest,
                Body::Ping | Body::BandwidthLimit(_) | Body::ThrottleConfigure(_) => {
                    self.take_control(rest, context);
                    Ok(())
                }
                _ if channel >= self.channels => Err(Refusal::Invalid),
                _ if self.phase == Phase::Finishing => Ok(()),
                Body::Reliable(payload) => self.receiver.reliable(channel, sequence, payload, settings),
                Body::Unreliable { number, payload } => {
                    self.receiver.unreliable(channel, sequence, number, payload, settings)
                }
                Body::Unsequenced { group, payload } => {
                    self.receiver.unsequenced(channel, group, payload, settings)
                }
                Body::Fragment(fragment) => {
                    self.receiver.reliable_fragment(channel, &fragment, settings, credit)
                }
                Body::UnreliableFragment(fragment) => {
                    self.receiver.unreliable_fragment(channel, sequence, &fragment, settings, credit)
                }
            };
            match outcome {
                Ok(()) if self.owe_ack(&command, arrival.header.stamp).is_some() => {}
                Err(Refusal::NoRoom) => {}
                Ok(()) | Err(Refusal::Invalid) => break &[][..],
            }
        };
        if !acknowledged.is_empty() {
            self.sender.conclude(&acknowledged, arrival.unattended, &mut self.totals, context);
        }
        rest
    }

    /// Queues the acknowledgement that `command` asks for, if any. `None` if that cannot be done.
    #[inline(always)]
    fn owe_ack(&mut self, command: &Command<'_>, stamp: Option<Stamp>) -> Option<()> {
        if command.wants_ack {
            let stamp = stamp.filter(|_| self.acks.len() < MOST_OWED_ACKS)?;
            self.acks.push(OwedAck { sequence: command.sequence, stamp, channel: command.channel });
        }
        Some(())
    }

    /// Applies the ping or setting at the start of `bytes`, unless a later one of its kind came first.
    #[inline(never)]
    fn take_control(&mut self, bytes: &[u8], context: &mut Context<'_, F::Outgoing>) {
        let Some(command) = first_command(bytes) else { return };
        let [newest, bandwidth_set, throttle_set] = &mut self.control_seen;
        let number = newest.wrapping_add_signed(command.sequence.offset_from(*newest));
        *newest = number.max(*newest);
        match command.body {
            Body::BandwidthLimit(limits) if number > *bandwidth_set => {
                *bandwidth_set = number;
                context.metrics.incoming_bandwidth = limits.incoming;
                context.metrics.outgoing_bandwidth = limits.outgoing;
                context.metrics.window = window_for(context.settings.bandwidth.outgoing, limits.incoming);
            }
            Body::ThrottleConfigure(settings) if number > *throttle_set => {
                *throttle_set = number;
                context.metrics.set_throttle_settings(settings);
            }
            _ => {}
        }
    }
}
