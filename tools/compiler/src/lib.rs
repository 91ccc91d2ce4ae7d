//! Compiles Cilk source with stock clang. docs/compiler.md is the manual, and has the design.
//!
//! Each layer uses only those below it:
//!
//! 1. `driver` reads the command line and runs clang, stage by stage;
//! 2. `ir` edits the IR that clang makes of what `source` wrote;
//! 3. `source` rewrites preprocessed tokens;
//! 4. `markers` is what those two agree on, and `libclang` tells `source` the types of reducers.

mod driver;
mod ir;
mod libclang;
mod markers;
mod source;

pub use driver::{HELP, main, run_tool};
pub use source::lexer::Language;
