//! Checks the target, and gives the shared library its linker options.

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
    for argument in [
        // With the original's SONAME, a preloaded Caracal keeps the original from loading at all.
        "-Wl,-soname,libopencilk.so.1",
        // Workers, thread-local variables and handlers outlive a `dlclose`.
        "-Wl,-z,nodelete",
        "-T",
        &format!("{}/src/seldom.ld", variable("CARGO_MANIFEST_DIR")),
    ] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
    println!("cargo::rerun-if-changed=src/seldom.ld");
}
