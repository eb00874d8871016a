//! Debian's own binaries, with our library preloaded, against stock at the other end.

use std::path::Path;
use std::process::Command;

use enet_c_tests::{paths, run};

fn play(game: &str, server: &Path, client: &Path) {
    let preloads = [server, client].map(|library| format!("preload:{}", library.display()));
    run(Command::new(paths::root().join("c-tests/programs/play")).arg(game).args(preloads));
}

/// The first pairing proves the script itself. The system's library is the older stock release.
fn play_in_each_pairing(game: &str) {
    let (ours, reference, system) =
        (paths::our_library(), paths::reference_library(), paths::system_library());
    play(game, &reference, &system);
    for stock in [&reference, &system] {
        play(game, &ours, stock);
        play(game, stock, &ours);
    }
    play(game, &ours, &ours);
}

#[test]
fn godot_echoes_in_each_compression_mode() {
    play_in_each_pairing("godot");
}

#[test]
fn pyenet_echoes_with_checksums_compression_and_an_intercept() {
    play_in_each_pairing("pyenet");
}
