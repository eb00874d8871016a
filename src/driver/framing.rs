//! Between commands and datagrams: the header, the checksum and compression.

use crate::net::{MAX_DATAGRAM, Outbox, Route};
use crate::protocol::{Arrival, DATAGRAM_ROOM, Engine, Frontend, Slot, Transmit};
use crate::wire::Header;

/// What the service loop needs from an interface, beyond what the engine does. None of it may call back.
pub trait Interface: Frontend {
    /// The checksum of `parts`, in the byte order in which it is stored. Called only if the settings say so.
    fn checksum(&mut self, parts: &[&[u8]]) -> u32;
    fn compresses(&self) -> bool;
    /// The length of `input` compressed into `output`; zero if it does not fit.
    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> usize;
    /// The length that `input` is claimed to have expanded to; zero on failure.
    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> usize;
    /// Whether the program wants to see each datagram first.
    fn intercepts(&self) -> bool;
    /// Called once a second and when a connection ends, to give back memory that is no longer needed.
    fn trim(&mut self) {}
    fn count_sent(&mut self, _length: usize) {}
    fn count_received(&mut self, _route: Route, _length: usize) {}
}

/// Holds the one datagram of scratch space that checksums and compression need.
#[derive(Default)]
pub struct Framer {
    scratch: Vec<u8>,
}

impl Framer {
    /// Queues the datagram whose commands `write` puts in the body. False if it has none.
    #[inline]
    pub fn pack<F: Interface>(
        &mut self,
        engine: &mut Engine<F>,
        outbox: &mut Outbox,
        write: impl FnOnce(&mut Engine<F>, &mut [u8]) -> Option<Transmit>,
    ) -> bool {
        let settings = engine.frontend.settings();
        let (datagram, reserved) = (outbox.room(DATAGRAM_ROOM), settings.overhead());
        let Some(Transmit { envelope, mut header, length }) = write(engine, &mut datagram[reserved..]) else {
            return false;
        };
        let (start, interface) = (header.size() + settings.checksum_size(), &mut engine.frontend);
        if start != reserved {
            datagram.copy_within(reserved..reserved + length, start);
        }
        let (front, body) = datagram[..start + length].split_at_mut(start);

        let compressed =
            if interface.compresses() { interface.compress(body, &mut self.scratch()[..length]) } else { 0 };
        header.compressed = (1..length).contains(&compressed);
        header.write(front);
        if settings.checksummed {
            // It covers the commands as they were before compression.
            front[header.size()..].copy_from_slice(&envelope.checksum_key.to_ne_bytes());
            let checksum = interface.checksum(&[front, body]);
            front[header.size()..].copy_from_slice(&checksum.to_ne_bytes());
        }
        if header.compressed {
            body[..compressed].copy_from_slice(&self.scratch[..compressed]);
        }
        let length = start + if header.compressed { compressed } else { length };
        interface.count_sent(length);
        outbox.commit(Route { remote: envelope.remote, local: envelope.local }, length);
        true
    }

    /// Gives a datagram's commands to the engine if it is intact. Returns the slot that it was for, if any.
    #[inline]
    pub fn unpack<F: Interface>(
        &mut self,
        engine: &mut Engine<F>,
        route: Route,
        datagram: &[u8],
        unattended: u64,
    ) -> Option<Slot> {
        let arrival = Arrival {
            remote: route.remote,
            local: route.local,
            header: Header::parse(datagram)?,
            unattended,
        };
        let addressee = engine.addressee(&arrival)?;
        let (header, settings) = (arrival.header, engine.frontend.settings());
        let start = header.size() + settings.checksum_size();
        let (front, body) = datagram.split_at_checked(start).filter(|_| datagram.len() <= MAX_DATAGRAM)?;

        let datagram = if header.compressed || settings.checksummed {
            let scratch = self.scratch();
            let length = if header.compressed {
                Some(engine.frontend.decompress(body, &mut scratch[start..])).filter(|&length| length > 0)?
            } else {
                scratch[start..datagram.len()].copy_from_slice(body);
                body.len()
            };
            let plain = scratch.get_mut(..start.checked_add(length)?)?;
            if settings.checksummed {
                plain[..start].copy_from_slice(front);
                plain[header.size()..start].copy_from_slice(&addressee.checksum_key.to_ne_bytes());
                if engine.frontend.checksum(&[plain]).to_ne_bytes() != front[header.size()..] {
                    return None;
                }
            }
            plain
        } else {
            datagram
        };
        engine.receive(addressee, &arrival, &datagram[start..], datagram.len());
        addressee.slot()
    }

    fn scratch(&mut self) -> &mut [u8] {
        self.scratch.resize(MAX_DATAGRAM, 0);
        &mut self.scratch
    }
}
