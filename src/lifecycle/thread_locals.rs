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

pub fn are_in_use() -> bool {
    let mut are_in_use = false;
    objects::for_each(|object| are_in_use = are_in_use || may_use_them(&object));
    are_in_use
}

/// Where the static library is part of an object, its variables pass for the program's.
fn may_use_them(object: &Object) -> bool {
    let file = object.path().to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    !SYSTEM_LIBRARIES.iter().any(|name| file.starts_with(name.as_bytes()))
        && (object.thread_local_bytes() > 0 || GATEWAYS.iter().any(|name| object.names(name)))
}
