//! In `x[i] = cilk_spawn f(a)`, has the parent work out the address of `x[i]`.
//!
//! clang evaluates the right side first, as C++17 asks. So the left side's code moves up, to between
//! the arguments and the call. For a spawn of `new` it moves to before the allocation.

use super::graph::{self, Graph, block, jump, reached};
use super::names::{ASSIGNED, ASSIGNMENT, DESTINATION, HAS_PUSHED, SPAWNED};
use crate::ir::function::{
    Function, Position, derived_name, is_check, is_debug_record, is_lifetime_marker,
};
use crate::ir::instruction::{Instruction, rename, value};
use crate::markers::{
    self,
    Position::{Arm, New},
};
use std::collections::HashSet;

/// The labels of the left side, of the call and what follows it, and of the store.
const LEFT: &str = "%caracal.left";
const RIGHT: &str = "%caracal.right";
const STORE: &str = "%caracal.store";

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
    let Some(left) = left_side(function, made, marker, &code) else { return false };
    if left.is_empty() {
        return true;
    }
    let has_temporaries = left.iter().any(|&it| is_flag_set(function.at(it)));
    let end = code[code.iter().position(|it| it == &left[left.len() - 1]).map_or(0, |it| it + 1)];
    let target = if position == New { function.find_call(ASSIGNMENT).unwrap_or(end) } else { call };
    if has_temporaries && matches!(position, New | Arm) || !(target < left[0] && left[0] < end) {
        return false;
    }
    let has_call = left.iter().any(|&it| function.at(it).call().is_some_and(|it| !it.is_builtin()));
    if has_call && callee_destroys_an_argument(function, made, call, assigned) {
        return false;
    }
    if position == Arm {
        cut(function, end, STORE, STORE);
        cut(function, left[0], LEFT, LEFT);
        return copy_into_arms(function).is_some();
    }
    cut(function, end, STORE, RIGHT);
    cut(function, left[0], LEFT, STORE);
    cut(function, target, RIGHT, LEFT);
    function.replace(|_, it| is_lifetime_marker(it).then(Vec::new));
    if has_temporaries {
        destroy_on_throw(function);
    }
    true
}

/// The code from `at` on gets a label, and the code before it leads to `next`.
fn cut(function: &mut Function, at: Position, label: &str, next: &str) {
    function.split_block(at, label);
    function.blocks[at.0].instructions.push(jump(next));
}

/// The blocks from one label up to another, that run when nothing is thrown.
fn blocks_between(function: &Function, from: &str, to: &str) -> Vec<usize> {
    let graph = Graph::of(function);
    let next = |it| graph.normal_successors(function, it).into_iter();
    reached(graph.block(from), |it| next(it).filter(|&it| Some(it) != graph.block(to)).collect())
}

