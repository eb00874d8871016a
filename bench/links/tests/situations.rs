//! The ratchet: every row of `situations.txt` holds.

use std::process::Command;

use enet_c_tests::run;

fn bench() -> Command {
    Command::new(env!("CARGO_BIN_EXE_enet-bench-links"))
}

#[test]
fn every_situation_meets_its_bounds() {
    run(&mut bench());
}

#[test]
fn a_seed_fixes_the_figures() {
    let figures = |seed| bench().args(["lte-upload", "--seed", seed]).output().unwrap().stdout;
    assert_eq!(figures("1"), figures("1"));
    assert_ne!(figures("1"), figures("10"));
}
