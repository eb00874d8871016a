//! The benchmark's bounds that do not depend on the machine's speed.

use std::process::Command;

#[test]
fn memory_and_dependencies_are_within_their_bounds() {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_enet-bench"));
    let report = enet_c_tests::run(bench.arg("memory"));
    assert_eq!(report.matches("| met |").count(), 6, "{report}");
}