/// Each arm that spawns gets a copy of the left side, and so do the others, after the condition has
/// ended. The copies leave their results in memory.
fn copy_into_arms(function: &mut Function) -> Option<()> {
    function.replace(|_, it| is_lifetime_marker(it).then(Vec::new));
    let indices = blocks_between(function, LEFT, STORE);
    let original = Vec::from_iter(indices.iter().map(|&it| function.blocks[it].clone()));
    let code = || original.iter().flat_map(|it| &it.instructions);
    let is_used = |name: &str| {
        function
            .instructions()
            .any(|(at, it)| !indices.contains(&at.0) && it.names().any(|it| it == name))
    };
    let results = code().filter(|it| it.result().is_some_and(is_used));
    let results =
        Option::<Vec<_>>::from_iter(results.map(|it| Some((it.result()?, it.result_type()?))))?;
    let own = HashSet::<&str>::from_iter(
        code()
            .filter_map(Instruction::result)
            .chain(original.iter().map(|it| &*it.label))
            .chain([STORE]),
    );

    let mut copies = 0..;
    let mut copy = |function: &mut Function, next: &str| {
        let number = copies.next().unwrap_or_default();
        let again = |text: &str| {
            rename(text, |it| {
                own.contains(it).then(|| derived_name(it, &format!("caracal.{number}")))
            })
        };
        let stores = results.iter().map(|(name, of)| {
            format!("store {of} {}, ptr {}", again(name), derived_name(name, "caracal.slot"))
        });
        function.blocks.extend(
            original
                .iter()
                .map(|it| block(&again(&it.label), it.instructions.iter().map(|it| again(&it.0)))),
        );
        function.blocks.push(block(&again(STORE), stores.chain([jump(next).0])));
        again(LEFT)
    };
    let calls =
        Vec::from_iter(function.instructions().filter(|it| it.1.calls(SPAWNED)).map(|it| it.0));
    for (number, at) in calls.into_iter().enumerate().rev() {
        let call = format!("{RIGHT}.{number}");
        let first = copy(function, &call);
        cut(function, at, &call, &first);
    }
    let (last, test) = (copy(function, STORE), format!("{LEFT}.is_done"));
    let [left, store] = [LEFT, STORE].map(|it| function.block(it));
    function.blocks[left?] = block(
        LEFT,
        [
            format!("{test} = load i1, ptr {HAS_PUSHED}"),
            format!("br i1 {test}, label {STORE}, label {last}"),
        ],
    );
    for (name, of) in &results {
        let slot = derived_name(name, "caracal.slot");
        function.insert((store?, 0), [format!("{name} = load {of}, ptr {slot}")]);
        function.insert((0, 0), [format!("{slot} = alloca {of}")]);
    }
    let graph = Graph::of(function);
    graph::keep(function, &reached([0], |it| graph.successors(function, it)));
    Some(())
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

/// So it is for a `trivial_abi` class, which nothing would destroy if the left side threw. Such an
/// argument is not passed by its address, and its flag is not tested after the assignment.
fn callee_destroys_an_argument(
    function: &Function,
    made: &HashSet<String>,
    push: Position,
    assigned: Position,
) -> bool {
    let Some(call) = function.at((push.0, push.1 + 1)).call() else { return false };
    let is_by_address =
        |name: &str| call.arguments.iter().any(|it| value(it) == name && !it.contains("byval("));
    if made.iter().all(|it| !it.starts_with("%agg.tmp") || is_by_address(it)) {
        return false;
    }
    let graph = Graph::of(function);
    let later = reached([assigned.0], |it| graph.normal_successors(function, it));
    let later = later.into_iter().flat_map(|it| &function.blocks[it].instructions);
    let tested = HashSet::<&str>::from_iter(
        later.filter(|it| it.opcode() == "load").flat_map(Instruction::names),
    );
    // The flag of a `new` follows the store that saves its memory's address.
    let is_save = |it: &Instruction| {
        it.names().any(|it| it.starts_with("%saved-rvalue") || it.starts_with("%cond-cleanup.save"))
    };
    let earlier = Vec::from_iter(function.instructions().take_while(|it| it.0 < push));
    earlier.windows(2).any(|pair| {
        let (before, it) = (pair[0].1, pair[1].1);
        is_flag_set(it)
            && !is_save(before)
            && it.names().any(|it| it.starts_with("%cleanup.cond") && !tested.contains(it))
    })
}

/// The part of `code` that needs nothing of the right side. In C, the value's conversion comes first.
/// None if its end cannot be seen, as when the value is of an empty class.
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

    let is_part_of_temporary = |it: &Instruction| {
        let base = it.operands().get(1).map(|it| value(it));
        it.opcode() == "getelementptr" && base.is_some_and(|it| made.contains(it))
    };
    let converts = right.iter().any(|it| it.starts_with("%__caracal_value"));
    let (mut left, mut rest) = (vec![], &code[..0]);
    for (index, &at) in code[..code.len() - 1].iter().enumerate() {
        let it = function.at(at);
        let needs_right = !is_idle(it) && it.names().any(|it| right.contains(it));
        // A complex value passes through the parts of a temporary.
        if needs_right && converts && left.iter().all(|&at| is_part_of_temporary(function.at(at))) {
            left.drain(..).for_each(|at| note(&mut right, made, function.at(at)));
        }
        // To store a bit-field is to read the rest of its word, which must stay late.
        if needs_right && !(converts && left.is_empty())
            || it.0.starts_with("%bf.load") && is_stored(function, code, at)
        {
            rest = &code[index..];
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
    // The same goes for an element of a vector.
    left.pop_if(|&mut at| function.at(at).opcode() == "load" && is_stored(function, code, at));
    // What the child reads, beside its value and the place to store it, the parent might have changed.
    for &at in rest {
        let it = function.at(at);
        if it.names().any(|it| right.contains(it) || made.contains(it)) {
            note(&mut right, made, it);
        } else if it.opcode() == "load" && !is_check(it) && !is_stored(function, code, at) {
            return None;
        }
    }
    Some(left).filter(|it| !rest.is_empty() || it.is_empty())
}

/// Whether the last store of `code` is to the address that is loaded at `load`.
fn is_stored(function: &Function, code: &[Position], load: Position) -> bool {
    let address = |at: Position| function.at(at).operands().get(1).map(|it| value(it));
    let is_store =
        |&&at: &&Position| function.at(at).opcode() == "store" && !is_flag_set(function.at(at));
    code.iter()
        .rfind(is_store)
        .is_some_and(|&store| store > load && address(store) == address(load))
}

/// The left side's temporaries are now alive while the right side runs. The last marker's landing pad
/// knows of all, and destroys those whose flags are set.
fn destroy_on_throw(function: &mut Function) -> Option<()> {
    let pad = function.at(function.find_call(ASSIGNED)?).call()?.successors?.1.to_owned();
    for block in blocks_between(function, RIGHT, STORE).into_iter().rev() {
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
