//! What a sequence is, and how a seed makes one.

use enet_c_tests::sys;
use fastrand::Rng;

pub const HOSTS: usize = 3;
pub const MAX_SLOTS: usize = 4;

/// A host and one of its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub usize, pub usize);

/// The arguments of `enet_host_create`, and the MTU that is written afterwards.
#[derive(Clone, Copy, Debug)]
pub struct HostSetup {
    pub slots: usize,
    pub channel_limit: usize,
    pub bandwidth: [u32; 2],
    pub mtu: Option<u32>,
}

/// What the programs do of their own accord.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    None,
    /// Send each received packet back.
    Echo,
    /// Send from `freeCallback` when a reliable packet has been acknowledged.
    FollowUp,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub seed: u64,
    pub hosts: [HostSetup; HOSTS],
    pub delay_millis: u64,
    pub clock_wraps_after_millis: Option<u64>,
    pub checksum: bool,
    pub compression: bool,
    pub maximum_packet_size: Option<usize>,
    pub reaction: Reaction,
}

#[derive(Clone, Copy, Debug)]
pub enum Length {
    Bytes(usize),
    /// So many fragments of the connection's MTU, and so many bytes more or less.
    Fragments(usize, isize),
}

#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub channel: u8,
    pub flags: u32,
    pub length: Length,
    /// The program holds a reference of its own until the end.
    pub kept: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Host(usize),
    /// That host's port, at the broadcast address.
    Broadcast(usize),
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Close {
    Disconnect,
    Later,
    Now,
    Reset,
}

/// How a program services its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Polling,
    Blocking,
    /// With a NULL event, and then `enet_host_check_events`.
    CheckEvents,
    /// With a NULL event, and then `enet_peer_receive` and `enet_host_check_events`.
    PeerReceive,
    /// With a NULL event alone, so that the next calls meet peers whose events still wait.
    Deferring,
}

#[derive(Clone, Copy, Debug)]
pub enum PeerCall {
    Send { message: Message, copies: usize },
    Close { how: Close, data: u32 },
    Ping,
    PingInterval(u32),
    Timeout([u32; 3]),
    ThrottleConfigure([u32; 3]),
}

#[derive(Clone, Copy, Debug)]
pub enum HostCall {
    Connect {
        target: Target,
        channels: usize,
        data: u32,
    },
    Broadcast(Message),
    Flush,
    ChannelLimit(usize),
    BandwidthLimit([u32; 2]),
    Mtu(u32),
    DuplicatePeers(usize),
    /// `enet_host_destroy`, and `enet_host_create` on the same port.
    Restart,
}

#[derive(Clone, Debug)]
pub enum Step {
    Host(usize, HostCall),
    /// A call on the host's nth slot in use. Past their number, it is on a free slot if there is one.
    Peer(usize, usize, PeerCall),
    /// The link is like this for the next calls and so many milliseconds, in `ENET_SIMULATE`'s words.
    Faults(String, u64),
    /// All hosts are serviced until they are quiet, and then compared.
    Settle([Style; HOSTS]),
}

#[derive(Clone, Debug)]
pub struct Sequence {
    pub setup: Setup,
    pub steps: Vec<Step>,
}

struct Generator {
    random: Rng,
    /// Limits and faults each make some results a matter of timing, so most sequences have neither.
    with_limits: bool,
    with_faults: bool,
}

