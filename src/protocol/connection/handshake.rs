//! Making a connection: CONNECT, VERIFY_CONNECT, and the acknowledgement of that.

use std::net::SocketAddr;

use super::send::{AckSummary, Window};
use super::window::{FULL_WINDOW, LEAST_WINDOW, window_for};
use super::{Connection, Context, DisconnectReason, PeerSettings, Phase, Sessions};
use crate::Time;
use crate::datagram::Route;
use crate::protocol::Interface;
use crate::wire::{Body, Handshake, Kind, MAXIMUM_MTU, MINIMUM_MTU, NO_PEER, Writer};

/// The most channels that a connection can have.
pub const MAXIMUM_CHANNELS: u8 = 255;

/// Our side's terms for a new connection, whichever side calls.
pub struct Terms {
    pub route: Route,
    /// The peer ID that the remote is to put in its datagrams.
    pub local_id: u16,
    pub channels: u8,
    pub connect_id: u32,
    /// The caller's number, for the connect event of the side that is called.
    pub data: u32,
    /// Those of the slot's last connection.
    pub last_sessions: Sessions,
    pub settings: PeerSettings,
}

impl Terms {
    /// The channels that a CONNECT or VERIFY_CONNECT names; `None` if it is malformed.
    pub fn channels_of(handshake: &Handshake) -> Option<u8> {
        u8::try_from(handshake.channels).ok().filter(|&count| count > 0 && handshake.peer < NO_PEER)
    }
}

impl<I: Interface> Connection<I> {
    /// Starts to call a remote.
    pub fn call(terms: &Terms, context: &Context<I>) -> Box<Self> {
        let (bandwidth, throttle) =
            (context.interface.settings().bandwidth, terms.settings.throttle.settings);
        let mut connection = Self::new(context.now, Phase::Calling(throttle), terms);
        connection.window = window_for(bandwidth.outgoing, 0);
        let offer = Handshake {
            peer: terms.local_id,
            client_session: terms.last_sessions.incoming,
            server_session: terms.last_sessions.outgoing,
            mtu: terms.settings.mtu,
            window: connection.window,
            channels: terms.channels.into(),
            bandwidth,
            throttle,
            connect_id: terms.connect_id,
        };
        connection.sender.queue_control(Body::Connect { offer, data: terms.data });
        connection
    }

    /// Answers a remote's `offer`. `busy_sessions` has a bit for each session in which an earlier connection
    /// could still send to that remote.
    pub fn answer(terms: &Terms, offer: &Handshake, busy_sessions: u8, context: &Context<I>) -> Box<Self> {
        let bandwidth = context.interface.settings().bandwidth;
        let sessions = Sessions {
            incoming: next_session(offer.server_session, terms.last_sessions.incoming, 0),
            outgoing: next_session(offer.client_session, terms.last_sessions.outgoing, busy_sessions),
        };
        let mut connection = Self::new(context.now, Phase::Answering, terms);
        connection.data = terms.data;
        connection.take_handshake(offer, sessions);
        connection.path.throttle.settings = offer.throttle;
        connection.window = window_for(bandwidth.outgoing, offer.bandwidth.incoming);
        let answer = Handshake {
            peer: terms.local_id,
            client_session: sessions.outgoing,
            server_session: sessions.incoming,
            mtu: connection.path.mtu,
            window: window_for(bandwidth.incoming, 0).min(offer.window).max(LEAST_WINDOW),
            channels: terms.channels.into(),
            bandwidth,
            ..*offer
        };
        connection.sender.queue_control(Body::VerifyConnect(answer));
        connection
    }

    /// Puts a new connection's answer in flight without sending it, because a copy left at `time`.
    pub fn assume_answered_at(&mut self, time: Time, context: &mut Context<I>) {
        let mut unused = [0; Kind::VerifyConnect.size()];
        let mut out = Writer::new(&mut unused, 0);
        self.sender.fill(&mut out, Window::Fixed(0), &mut self.path, time, &mut context.released);
        self.sender.finish_datagram(time);
        self.created_at = time;
    }

    /// Gives a call further addresses to try, one with each resend (RFC 8305). The first to answer is the remote.
    pub fn set_other_addresses(&mut self, addresses: Box<[SocketAddr]>) {
        self.other_addresses = addresses;
    }

    /// Turns to the next of a call's addresses, if it has several.
    pub(super) fn try_next_address(&mut self) {
        if let Some(next) = self.other_addresses.first_mut() {
            std::mem::swap(next, &mut self.path.route.remote);
            self.other_addresses.rotate_left(1);
        }
    }

    /// Takes a VERIFY_CONNECT that came by `route`. False if it is for another attempt, or ends this one.
    pub(super) fn take_answer(&mut self, answer: &Handshake, route: Route, context: &mut Context<I>) -> bool {
        if answer.connect_id != self.framing.connect_id {
            return false;
        }
        let Phase::Calling(throttle) = self.phase else { return true };
        let Some(channels) = Terms::channels_of(answer).filter(|_| answer.throttle == throttle) else {
            self.close(DisconnectReason::NeverConnected, 0, context);
            return false;
        };
        let mut summary = AckSummary::NOTHING;
        self.sender.acknowledge_connect(&mut summary, &mut self.path, context.now, &mut context.released);
        if summary.is_empty() {
            return false;
        }
        self.on_acks_processed(&summary, context);
        self.stock_estimate.on_call_answered(&self.path.rtt);

        let sessions = Sessions { incoming: answer.client_session & 3, outgoing: answer.server_session & 3 };
        self.take_handshake(answer, sessions);
        self.channels = self.channels.min(channels);
        self.window = self.window.min(answer.window.clamp(LEAST_WINDOW, FULL_WINDOW));
        // A call to several addresses, or to the broadcast address, learns here who the remote is.
        self.other_addresses = Box::default();
        self.path.route.remote = route.remote;
        self.establish();
        // A stock caller sends a ping with its acknowledgement, and programs see that in flight.
        self.sender.queue_control(Body::Ping);
        true
    }

    /// Opens a connection whose handshake is complete.
    pub(super) fn establish(&mut self) {
        (self.phase, self.was_established) = (Phase::Open, true);
        if self.owes_throttle_settings {
            self.configure_throttle(self.path.throttle.settings);
        }
    }

    fn take_handshake(&mut self, handshake: &Handshake, sessions: Sessions) {
        (self.framing.remote_id, self.framing.sessions) = (handshake.peer, sessions);
        self.remote_bandwidth = handshake.bandwidth;
        // Releases through 1.3.5 mis-encode this in their answer, so it is clamped and never refused.
        self.path.mtu = self.path.mtu.min(handshake.mtu.clamp(MINIMUM_MTU, MAXIMUM_MTU));
    }
}

/// A session that differs from the last one at both ends, and if possible from those with a bit in `busy`.
fn next_session(theirs: u8, ours: u8, busy: u8) -> u8 {
    let last = if theirs == Sessions::UNUSED { ours } else { theirs };
    let candidates = (1..4).map(|step| last.wrapping_add(step) & 3).filter(|&session| session != ours);
    candidates.min_by_key(|session| busy >> session & 1).unwrap_or_default()
}
