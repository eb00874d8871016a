//! Reading commands.

use super::command::WANTS_ACK;
use super::{Bandwidth, Body, Command, Fragment, Handshake, Kind, Sequence, Stamp, ThrottleSettings};

/// The commands of a datagram, up to the first that is unknown or cut short.
pub struct Commands<'a>(&'a [u8]);

impl<'a> Iterator for Commands<'a> {
    type Item = Command<'a>;

    // Inlined, the caller's match on the body merges with this one.
    #[inline(always)]
    fn next(&mut self) -> Option<Command<'a>> {
        let [first, channel] = self.array()?;
        let sequence = Sequence(self.u16()?);
        let body = match Kind::of(first)? {
            Kind::Acknowledge => {
                Body::Acknowledge { sequence: Sequence(self.u16()?), stamp: Stamp(self.u16()?) }
            }
            Kind::Connect => Body::Connect { offer: self.handshake()?, data: self.u32()? },
            Kind::VerifyConnect => Body::VerifyConnect(self.handshake()?),
            Kind::Disconnect => Body::Disconnect { data: self.u32()? },
            Kind::Ping => Body::Ping,
            Kind::Reliable => Body::Reliable(self.payload()?),
            Kind::Unreliable => Body::Unreliable { number: self.u16()?, payload: self.payload()? },
            Kind::Fragment => Body::Fragment(self.fragment()?),
            Kind::Unsequenced => Body::Unsequenced { group: Sequence(self.u16()?), payload: self.payload()? },
            Kind::BandwidthLimit => Body::BandwidthLimit(self.bandwidth()?),
            Kind::ThrottleConfigure => Body::ThrottleConfigure(self.throttle()?),
            Kind::UnreliableFragment => Body::UnreliableFragment(self.fragment()?),
        };
        Some(Command { channel, sequence, wants_ack: first & WANTS_ACK != 0, body })
    }
}

impl<'a> Commands<'a> {
    /// The commands in `bytes`, which start after the header and checksum.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes from the next command on.
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// The next command's channel, number and echo, if it is an acknowledgement. They come in long runs.
    #[inline]
    pub fn acknowledgement(&mut self) -> Option<(u8, Sequence, Stamp)> {
        let (&[first, channel, _, _, ref sequence @ .., high, low], rest) =
            self.0.split_first_chunk::<8>()?;
        if first & 0x0F != Kind::Acknowledge as u8 {
            return None;
        }
        self.0 = rest;
        Some((channel, Sequence(u16::from_be_bytes(*sequence)), Stamp(u16::from_be_bytes([high, low]))))
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    #[inline]
    fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline(always)]
    fn payload(&mut self) -> Option<&'a [u8]> {
        let length = self.u16()?;
        self.0.split_off(..usize::from(length))
    }

    #[inline(always)]
    fn fragment(&mut self) -> Option<Fragment<'a>> {
        let (start, length) = (self.u16()?, self.u16()?);
        Some(Fragment {
            start,
            count: self.u32()?,
            number: self.u32()?,
            total: self.u32()?,
            offset: self.u32()?,
            payload: self.0.split_off(..usize::from(length))?,
        })
    }

    #[inline]
    fn bandwidth(&mut self) -> Option<Bandwidth> {
        Some(Bandwidth { incoming: self.u32()?, outgoing: self.u32()? })
    }

    #[inline(always)]
    fn throttle(&mut self) -> Option<ThrottleSettings> {
        Some(ThrottleSettings { interval: self.u32()?, acceleration: self.u32()?, deceleration: self.u32()? })
    }

    #[inline(always)]
    fn handshake(&mut self) -> Option<Handshake> {
        let peer = self.u16()?;
        let [client_session, server_session] = self.array()?;
        Some(Handshake {
            peer,
            client_session,
            server_session,
            mtu: self.u32()?,
            window: self.u32()?,
            channels: self.u32()?,
            bandwidth: self.bandwidth()?,
            throttle: self.throttle()?,
            connect_id: u32::from_ne_bytes(self.array()?),
        })
    }
}