impl Sequence {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (with_limits, with_faults) = (random.u8(..4) == 0, random.u8(..3) == 0);
        let mut generator = Generator { random, with_limits, with_faults };
        let setup = generator.setup(seed);
        let mut steps = Vec::new();
        for host in 1..HOSTS {
            steps.push(Step::Host(host, generator.connect(Target::Host(0))));
        }
        for _ in 0..generator.random.usize(4..16) {
            steps.push(generator.settle());
            if with_faults && generator.one_in(2) {
                steps.push(generator.faults());
            }
            steps.extend((0..generator.random.usize(1..14)).map(|_| generator.call()));
        }
        Self { setup, steps }
    }

    pub fn has_bandwidth_limits(&self) -> bool {
        let is_limit = |step: &Step| matches!(step, Step::Host(_, HostCall::BandwidthLimit(limits)) if *limits != [0; 2]);
        self.setup.hosts.iter().any(|host| host.bandwidth != [0; 2]) || self.steps.iter().any(is_limit)
    }
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn setup(&mut self, seed: u64) -> Setup {
        Setup {
            seed,
            hosts: std::array::from_fn(|_| HostSetup {
                slots: self.pick(&[1, 2, 3, MAX_SLOTS, MAX_SLOTS]),
                channel_limit: self.channel_count(),
                bandwidth: self.bandwidth(),
                mtu: self.one_in(3).then(|| self.mtu()),
            }),
            delay_millis: self.pick(&[1, 2, 5]),
            clock_wraps_after_millis: self.one_in(5).then(|| self.random.u64(..20_000)),
            checksum: self.one_in(4),
            compression: self.one_in(8),
            maximum_packet_size: self.one_in(8).then_some(3000),
            reaction: self.pick(&[Reaction::None, Reaction::None, Reaction::Echo, Reaction::FollowUp]),
        }
    }

    fn channel_count(&mut self) -> usize {
        self.pick(&[0, 1, 2, 3, 3, 4, 8, 255, 256])
    }

    fn bandwidth(&mut self) -> [u32; 2] {
        let limits: &[u32] = if self.with_limits { &[0, 0, 57_600, 200_000, 2_000_000] } else { &[0] };
        [self.pick(limits), self.pick(limits)]
    }

    fn mtu(&mut self) -> u32 {
        self.pick(&[576, 577, 1000, 1400, 2000, 4000])
    }

    fn connect(&mut self, target: Target) -> HostCall {
        HostCall::Connect { target, channels: self.channel_count(), data: self.random.u32(..) }
    }

    fn settle(&mut self) -> Step {
        use Style::{Blocking, CheckEvents, Deferring, PeerReceive, Polling};
        Step::Settle(std::array::from_fn(|_| {
            self.pick(&[
                Polling,
                Polling,
                Polling,
                Polling,
                Blocking,
                Blocking,
                CheckEvents,
                PeerReceive,
                Deferring,
            ])
        }))
    }

    /// They end soon enough that stock, with its doubling waits, never gives a connection up.
    fn faults(&mut self) -> Step {
        let settings = format!(
            "loss={} burst={} duplicate={} reorder={} delay={} jitter={} rate={} queue=20kB",
            self.pick(&[0, 5, 20, 40, 100]),
            self.pick(&[1, 1, 4]),
            self.pick(&[0, 0, 20]),
            self.pick(&[0, 0, 20]),
            self.pick(&[5, 20, 60]),
            self.pick(&[0, 4]),
            self.pick(&[0, 0, 2000]),
        );
        Step::Faults(settings, self.random.u64(20..1200))
    }

    fn message(&mut self) -> Message {
        const RELIABLE: u32 = sys::ENET_PACKET_FLAG_RELIABLE;
        const UNSEQUENCED: u32 = sys::ENET_PACKET_FLAG_UNSEQUENCED;
        const FRAGMENTS: u32 = sys::ENET_PACKET_FLAG_UNRELIABLE_FRAGMENT;
        let mut flags = self.pick(&[0, 0, RELIABLE, RELIABLE, RELIABLE, UNSEQUENCED, FRAGMENTS]);
        if self.one_in(6) {
            flags |= self.pick(&[RELIABLE, UNSEQUENCED, FRAGMENTS, sys::ENET_PACKET_FLAG_NO_ALLOCATE]);
        }
        let length = match self.random.u8(..40) {
            0..4 => Length::Bytes(self.random.usize(..3)),
            4..24 => Length::Bytes(self.random.usize(4..100)),
            24..30 => Length::Bytes(self.random.usize(100..5000)),
            39 if flags & RELIABLE != 0 => Length::Bytes(self.random.usize(20_000..150_000)),
            _ => Length::Fragments(self.pick(&[1, 1, 2, 3]), self.random.isize(-1..=1)),
        };
        Message { channel: self.pick(&[0, 0, 0, 0, 1, 1, 2, 254]), flags, length, kept: self.one_in(10) }
    }

    fn call(&mut self) -> Step {
        let host = self.random.usize(..HOSTS);
        if self.random.u8(..10) < 7 {
            Step::Peer(host, self.pick(&[0, 0, 0, 0, 0, 1, 1, 2, 3]), self.peer_call())
        } else {
            Step::Host(host, self.host_call(host))
        }
    }

    fn peer_call(&mut self) -> PeerCall {
        match self.random.u8(..40) {
            0..4 => PeerCall::Close {
                how: self.pick(&[Close::Disconnect, Close::Later, Close::Later, Close::Now, Close::Reset]),
                data: self.random.u32(..),
            },
            4 => PeerCall::Ping,
            5 => PeerCall::PingInterval(self.pick(&[0, 100, 2000])),
            6 => PeerCall::Timeout([self.pick(&[0, 8, 64]), self.pick(&[0, 8000]), self.pick(&[0, 12_000])]),
            7 => PeerCall::ThrottleConfigure([
                self.pick(&[1000, 9000]),
                self.random.u32(..4),
                self.random.u32(..4),
            ]),
            8 | 9 => PeerCall::Send {
                message: Message { length: Length::Bytes(self.random.usize(4..40)), ..self.message() },
                copies: self.random.usize(30..200),
            },
            _ => PeerCall::Send { message: self.message(), copies: self.pick(&[1, 1, 1, 2, 3]) },
        }
    }

    fn host_call(&mut self, host: usize) -> HostCall {
        let other = (host + self.random.usize(1..HOSTS)) % HOSTS;
        match self.random.u8(..40) {
            0..11 => self.connect(Target::Host(other)),
            11 => self.connect(Target::Broadcast(other)),
            12 if self.one_in(2) => self.connect(Target::Nobody),
            // A new host would share bandwidth out just as the next calls are made.
            13 if !self.with_limits => HostCall::Restart,
            14 => HostCall::ChannelLimit(self.channel_count()),
            15 => HostCall::Mtu(self.mtu()),
            16 if self.one_in(2) => HostCall::DuplicatePeers(self.pick(&[1, 2])),
            17..20 if !self.with_faults => HostCall::BandwidthLimit(self.bandwidth()),
            20..28 => HostCall::Broadcast(self.message()),
            _ => HostCall::Flush,
        }
    }
}
