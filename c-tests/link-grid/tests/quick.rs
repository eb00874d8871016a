//! The quick part of the link grid.

use std::process::Command;

#[test]
fn our_server_meets_its_targets_and_is_a_good_neighbour() {
    enet_c_tests::run(Command::new(env!("CARGO_BIN_EXE_link-grid")).args(["--quick", "--misses"]));
}
