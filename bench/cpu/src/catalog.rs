//! The rows of the report: each a workload with its parameters and the target that it is held to.

use crate::parameters::Parameters;
use crate::workload::Workload;
use crate::workload::crowd::{BLOCKING, IDLE, SERVER, STORM};
use crate::workload::memory::{AFTER_BURST, IDLE_HOST, MULTITUDE, PLAYING, QUIET_PEER};
use crate::workload::multitude::{JOIN, TICK};
use crate::workload::pair::{ECHO, STREAM};
use crate::workload::parts::{CRC, HOST, PACKET, RANGE_CODER};
use crate::workload::threads::{GAME_THREAD, SENDERS};

#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// What holds for every timed row: not slower than stock.
    Par,
    /// The shared library is at least this many times as fast as stock.
    Faster(f64),
    AtMostBytes(f64),
    AtMostTimesStock(f64),
}
use Target::{AtMostBytes, AtMostTimesStock, Faster, Par};

const KIB: f64 = 1024.0;

const ROWS: &[(&str, &Workload, &str, Target)] = &[
    ("small-reliable", &STREAM, "", Faster(6.0)),
    ("small-unreliable", &STREAM, "mode=unreliable", Faster(5.5)),
    ("small-unsequenced", &STREAM, "mode=unsequenced", Par),
    ("small-to-stock", &STREAM, "other=stock", Par),
    ("mixed-reliable", &STREAM, "size=16 spread=200 burst=500", Faster(2.3)),
    ("mixed-unreliable", &STREAM, "size=16 spread=200 burst=500 mode=unreliable", Par),
    ("mixed-unsequenced", &STREAM, "size=16 spread=200 burst=500 mode=unsequenced", Par),
    ("full-datagrams", &STREAM, "size=1200 burst=40", Faster(7.5)),
    ("just-over-mtu", &STREAM, "size=1400 burst=40", Par),
    ("large-reliable", &STREAM, "size=20000 burst=4", Par),
    ("large-unreliable", &STREAM, "size=20000 burst=4 mode=unreliable", Faster(8.0)),
    ("large-unsequenced", &STREAM, "size=20000 burst=4 mode=unsequenced", Par),
    ("bulk", &STREAM, "size=1048576 burst=1", Faster(8.5)),
    ("bulk-to-stock", &STREAM, "size=1048576 burst=1 other=stock", Faster(2.2)),
    ("bulk-checksum", &STREAM, "size=1048576 burst=1 checksum=1", Faster(9.0)),
    ("bulk-encrypted", &STREAM, "size=1048576 burst=1 encrypt=1", Faster(2.0)),
    ("queued-30000", &STREAM, "burst=30000", Faster(5.0)),
    ("queued-1000000", &STREAM, "burst=1000000", Par),
    ("flush-each", &STREAM, "burst=100 flush=1", Par),
    ("compressed", &STREAM, "size=100 burst=200 compress=1", Faster(1.8)),
    ("intercepted", &STREAM, "size=1200 burst=40 intercept=1", Par),
    ("two-threads", &STREAM, "threads=2", Par),
    ("two-senders", &SENDERS, "", Par),
    ("echo", &ECHO, "", Faster(1.15)),
    ("blocking", &BLOCKING, "", Par),
    ("blocking-async", &BLOCKING, "async=1", Par),
    ("shared-port", &BLOCKING, "peers=16 sharers=1", Par),
    ("server-8", &SERVER, "peers=8", Par),
    ("server-32", &SERVER, "", Faster(1.15)),
    ("server-32-any", &SERVER, "any=1", Faster(1.05)),
    ("server-32-encrypted", &SERVER, "encrypt=1 other=same", Faster(1.0)),
    ("server-32-ipv6", &SERVER, "ipv6=1 other=same", Par),
    ("server-32-transport", &SERVER, "transport=1 other=same c_only=1", Par),
    ("server-32-logged", &SERVER, "log=1", Par),
    ("server-256", &SERVER, "peers=256", Faster(1.4)),
    ("server-1000", &SERVER, "peers=1000", Faster(2.1)),
    ("server-4000", &SERVER, "peers=4000", Faster(10.0)),
    ("server-busy", &SERVER, "peers=64 updates=30 size=150", Faster(2.6)),
    ("game-thread-32", &GAME_THREAD, "", Faster(10.0)),
    ("game-thread-1000", &GAME_THREAD, "peers=1000", Faster(10.0)),
    ("broadcast", &SERVER, "peers=256 group=64 broadcast=1", Par),
    ("idle-8", &IDLE, "", Par),
    ("idle-4095", &IDLE, "peers=64 slots=4095", Faster(12.0)),
    ("connect-storm", &STORM, "", Par),
    ("multitude-1000", &TICK, "", Par),
    ("multitude-60000", &TICK, "peers=60000", Par),
    ("join-1000", &JOIN, "", Par),
    ("join-60000", &JOIN, "peers=60000", Par),
    ("packet-small", &PACKET, "", Par),
    ("packet-large", &PACKET, "size=20000", Par),
    ("host-32", &HOST, "", Par),
    ("host-4095", &HOST, "slots=4095", Par),
    ("crc", &CRC, "", Faster(15.0)),
    ("range-coder", &RANGE_CODER, "", Faster(2.0)),
    ("memory-4095-slots", &IDLE_HOST, "", AtMostTimesStock(1.5)),
    ("memory-quiet-peer", &QUIET_PEER, "", AtMostBytes(4.0 * KIB)),
    ("memory-60000-peers", &MULTITUDE, "peers=60000", AtMostBytes(4.0 * KIB)),
    ("memory-client", &PLAYING, "", AtMostBytes(128.0 * KIB)),
    ("memory-after-burst", &AFTER_BURST, "", AtMostBytes(128.0 * KIB)),
];

