//! A fixed part of the link grid, chosen where every check holds so that a change for the worse shows.
//! The whole grid has misses, which docs/congestion.md lists.

use std::process::Command;

/// The situations, and every kind of traffic on each of three links.
const PART: [&str; 4] =
    ["target", "4mbit/80ms/q300/l0/f1", "4mbit/80ms/q300/l1/f16", "20mbit/80ms/q300/l1/f1"];

#[test]
fn our_server_meets_its_targets_and_is_a_good_neighbour_on_three_links() {
    enet_c_tests::run(Command::new(env!("CARGO_BIN_EXE_link-grid")).args(["--full", "--misses"]).args(PART));
}
