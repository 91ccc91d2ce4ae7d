//! Models of the scheduler's protocols. [loom] runs each under many schedules, and lets each load
//! return the stale values that a weakly ordered machine could.
//!
//! The code under test is the library's own ([`shipped`]), built on another [`sync`]. The models of
//! [`deque`], [`inbox`], [`join`], [`loops`] and [`sleep`] play the rest of the scheduler, one property to a test.
//! [`edges`] weakens each named ordering in turn, and shows that a model then fails.
//!
//! What a pass does not cover:
//!
//! - Schedules with more preemptions than the model's bound. `LOOM_MAX_PREEMPTIONS` raises it.
//! - The inlined pop as it really is. loom does not order `SeqCst` loads and stores, so the model has
//!   a fence between the two; and loom's fences also synchronise with one another.
//! - Loads that see a store which runs later, and stores that take effect late except where a model
//!   asks for that with [`sync::reordering_stores`].

#![cfg(test)]

mod deque;
mod edges;
mod explore;
mod inbox;
mod join;
mod loops;
mod shipped;
mod sleep;
mod sync;