pub struct Row {
    pub name: &'static str,
    pub workload: &'static Workload,
    pub parameters: Parameters,
    pub target: Target,
}

impl Row {
    pub fn is_timed(&self) -> bool {
        matches!(self.target, Par | Faster(_))
    }

    /// Whether it has more peers than stock's peer IDs can number.
    pub fn is_beyond_stock(&self) -> bool {
        const STOCKS_MOST: usize = 4095;
        self.parameters.has("peers") && self.parameters.get::<usize>("peers") > STOCKS_MOST
    }

    fn answers_to(&self, name: &str) -> bool {
        format!("-{}-", self.name).contains(&format!("-{}-", name.trim_matches('-')))
    }
}

/// The rows that `words` name in whole or in part, or all if they name none, with their `name=value`s applied.
pub fn select(words: &[String]) -> Result<Vec<Row>, String> {
    let row = |&(name, workload, changes, target): &(_, &'static Workload, _, _)| {
        let parameters = Parameters::parse(&format!("{} {changes}", workload.defaults));
        Row { name, workload, parameters, target }
    };
    let mut rows: Vec<Row> = ROWS.iter().map(row).collect();
    let words = words.join(" ").to_lowercase();
    let names: Vec<&str> = words.split_whitespace().filter(|word| !word.contains('=')).collect();
    if let Some(unknown) = names.iter().find(|name| !rows.iter().any(|row| row.answers_to(name))) {
        return Err(format!("no workload is named {unknown:?}; --list shows them"));
    }
    match rows.iter().position(|row| names == [row.name]) {
        Some(exact) => rows = vec![rows.swap_remove(exact)],
        None => rows.retain(|row| names.is_empty() || names.iter().any(|name| row.answers_to(name))),
    }
    for (name, value) in words.split_whitespace().filter_map(|word| word.split_once('=')) {
        let mut known = false;
        for row in &mut rows {
            let before = row.parameters.clone();
            known |= row.parameters.set(name, value);
            // A speed-up is promised for the parameters as they are here.
            if row.parameters != before && row.is_timed() {
                row.target = Par;
            }
        }
        if !known {
            return Err(format!("no chosen workload has a parameter {name:?}; --list shows them"));
        }
    }
    Ok(rows)
}
