//! Where an idle worker looks, when it spins, parks or is woken, and how recompiled code hides its
//! spawns and cuts its loops.
//!
//! Nothing here is needed for a right result. These files make no system call and use no global: they
//! read the world through [`Facts`] and return decisions, so a test or a simulation can drive them.
//! The constants were measured on a two-core virtual machine (docs/performance.md).

mod back_off;
mod facts;
pub mod groups;
pub mod hiding;
pub mod idle;
pub mod pacing;
#[cfg(test)]
mod simulation;
pub mod team;
#[cfg(test)]
mod tests;
pub mod victims;
pub mod wake;

pub use facts::Facts;
