//! The names by which the passes know the prelude's markers, and their own values.

use crate::ir::instruction::{Instruction, value};

pub const BEGIN: &str = "@__caracal_begin";
pub const END: &str = "@__caracal_end";
pub const LABEL: &str = "@__caracal_label";
pub const CALLED: &str = "@__caracal_called";
pub const ASSIGNMENT: &str = "@__caracal_assignment";
pub const DESTINATION: &str = "@__caracal_destination";
pub const ASSIGNED: &str = "@__caracal_assigned";
/// It stays in a `return` that must not be in a task, since a frame outside would sync after it.
pub const RETURNING: &str = "@__caracal_returning";
/// Stands before each spawned call while the code around it moves.
pub const SPAWNED: &str = "@__caracal_spawned";

/// The frame of a function that spawns, and in a spawn's function its own, which is null if it is hidden.
pub const FRAME: &str = "%caracal.frame";
pub const HELPER: &str = "%caracal.helper";
/// Set once a spawn in an arm of `?:` has pushed.
pub const HAS_PUSHED: &str = "%caracal.has_pushed";
/// Where a computed `goto` leads.
pub const GOTO_SLOT: &str = "%caracal.goto.slot";

/// The variable that is declared just before a task.
pub fn first_variable(site: usize) -> String {
    format!("%__caracal_task_{site}")
}

/// The number that is a marker's first argument.
pub fn number_in(instruction: &Instruction, marker: &str) -> Option<usize> {
    let call = Some(instruction).filter(|it| it.calls(marker))?.call()?;
    value(call.arguments.first()?).parse().ok()
}

pub fn is_marker_in_spawn(instruction: &Instruction) -> bool {
    [CALLED, ASSIGNMENT, DESTINATION, ASSIGNED].iter().any(|it| instruction.calls(it))
}
