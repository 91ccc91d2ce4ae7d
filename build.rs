//! Linker options for the shared library.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("cargo runs this script");
    // With the original's SONAME, a preloaded Caracal keeps the original from loading at all.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libopencilk.so.1");
    // Workers, thread-local variables and handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-T");
    println!("cargo::rustc-cdylib-link-arg={root}/src/seldom.ld");
    println!("cargo::rerun-if-changed=src/seldom.ld");
}
