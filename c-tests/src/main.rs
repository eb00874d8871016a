//! Prints one of the paths that the tests use, for scripts.

use std::path::PathBuf;
use std::process::ExitCode;

use enet_c_tests::paths;

type Lookup = fn() -> PathBuf;

const PATHS: &[(&str, Lookup)] = &[
    ("our-dir", paths::our_dir),
    ("our-library", paths::our_library),
    ("our-static-library", paths::our_static_library),
    ("reference-source", paths::reference_source),
    ("reference-include", paths::reference_include),
    ("reference-dir", paths::reference_dir),
    ("reference-library", paths::reference_library),
    ("reference-static-library", paths::reference_static_library),
    ("rig-include", paths::rig_include),
    ("rig-dir", paths::rig_dir),
    ("system-library", paths::system_library),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let path = match arguments.as_slice() {
        [first, name] if first == "scratch" => Some(paths::scratch(name)),
        [wanted] => PATHS.iter().find(|(name, _)| name == wanted).map(|(_, lookup)| lookup()),
        _ => None,
    };
    let Some(path) = path else {
        let names: Vec<&str> = PATHS.iter().map(|(name, _)| *name).collect();
        eprintln!("usage: ci/path {} | scratch NAME", names.join(" | "));
        return ExitCode::FAILURE;
    };
    println!("{}", path.display());
    ExitCode::SUCCESS
}
