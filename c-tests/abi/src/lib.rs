//! Generates the headers that declare Rust items: cbindgen's output, in libenet's dialect, in a frame.

#![cfg(feature = "native")]

use std::fs;
use std::path::{Path, PathBuf};

use enet_c_tests::paths;
use regex_lite::{Captures, Regex};

const NOTICE: &str = "/* Generated from the Rust source by `make header`. Do not edit. */\n";

/// What cbindgen has no setting for, as patterns and their replacements.
const DIALECT: &[(&str, &str)] = &[
    // C89 and C++98 have no <stdint.h>, and allow no comma after the last enumerator.
    (r"\buint(8|16|32)_t\b", "enet_uint$1"),
    (r",\n\}", "\n}"),
    // Programs forward-declare libenet's tags.
    (r"\b(struct|union|enum) (ENET_PACKED )?ENet", "$1 ${2}_ENet"),
    (r"([a-z])Id\b", "${1}ID"),
    (r"\(\*(\w+)\)\(", "(ENET_CALLBACK *$1)("),
    (r"# Safety\n( \*\n)?", "The caller must uphold:\n"),
    // An annotation leaves an empty line at the end of its comment.
    (r" \*\n \*/", " */"),
];

/// Each generated header's path, and what it should contain.
pub fn headers() -> Vec<(PathBuf, String)> {
    let capi = paths::root().join("src/capi");
    let (protocol, ext) = (
        capi.join("abi/protocol.rs"),
        ["ext.rs", "ext_encryption.rs", "ext_ipv6.rs"].map(|file| capi.join(file)),
    );
    let in_ext: Vec<_> = ext.iter().flat_map(|file| items(file)).collect();
    let mut elsewhere = [items(&protocol), in_ext.clone(), items(&capi.join("abi/platform.rs"))].concat();
    // Its frame defines this one, because cbindgen would drop the suffix that makes it unsigned.
    elsewhere.push("ENET_HOST_BROADCAST".into());
    let unreferenced = [items(&capi.join("abi/enums.rs")), items(&capi.join("abi/peer.rs"))].concat();
    vec![
        header("enet.h", &[capi.join("mod.rs")], unreferenced, elsewhere),
        header("protocol.h", std::slice::from_ref(&protocol), items(&protocol), Vec::new()),
        header("ext.h", &ext, in_ext, Vec::new()),
    ]
}

/// The names of the public items in a source file.
fn items(source: &Path) -> Vec<String> {
    let item = pattern(r#"(?m)^pub (?:const|enum|struct|type|union|(?:unsafe )?extern "C" fn) (\w+)"#);
    item.captures_iter(&read(source)).map(|found| found[1].into()).collect()
}

fn header(name: &str, sources: &[PathBuf], include: Vec<String>, exclude: Vec<String>) -> (PathBuf, String) {
    let mut config =
        cbindgen::Config::from_file(paths::root().join("cbindgen.toml")).expect("valid settings");
    config.export.include = include.into_iter().filter(|item| item.starts_with("ENet")).collect();
    config.export.exclude = exclude;
    let mut output = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config);
    let bindings = sources.iter().fold(builder, cbindgen::Builder::with_src).generate();
    bindings.expect("cbindgen reads the source").write(&mut output);

    let mut declarations = String::from_utf8(output).expect("cbindgen writes UTF-8");
    for (from, to) in DIALECT {
        declarations = pattern(from).replace_all(&declarations, *to).into_owned();
    }
    // By the prototypes, every typedef is known.
    let untag = |line: &Captures| line[0].replace("struct _", "").replace("enum _", "");
    let declarations = pattern("(?m)^ENET_API .*").replace_all(&declarations, untag);
    let frame = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("frames").join(name));
    let text = NOTICE.to_owned() + &frame.replace("@DECLARATIONS@", declarations.trim());
    (paths::our_include().join("enet").join(name), text)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}
