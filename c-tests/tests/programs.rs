//! Debian's own binaries, with our library preloaded, against stock at the other end.

use std::path::Path;
use std::process::Command;

use enet_c_tests::{compile, paths, run};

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

#[test]
fn cube2_plays_over_ipv6() {
    let (programs, player) =
        (paths::root().join("c-tests/programs"), paths::scratch("programs").join("player"));
    compile(&player, [&programs.join("cube2_player.c"), Path::new("-lenet")]);
    let ours = format!("preload:{}", paths::our_library().display());
    let mut play = Command::new(programs.join("play"));
    run(play
        .args(["cube2", &ours, &ours, "/usr/lib/cube2/cube2_server"])
        .arg(player)
        .env("PLAY_ADDRESS", "::1"));
}
