//! A datagram's way into and out of an encrypted connection.

use super::ciphers::Opened;
use super::format::{Content, TRAILER_SIZE, append};
use super::{Protection, Stage};
use crate::Time;
use crate::datagram::MAX_DATAGRAM;
use crate::protocol::connection::framing::Contents;
use crate::protocol::connection::inbound::Outcome;
use crate::protocol::connection::send::AckSummary;
use crate::protocol::connection::{Arrival, Connection, Context, Phase};
use crate::protocol::{DisconnectReason, Interface, MILLISECOND, Micros};

impl Protection {
    /// Encrypts the first `length` bytes of `room`, and gives their new length. `None` if there are no keys yet.
    #[inline(never)]
    pub fn seal(&self, room: &mut [u8], length: usize) -> Option<usize> {
        self.with_ciphers(|ciphers| ciphers.seal(Content::Commands, room, length))
    }

    /// Whether `arrival` is from the holder of the keys, and new. It can still be opened afterwards.
    #[inline(never)]
    pub fn would_open(&self, arrival: &Arrival<'_>) -> bool {
        self.with_ciphers(|ciphers| Some(ciphers.would_open(arrival.datagram))) == Some(true)
    }

    /// If `arrival` is authentic, new and holds commands, calls `read` with it as it was before encryption.
    #[inline(never)]
    pub fn open_commands<I: Interface>(
        &self,
        arrival: &Arrival<'_>,
        context: &mut Context<I>,
        read: impl FnOnce(&Arrival<'_>, &mut Context<I>),
    ) {
        self.open(arrival, context, |plain, opened, context| {
            (opened.content == Content::Commands).then(|| read(plain, context))
        });
    }

    fn open<I: Interface, R>(
        &self,
        arrival: &Arrival<'_>,
        context: &mut Context<I>,
        read: impl FnOnce(&Arrival<'_>, &Opened, &mut Context<I>) -> R,
    ) -> Option<R> {
        let mut plain = std::mem::take(&mut context.security.as_mut()?.plain);
        plain.resize(MAX_DATAGRAM, 0);
        let opened = self.with_ciphers(|ciphers| ciphers.open(arrival.datagram, &mut plain));
        let result = opened
            .map(|opened| read(&Arrival { datagram: &plain[..opened.length], ..*arrival }, &opened, context));
        context.security.as_mut()?.plain = plain;
        result
    }
}

impl<I: Interface> Connection<I> {
    pub fn is_encrypted(&self) -> bool {
        self.framing.protection.is_some()
    }

    /// Makes a new connection an encrypted one, if there is `protection`.
    pub fn protect(&mut self, protection: Option<Protection>) {
        self.path.trailer_size = if protection.is_some() { TRAILER_SIZE as u8 } else { 0 };
        self.framing.protection = protection;
    }

    /// Takes a datagram from any address. `None`, with no effect, unless it is authentic and new.
    #[inline(never)]
    pub(in crate::protocol::connection) fn handle_encrypted(
        &mut self,
        arrival: &Arrival<'_>,
        may_grow: bool,
        context: &mut Context<I>,
    ) -> Option<Outcome> {
        let protection = self.framing.protection.clone()?;
        let arrival = match self.phase {
            Phase::Closed(_) => return None,
            Phase::Calling(_) if !self.accepts(arrival) => return None,
            Phase::Calling(_) => self.take_keys(&protection, arrival, context)?,
            _ => *arrival,
        };
        protection.open(&arrival, context, |plain, opened, context| {
            let mut outcome = Outcome::default();
            if opened.content == Content::Commands {
                outcome = self.take_datagram(plain, may_grow, context);
            }
            if self.phase == Phase::Answering {
                self.confirm(context);
            }
            if !matches!(self.phase, Phase::Closed(_)) {
                let body = &plain.datagram[plain.header.size()..];
                self.follow_remote(&protection, (plain.route, opened, body), context);
            } else if let Some((_, _, route)) = &mut outcome.disconnect {
                // A remote that moves as it leaves has no time for a challenge, and gets no more than it sent.
                *route = plain.route;
            }
            outcome
        })
    }

    /// If `arrival` is the answer to our call, takes its keys and gives the encrypted datagram in it.
    fn take_keys<'a>(
        &self,
        protection: &Protection,
        arrival: &Arrival<'a>,
        context: &Context<I>,
    ) -> Option<Arrival<'a>> {
        let (connect_id, checksum_size) =
            (self.framing.connect_id, context.interface.settings().checksum_size());
        let (ciphers, datagram) = protection.with_call(|call| {
            call.finish(arrival.datagram, connect_id).or_else(|| {
                call.take_hint(arrival, connect_id, checksum_size, context.now);
                None
            })
        })?;
        *protection.stage() = Stage::Keyed(ciphers);
        Some(Arrival { datagram, ..*arrival })
    }

    /// Completes the handshake although its acknowledgement was lost. A caller with the keys has had the answer.
    fn confirm(&mut self, context: &mut Context<I>) {
        let mut summary = AckSummary::NOTHING;
        self.sender.acknowledge_handshake(&mut summary, &mut self.path, context.now, &mut context.released);
        self.on_acks_processed(&summary, context);
        self.establish();
    }

    /// Finishes a datagram with CONNECT or VERIFY_CONNECT, and gives its length. `None` if it must not leave.
    #[inline(never)]
    pub(in crate::protocol::connection) fn seal_handshake(
        &self,
        room: &mut [u8],
        contents: Contents,
        context: &mut Context<I>,
    ) -> Option<usize> {
        let protection = self.framing.protection.as_ref()?;
        let mut contents = Contents { may_compress: false, ..contents };
        if !self.is_caller {
            protection.with_ciphers(|ciphers| ciphers.owes_answer.then_some(()))?;
            return self.framing.seal(room, contents, context);
        }
        let commands = &mut room[context.interface.settings().overhead()..];
        let connect = commands[..contents.length].try_into().ok()?;
        let hello = protection.with_call(|call| call.hello(connect))?;
        contents.length = append(commands, contents.length, &hello);
        let length = self.framing.frame(room, contents, context);
        context.interface.count_sent(length);
        Some(length)
    }

    /// Answers an encrypted call that has come again, as the resend timer may not.
    pub fn answer_again(&mut self, now: Time) {
        // Each answer restarts the resend timer, so replays could otherwise keep the slot for ever.
        if now.micros_since(self.created_at) > Micros::from(self.timeouts.maximum) * MILLISECOND {
            return;
        }
        if let Some(protection) = self.framing.protection.as_ref().filter(|_| self.phase == Phase::Answering)
        {
            protection.note_repeated_call();
            self.sender.lose_all(&mut self.path);
        }
    }

    /// Why an encrypted call ends now, if the server has shown a reason.
    pub(in crate::protocol::connection) fn call_failure(
        &self,
        now: Time,
        has_timed_out: bool,
    ) -> Option<DisconnectReason> {
        self.framing.protection.as_ref()?.with_call(|call| call.failure(now, has_timed_out))
    }
}
