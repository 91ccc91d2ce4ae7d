//! In `x[i] = cilk_spawn f(a)`, has the parent work out the address of `x[i]`.
//!
//! clang evaluates the right side first, as C++17 asks. So the left side's code moves up, to between
//! the arguments and the call. Where the spawn is not the whole right side, it moves to before all of it.

use super::graph::{Graph, jump, reached};
use super::push::{SPAWNED, is_check};
use crate::ir::function::{Function, Position, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::{Instruction, rename, value};
use crate::markers;
use std::collections::HashSet;

const ASSIGNMENT: &str = "@__caracal_assignment";
const DESTINATION: &str = "@__caracal_destination";
const ASSIGNED: &str = "@__caracal_assigned";
pub const MARKERS: [&str; 3] = [ASSIGNMENT, DESTINATION, ASSIGNED];

/// `made` has the task's temporaries. False if the code cannot move, and the parent must wait.
pub fn evaluate_first(
    function: &mut Function,
    made: &HashSet<String>,
    position: markers::Position,
) -> bool {
    let [Some(call), Some(marker)] = [SPAWNED, DESTINATION].map(|it| function.find_call(it)) else {
        return true;
    };
    let Some(assigned) = function.find_call(ASSIGNED) else { return false };
    let code = between(function, marker, assigned);
    let Some(left) = left_side(function, made, marker, &code) else { return true };
    let is_whole = position == markers::Position::Whole;
    let has_temporaries = left.iter().any(|&it| is_flag_set(function.at(it)));
    let Some(target) = (if is_whole { Some(call) } else { function.find_call(ASSIGNMENT) }) else {
        return false;
    };
    if has_temporaries && !is_whole {
        return false;
    }

    let [right, moved, store] = ["%caracal.right", "%caracal.left", "%caracal.store"];
    let end = code[code.iter().position(|it| it == &left[left.len() - 1]).map_or(0, |it| it + 1)];
    if !(target < left[0] && left[0] < end) {
        return false;
    }
    for (at, label, next) in [(end, store, right), (left[0], moved, store), (target, right, moved)]
    {
        function.split_block(at, label);
        function.blocks[at.0].instructions.push(jump(next));
    }
    function.replace(|_, it| is_lifetime_marker(it).then(Vec::new));
    if has_temporaries {
        destroy_on_throw(function, right, store);
    }
    true
}

/// The instructions after one marker, up to and with another, that run when nothing is thrown.
fn between(function: &Function, from: Position, to: Position) -> Vec<Position> {
    let graph = Graph::of(function);
    let blocks =
        reached(
            [from.0],
            |it| if it == to.0 { vec![] } else { graph.normal_successors(function, it) },
        );
    let all = blocks
        .into_iter()
        .flat_map(|block| (0..function.blocks[block].instructions.len()).map(move |i| (block, i)));
    all.filter(|&it| (it.0 != from.0 || it > from) && (it.0 != to.0 || it <= to)).collect()
}

/// The flag says that a temporary is alive, and so must be destroyed.
fn is_flag_set(instruction: &Instruction) -> bool {
    instruction.0.starts_with("store i1 true, ptr %cleanup.")
}

/// The part of `code` that needs nothing of the right side. In C, the value's conversion comes first.
fn left_side(
    function: &Function,
    made: &HashSet<String>,
    marker: Position,
    code: &[Position],
) -> Option<Vec<Position>> {
    fn note<'f>(right: &mut HashSet<&'f str>, made: &HashSet<String>, it: &'f Instruction) {
        let temporaries =
            it.names().filter(|&it| made.contains(it) && !it.starts_with("%cleanup."));
        right.extend(temporaries.chain(it.result()));
    }
    let is_idle = |it: &Instruction| is_debug_record(it) || is_lifetime_marker(it);
    let mut right = HashSet::new();
    let earlier = function.instructions().take_while(|it| it.0 < marker).map(|it| it.1);
    earlier
        .filter(|it| !is_idle(it) && it.opcode() != "alloca")
        .for_each(|it| note(&mut right, made, it));

    let mut left = vec![];
    for &at in &code[..code.len() - 1] {
        let it = function.at(at);
        let needs_right = !is_idle(it) && it.names().any(|it| right.contains(it));
        if needs_right && !left.is_empty() {
            break;
        } else if needs_right {
            note(&mut right, made, it);
        } else if !left.is_empty()
            || !(is_idle(it)
                || is_check(it)
                || it.labels().next().is_some() && it.opcode() != "invoke")
        {
            left.push(at);
        }
    }
    // To store a bit-field or a vector's element is to read the rest of it, which must stay late.
    let last = function.at(*left.last()?);
    let address = |it: &Instruction| it.operands().get(1).map(|it| value(it).to_owned());
    let is_stored = |&at: &Position| {
        function.at(at).opcode() == "store" && address(function.at(at)) == address(last)
    };
    if last.opcode() == "load"
        && code.iter().filter(|&it| it > &left[left.len() - 1]).any(is_stored)
    {
        left.pop();
    }
    Some(left).filter(|it| !it.is_empty())
}

/// The left side's temporaries are now alive while the right side runs. The last marker's landing pad
/// knows of all, and destroys those whose flags are set.
fn destroy_on_throw(function: &mut Function, right: &str, store: &str) -> Option<()> {
    let pad = function.at(function.find_call(ASSIGNED)?).call()?.successors?.1.to_owned();
    let graph = Graph::of(function);
    let last = graph.block(store)?;
    let blocks = reached(graph.block(right), |it| {
        Vec::from_iter(graph.normal_successors(function, it).into_iter().filter(|&it| it != last))
    });
    for block in blocks.into_iter().rev() {
        for i in (0..function.blocks[block].instructions.len()).rev() {
            let it = function.at((block, i)).clone();
            let Some(call) =
                it.call().filter(|it| !it.is_builtin() && !it.callee.starts_with("@__caracal_"))
            else {
                continue;
            };
            let next = format!("%caracal.returned.{block}.{i}");
            function.blocks[block].instructions[i] = match call.successors {
                Some((_, old)) => rename(&it.0, |it| (it == old).then(|| pad.clone())).into(),
                None => {
                    function.split_block((block, i + 1), &next);
                    it.as_invoke(&next, &pad)
                }
            };
        }
    }
    Some(())
}
