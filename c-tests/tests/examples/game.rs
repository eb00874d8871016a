//! `game.rs`.

use std::time::{Duration, Instant};

use crate::program::{Running, rust};

fn join(address: &str, conditions: &str) -> Running {
    Running::start(rust("game", &["join", address]).env("ENET_SIMULATE", conditions))
}

#[test]
fn state_comes_at_20_hz_and_chat_survives_loss() {
    let (_server, address) = Running::serve(&mut rust("game", &["serve", "127.0.0.1:0"]));
    let mut walker = join(&address, "off");
    assert_eq!(walker.line(), "player 0 at 0 0");
    walker.type_line("/go 99999 0");
    assert!(walker.line().starts_with("* try /go X Y"));
    let watcher = join(&address, "rtt=20 loss=10");
    assert_eq!(watcher.line(), "player 0 at 0 0, player 1 at 0 0");

    let start = Instant::now();
    walker.type_line(" /GO  20 -5 ");
    (0..20).for_each(|number| walker.type_line(format!("line {number}\x07")));
    let (mut chat, mut x) = (Vec::new(), 0);
    while chat.len() < 20 || x < 20 {
        let line = watcher.line();
        if let Some(place) = line.strip_prefix("player 0 at ") {
            let before = std::mem::replace(&mut x, place.split(' ').next().unwrap().parse().unwrap());
            assert!(x > before && place == format!("{x} {}, player 1 at 0 0", -x.min(5)), "{line}");
        } else {
            chat.push(line);
        }
    }
    assert_eq!(chat, Vec::from_iter((0..20).map(|number| format!("<player 0> line {number}\u{FFFD}"))));
    // A late tick shortens the wait for the next.
    assert!(start.elapsed() >= 18 * Duration::from_millis(50));

    walker.leave();
    assert_eq!(watcher.line(), "player 1 at 0 0");
}
