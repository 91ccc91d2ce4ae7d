//! A strand's life: `steal` begins one, and `end` takes it through a join.

pub(super) mod end;
pub mod number;
pub(super) mod pinned_frame;
pub(super) mod steal;
