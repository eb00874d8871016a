//! Seeded random sequences of calls and link faults must show the same on libenet-rs as on stock ENet.
//!
//! `ENET_SEQUENCES=10000` runs that many, and `ENET_FIRST_SEED` says where to start.

#![cfg(target_os = "linux")]

mod calls;
mod fields;
mod library;
mod packets;
mod rules;
mod run;
mod sequence;
mod settle;
mod shrink;
mod trace;

use std::fmt::Write;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::{fs, thread};

use enet_c_tests::{paths, sys};

use crate::library::{Library, load};
use crate::rules::{RULES, Tally, compare};
use crate::run::run;
use crate::sequence::{HOSTS, Sequence};

const QUICK_RUN: u64 = 300;
const MOST_FAILURES: usize = 8;

fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| {
        text.trim().parse().unwrap_or_else(|_| panic!("{name} must be a number, not {text:?}"))
    };
    std::env::var(name).map_or(default, parse)
}

/// Runs `sequence` on stock alone, then with `other` on every host, and with `other` on some of them.
fn check(sequence: &Sequence, stock: Library, other: Library, tally: &Mutex<Tally>) -> Result<(), String> {
    let expected =
        run(sequence, [stock; HOSTS]).map_err(|complaint| format!("on stock alone, {complaint}"))?;
    let everywhere = (1 << HOSTS) - 1;
    for mask in [everywhere, 1 + sequence.setup.seed % (everywhere - 1)] {
        let is_other: [bool; HOSTS] = std::array::from_fn(|host| mask >> host & 1 == 1);
        run(sequence, is_other.map(|is_other| if is_other { other } else { stock }))
            .and_then(|seen| compare(&expected, &seen, &mut tally.lock().unwrap()))
            .map_err(|complaint| {
                format!(
                    "on {:?}, {complaint}",
                    is_other.map(|is_other| if is_other { "other" } else { "stock" })
                )
            })?;
    }
    Ok(())
}

fn describe_failure(sequence: Sequence, check: impl Fn(&Sequence) -> Result<(), String>) -> String {
    let shortest = shrink::shrink(sequence, |sequence| check(sequence).is_err());
    let mut text = format!("ENET_FIRST_SEED={} ENET_SEQUENCES=1 fails. Shortened:\n", shortest.setup.seed);
    writeln!(text, "{:?}", shortest.setup).unwrap();
    for (index, step) in shortest.steps.iter().enumerate() {
        writeln!(text, "{index:3} {step:?}").unwrap();
    }
    text + &check(&shortest).err().unwrap_or_default()
}

fn check_many(name: &str, other: Library, count: u64) -> Tally {
    let stock = load(&paths::reference_library());
    let first = setting("ENET_FIRST_SEED", 0);
    let (seeds, tally, failures) =
        (Mutex::new(first..first + count), Mutex::default(), Mutex::new(Vec::new()));
    let next_seed =
        || seeds.lock().unwrap().next().filter(|_| failures.lock().unwrap().len() < MOST_FAILURES);
    let work = |worker: usize| {
        // A crash inside a library leaves no other word of the seed.
        let last_seed = paths::scratch("differential").join(format!("{name}-last-seed-{worker}"));
        let last_seed = fs::File::create(last_seed).unwrap();
        while let Some(seed) = next_seed() {
            last_seed.write_all_at(format!("{seed}\n").as_bytes(), 0).unwrap();
            let sequence = Sequence::new(seed);
            if check(&sequence, stock, other, &tally).is_err() {
                let report =
                    describe_failure(sequence, |sequence| check(sequence, stock, other, &Mutex::default()));
                eprintln!("{report}\n");
                failures.lock().unwrap().push(seed);
            }
        }
    };
    thread::scope(|scope| {
        for worker in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(move || work(worker));
        }
    });
    let (tally, failures) = (tally.into_inner().unwrap(), failures.into_inner().unwrap());
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
    println!("{count} sequences agree: {tally:?}");
    tally
}

#[test]
fn ours_agrees_with_stock() {
    check_many("ours", load(&paths::our_library()), setting("ENET_SEQUENCES", QUICK_RUN));
}

/// Shows that the sequences ask nothing that stock does not do, and that a run repeats exactly.
#[test]
fn stock_agrees_with_itself_without_any_rule() {
    let tally =
        check_many("stock", load(&paths::reference_library()), setting("ENET_SEQUENCES", QUICK_RUN) / 10);
    assert!(tally.excused.is_empty(), "{tally:?}");
}

#[test]
fn a_faulty_library_is_caught_and_the_sequence_shortened() {
    extern "C" fn ignore(_: *mut sys::ENetPeer, _: u32) {}
    let stock = load(&paths::reference_library());
    let faulty = Box::leak(Box::new(enet_c_tests::load(&paths::reference_library())));
    faulty.enet_peer_ping_interval = Ok(ignore);

    let check = |sequence: &Sequence| check(sequence, stock, faulty, &Mutex::default());
    let failing =
        (0..100).map(Sequence::new).find(|sequence| check(sequence).is_err()).expect("it is caught");
    let report = describe_failure(failing, check);
    assert!(
        report.contains("  0 Peer") && !report.contains("\n  1 ") && report.contains("pingInterval"),
        "{report}"
    );
}

#[test]
fn every_rule_is_a_documented_difference() {
    let page = fs::read_to_string(paths::root().join("docs/differences.md")).unwrap();
    for rule in RULES {
        let row = format!("| `{}` |", rule.name);
        assert!(page.lines().any(|line| line.starts_with(&row)), "docs/differences.md has no row {row}");
    }
}
