//! A strand's life: `steal`, `offer` or `adoption` begins one, and `end` takes it through a join.

pub(super) mod adoption;
pub(super) mod end;
pub mod number;
pub(super) mod offer;
pub(super) mod pinned_frame;
pub(super) mod steal;
pub mod tied;
