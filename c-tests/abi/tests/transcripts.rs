//! The functions that need no host give the same results and `errno` as stock's, on bad arguments too.

use std::path::Path;
use std::process::Command;

use enet_c_tests::{compile, paths, run};

/// Builds `c/NAME.c` on one library and its own headers, and returns what it prints.
fn transcript(name: &str, side: &str, include: &Path, library: &Path) -> String {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let program = paths::scratch("abi").join(format!("{name}-{side}"));
    compile(&program, [&here.join(format!("c/{name}.c")), Path::new("-I"), include, library]);

    let directory = library.parent().unwrap();
    let loaded = run(Command::new("ldd").arg(&program).env("LD_LIBRARY_PATH", directory));
    assert!(loaded.contains(&format!("{}/libenet.so.7", directory.display())), "{side} loads {loaded}");
    run(Command::new(here.join("isolated")).arg(&program).env("LD_LIBRARY_PATH", directory))
}

/// `landmark` is a line that shows that the program got to do its work.
fn agrees_with_stock(name: &str, landmark: &str) {
    let stock = transcript(name, "stock", &paths::reference_include(), &paths::reference_library());
    let ours = transcript(name, "ours", &paths::our_include(), &paths::our_library());
    assert!(stock.lines().any(|line| line == landmark), "stock never printed {landmark:?}:\n{stock}");

    let (stock, ours): (Vec<_>, Vec<_>) = (stock.lines().collect(), ours.lines().collect());
    for end in 1..=stock.len().min(ours.len()) {
        let recent = end.saturating_sub(5)..end;
        assert_eq!(ours[recent.clone()], stock[recent], "line {end} of {name}: ours, then stock's");
    }
    assert_eq!(ours.len(), stock.len());
}

#[test]
fn addresses() {
    agrees_with_stock("addresses", "01020304:77 070200c0:77");
}

#[test]
fn sockets() {
    agrees_with_stock("sockets", "'012' '34567'");
}

#[test]
fn macros_lists_allocator_and_clock() {
    agrees_with_stock("support", "no memory");
}
