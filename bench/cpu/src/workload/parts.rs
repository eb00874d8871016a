//! Workloads that send nothing.

use std::hint::black_box;

use enet_bench_common::driver::payload;

use super::{Setup, Workload, seconds};

pub const PACKET: Workload = Workload { unit: "packet", defaults: "size=64", run: packet };
pub const HOST: Workload = Workload { unit: "host", defaults: "slots=32", run: host };
pub const CRC: Workload = Workload { unit: "byte", defaults: "size=1200", run: crc };
/// Compressing a datagram and expanding it again.
pub const RANGE_CODER: Workload = Workload { unit: "byte", defaults: "size=1200", run: range_coder };

/// The cost of one call of `work`, which gets a different message each time.
fn each_message(setup: &Setup, per_round: usize, mut work: impl FnMut(&[u8])) -> f64 {
    let size = setup.size();
    let mut messages = (0..).map(|serial| payload::message(serial * 151, size));
    setup.median(|| seconds(|| messages.by_ref().take(per_round).for_each(&mut work)) / per_round as f64)
}

fn packet(setup: &Setup) -> f64 {
    each_message(setup, 1000, |data| setup.subject.cycle_packet(data))
}

fn host(setup: &Setup) -> f64 {
    let slots = setup.count("slots");
    setup.median(|| seconds(|| drop(setup.subject_host(slots))))
}

fn crc(setup: &Setup) -> f64 {
    let sample = payload::message(0, setup.size());
    assert_eq!(setup.subject.crc32(sample), setup.stock.crc32(sample), "the checksum is not stock's");
    each_message(setup, 200, |data| _ = black_box(setup.subject.crc32(data))) / sample.len() as f64
}

fn range_coder(setup: &Setup) -> f64 {
    let size = setup.size();
    let mut coder = setup.subject.range_coder();
    let (mut packed, mut unpacked) = (vec![0; 2 * size + 16], vec![0; size]);
    let cost = each_message(setup, 20, |data| {
        let length = coder.compress(data, &mut packed);
        let length = coder.decompress(&packed[..length], &mut unpacked);
        assert!(unpacked[..length] == *data, "the range coder changed the data");
    });
    cost / size as f64
}
