//! Safe forms of what the scheduler asks of the system, apart from mappings and futexes.

pub mod affinity;
pub mod clock;
pub mod malloc;
mod openmp;
pub mod signal;
pub mod thread;
pub mod tsan;
