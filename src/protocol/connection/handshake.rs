//! Making a connection: CONNECT, VERIFY_CONNECT, and the acknowledgement of that.

use super::send::AckSummary;
use super::window::{FULL_WINDOW, LEAST_WINDOW, window_for};
use super::{Connection, Context, DisconnectReason, PeerSettings, Phase, Sessions};
use crate::datagram::Route;
use crate::protocol::Interface;
use crate::wire::{Body, Handshake, MAXIMUM_MTU, MINIMUM_MTU, NO_PEER};

/// The most channels that a connection can have.
pub const MAXIMUM_CHANNELS: u8 = 255;

/// Our side's terms for a new connection, whichever side calls.
pub struct Call {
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

impl Call {
    /// The channels that a CONNECT or VERIFY_CONNECT names; `None` if it is malformed.
    pub fn channels_of(terms: &Handshake) -> Option<u8> {
        u8::try_from(terms.channels).ok().filter(|&count| count > 0 && terms.peer < NO_PEER)
    }
}

impl<I: Interface> Connection<I> {
    /// Starts to call a remote.
    pub fn call(call: &Call, context: &Context<I>) -> Box<Self> {
        let (bandwidth, throttle) = (context.interface.settings().bandwidth, call.settings.throttle.settings);
        let mut connection = Self::new(context.now, Phase::Calling(throttle), call.route, &call.settings);
        connection.channels = call.channels;
        connection.framing.connect_id = call.connect_id;
        connection.framing.sessions = call.last_sessions;
        connection.window = window_for(bandwidth.outgoing, 0);
        let offer = Handshake {
            peer: call.local_id,
            client_session: call.last_sessions.incoming,
            server_session: call.last_sessions.outgoing,
            mtu: call.settings.mtu,
            window: connection.window,
            channels: call.channels.into(),
            bandwidth,
            throttle,
            connect_id: call.connect_id,
        };
        connection.sender.queue_control(Body::Connect { offer, data: call.data });
        connection
    }

    /// Answers a remote's `offer`. `busy_sessions` has a bit for each session in which an earlier connection
    /// could still send to that remote.
    pub fn answer(call: &Call, offer: &Handshake, busy_sessions: u8, context: &Context<I>) -> Box<Self> {
        let bandwidth = context.interface.settings().bandwidth;
        let sessions = Sessions {
            incoming: next_session(offer.server_session, call.last_sessions.incoming, 0),
            outgoing: next_session(offer.client_session, call.last_sessions.outgoing, busy_sessions),
        };
        let mut connection = Self::new(context.now, Phase::Answering, call.route, &call.settings);
        (connection.channels, connection.data) = (call.channels, call.data);
        connection.framing.connect_id = call.connect_id;
        connection.take_terms(offer, sessions);
        connection.path.throttle.settings = offer.throttle;
        connection.window = window_for(bandwidth.outgoing, offer.bandwidth.incoming);
        let answer = Handshake {
            peer: call.local_id,
            client_session: sessions.outgoing,
            server_session: sessions.incoming,
            mtu: connection.path.mtu,
            window: window_for(bandwidth.incoming, 0).min(offer.window).max(LEAST_WINDOW),
            channels: call.channels.into(),
            bandwidth,
            ..*offer
        };
        connection.sender.queue_control(Body::VerifyConnect(answer));
        connection
    }

    /// Takes a VERIFY_CONNECT that came by `route`. False if it is for another attempt, or ends this one.
    pub(super) fn take_answer(&mut self, answer: &Handshake, route: Route, context: &mut Context<I>) -> bool {
        if answer.connect_id != self.framing.connect_id {
            return false;
        }
        let Phase::Calling(throttle) = self.phase else { return true };
        let Some(channels) = Call::channels_of(answer).filter(|_| answer.throttle == throttle) else {
            self.close(DisconnectReason::NeverConnected, 0, context);
            return false;
        };
        let mut summary = AckSummary::NOTHING;
        self.sender.acknowledge_connect(&mut summary, context.now, &mut context.released);
        if summary.is_empty() {
            return false;
        }
        self.on_acks_processed(&summary, context);
        self.stock_estimate.on_call_answered(&self.path.rtt);

        let sessions = Sessions { incoming: answer.client_session & 3, outgoing: answer.server_session & 3 };
        self.take_terms(answer, sessions);
        self.channels = self.channels.min(channels);
        self.window = self.window.min(answer.window.clamp(LEAST_WINDOW, FULL_WINDOW));
        // A call to the broadcast address learns here who the remote is.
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

    fn take_terms(&mut self, terms: &Handshake, sessions: Sessions) {
        (self.framing.remote_id, self.framing.sessions) = (terms.peer, sessions);
        self.remote_bandwidth = terms.bandwidth;
        // Releases through 1.3.5 mis-encode this in their answer, so it is clamped and never refused.
        self.path.mtu = self.path.mtu.min(terms.mtu.clamp(MINIMUM_MTU, MAXIMUM_MTU));
    }
}

/// A session that differs from the last one at both ends, and if possible from those with a bit in `busy`.
fn next_session(theirs: u8, ours: u8, busy: u8) -> u8 {
    let last = if theirs == Sessions::UNUSED { ours } else { theirs };
    let candidates = (1..4).map(|step| last.wrapping_add(step) & 3).filter(|&session| session != ours);
    candidates.min_by_key(|session| busy >> session & 1).unwrap_or_default()
}
