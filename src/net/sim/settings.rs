//! The words of `ENET_SIMULATE`: its settings and its presets. `docs/simulator.md` explains each.

use std::time::Duration;

use super::Conditions;
use super::units::{BITS_A_SECOND, BYTES, DATAGRAMS, LONG_TIME, PERCENT, Quantity, SHORT_TIME};

/// Each preset's name, and the settings that it stands for.
pub(super) const PRESETS: &[(&str, &str)] = &[
    ("off", ""),
    ("broadband", "rtt=30 jitter=1 loss=0.1 rate=50mbit"),
    ("wifi", "rtt=40 jitter=10 loss=1 burst=2 rate=30mbit"),
    ("mobile", "rtt=120 jitter=25 loss=3 burst=3 rate=5mbit"),
    ("satellite", "rtt=600 jitter=15 loss=1 rate=10mbit"),
    ("crowded", "rtt=24 rate=25mbit wander=50 batch=4 stall=100 stall_every=3 queue=500kB"),
    ("lte", "rtt=50 rate=24mbit out_rate=6mbit wander=70 batch=5 stall=80 stall_every=8 queue=1500kB"),
    ("train", "rtt=90 rate=4mbit out_rate=1mbit wander=90 batch=10 dropout=900 queue=500kB"),
    ("orbit", "rtt=36 rate=60mbit out_rate=8mbit wander=40 batch=4 step=12 loss=0.4 queue=750kB"),
    ("shared", "rtt=30 rate=16mbit out_rate=4mbit queue=400kB in_tcp_after=3"),
    ("policed", "rtt=36 rate=100mbit police=6mbit"),
    ("managed", "rtt=30 rate=10mbit codel=5"),
    ("rerouted", "rtt=30 rate=25mbit later_rtt=140"),
    ("fading", "rtt=40 rate=20mbit later_rate=4mbit"),
];

pub(super) type Apply = fn(&mut Conditions, f64);

/// Each setting's names, its kind of value, and what it does with one. Messages use the first name.
pub(super) const SETTINGS: &[(&[&str], Quantity, Apply)] = &[
    (&["rtt", "ping", "latency"], SHORT_TIME, |link, value| link.delay = micros(value / 2.0)),
    (&["delay"], SHORT_TIME, |link, value| link.delay = micros(value)),
    (&["jitter"], SHORT_TIME, |link, value| link.jitter = micros(value)),
    (&["loss"], PERCENT, |link, value| link.loss = value / 100.0),
    (&["burst"], DATAGRAMS, |link, value| link.burst = value),
    (&["duplicate"], PERCENT, |link, value| link.duplicate = value / 100.0),
    (&["reorder"], PERCENT, |link, value| link.reorder = value / 100.0),
    (&["rate", "bandwidth"], BITS_A_SECOND, |link, value| link.rate = rate(value)),
    (&["queue"], BYTES, |link, value| link.queue = value.round() as usize),
    (&["wander"], PERCENT, |link, value| link.wander = value / 100.0),
    (&["batch"], SHORT_TIME, |link, value| link.batch = micros(value)),
    (&["stall"], SHORT_TIME, |link, value| link.stall = micros(value)),
    (&["stall_every"], LONG_TIME, |link, value| link.stall_every = micros(value)),
    (&["dropout"], SHORT_TIME, |link, value| link.dropout = micros(value)),
    (&["dropout_every"], LONG_TIME, |link, value| link.dropout_every = micros(value)),
    (&["step"], SHORT_TIME, |link, value| link.step = micros(value)),
    (&["step_every"], LONG_TIME, |link, value| link.step_every = micros(value)),
    (&["later_rtt"], SHORT_TIME, |link, value| link.later_delay = Some(micros(value / 2.0))),
    (&["later_delay"], SHORT_TIME, |link, value| link.later_delay = Some(micros(value))),
    (&["later_rate"], BITS_A_SECOND, |link, value| link.later_rate = Some(rate(value))),
    (&["later_after"], LONG_TIME, |link, value| link.later_after = micros(value)),
    (&["police"], BITS_A_SECOND, |link, value| link.police = rate(value)),
    (&["bucket"], BYTES, |link, value| link.bucket = value.round() as usize),
    (&["codel"], SHORT_TIME, |link, value| link.codel = micros(value)),
    (&["tcp_after"], LONG_TIME, |link, value| link.tcp_after = Some(micros(value))),
];

/// The name of a setting in use that would do nothing, because the link has no limit on its rate.
pub(super) fn lacking_a_rate(link: &Conditions) -> Option<&'static str> {
    match link {
        _ if link.rate > 0 || link.later_rate.is_some() => None,
        _ if link.wander > 0.0 => Some("wander"),
        _ if !link.codel.is_zero() => Some("codel"),
        _ if link.tcp_after.is_some() && link.police == 0 => Some("tcp_after"),
        _ => None,
    }
}

fn micros(value: f64) -> Duration {
    Duration::from_micros(value.round() as u64)
}

/// Rounding down could turn a very low rate into no limit at all.
fn rate(value: f64) -> u64 {
    value.ceil() as u64
}

#[cfg(test)]
mod tests {
    use super::super::Simulation;
    use super::*;

    #[test]
    fn the_constants_equal_their_presets() {
        let constants = [
            Conditions::PERFECT,
            Conditions::BROADBAND,
            Conditions::WIFI,
            Conditions::MOBILE,
            Conditions::SATELLITE,
        ];
        for ((name, _), constant) in PRESETS.iter().zip(constants) {
            assert_eq!(name.parse(), Ok(constant));
        }
    }

    #[test]
    fn the_guide_has_every_setting_and_says_what_each_preset_is() {
        let guide = include_str!("../../../docs/simulator.md");
        for name in SETTINGS.iter().flat_map(|(names, ..)| *names) {
            assert!(guide.contains(&format!("`{name}`")), "{name}");
        }
        for (name, settings) in &PRESETS[1..] {
            let row = guide.lines().find(|line| line.starts_with(&format!("| `{name}` |"))).expect(name);
            assert!(row.ends_with(&format!("| `{settings}` |")), "{row}");
            assert_eq!(name.parse::<Simulation>().unwrap(), settings.parse().unwrap());
        }
    }
}
