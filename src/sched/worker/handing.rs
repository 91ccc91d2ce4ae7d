//! What passes through a worker's inbox.

use super::caller::Region;
use crate::abi::Frame;
use crate::free_list::Ref;
use crate::sched::memory::full_frame::{FullFrame, Suspended};

/// Whose work an idle worker may take.
#[derive(Clone, Copy)]
pub enum Reach {
    /// A worker that waits for a pinned call or frame keeps to what is within that.
    Within(usize),
    /// A caller keeps to its own region: it may hold a lock that another region's strands want.
    Region(&'static Region),
    Everything,
    /// A pool worker that is retiring.
    Nothing,
}

/// A tied scope's child, which has yet to begin.
#[derive(Clone, Copy)]
pub struct Child {
    pub strand: Suspended,
    /// Its parent, and where that was pushed.
    pub frame: Frame,
    pub slot: usize,
    pub region: &'static Region,
    pub giver: usize,
}

/// Where such a child is to go.
#[derive(Clone, Copy)]
pub enum Destination {
    /// That of the worker with this tag.
    Inbox(usize),
    Backlog(Ref<FullFrame>),
}
