//! Has ctest write the comparison of our Rust types with stock's header.

use enet_c_tests::paths;

fn main() {
    let abi = paths::root().join("src/capi/abi");
    println!("cargo::rerun-if-changed={}", abi.display());

    let mut generator = ctest::TestGenerator::new();
    generator
        .edition(2024)
        .include(paths::reference_include())
        .header("enet/enet.h")
        .rename_struct_ty(|name| Some(name.replace("Raw", "ENet")))
        .rename_union_ty(|name| Some(name.into()))
        .rename_struct_field(|_, field| Some(c_name(field.ident())))
        .rename_union_field(|_, field| Some(c_name(field.ident())))
        // These stand for C enums, and are checked as the types of fields.
        .skip_struct(|item| item.ident().starts_with("Raw"))
        // Opaque in Rust.
        .skip_alias(|alias| alias.ident() == "ENetSocketSet")
        // The reference has 1.3.18's layout, but was taken just before its number changed.
        .skip_const(|constant| constant.ident() == "ENET_VERSION_PATCH");
    ctest::generate_test(&mut generator, abi.join("mod.rs"), "layouts.rs")
        .expect("ctest reads the ABI types");
}

/// The name in C of a Rust field.
fn c_name(field: &str) -> String {
    match field {
        "kind" => "type".into(),
        "no_memory" => field.into(),
        _ => {
            let mut words = field.split('_');
            let first = words.next().unwrap_or_default().to_owned();
            words.fold(first, |name, word| match word {
                "id" => name + "ID",
                _ => name + &word[..1].to_uppercase() + &word[1..],
            })
        }
    }
}
