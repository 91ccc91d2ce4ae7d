//! The library's files, unchanged.

#![allow(dead_code, reason = "the models do not call what only tunes the library")]

#[rustfmt::skip]
#[path = "../../../src/sched/protocol/deque.rs"]
pub mod deque;
#[rustfmt::skip]
#[path = "../../../src/sched/protocol/join.rs"]
pub mod join;
#[rustfmt::skip]
#[path = "../../../src/sync/edge.rs"]
pub mod edge;
#[rustfmt::skip]
#[path = "../../../src/sync/lock.rs"]
pub mod lock;
#[rustfmt::skip]
#[path = "../../../src/sched/protocol/sleep.rs"]
pub mod sleep;
#[rustfmt::skip]
#[path = "../../../src/sched/protocol/mailbox.rs"]
pub mod mailbox;
#[rustfmt::skip]
#[path = "../../../src/sched/protocol/range.rs"]
pub mod range;
#[rustfmt::skip]
#[path = "../../../src/sched/protocol/inbox.rs"]
pub mod inbox;
