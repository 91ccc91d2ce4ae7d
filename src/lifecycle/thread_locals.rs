//! Whether the program has thread-locals, whose addresses its compiler may keep across a scope.

use crate::abi::objects::{self, Object};

/// Named by each scope that a compiler without the keywords has built.
pub const PLAIN_SCOPES: &str = "caracal_rt_plain_scopes";

/// They use their own thread-locals only within their own functions.
const SYSTEM_LIBRARIES: [&str; 10] = [
    "ld-linux",
    "libc.so",
    "libc++",
    "libdl.so",
    "libgcc_s.so",
    "libm.so",
    "libopencilk",
    "libpthread.so",
    "libstdc++.so",
    "libunwind.so",
];

/// The ways to their thread-locals, and to those of a library that has yet to be opened.
const GATEWAYS: [&str; 12] = [
    "__errno_location",
    "__h_errno_location",
    "__res_state",
    "__ctype_b_loc",
    "__ctype_tolower_loc",
    "__ctype_toupper_loc",
    "_ZSt15__once_callable",
    "pthread_self",
    "pthread_getspecific",
    "tss_get",
    "dlopen",
    "dlmopen",
];

/// A compiler takes each of these for a constant, and the headers do not shield it as they do `errno`. The tables
/// of `isalpha` and its kin differ between threads only after the last.
const CONSTANTS: [&str; 5] =
    ["pthread_self", "thrd_current", "__h_errno_location", "__res_state", "uselocale"];

/// The inline steps read these afresh, and the headers keep `std::call_once` out of line.
const SHIELDED: [&str; 3] = ["__cilkrts_", "_ZSt11__once_call", "_ZSt15__once_callable"];

/// Whether an object with plain scopes may keep something of one thread's across a spawn.
pub fn are_reached_by_scopes() -> bool {
    objects::any(|object| {
        object.names(PLAIN_SCOPES) && !is_of_system(object) && are_reached_by(object)
    })
}

fn are_reached_by(object: &Object) -> bool {
    let is_shielded = |name: &[u8]| SHIELDED.iter().any(|it| name.starts_with(it.as_bytes()));
    object.thread_local_bytes() > 0
        || CONSTANTS.iter().any(|name| object.names(name))
        || object.imported_thread_locals().any(|name| !is_shielded(name.to_bytes()))
}

/// Where the static library is part of an object, its variables pass for the program's.
pub fn are_in_use() -> bool {
    objects::any(|object| {
        !is_of_system(object)
            && (object.thread_local_bytes() > 0 || GATEWAYS.iter().any(|name| object.names(name)))
    })
}

fn is_of_system(object: &Object) -> bool {
    SYSTEM_LIBRARIES.iter().any(|name| object.file_name().starts_with(name.as_bytes()))
}
