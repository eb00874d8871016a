//! Cuts a failing sequence down.

use crate::sequence::{PeerCall, Reaction, Sequence, Step};

/// Returns a sequence that still `fails`, and from which no single step can be taken.
pub fn shrink(mut sequence: Sequence, mut fails: impl FnMut(&Sequence) -> bool) -> Sequence {
    let mut attempt = |sequence: &mut Sequence, simplify: &dyn Fn(&mut Sequence)| {
        let mut simpler = sequence.clone();
        simplify(&mut simpler);
        let still_fails = fails(&simpler);
        if still_fails {
            *sequence = simpler;
        }
        still_fails
    };
    loop {
        let before = sequence.steps.len();
        for size in [32, 16, 8, 4, 2, 1] {
            for start in (0..sequence.steps.len()).step_by(size).rev() {
                let end = sequence.steps.len().min(start + size);
                attempt(&mut sequence, &|simpler| drop(simpler.steps.drain(start..end)));
            }
        }
        for simplify in SIMPLIFICATIONS {
            attempt(&mut sequence, &simplify);
        }
        if sequence.steps.len() == before {
            return sequence;
        }
    }
}

const SIMPLIFICATIONS: [fn(&mut Sequence); 8] = [
    |sequence| sequence.setup.checksum = false,
    |sequence| sequence.setup.compression = false,
    |sequence| sequence.setup.clock_wraps_after_millis = None,
    |sequence| sequence.setup.maximum_packet_size = None,
    |sequence| sequence.setup.reaction = Reaction::None,
    |sequence| sequence.setup.hosts.iter_mut().for_each(|host| host.mtu = None),
    |sequence| sequence.setup.hosts.iter_mut().for_each(|host| host.bandwidth = [0; 2]),
    |sequence| {
        for step in &mut sequence.steps {
            if let Step::Peer(_, _, PeerCall::Send { copies, .. }) = step {
                *copies = 1;
            }
        }
    },
];
