//! The library as a guest in a program's process. The tests are in `process/`.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::path::PathBuf;
use std::process::Command;

use enet_c_tests::{compile, paths, run};

#[track_caller]
fn build(name: &str, flags: &[&str]) -> PathBuf {
    let program = paths::scratch("process").join([name, &flags.concat()].concat());
    let source = paths::root().join(format!("c-tests/process/{name}.c")).display().to_string();
    let include = format!("-I{}", paths::our_include().display());
    compile(&program, [&[&source, &include, "-rdynamic", "-pthread", "-ldl"], flags].concat());
    program
}

#[track_caller]
fn passes(name: &str, flags: &[&str]) {
    run(Command::new(build(name, flags)).arg(paths::our_library()));
}

#[test]
fn the_library_unloads_while_its_threads_live() {
    passes("unload", &[]);
}

#[test]
fn a_thread_keeps_little_and_leaves_nothing() {
    passes("kept_memory", &[]);
}

#[test]
fn no_packet_gets_a_block_that_the_program_made_too_short() {
    passes("own_malloc", &["-fno-builtin", "-DMEASURES"]);
}

#[test]
fn nothing_is_kept_with_a_malloc_that_cannot_tell_sizes() {
    passes("own_malloc", &["-fno-builtin"]);
}

#[test]
fn a_range_coder_fits_an_arena_that_was_measured_for_stock() {
    passes("arena", &[]);
}

#[test]
fn bursts_get_through_without_memory_for_large_batches() {
    passes("no_large_blocks", &["-fno-builtin"]);
}

#[test]
fn hosts_run_on_the_smallest_stack() {
    passes("small_stack", &[]);
}

#[test]
fn hosts_work_with_only_stocks_system_calls() {
    passes("sandbox", &[]);
}

#[test]
fn a_lookup_asks_about_ipv6_only_if_ipv4_is_of_no_use() {
    passes("lookup", &[]);
}

#[test]
fn ipv6_works_on_real_sockets() {
    let program = build("ipv6", &[]);
    let names = run(&mut Command::new(&program));
    assert!(!names.is_empty());
    for name in names.lines() {
        for offload in ["1", "0"] {
            let mut isolated = Command::new(paths::root().join("c-tests/abi/isolated"));
            isolated.arg(&program).arg(paths::our_library()).arg(name);
            run(isolated.env("ENET_OFFLOAD", offload).env_remove("ENET_IPV6"));
        }
    }
}
