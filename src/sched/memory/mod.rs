//! A strand's memory: its fiber, and the full frame in which it meets its siblings. Nothing here knows of workers.

pub mod backlog;
#[allow(unsafe_code)]
mod fiber;
#[allow(unsafe_code)]
pub mod full_frame;
pub mod lineage;
pub mod marks;
pub mod placement;
#[allow(unsafe_code)]
pub mod slice;
