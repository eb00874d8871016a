//! What a command carries: a program's packet, whole or in fragments, or a control message.

use crate::protocol::Outgoing;
use crate::wire::{Body, Command, Fragment, Kind, MAXIMUM_MTU, Sequence, Writer};

/// How a packet is cut into commands.
#[derive(Clone, Copy)]
pub struct Layout {
    pub length: u32,
    /// The length of every fragment but the last; zero if the packet goes whole.
    stride: u16,
    /// The length of each command without its payload.
    head: u16,
}

impl Layout {
    #[inline]
    pub fn whole(length: usize, kind: Kind) -> Self {
        Self { length: length as u32, stride: 0, head: kind.size() as u16 }
    }

    pub fn fragments(length: usize, stride: usize) -> Self {
        Self { length: length as u32, stride: stride as u16, head: Kind::Fragment.size() as u16 }
    }

    #[inline]
    pub fn is_whole(self) -> bool {
        self.stride == 0
    }

    #[inline]
    pub fn count(self) -> u32 {
        if self.is_whole() { 1 } else { self.length.div_ceil(self.stride.into()) }
    }

    #[inline]
    pub fn is_last(self, number: u32) -> bool {
        self.is_whole() || self.length - number * u32::from(self.stride) <= self.stride.into()
    }

    /// The payload length of command `number`.
    #[inline]
    pub fn part(self, number: u32) -> usize {
        let stride = u32::from(self.stride);
        (if self.is_whole() { self.length } else { stride.min(self.length - number * stride) }) as usize
    }

    /// The wire length of command `number`.
    #[inline]
    pub fn size(self, number: u32) -> usize {
        self.part(number) + usize::from(self.head)
    }

    /// The wire length of all commands.
    #[inline]
    pub fn total_size(self) -> usize {
        (self.length as usize).saturating_add(self.count() as usize * usize::from(self.head))
    }

    #[inline]
    pub fn fragment(self, start: u16, number: u32, payload: &[u8]) -> Fragment<'_> {
        let offset = number * u32::from(self.stride);
        Fragment { start, count: self.count(), number, total: self.length, offset, payload }
    }

    /// Writes the command that `wrap` makes of part `number` of `packet`.
    #[inline(always)]
    pub fn write(
        self,
        packet: &impl Outgoing,
        number: u32,
        out: &mut Writer<'_>,
        wrap: impl Fn(&[u8]) -> Command<'_>,
    ) {
        static ZEROS: [u8; MAXIMUM_MTU as usize] = [0; MAXIMUM_MTU as usize];
        let (offset, length) = (number as usize * usize::from(self.stride), self.part(number));
        let rest = packet.bytes(self.length as usize).get(offset..).unwrap_or_default();
        out.command(&wrap(rest.get(..length).unwrap_or_else(|| &ZEROS[..length])));
        if rest.len() < length {
            out.tail(length)[..rest.len()].copy_from_slice(rest);
        }
    }
}

/// What identifies a reliable command on the wire.
#[derive(Clone, Copy)]
pub struct CommandId {
    pub channel: u8,
    pub sequence: Sequence,
    /// The number of its packet's first command.
    pub start: Sequence,
    /// Its index in that packet.
    pub number: u32,
}

impl CommandId {
    #[inline]
    fn on(self, body: Body<'_>) -> Command<'_> {
        Command { channel: self.channel, sequence: self.sequence, wants_ack: true, body }
    }
}

/// Something that can be sent reliably.
pub trait Payload {
    fn write(&self, layout: Layout, id: CommandId, out: &mut Writer<'_>);
}

impl<P: Outgoing> Payload for P {
    #[inline(always)]
    fn write(&self, layout: Layout, id: CommandId, out: &mut Writer<'_>) {
        if layout.is_whole() {
            layout.write(self, 0, out, |payload| id.on(Body::Reliable(payload)));
        } else {
            layout.write(self, id.number, out, |payload| {
                id.on(Body::Fragment(layout.fragment(id.start.0, id.number, payload)))
            });
        }
    }
}

/// A command for the control channel.
pub struct Control {
    pub body: Body<'static>,
    /// Whether stock would not have sent this command. It is then a ping or a throttle setting.
    pub is_probe: bool,
}

impl Payload for Control {
    #[inline(never)]
    fn write(&self, _: Layout, id: CommandId, out: &mut Writer<'_>) {
        out.command(&id.on(self.body));
    }
}
