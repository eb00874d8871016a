//! The server's side of the handshake.
//!
//! A key exchange costs as much as some hundred datagrams. When calls come too fast, each is sent a cookie instead,
//! and must bring it back, as in WireGuard.

use std::net::SocketAddr;

use super::ciphers::Ciphers;
use super::crypto::{self, Noise};
use super::format::{Connect, Cookie, Hello, Notice, answer_suffix};
use super::{Key, MOST_REPLIES, Protection, Request, Security, Stage};
use crate::Time;
use crate::datagram::{Route, network_of};
use crate::protocol::{Micros, SECOND};
use crate::wire::Handshake;

/// Cookies change this often, so that an address which has changed hands does not stay proven.
const COOKIE_LIFETIME: Micros = 120 * SECOND;

impl Security {
    pub fn admits_plain_callers(&self) -> bool {
        self.keys.admits_plain_callers()
    }

    /// Gives the protection and the data for a call that is not plain. If the call is not to be answered, the
    /// caller may get a notice instead.
    #[inline(never)]
    pub fn answer(
        &mut self,
        route: Route,
        offer: &Handshake,
        request: &Request,
        now: Time,
    ) -> Option<(Protection, u32)> {
        let notice = match request {
            Request::Encrypted(connect, hello) if self.keys_for(hello).is_some() => {
                let cookie = self.cookie(route.remote, now)?;
                if is_same(&cookie, &hello.cookie) {
                    let network = network_of(route.remote.ip()).to_string();
                    let [hash, ..] = crypto::hmac(&self.cookie_key, network.as_bytes())?;
                    if !self.rate_limit.admit_proven(hash, now) {
                        return None;
                    }
                } else if !self.rate_limit.admit_unproven(now) {
                    self.notify(route, offer, &Notice::Retry(cookie));
                    return None;
                }
                match self.exchange(connect, hello, offer.connect_id, &Key::random(self.random).ok()?) {
                    None => Notice::Refused,
                    answer => return answer,
                }
            }
            _ => Notice::Refused,
        };
        self.notify(route, offer, &notice);
        None
    }

    /// Our secret and private key as `hello` uses them; `None` if it cannot succeed.
    fn keys_for(&self, hello: &Hello) -> Option<(Option<&Key>, Option<&Key>)> {
        let secret = self.keys.secret.as_ref();
        let private_key = if hello.with_server_key { Some(self.keys.private_key.as_ref()?) } else { None };
        (hello.with_secret == secret.is_some()).then_some((secret, private_key))
    }

    fn exchange(
        &self,
        connect: &Connect,
        hello: &Hello,
        connect_id: u32,
        ephemeral: &Key,
    ) -> Option<(Protection, u32)> {
        let mut noise = Noise::new(false, self.keys_for(hello)?, ephemeral, &hello.prologue(connect))?;
        let data = noise.read_first(&hello.message)?;
        let (message, sending, receiving) = noise.write_second()?;
        let ciphers = Ciphers::new(sending, receiving, answer_suffix(connect_id, &message));
        Some((Protection::new(Stage::Keyed(ciphers)), data))
    }

    fn cookie(&self, remote: SocketAddr, now: Time) -> Option<Cookie> {
        let period = now.as_micros() / COOKIE_LIFETIME;
        crypto::hmac(&self.cookie_key, format!("{period} {remote}").as_bytes())?.first_chunk().copied()
    }

    fn notify(&mut self, route: Route, offer: &Handshake, notice: &Notice) {
        // The other half is for connections, which a flood of calls must not keep from roaming.
        if self.replies.len() < MOST_REPLIES / 2 {
            self.reply(route, notice.to_bytes(offer.peer, offer.connect_id));
        }
    }
}

/// Compares them as one number, so that the time does not tell where they differ.
fn is_same(ours: &Cookie, theirs: &Cookie) -> bool {
    u128::from_ne_bytes(*ours) == u128::from_ne_bytes(*theirs)
}

impl Protection {
    /// Allows one more answer, because the call has come again. A forged address so gets no more than was sent.
    pub fn note_repeated_call(&self) {
        self.with_ciphers(|ciphers| {
            ciphers.owes_answer = true;
            Some(())
        });
    }
}
