//! Reading the path: delivery rate, queueing delay and loss, each against what is normal for it.
//!
//! A datagram that is sent after a pause is a leader, and the rest of its burst are followers. A queue that we
//! overflow drops followers, while a bad link drops both alike. That tells the two kinds of loss apart.

use crate::Time;
use crate::protocol::Micros;

/// The evidence at which loss is taken for overflow.
const ALARM: f64 = 3.5;
/// One lost datagram of acknowledgements looks like dozens of losses, so one interval is not enough, unless the
/// loss comes with a queue on a path that otherwise has none.
const MOST_EVIDENCE: f64 = 1.5;
const LEAK: f64 = 0.1;
/// More than this is congestion, whichever datagrams it hits.
const MOST_AMBIENT_LOSS: f64 = 0.2;
const LEADERS_REMEMBERED: f64 = 512.0;
const SUSPECT_DELAY: f64 = 4e3;
const MOST_JITTER: f64 = 10e3;

/// What became of some datagrams.
#[derive(Clone, Copy, Default)]
pub struct Fates {
    pub arrived: u32,
    pub lost: u32,
}

impl Fates {
    fn total(self) -> f64 {
        f64::from(self.arrived + self.lost)
    }
}

/// What the acknowledgements of a short time showed.
pub struct Interval {
    pub start: Time,
    pub acknowledged: usize,
    /// Of followers, and of leaders.
    pub fates: [Fates; 2],
    pub samples: u32,
    pub least_round_trip: Micros,
    /// The longest that any of them may have waited for our own program.
    pub unattended: Micros,
    /// The most datagrams acknowledged at one instant.
    pub largest_burst: u32,
    /// Whether data waited for the window.
    pub was_limited: bool,
}

impl Interval {
    pub fn starting(start: Time) -> Self {
        Self {
            start,
            acknowledged: 0,
            fates: Default::default(),
            samples: 0,
            least_round_trip: Micros::MAX,
            unattended: 0,
            largest_burst: 0,
            was_limited: false,
        }
    }
}

/// Times are in microseconds.
#[derive(Default)]
pub struct Gauge {
    /// Bytes a microsecond, over about the last round trip.
    pub rate: f64,
    /// Delay above the base that our own frames cannot explain.
    pub delay: f64,
    /// The part of that which does not answer to our window: jitter, a remote's frames, other traffic.
    foreign_delay: f64,
    /// How much the delay wavers from one interval to the next.
    pub jitter: f64,
    last_step: f64,
    /// Delay that our own frames could explain, and the part of it that has outlasted a cut.
    doubtful_rise: f64,
    foreign_rise: f64,
    /// The most datagrams that were acknowledged at one instant lately.
    pub burst: f64,
    /// Intervals in a row whose delay a frame could explain, but only just.
    pub suspect_intervals: u32,
    /// The share of followers lost lately.
    loss: f64,
    /// The share of leaders lost, and how many that is the mean of.
    ambient: (f64, f64),
    evidence: f64,
}

impl Gauge {
    /// Takes in an interval of `length` that is `rounds` round trips.
    pub fn read(&mut self, interval: &Interval, length: f64, rounds: f64, base: Micros, datagram: f64) {
        let weight = (1.5 * rounds).min(0.5);
        self.rate += (interval.acknowledged as f64 / length - self.rate) * weight;
        self.burst = f64::from(interval.largest_burst).max(self.burst * (1.0 - 0.5 * rounds));
        self.read_delay(interval, base, weight);
        let is_queued = self.queue() > 1e3 + 4.0 * self.jitter + 1.5 * datagram / self.rate.max(1e-3);
        self.read_loss(interval, is_queued, rounds, weight);
    }

