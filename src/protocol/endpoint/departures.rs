//! The last words of connections that are gone.
//!
//! A remote repeats its DISCONNECT until that is acknowledged. Stock forgets the connection as it sends the
//! acknowledgement, so if that one is lost, the remote has to time out. We remember enough to send it again.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;

use crate::Time;
use crate::datagram::{Outbox, Route};
use crate::protocol::connection::{Arrival, Context, Framing};
use crate::protocol::{Interface, Micros, SECOND};
use crate::wire::{Body, Command, Commands};

/// How long a remote with the default timeouts may go on repeating its DISCONNECT.
const REMEMBERED: Micros = 30 * SECOND;

/// Acknowledgements beyond this many in the queue are dropped, as a full socket could let it grow without end.
const MOST_QUEUED: usize = 8192;

/// A host remembers one departure for each slot, and a small one this many.
const LEAST_REMEMBERED: usize = 64;

fn key_of(arrival: &Arrival<'_>) -> (SocketAddr, u16) {
    (arrival.route.remote, arrival.header.peer)
}

#[derive(Clone, Copy)]
struct Departed {
    framing: Framing,
    route: Route,
    until: Time,
}

pub struct Departures {
    /// The connections that their remotes ended, by address and by our peer ID.
    departed: BTreeMap<(SocketAddr, u16), Departed>,
    /// The most of them that are remembered.
    capacity: usize,
    /// Commands that each leave in a datagram of their own.
    queue: VecDeque<(Framing, Route, Command<'static>)>,
}

impl Departures {
    pub fn new(slots: usize) -> Self {
        Self { departed: BTreeMap::new(), capacity: slots.max(LEAST_REMEMBERED), queue: VecDeque::new() }
    }

    /// Acknowledges a remote's DISCONNECT, and remembers how to do that again.
    pub fn add(
        &mut self,
        framing: Framing,
        route: Route,
        disconnect: &Command<'_>,
        arrival: &Arrival<'_>,
        now: Time,
    ) {
        if disconnect.wants_ack {
            let departed = Departed { framing, route, until: now.plus_micros(REMEMBERED) };
            if self.departed.len() >= self.capacity {
                self.departed.pop_first();
            }
            self.departed.insert(key_of(arrival), departed);
            self.acknowledge(&departed, disconnect, arrival);
        }
    }

    /// Whether a datagram is from a remote that has disconnected.
    pub fn accepts(&self, arrival: &Arrival<'_>) -> bool {
        self.departed
            .get(&key_of(arrival))
            .is_some_and(|departed| departed.framing.sessions.incoming == arrival.header.session)
    }

    /// Takes a datagram that no connection accepts.
    pub fn handle_datagram(&mut self, arrival: &Arrival<'_>, context: &mut Context<impl Interface>) {
        if let Some(&departed) = self.departed.get(&key_of(arrival)).filter(|_| self.accepts(arrival)) {
            arrival.open(departed.framing.connect_id, context, |commands, _, _| {
                let is_disconnect = |command: &Command<'_>| matches!(command.body, Body::Disconnect { .. });
                if let Some(disconnect) = Commands::new(commands).find(is_disconnect) {
                    self.acknowledge(&departed, &disconnect, arrival);
                }
            });
        }
    }

    pub fn queue(&mut self, framing: Framing, route: Route, command: Command<'static>) {
        self.queue.push_back((framing, route, command));
    }

    pub fn has_output(&self) -> bool {
        !self.queue.is_empty()
    }

    /// Puts the next queued command in the outbox. False if there is none.
    pub fn transmit(&mut self, outbox: &mut Outbox, context: &mut Context<impl Interface>) -> bool {
        let next = self.queue.pop_front();
        next.map(|(framing, route, command)| framing.send_alone(&command, route, outbox, context)).is_some()
    }

    pub fn forget_expired(&mut self, now: Time) {
        self.departed.retain(|_, departed| now < departed.until);
        self.queue.shrink_to_fit();
    }

    fn acknowledge(&mut self, departed: &Departed, disconnect: &Command<'_>, arrival: &Arrival<'_>) {
        if let Some(stamp) =
            arrival.header.stamp.filter(|_| disconnect.wants_ack && self.queue.len() < MOST_QUEUED)
        {
            let ack = Command::acknowledgement(disconnect.channel, disconnect.sequence, stamp);
            self.queue(departed.framing, departed.route, ack);
        }
    }
}
