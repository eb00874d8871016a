//! The description of a link, and the presets.

use std::time::Duration;

/// What one direction of a path does to datagrams. The default is [`PERFECT`](Self::PERFECT).
///
/// It parses from the text that `ENET_SIMULATE` takes: a preset, settings, or a preset and then settings.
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
