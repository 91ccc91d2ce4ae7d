//! Measures the work and span of a program that was built for it. docs/work-span.md is the manual.
//!
//! The program runs on one worker, so each thread meets its spawns in serial order, and tells us of
//! each through caracal/detail/measure.h. Each layer uses only those below it:
//!
//! 1. `meters` keeps a measurement for each thread, and reports at exit;
//! 2. `output` writes the CSV, and the report for `caracal scale`;
//! 3. `dag` follows the longest path, `stopwatch` times the stretches of it, and `earlier` has their
//!    times in other runs;
//! 4. `sites` says whose time a stretch is.

mod meters;

mod output;

mod dag;
mod earlier;
mod stopwatch;

mod sites;

pub use dag::Figures;
pub use meters::{dump, event, leave_out, read, start, text};
pub use output::Tool;
pub use sites::{Place, Role};
