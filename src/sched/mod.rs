//! The scheduler. `docs/architecture.md` defines its words, and gives an order in which to read it.
//!
//! The files are in layers, and each uses only those below it.
//!
//! | Layer | Files |
//! |---|---|
//! | What the rest of the library calls | `entry`, `unwinding`, `process`, `callers` |
//! | Between strands | `pool`, `search`, `loops` |
//! | The steps of a strand and of a region | `region`, `pinning`, `steal`, `strand`, `ties`, `extension`, `external` |
//! | What ThreadSanitizer is told, and what strands are | `races`, `numbering` |
//! | All that is shared | `group`, `shared`, `registry` |
//! | A worker and its handles | `worker` |
//! | A worker's parts | `caller`, `spares`, `signals`, `pads`, `numbers`, `open_regions` |
//! | A strand's memory | `full_frame`, `fiber`, `placement`, `lineage`, `pins` |
//! | No workers, no globals | `protocol`, `policy` |

// Unsafe code is for the few files that turn raw memory into handles.
#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod caller;
pub mod callers;
pub mod entry;
pub mod extension;
pub mod external;
#[allow(unsafe_code)]
mod fiber;
#[allow(unsafe_code)]
mod full_frame;
mod group;
mod lineage;
pub mod loops;
pub mod numbering;
mod numbers;
mod open_regions;
mod pads;
mod pinning;
mod pins;
mod placement;
mod policy;
pub mod pool;
pub mod process;
#[allow(unsafe_code)]
mod protocol;
pub mod races;
mod region;
#[allow(unsafe_code)]
mod registry;
mod search;
mod shared;
mod signals;
mod spares;
mod steal;
mod strand;
mod ties;
mod unwinding;
#[allow(unsafe_code)]
mod worker;

pub use full_frame::Interrupted;
pub use lineage::{are_frames_tied, tie_frames};
pub use pinning::Pin;
pub use worker::Worker;
