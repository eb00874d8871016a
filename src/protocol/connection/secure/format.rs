//! What encryption adds to the wire: bytes to typed values and back.

use super::Key;
use crate::wire::{Header, Kind};

pub const TAG_SIZE: usize = 16;
/// The bytes that encryption adds to a datagram: its tag and its nonce.
pub const TRAILER_SIZE: usize = TAG_SIZE + size_of::<u64>();

/// Noise's first message: an ephemeral key, and the call's data with its tag.
pub type FirstMessage = [u8; Key::SIZE + size_of::<u32>() + TAG_SIZE];
/// Noise's second message: an ephemeral key, and the tag of an empty payload.
pub type SecondMessage = [u8; Key::SIZE + TAG_SIZE];
/// A server's proof that a caller has heard from it at the address that the caller claims.
pub type Cookie = [u8; 16];
/// The bytes of a CONNECT command.
pub type Connect = [u8; Kind::Connect.size()];

/// No command has the low four bits of the first byte, so every ENet release stops reading there.
const MARKER: [u8; 2] = [0xED, 0x4E];
const VERSION: u8 = 1;

const WITH_SECRET: u8 = 1;
const WITH_SERVER_KEY: u8 = 2;

const REFUSED: u8 = 0;
const RETRY: u8 = 1;

/// What follows the CONNECT of an encrypted call.
pub struct Hello {
    pub with_secret: bool,
    pub with_server_key: bool,
    pub cookie: Cookie,
    pub message: FirstMessage,
}

impl Hello {
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.start()[..], &self.cookie, &self.message].concat()
    }

    /// What Noise binds the handshake to: all that precedes the cookie.
    pub fn prologue(&self, connect: &Connect) -> Vec<u8> {
        [&connect[..], &self.start()].concat()
    }

    fn start(&self) -> [u8; 4] {
        let keys =
            u8::from(self.with_secret) * WITH_SECRET + u8::from(self.with_server_key) * WITH_SERVER_KEY;
        [MARKER[0], MARKER[1], VERSION, keys]
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (start, rest) = bytes.split_first_chunk::<4>()?;
        let (&cookie, message) = rest.split_first_chunk()?;
        let (with_secret, with_server_key) = (start[3] & WITH_SECRET != 0, start[3] & WITH_SERVER_KEY != 0);
        let hello = Self { with_secret, with_server_key, cookie, message: message.try_into().ok()? };
        (hello.start() == *start).then_some(hello)
    }
}

/// What a call asks for.
pub enum Request {
    Plain,
    Encrypted(Connect, Hello),
    /// Encryption of a version or kind that this release does not have.
    Unknown,
}

impl Request {
    /// Reads the commands of a datagram that begins with a CONNECT.
    pub fn parse(commands: &[u8]) -> Self {
        match commands.split_first_chunk() {
            Some((&connect, rest)) if rest.starts_with(&MARKER) => {
                Hello::parse(rest).map_or(Self::Unknown, |hello| Self::Encrypted(connect, hello))
            }
            _ => Self::Plain,
        }
    }

    pub fn is_encrypted(&self) -> bool {
        matches!(self, Self::Encrypted(..))
    }
}

/// What follows the encrypted VERIFY_CONNECT. The connect ID spares a caller key exchanges with blind forgers.
pub fn answer_suffix(connect_id: u32, message: &SecondMessage) -> Vec<u8> {
    [&connect_id.to_ne_bytes()[..], message].concat()
}

/// Splits an answer to the call `connect_id` into its encrypted datagram and Noise's message.
pub fn split_answer(answer: &[u8], connect_id: u32) -> Option<(&[u8], &SecondMessage)> {
    let (rest, message) = answer.split_last_chunk()?;
    Some((rest.strip_suffix(&connect_id.to_ne_bytes())?, message))
}

/// What a server sends in place of an answer. Nothing authenticates it.
pub enum Notice {
    Refused,
    Retry(Cookie),
}

impl Notice {
    /// The whole datagram, for the caller with this peer ID and connect ID.
    pub fn to_bytes(&self, peer: u16, connect_id: u32) -> Vec<u8> {
        let (kind, cookie) = match self {
            Self::Refused => (REFUSED, &[][..]),
            Self::Retry(cookie) => (RETRY, &cookie[..]),
        };
        [&bare_header(peer, 0)[..], &MARKER, &connect_id.to_ne_bytes(), &[VERSION, kind], cookie].concat()
    }

    /// Reads what follows the header.
    pub fn parse(body: &[u8], connect_id: u32) -> Option<Self> {
        match body.strip_prefix(&MARKER)?.strip_prefix(&connect_id.to_ne_bytes())? {
            [_, REFUSED, ..] => Some(Self::Refused),
            [VERSION, RETRY, cookie @ ..] => cookie.try_into().ok().map(Self::Retry),
            _ => None,
        }
    }
}

/// A header without a stamp or compression.
pub fn bare_header(peer: u16, session: u8) -> [u8; Header::MINIMUM_SIZE] {
    let mut bytes = [0; Header::MINIMUM_SIZE];
    Header { peer, session, compressed: false, stamp: None }.write(&mut bytes);
    bytes
}

/// What an encrypted datagram holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Commands = 0,
    Challenge = 1,
    Response = 2,
}

/// The last eight bytes of an encrypted datagram: one for its content, and seven that count the datagrams.
#[derive(Clone, Copy)]
pub struct Nonce {
    pub content: Content,
    pub counter: u64,
}

impl Nonce {
    /// At a million datagrams a second, this many bits last two thousand years.
    const COUNTER_BITS: u32 = 56;

    pub fn to_bits(self) -> u64 {
        (self.content as u64) << Self::COUNTER_BITS | self.counter
    }

    pub fn from_bits(bits: u64) -> Option<Self> {
        let contents = [Content::Commands, Content::Challenge, Content::Response];
        let content = *contents.get((bits >> Self::COUNTER_BITS) as usize)?;
        Some(Self { content, counter: bits % (1 << Self::COUNTER_BITS) })
    }
}

/// Writes `bytes` after the first `length` of `room`, and gives the new length.
pub fn append(room: &mut [u8], length: usize, bytes: &[u8]) -> usize {
    room[length..][..bytes.len()].copy_from_slice(bytes);
    length + bytes.len()
}
