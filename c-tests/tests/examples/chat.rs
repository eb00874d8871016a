//! `chat.rs`.

use crate::program::{Running, finish, rust};

fn room() -> (Running, String) {
    Running::serve(&mut rust("chat", &["serve", "127.0.0.1:0"]))
}

fn join(address: &str, nickname: &str) -> Running {
    let member = Running::start(&mut rust("chat", &["join", address, nickname]));
    assert_eq!(member.line(), format!("* {} joined", nickname.trim()));
    member
}

#[test]
fn everybody_hears_who_comes_speaks_and_goes() {
    let (_server, address) = room();
    let (ada, mut bo) = (join(&address, "Ada"), join(&address, " Bö "));
    let cy = join(&address, "Cy");
    assert_eq!([ada.line(), ada.line(), bo.line()], ["* Bö joined", "* Cy joined", "* Cy joined"]);
    bo.type_line("hello");
    assert_eq!([ada.line(), bo.line(), cy.line()], ["<Bö> hello"; 3]);
    bo.type_line("bye");
    bo.leave();
    assert_eq!([ada.line(), ada.line()], ["<Bö> bye", "* Bö left"]);
    join(&address, "Bö");
}

#[test]
fn typed_text_stays_text() {
    let (_server, address) = room();
    let mut ada = join(&address, "Ada");
    ada.type_line(" \t ");
    ada.type_line("x".repeat(1001));
    ada.type_line(b"a\xFFb\x1b[2J\0\r* Bo left\r");
    assert_eq!(ada.line(), "<Ada> a\u{FFFD}b\u{FFFD}[2J\u{FFFD} * Bo left");
    ada.type_line("{} %s \u{202E}\u{9B} 日本語");
    assert_eq!(ada.line(), "<Ada> {} %s \u{FFFD}\u{FFFD} 日本語");
}

#[test]
fn a_nickname_that_will_not_do_is_refused_with_the_cause() {
    let (_server, address) = room();
    let mut ada = join(&address, "Ada");
    let refusal = |nickname| finish(&mut rust("chat", &["join", &address, nickname]), 1).1;
    for taken in ["Ada", " aDA "] {
        assert_eq!(refusal(taken), "that nickname is taken\n");
    }
    for malformed in ["", "  ", "a\x1bb", "Bo> hi", "twenty-one letters ok"] {
        assert!(refusal(malformed).starts_with("a nickname has 1 to 20 letters"));
    }
    ada.type_line("still alone");
    assert_eq!(ada.line(), "<Ada> still alone");
}
