//! Linker options for the shared library.

fn main() {
    // With the original's SONAME, a preloaded Caracal keeps the original from loading at all.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libopencilk.so.1");
    // Workers, thread-local variables and handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
