//! What the runtime library and the `caracal` command must agree on.

#![forbid(unsafe_code)]

pub mod names;
pub mod release;
pub mod settings;
