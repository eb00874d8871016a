//! Following a remote to a new address (RFC 9000, sections 8.2 and 9).
//!
//! An authentic datagram is taken from anywhere, but anyone could have copied it and sent it ahead. So we go on
//! sending to the old address until the new one has returned a challenge.

use super::ciphers::{Ciphers, Opened};
use super::format::{Content, TRAILER_SIZE, bare_header};
use super::{Protection, Security};
use crate::Time;
use crate::datagram::Route;
use crate::protocol::connection::{Connection, Context};
use crate::protocol::path::RttEstimator;
use crate::protocol::{Interface, Micros};

/// Eight random bytes, which only someone at the new address can know.
type Token = [u8; 8];

#[derive(Clone, Copy)]
pub struct Challenge {
    route: Route,
    token: Token,
    sent_at: Time,
    was_repeated: bool,
}

impl<I: Interface> Connection<I> {
    /// Takes an authentic datagram for what it says about the path. `body` is what follows its header.
    pub(super) fn follow_remote(
        &mut self,
        protection: &Protection,
        (route, opened, body): (Route, &Opened, &[u8]),
        context: &mut Context<I>,
    ) -> Option<()> {
        let (now, security, delayed_peers) =
            (context.now, context.security.as_mut()?, &mut context.delayed_peers);
        let has_moved = route.remote != self.path.route.remote;
        protection.with_ciphers(|ciphers| {
            match opened.content {
                // A datagram that was overtaken says nothing of where the remote is now.
                Content::Commands if !opened.is_newest => {}
                Content::Commands if has_moved => self.challenge(route, ciphers, security, now)?,
                Content::Commands => ciphers.challenge = None,
                // Whoever passes on a challenge to itself must not get the response.
                Content::Challenge if has_moved => {}
                Content::Challenge => {
                    self.send_token((Content::Response, body.try_into().ok()?), route, ciphers, security);
                    // It is our address that has changed, and what was sent to the old one is lost.
                    self.restart_path(route, now, delayed_peers);
                }
                Content::Response => {
                    let is_answered =
                        |sent: &mut Challenge| sent.route.remote == route.remote && sent.token == body;
                    let challenge = ciphers.challenge.take_if(is_answered)?;
                    self.restart_path(route, now, delayed_peers);
                    self.measure_afresh(
                        (!challenge.was_repeated).then(|| now.micros_since(challenge.sent_at)),
                    );
                }
            }
            Some(())
        })
    }

    /// Challenges `route`, unless the response to the last challenge may still be on its way.
    fn challenge(
        &self,
        route: Route,
        ciphers: &mut Ciphers,
        security: &mut Security,
        now: Time,
    ) -> Option<()> {
        let challenge = match ciphers.challenge.filter(|sent| sent.route.remote == route.remote) {
            Some(sent) if now.micros_since(sent.sent_at) < self.path.rtt.resend_timeout() => return None,
            // The token stays, because the new path may be much slower than the old.
            Some(sent) => Challenge { sent_at: now, was_repeated: true, ..sent },
            None => {
                let mut token = Token::default();
                (security.random)(&mut token).then_some(Challenge {
                    route,
                    token,
                    sent_at: now,
                    was_repeated: false,
                })?
            }
        };
        ciphers.challenge = Some(challenge);
        self.send_token((Content::Challenge, challenge.token), route, ciphers, security);
        Some(())
    }

    fn send_token(
        &self,
        (content, token): (Content, Token),
        route: Route,
        ciphers: &mut Ciphers,
        security: &mut Security,
    ) {
        let header = bare_header(self.framing.remote_id, self.framing.sessions.outgoing);
        let mut datagram = [&header[..], &token, &[0; TRAILER_SIZE]].concat();
        if ciphers.seal(content, &mut datagram, header.len() + token.len()).is_some() {
            security.reply(route, datagram);
        }
    }

    /// Sends all that is unacknowledged again, by `route`, and forgets what the old path could carry.
    fn restart_path(&mut self, route: Route, now: Time, delayed_peers: &mut usize) {
        *delayed_peers -= usize::from(self.path.congestion.is_delayed());
        self.sender.lose_all(&mut self.path);
        // A caller leaves its own address to the system, which may have to change it again.
        self.path.restart(now, Route { local: route.local.filter(|_| !self.is_caller), ..route });
    }

    fn measure_afresh(&mut self, round_trip: Option<Micros>) {
        self.path.rtt = RttEstimator::new();
        if let Some(round_trip) = round_trip {
            self.path.rtt.sample(round_trip);
        }
    }
}
