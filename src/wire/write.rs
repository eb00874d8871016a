//! Writing commands.

use super::command::{UNSEQUENCED, WANTS_ACK};
use super::{Bandwidth, Body, Command, Handshake, ThrottleSettings};

/// Packs commands into the body of a datagram.
pub struct Writer<'a> {
    buffer: &'a mut [u8],
    length: usize,
    limit: usize,
}

impl<'a> Writer<'a> {
    /// A writer that takes `limit` bytes of commands. `buffer` must hold the longest single command too.
    pub fn new(buffer: &'a mut [u8], limit: usize) -> Self {
        Self { buffer, length: 0, limit }
    }

    /// The bytes written so far.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether nothing has been written.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The bytes left below the limit.
    pub fn room(&self) -> usize {
        self.limit.saturating_sub(self.length)
    }

    /// Whether a command of `size` bytes may be written. One that was cut for a larger MTU than today's
    /// goes alone.
    pub fn fits(&self, size: usize) -> bool {
        self.length + size <= self.limit || self.is_empty()
    }

    /// The last `length` bytes written.
    pub fn tail(&mut self, length: usize) -> &mut [u8] {
        &mut self.buffer[self.length - length..self.length]
    }

    /// Fills the rest of the room with bytes that every ENet release takes for the end of the commands.
    pub fn pad(&mut self) {
        /// No command has this number in its low four bits.
        const PADDING: u8 = 0x0F;
        let end = self.length + self.room();
        self.buffer[self.length..end].fill(PADDING);
        self.length = end;
    }

    /// Appends `command`.
    // Inlined, the match folds to the caller's variant.
    #[inline(always)]
    pub fn command(&mut self, command: &Command<'_>) {
        let kind = command.body.kind();
        let flags = match command.body {
            _ if command.wants_ack => WANTS_ACK,
            Body::Unsequenced { .. } | Body::Disconnect { .. } => UNSEQUENCED,
            _ => 0,
        };
        let payload = match command.body {
            Body::Reliable(payload)
            | Body::Unreliable { payload, .. }
            | Body::Unsequenced { payload, .. } => payload,
            Body::Fragment(fragment) | Body::UnreliableFragment(fragment) => fragment.payload,
            _ => &[],
        };
        let size = kind.size() + payload.len();
        let (head, rest) = self.buffer[self.length..self.length + size].split_at_mut(kind.size());
        self.length += size;

        let mut head = Fields(head);
        head.bytes([kind as u8 | flags, command.channel]).u16(command.sequence.0);
        let length = payload.len() as u16;
        match command.body {
            Body::Acknowledge { sequence, stamp } => head.u16(sequence.0).u16(stamp.0),
            Body::Connect { offer, data } => head.handshake(&offer).u32(data),
            Body::VerifyConnect(answer) => head.handshake(&answer),
            Body::Disconnect { data } => head.u32(data),
            Body::Ping => &mut head,
            Body::Reliable(_) => head.u16(length),
            Body::Unreliable { number, .. } => head.u16(number).u16(length),
            Body::Unsequenced { group, .. } => head.u16(group.0).u16(length),
            Body::Fragment(part) | Body::UnreliableFragment(part) => {
                head.u16(part.start).u16(length);
                head.u32(part.count).u32(part.number).u32(part.total).u32(part.offset)
            }
            Body::BandwidthLimit(bandwidth) => head.bandwidth(bandwidth),
            Body::ThrottleConfigure(throttle) => head.throttle(throttle),
        };
        rest.copy_from_slice(payload);
    }
}

/// The unwritten rest of a command's fixed part.
struct Fields<'a>(&'a mut [u8]);

impl Fields<'_> {
    #[inline]
    fn bytes<const N: usize>(&mut self, bytes: [u8; N]) -> &mut Self {
        let (field, rest) = std::mem::take(&mut self.0).split_at_mut(N);
        field.copy_from_slice(&bytes);
        self.0 = rest;
        self
    }

    #[inline]
    fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(value.to_be_bytes())
    }

    #[inline]
    fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(value.to_be_bytes())
    }

    fn bandwidth(&mut self, bandwidth: Bandwidth) -> &mut Self {
        self.u32(bandwidth.incoming).u32(bandwidth.outgoing)
    }

    fn throttle(&mut self, throttle: ThrottleSettings) -> &mut Self {
        self.u32(throttle.interval).u32(throttle.acceleration).u32(throttle.deceleration)
    }

    fn handshake(&mut self, terms: &Handshake) -> &mut Self {
        self.u16(terms.peer).bytes([terms.client_session, terms.server_session]);
        self.u32(terms.mtu).u32(terms.window).u32(terms.channels);
        self.bandwidth(terms.bandwidth).throttle(terms.throttle).bytes(terms.connect_id.to_ne_bytes())
    }
}
