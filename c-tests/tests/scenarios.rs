//! Builds the C scenarios in `c-tests/scenarios` and runs them in every pairing with stock.
#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use enet_c_tests::{paths, run};

const NETWORKS: [&str; 2] = ["simulated", "loopback"];
/// The pairings that have our library at one end or both.
const WITH_OURS: [&str; 3] = ["--pairing=ours-stock", "--pairing=stock-ours", "--pairing=ours-ours"];

static PLAIN: LazyLock<PathBuf> = LazyLock::new(|| build("scenarios", ""));
static SANITIZED: LazyLock<PathBuf> =
    LazyLock::new(|| build("scenarios-address", "-fsanitize=address -fno-omit-frame-pointer"));

/// Builds a program for each network, and returns their directory.
fn build(name: &str, sanitize: &str) -> PathBuf {
    let out = paths::scratch(name);
    run(Command::new("make")
        .args(["--silent", "--jobs=2", "--directory"])
        .arg(paths::root().join("c-tests/scenarios"))
        .env("OUT", &out)
        .env("STOCK_INCLUDE", paths::reference_include())
        .env("RIG_DIR", paths::rig_dir())
        .env("SANITIZE", sanitize));
    out
}

fn check(program: &mut Command, stock: &Path) {
    let report = run(program.arg("--stock").arg(stock).arg("--ours").arg(paths::our_library()));
    assert!(report.ends_with(" passed, 0 failed\n"), "{report}");
    print!("{report}");
}

#[test]
fn hold_beside_the_reference() {
    for network in NETWORKS {
        check(&mut Command::new(PLAIN.join(network)), &paths::reference_library());
    }
}

#[test]
fn are_clean_under_address_sanitizer_on_the_default_allocator() {
    for network in NETWORKS {
        let mut program = Command::new(SANITIZED.join(network));
        check(program.args(["--malloc", "--light", "--pairing=ours-ours"]), &paths::reference_library());
    }
}

#[test]
fn hold_beside_the_systems_library() {
    for network in NETWORKS {
        let mut program = Command::new(PLAIN.join(network));
        program.args(["--seed=2", "--pairing=stock-stock", "--pairing=ours-stock", "--pairing=stock-ours"]);
        check(&mut program, &paths::system_library());
    }
}

#[test]
fn hold_on_the_portable_path() {
    for network in NETWORKS {
        let mut program = Command::new(PLAIN.join(network));
        program.env("ENET_OFFLOAD", "0").arg("--seed=3").args(WITH_OURS);
        check(&mut program, &paths::reference_library());
    }
}

/// A firewall sees a segmented send as one long datagram, on its way out and, on loopback, on its way in.
#[test]
fn bursts_pass_a_firewall_that_drops_long_datagrams() {
    for hook in ["output", "input"] {
        let rules = format!(
            "add table ip wall; add chain ip wall long {{ type filter hook {hook} priority 0; }}; \
             add rule ip wall long meta length > 1500 counter drop"
        );
        // The last command fails unless the rule has dropped something.
        let script = r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && nft "$0" && "$@" &&
            nft list ruleset | grep -q 'packets [1-9]'"#;
        let mut isolated = Command::new("unshare");
        isolated.args(["--map-root-user", "--net", "sh", "-c", script, &rules]).arg(PLAIN.join("loopback"));
        check(isolated.arg("bursts_of_full_datagrams"), &paths::reference_library());
    }
}

#[test]
fn are_clean_under_address_sanitizer() {
    for network in NETWORKS {
        check(Command::new(SANITIZED.join(network)).args(WITH_OURS), &paths::reference_library());
    }
}

#[test]
fn are_clean_under_valgrind() {
    // Simulated minutes are slow here, so of those only the files that are about who owns memory.
    let simulated = ["packets.c", "intercept.c", "states.c", "last_words.c", "memory.c", "disconnect.c"];
    for (network, files) in [("loopback", &[][..]), ("simulated", &simulated)] {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full"]);
        valgrind.arg(PLAIN.join(network)).args(["--malloc", "--light", "--pairing=ours-ours"]);
        check(valgrind.args(files), &paths::reference_library());
    }
}
