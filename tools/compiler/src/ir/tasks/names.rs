//! The names by which the passes know the prelude's markers, their own values, and tasks.

use crate::ir::instruction::{Instruction, rename, value};
use crate::ir::module::Module;
use std::collections::HashMap;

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

/// For the symbol of a task, such as `@f.cilk_for.0.body`, the keyword that it comes from.
pub fn keyword_of(symbol: &str) -> Option<&str> {
    symbol[symbol.rfind(".cilk_")? + 1..].split('.').next()
}

/// The prelude's functions that stand between a loop and its body, and what a backtrace calls them.
const LOOP_FRAMES: [(&str, &str); 3] = [
    ("__caracal_run_loop", "@_cilk_for.run"),
    ("__caracal_share_loop", "@_cilk_for.share"),
    ("__caracal_split", "@_cilk_for.split"),
];

/// A profiler drops the suffixes of a mangled name. So a task in C++ is also mangled as something local to
/// its function, and shows as `f(int)::cilk_for`. No pass can find a task's parent after this.
pub fn show_keywords_in_symbols(module: &mut Module) {
    let shown = |symbol: &String| {
        let (function, suffixes) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
        let is_named = |name: &str| {
            function[1..] == *name || function.starts_with(&format!("@_ZL{}{name}", name.len()))
        };
        if let Some((_, name)) = LOOP_FRAMES.iter().find(|it| is_named(it.0)) {
            return Some((symbol.clone(), format!("{name}{suffixes}")));
        }
        let (start, rest) = symbol.split_once("_Z").filter(|it| matches!(it.0, "@" | "@\""))?;
        let ((function, suffixes), keyword) = (rest.split_once('.')?, keyword_of(symbol)?);
        Some((
            symbol.clone(),
            format!("{start}_ZZ{function}E{}{keyword}.{suffixes}", keyword.len()),
        ))
    };
    let new = HashMap::<_, _>::from_iter(module.functions.iter().filter_map(|it| shown(&it.name)));
    for function in 0..module.functions.len() {
        if let Some(name) = new.get(&module.functions[function].name) {
            module.rename_function(function, name.clone());
        }
    }
    let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
    let code = blocks.flat_map(|it| &mut it.instructions).map(|it| &mut it.0);
    let may_change = |it: &&mut String| it.contains(".cilk_") || it.contains("__caracal_");
    for line in code.chain(&mut module.globals).filter(may_change) {
        *line = rename(line, |it| new.get(it).cloned());
    }
}
