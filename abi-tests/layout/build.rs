//! Translates the C declarations to Rust, and lists the fields of every structure on each side,
//! so that no field can be left out of the comparison.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const RUST: &str = "../../src/abi/layout.rs";
const HEADERS: [(&str, &str); 2] =
    [("header", "../../include/caracal/abi.h"), ("frozen", "../lowering/layout.h")];

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed={RUST}");
    fs::write(out.join("rust.rs"), field_lists(&fs::read_to_string(RUST)?)?)?;
    for (name, header) in HEADERS {
        let bindings = bindgen::builder()
            .header(header)
            .clang_arg("-DCILK_RELEASE=30")
            .allowlist_file(header)
            .ignore_functions()
            .layout_tests(false)
            .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
            .generate()?
            .to_string();
        let lists = field_lists(&bindings)?;
        fs::write(out.join(format!("{name}.rs")), bindings + &lists)?;
    }
    Ok(())
}

/// One `shaped!(Structure { field, ... });` for each structure in `source`.
fn field_lists(source: &str) -> syn::Result<String> {
    let mut lists = String::new();
    for item in syn::parse_file(source)?.items {
        if let syn::Item::Struct(structure) = item {
            let names = structure.fields.iter().flat_map(|field| &field.ident);
            let mut names: Vec<_> = names.map(ToString::to_string).collect();
            names.retain(|name| !name.starts_with("__bindgen"));
            lists += &format!("shaped!({} {{ {} }});\n", structure.ident, names.join(", "));
        }
    }
    Ok(lists)
}