    fn read_delay(&mut self, interval: &Interval, base: Micros, weight: f64) {
        let (risen, frame) =
            (interval.least_round_trip.saturating_sub(base) as f64, interval.unattended as f64);
        let step = (risen - frame).max(0.0) - self.delay;
        // A queue moves one way for a while, and jitter back and forth.
        let reversal = if step * self.last_step < 0.0 { step.abs().min(self.last_step.abs()) } else { 0.0 };
        self.jitter += (reversal.min(MOST_JITTER) - self.jitter) / 12.0;
        (self.delay, self.last_step) = (self.delay + step, step);
        // Not at once: one lucky sample says little about a jitter that comes with load.
        self.foreign_delay -= (self.foreign_delay - self.delay).max(0.0) * weight / 3.0;
        // On a short path, a frame's worth of queue is too much to give the benefit of the doubt.
        self.doubtful_rise = if 3.0 * risen <= base as f64 { risen } else { 0.0 };
        self.foreign_rise -= (self.foreign_rise - risen).max(0.0) * weight / 3.0;
        let is_suspect = risen - self.foreign_delay.max(self.foreign_rise)
            > (0.75 * frame).max(SUSPECT_DELAY) + 4.0 * self.jitter
            && frame > SUSPECT_DELAY;
        self.suspect_intervals = if is_suspect { self.suspect_intervals + 1 } else { 0 };
    }

    /// A standing queue exposes leaders too.
    fn read_loss(&mut self, interval: &Interval, is_queued: bool, rounds: f64, weight: f64) {
        let [mut exposed, mut sheltered] = interval.fates;
        if is_queued {
            exposed =
                Fates { arrived: exposed.arrived + sheltered.arrived, lost: exposed.lost + sheltered.lost };
            sheltered = Fates::default();
            // Otherwise an overflow that was once taken for chance would excuse itself for ever.
            self.ambient.0 /= 1.0 + exposed.total().min(8.0 * rounds) / 128.0;
        }
        let (ambient, counted) = &mut self.ambient;
        *counted = (*counted + sheltered.total()).min(LEADERS_REMEMBERED.max(sheltered.total()));
        *ambient += (f64::from(sheltered.lost) - *ambient * sheltered.total()) / counted.max(8.0);
        let all = (exposed.total() + sheltered.total()).max(10.0);
        self.loss += (f64::from(exposed.lost + sheltered.lost) / all - self.loss) * weight;

        // Page's CUSUM on the log-likelihood ratio of overflow to chance.
        // Half a loss is added, because few leaders can hide a low rate.
        let chance = self.ambient_loss() + 0.5 / self.ambient.1.max(32.0);
        let overflow = 2.0 * chance + 0.02;
        let evidence = f64::from(exposed.lost) * ln(overflow / chance)
            - f64::from(exposed.arrived) * (overflow - chance);
        let is_plain = is_queued && exposed.total() < 32.0 && self.ambient_loss() < 0.002;
        let most = if is_plain { ALARM } else { MOST_EVIDENCE };
        let leak = LEAK * (exposed.total() / 16.0).min(1.0);
        self.evidence = (self.evidence + evidence.min(most) - leak).clamp(0.0, ALARM);
    }

    /// The delay that is taken to be a queue of our making.
    pub fn queue(&self) -> f64 {
        (self.delay - self.foreign_delay).max(0.0)
    }

    /// Whether followers keep being lost more often than leaders, as when a short queue overflows.
    pub fn is_overflowing(&self) -> bool {
        self.evidence >= ALARM - LEAK || self.own_loss() > 0.3
    }

    /// The loss that would be there without us.
    pub fn ambient_loss(&self) -> f64 {
        self.ambient.0.min(MOST_AMBIENT_LOSS)
    }

    /// The loss that is taken to be of our making.
    pub fn own_loss(&self) -> f64 {
        (self.loss - self.ambient_loss()).max(0.0)
    }

    /// Forgets evidence about a window that has been cut since.
    pub fn forget(&mut self) {
        (self.evidence, self.suspect_intervals, self.loss) = (0.0, 0, self.ambient_loss());
    }

    /// Accepts the present delay as far as our own frames could explain it.
    pub fn disown_hidden(&mut self) {
        self.foreign_rise = self.doubtful_rise;
    }

    /// Accepts the present delay as not of our making.
    pub fn disown(&mut self) {
        self.disown_hidden();
        self.foreign_delay = self.delay + (-self.last_step / 2.0).clamp(0.0, MOST_JITTER);
    }
}

/// The natural logarithm, within 4% up to 50. The real one would make programs link the maths library.
fn ln(value: f64) -> f64 {
    let root = value.sqrt().sqrt().sqrt();
    4.0 * (root - 1.0 / root)
}
