fn main() {
    // The handlers for `exit` and for the end of a thread outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcaracal-cilksan.so,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
