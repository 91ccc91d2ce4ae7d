//! What a user can ask of a run: statistics, a trace, and work and span. The scheduler uses none of it.
//!
//! The first two read the workers' logs, and `reports` says when. The third hears from the program itself.

pub mod reports;
mod stats;
pub mod trace;
pub mod work_span;
