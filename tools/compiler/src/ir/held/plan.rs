//! Decides which of a body's reducers a piece holds, from when, and where their values are kept.

use super::uses::Reducer;
use super::values::{Program, access};
use super::writes::Writes;
use super::{counts, escapes};
use crate::ir::function::{Function, Position};
use crate::ir::instruction::split;
use crate::ir::module::global_name;
use std::collections::HashSet;

/// A larger view would not fit in registers.
const LARGEST_COPY: usize = 32;

/// Where the iterations keep a held view's value.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Nothing else can reach the view. They use a copy, which goes back at the end.
    Copy,
    /// Something else may read the view, but not write it. They use a copy, and store it after each
    /// change and each iteration. LLVM then sees a reduction, and checks for overlap itself.
    WrittenThrough,
    View,
}

/// When a piece first looks a view up.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Before its first iteration, which is sure to need the view.
    AtOnce,
    /// The same, if LLVM finds that merging a new view changes nothing.
    IfNeutral,
    AtFirstUse,
}

pub struct Held {
    pub reducer: Reducer,
    /// The body reaches its views only by its own lookups.
    pub is_private: bool,
    pub place: Place,
    /// Whether its copy is one that `counts` narrows.
    pub is_count: bool,
    pub start: Start,
    /// If the view is a number that is only loaded and stored, the stores.
    pub stores: Option<Vec<Position>>,
}

/// What is known of the functions that may be a reducer's.
pub struct Callbacks {
    /// From `lookups::contained_functions`.
    pub contained: HashSet<String>,
    /// From `neutral::are_arithmetic`.
    pub are_arithmetic: Vec<bool>,
}

pub fn plan(
    program: &Program,
    writes: &mut Writes,
    callbacks: &Callbacks,
    has_exceptions: bool,
    body: usize,
    reducers: Vec<Reducer>,
) -> Vec<Held> {
    let (function, contained) = (&program.module.functions[body], &callbacks.contained);
    let stores = Vec::from_iter(reducers.iter().map(|it| stores(program, body, it)));
    let lookups = reducers.iter().flat_map(|it| &it.lookups).copied();
    let own = Vec::from_iter(lookups.chain(stores.iter().flatten().flatten().copied()));
    let effects = writes.without(body, &own);
    let only_reads =
        effects.as_ref().is_some_and(|it| it.written.is_empty() && !it.writes_elsewhere);
    let are_contained = reducers.iter().all(|it| contained.contains(&it.identity));
    if reducers.iter().any(|it| it.key.reads_memory) && !(only_reads && are_contained) {
        let others = reducers.into_iter().filter(|it| !it.key.reads_memory).collect();
        return plan(program, writes, callbacks, has_exceptions, body, others);
    }
    let stays_inside = effects.as_ref().is_some_and(|it| !it.calls_out);

    let choose = |(reducer, stores): (Reducer, Option<Vec<Position>>)| {
        let is_private = escapes::is_private(program, body, &reducer, effects.as_ref());
        // Another thread may be using another part of a global.
        let is_local = is_private && reducer.key.name.starts_with('%');
        let is_small = is_local && reducer.size <= LARGEST_COPY || is_private && stores.is_some();
        // A copy goes back only at the end, which an exception or a reader would not wait for.
        let is_watched = !stays_inside && (has_exceptions || !is_local);
        let gains_by_more_stores = |it: &Vec<_>| {
            !it.is_empty() && !is_sure(function, it) && is_writable(program, body, &reducer, it)
        };
        let place = if is_small && !is_watched {
            Place::Copy
        } else if stores
            .as_ref()
            .is_some_and(|it| is_private || only_reads && gains_by_more_stores(it))
        {
            Place::WrittenThrough
        } else {
            // Unknown code may end the reducer and make another in its place.
            (is_private || effects.is_some()).then_some(Place::View)?
        };
        let is_quiet = |callback: &String| {
            contained.contains(callback)
                && program.callee(callback).is_some_and(|it| callbacks.are_arithmetic[it])
        };
        let start = if stays_inside && are_contained && is_sure(function, &reducer.lookups) {
            Start::AtOnce
        } else if is_local
            && matches!(reducer.size, 1 | 2 | 4 | 8)
            && is_quiet(&reducer.identity)
            && is_quiet(&reducer.reduce)
        {
            Start::IfNeutral
        } else {
            Start::AtFirstUse
        };
        let is_count = place == Place::Copy && counts::is_count(program, body, &reducer);
        Some(Held { reducer, is_private, place, is_count, start, stores })
    };
    reducers.into_iter().zip(stores).filter_map(choose).collect()
}

/// For [`Held::stores`].
fn stores(program: &Program, body: usize, reducer: &Reducer) -> Option<Vec<Position>> {
    let function = &program.module.functions[body];
    let views = Vec::from_iter(reducer.lookups.iter().filter_map(|&it| function.at(it).result()));
    let size = |view: &&str| match program.values(body).accessed_as(view)? {
        "float" => Some(4),
        "double" => Some(8),
        other => Some(other.strip_prefix('i')?.parse::<usize>().ok()? / 8),
    };
    let stores = function.instructions().filter(|(_, it)| {
        it.opcode() == "store" && access(it).is_some_and(|it| views.contains(&it.1))
    });
    views.iter().all(|it| size(it) == Some(reducer.size)).then(|| stores.map(|it| it.0).collect())
}

/// Whether a view that has been looked up cannot be in read-only memory, as part of a constant.
fn is_writable(program: &Program, body: usize, reducer: &Reducer, stores: &[Position]) -> bool {
    let module = program.module;
    // In C++ a reducer is a class with a destructor, which is never put there.
    let is_object = |&lookup: &Position| {
        let call = module.functions[body].at(lookup).call();
        let name = call.map_or("", |it| it.callee.trim_start_matches(['@', '_', 'Z', 'N', 'K']));
        name.starts_with("9__caracal8reducers")
    };
    let is_its_variable = |line: &String| {
        global_name(line) == Some(&reducer.key.name) && split(line, b' ').contains(&"global")
    };
    reducer.lookups.iter().all(|lookup| stores.iter().any(|it| it.0 == lookup.0))
        || reducer.lookups.iter().any(is_object)
        || module.globals.iter().any(is_its_variable)
}

/// Whether the function cannot return without running one of these. For a loop's body, that means
/// in its first iteration.
fn is_sure(function: &Function, positions: &[Position]) -> bool {
    let mut seen = HashSet::<usize>::from_iter(positions.iter().map(|it| it.0));
    let mut queue = vec![0];
    while let Some(block) = queue.pop() {
        if seen.insert(block) {
            if function.blocks[block].instructions.last().is_some_and(|it| it.opcode() == "ret") {
                return false;
            }
            queue.extend(function.successors(block));
        }
    }
    true
}
