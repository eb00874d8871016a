//! The description of a link.

use std::time::Duration;

/// What one direction of a path does to datagrams. The default is [`PERFECT`](Self::PERFECT).
///
/// It parses from the text that `ENET_SIMULATE` takes: settings, a preset, or both. Of a preset whose directions
/// differ, it takes the incoming one; [`Simulation`](super::Simulation) has both. More fields may come, so end a
/// literal with `..Conditions::PERFECT` or another preset.
///
/// ```
/// use enet::net::sim::Conditions;
///
/// let conditions: Conditions = "wifi, loss = 5%".parse()?;
/// assert_eq!(conditions, Conditions { loss: 0.05, ..Conditions::WIFI });
/// # Ok::<(), enet::net::sim::ParseConditionsError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    /// How long a datagram travels, one way.
    pub delay: Duration,
    /// Each datagram takes up to this much more or less, but does not overtake the one before it.
    pub jitter: Duration,
    /// The share of datagrams that are lost, from 0 to 1.
    pub loss: f64,
    /// The mean length of a run of losses. At 1 or less, losses are independent.
    pub burst: f64,
    /// The share of datagrams that arrive twice.
    pub duplicate: f64,
    /// The share of datagrams that are held back, so that later ones overtake them.
    pub reorder: f64,
    /// How long those are held back.
    pub reorder_by: Duration,
    /// Bits a second, counting 28 bytes of IP and UDP headers for each datagram. Zero sets no limit.
    pub rate: u64,
    /// How many bytes may wait for `rate`. Further datagrams are dropped; an idle link takes any one.
    pub queue: usize,
    /// Whether everything that enters is lost.
    pub outage: bool,
    /// The rate drifts up and down by as much as this share of it, from 0 to 1.
    pub wander: f64,
    /// Datagrams come out in batches, this far apart on average. Zero delivers each by itself.
    pub batch: Duration,
    /// The link stands still for this long now and then, while datagrams wait in its queue.
    pub stall: Duration,
    /// The mean time from one stall to the next. It counts as at least twice `stall`.
    pub stall_every: Duration,
    /// The link loses everything for this long now and then.
    pub dropout: Duration,
    /// The mean time from one dropout to the next. It counts as at least twice `dropout`.
    pub dropout_every: Duration,
    /// The delay is longer by a random amount up to this, which is drawn anew every `step_every`.
    pub step: Duration,
    /// How long each step in the delay lasts.
    pub step_every: Duration,
    /// What replaces `delay` once `later_after` has passed.
    pub later_delay: Option<Duration>,
    /// What replaces `rate` once `later_after` has passed.
    pub later_rate: Option<u64>,
    /// When the later values take over, counted from the making of the link.
    pub later_after: Duration,
    /// Bits a second beyond which a policer drops datagrams, without queueing them. Zero is no policer.
    pub police: u64,
    /// The largest burst that the policer lets through, in bytes.
    pub bucket: usize,
    /// The delay that CoDel (RFC 8289) holds the queue to by dropping; routers use 5 ms. Zero is no CoDel.
    pub codel: Duration,
    /// When an endless TCP transfer starts to share the queue, counted from the making of the link.
    pub tcp_after: Option<Duration>,
}

impl Conditions {
    /// Delivers everything at once.
    pub const PERFECT: Self = Self {
        delay: Duration::ZERO,
        jitter: Duration::ZERO,
        loss: 0.0,
        burst: 1.0,
        duplicate: 0.0,
        reorder: 0.0,
        reorder_by: Duration::from_millis(10),
        rate: 0,
        queue: 256 * 1024,
        outage: false,
        wander: 0.0,
        batch: Duration::ZERO,
        stall: Duration::ZERO,
        stall_every: Duration::from_secs(5),
        dropout: Duration::ZERO,
        dropout_every: Duration::from_secs(10),
        step: Duration::ZERO,
        step_every: Duration::from_secs(15),
        later_delay: None,
        later_rate: None,
        later_after: Duration::from_secs(10),
        police: 0,
        bucket: 32 * 1024,
        codel: Duration::ZERO,
        tcp_after: None,
    };

    /// A wired home connection: `rtt=30 jitter=1 loss=0.1 rate=50mbit`.
    pub const BROADBAND: Self = Self::preset(30, 1, 0.001, 1.0, 50);
    /// A busy wireless network: `rtt=40 jitter=10 loss=1 burst=2 rate=30mbit`.
    pub const WIFI: Self = Self::preset(40, 10, 0.01, 2.0, 30);
    /// A phone with a fair signal: `rtt=120 jitter=25 loss=3 burst=3 rate=5mbit`.
    pub const MOBILE: Self = Self::preset(120, 25, 0.03, 3.0, 5);
    /// A geostationary satellite: `rtt=600 jitter=15 loss=1 rate=10mbit`.
    pub const SATELLITE: Self = Self::preset(600, 15, 0.01, 1.0, 10);

    const fn preset(rtt_millis: u64, jitter_millis: u64, loss: f64, burst: f64, megabits: u64) -> Self {
        Self {
            delay: Duration::from_millis(rtt_millis / 2),
            jitter: Duration::from_millis(jitter_millis),
            loss,
            burst,
            rate: megabits * 1_000_000,
            ..Self::PERFECT
        }
    }
}

impl Default for Conditions {
    fn default() -> Self {
        Self::PERFECT
    }
}

/// All that the text of `ENET_SIMULATE` can say: both directions of a path, as one host sees them, and a seed.
///
/// ```
/// use enet::net::sim::Simulation;
///
/// let simulation: Simulation = "broadband out_rate=5mbit seed=7".parse()?;
/// assert_eq!((simulation.incoming.rate, simulation.outgoing.rate), (50_000_000, 5_000_000));
/// assert_eq!(simulation.seed, Some(7));
/// # Ok::<(), enet::net::sim::ParseConditionsError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Simulation {
    /// From the host.
    pub outgoing: Conditions,
    /// To the host.
    pub incoming: Conditions,
    /// The value of `seed=`, if it was given.
    pub seed: Option<u64>,
}
