//! What a run leaves behind for comparison.

use enet_c_tests::sys;

/// A received packet. Those too short to hold their number have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Received {
    pub channel: u8,
    pub flags: u32,
    pub length: usize,
    pub number: Option<u32>,
}

impl Received {
    pub fn is_reliable(&self) -> bool {
        self.flags & sys::ENET_PACKET_FLAG_RELIABLE != 0
    }

    /// Packets of one stream keep their order, whatever the network does.
    pub fn stream(&self) -> (u8, bool) {
        (self.channel, self.flags & sys::ENET_PACKET_FLAG_UNSEQUENCED != 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Connect(u32),
    Disconnect(u32),
    Receive(Received),
}

/// A call of `freeCallback`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub number: u32,
    pub is_reliable: bool,
    pub sent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(i64),
    /// One peer's, since the hosts were last quiet.
    Events(Vec<Event>),
    /// Those of one call, or of all the servicing until the hosts were quiet, by number.
    Releases(Vec<Release>),
}

/// What has happened that lets the timing of datagrams show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// There has been a link fault, or a full receive buffer.
    pub faults: bool,
    pub bandwidth_limits: bool,
    /// More was sent on the connection at once than stock's window holds.
    pub backlog: bool,
    /// `enet_host_bandwidth_limit` was called on a host with peers.
    pub changed_limits: bool,
    /// One end had not collected its connect event when the hosts were last compared.
    pub unannounced: bool,
    /// A packet on the connection was large enough to be cut into fragments.
    pub fragments: bool,
    /// One end has called `enet_peer_disconnect_later`.
    pub finishing: bool,
    /// A call has closed one end of the connection.
    pub closed: bool,
    /// It did so without waiting for the queues, or both ends were closed.
    pub cut_short: bool,
}

impl std::ops::BitOr for Circumstances {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            faults: self.faults || other.faults,
            bandwidth_limits: self.bandwidth_limits || other.bandwidth_limits,
            backlog: self.backlog || other.backlog,
            changed_limits: self.changed_limits || other.changed_limits,
            unannounced: self.unannounced || other.unannounced,
            fragments: self.fragments || other.fragments,
            finishing: self.finishing || other.finishing,
            closed: self.closed || other.closed,
            cut_short: self.cut_short || other.cut_short,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Observation {
    pub step: usize,
    pub host: usize,
    pub slot: Option<usize>,
    pub name: &'static str,
    pub value: Value,
    pub circumstances: Circumstances,
}

/// All that a run saw, or the first thing in it that no ENet may do.
pub type Trace = Result<Vec<Observation>, String>;

/// Ends a run with a message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

pub(crate) use require;
