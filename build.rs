//! Checks the target. `tools/mk/libs.mk` links the libraries.

fn main() {
    let variable = |name: &str| std::env::var(name).expect("cargo runs this script");
    let target = variable("TARGET");
    let is_supported = matches!(target.split('-').next(), Some("x86_64" | "aarch64"))
        && target.ends_with("-linux-gnu");
    if !is_supported {
        println!(
            "cargo::error=caracal: builds only for x86-64 and aarch64 Linux with glibc, not {target}"
        );
    }
    println!("cargo::rerun-if-changed=build.rs");
}
