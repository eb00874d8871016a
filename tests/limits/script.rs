//! Commands as bytes, written from `docs/protocol.md` and not by the library.

pub const CONTROL: u8 = 0xFF;

fn command(first: u8, channel: u8, sequence: u16, shorts: &[u16], longs: &[u32], payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![first, channel];
    bytes.extend([sequence].iter().chain(shorts).flat_map(|short| short.to_be_bytes()));
    bytes.extend(longs.iter().flat_map(|long| long.to_be_bytes()));
    bytes.extend(payload);
    bytes
}

/// A datagram with a stamp. `route` is the receiver's slot and session, as they stand in the header.
pub fn datagram(route: u16, commands: &[u8]) -> Vec<u8> {
    [&(route | 0x8000).to_be_bytes()[..], &[0, 0], commands].concat()
}

/// A whole datagram that calls from slot 0, for 255 channels.
pub fn call(connect_id: u32) -> Vec<u8> {
    let terms = [1392, 65_536, 255, 0, 0, 5000, 2, 2, connect_id, 0];
    datagram(0x0FFF, &command(0x82, CONTROL, 1, &[0, 0xFFFF], &terms, &[]))
}

pub fn acknowledgement(channel: u8, sequence: u16, stamp: u16) -> Vec<u8> {
    command(0x01, channel, sequence, &[sequence, stamp], &[], &[])
}

pub fn disconnect() -> Vec<u8> {
    command(0x84, CONTROL, 2, &[], &[0], &[])
}

pub fn ping(sequence: u16) -> Vec<u8> {
    command(0x85, CONTROL, sequence, &[], &[], &[])
}

pub fn reliable(channel: u8, sequence: u16, payload: &[u8]) -> Vec<u8> {
    command(0x86, channel, sequence, &[payload.len() as u16], &[], payload)
}

pub fn unreliable(channel: u8, after: u16, number: u16, payload: &[u8]) -> Vec<u8> {
    command(0x07, channel, after, &[number, payload.len() as u16], &[], payload)
}

pub fn unsequenced(group: u16) -> Vec<u8> {
    command(0x49, 0, 0, &[group, 0], &[], &[])
}

/// A packet in fragments, true or not.
#[derive(Clone, Copy)]
pub struct Fragmented {
    pub channel: u8,
    pub start: u16,
    pub count: u32,
    pub total: u32,
}

impl Fragmented {
    pub fn reliable(self, number: u32, offset: u32, payload: &[u8]) -> Vec<u8> {
        self.part(0x88, self.start.wrapping_add(number as u16), [number, offset], payload)
    }

    pub fn unreliable(self, number: u32, offset: u32, payload: &[u8]) -> Vec<u8> {
        self.part(0x0C, 0, [number, offset], payload)
    }

    fn part(self, first: u8, sequence: u16, [number, offset]: [u32; 2], payload: &[u8]) -> Vec<u8> {
        let longs = [self.count, number, self.total, offset];
        command(first, self.channel, sequence, &[self.start, payload.len() as u16], &longs, payload)
    }
}
