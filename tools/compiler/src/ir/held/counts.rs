//! Keeps a piece's part of a 64-bit count in 32 bits, of which a vector holds twice as many.
//!
//! LLVM widens the result of each test instead, so a conditional count of `int`s would take twice as long.

use super::uses::{Reducer, lookup};
use super::values::{Program, Values, access, has_constant_indices};
use crate::ir::function::{Function, Position};
use crate::ir::instruction::{Instruction, type_of, value};

/// With no more iterations and increments in each than these, 32 bits are enough.
pub const MOST_ITERATIONS: i64 = 1 << 28;
const MOST_INCREMENTS: usize = 15;
/// How deep the search for wider data goes.
const MOST_HELPERS: usize = 3;

/// Whether the body does nothing with a view but add 0 or 1 to it, a few times in each iteration.
pub fn is_count(program: &Program, body: usize, reducer: &Reducer) -> bool {
    let (function, values) = (&program.module.functions[body], program.values(body));
    let views = Vec::from_iter(reducer.lookups.iter().filter_map(|&it| function.at(it).result()));
    reducer.size == 8
        && views.len() <= MOST_INCREMENTS
        && function.back_edges() == 1
        && views.iter().all(|view| is_only_incremented(values, view))
        && !has_wide_data(program, body, MOST_HELPERS)
        && reducer.lookups.iter().all(|&it| load_of(function, it).is_some())
}

/// The results of tests on 64-bit elements would have to be narrowed, which is slower. Only speed depends on this.
fn has_wide_data(program: &Program, function: usize, depth: usize) -> bool {
    let values = program.values(function);
    let is_wide = |(data, address)| {
        let definition = values.definition(address);
        let is_member =
            |it: &Instruction| it.opcode() == "getelementptr" && has_constant_indices(it);
        let is_element = match type_of(data) {
            "i64" | "double" => definition.is_none_or(|it| lookup(program, it, 0).is_none()),
            "ptr" => definition.is_some_and(|it| !is_member(it)),
            _ => false,
        };
        is_element && !values.is_alloca(values.base(address))
    };
    program.module.functions[function].instructions().any(|(_, it)| match it.call() {
        Some(call) if depth > 0 && !call.callee.contains("__caracal") => {
            program.callee(call.callee).is_some_and(|it| has_wide_data(program, it, depth - 1))
        }
        _ => access(it).is_some_and(is_wide),
    })
}

fn is_only_incremented(values: &Values, view: &str) -> bool {
    let check = || {
        let [load, store] = values.uses(view) else { return None };
        let [add] = values.uses(load.result()?) else { return None };
        let [old, step] = add.operands()[..] else { return None };
        let (sum, stored) = (add.result()?, access(store)?.0);
        let is_sum =
            add.opcode() == "add" && value(old) == load.result()? && stored == format!("i64 {sum}");
        Some(is_sum && values.uses(sum).len() == 1 && is_bit(values, value(step)))
    };
    values.accessed_as(view) == Some("i64") && check() == Some(true)
}

fn is_bit(values: &Values, name: &str) -> bool {
    let Some(definition) = values.definition(name) else { return name == "1" };
    let words = Vec::from_iter(definition.0.split([' ', ',']).skip(2));
    match words[..] {
        ["zext", "i1", ..] => true,
        ["zext" | "sext", "i32", narrower, ..] => is_bit(values, narrower),
        _ => false,
    }
}

/// Where the lookup's view is loaded, if the sum is stored straight away.
fn load_of(function: &Function, lookup: Position) -> Option<Position> {
    let view = function.at(lookup).result()?;
    let uses = function.instructions().filter(|it| access(it.1).is_some_and(|it| it.1 == view));
    let [(load, _), (store, _)] = Vec::from_iter(uses)[..] else { return None };
    (store == (load.0, load.1 + 2)).then_some(load)
}

/// Makes the increments go to a variable of their own. Gives what is to be added to the body, in which they
/// reach `copy` before each return.
pub fn narrow(body: &mut Function, reducer: &Reducer, copy: &str) -> Vec<(Position, String)> {
    let count = format!("{copy}.count");
    let mut added = vec![
        ((0, 0), format!("{count} = alloca i32")),
        ((0, 0), format!("store i32 0, ptr {count}")),
    ];
    let loads = Vec::from_iter(reducer.lookups.iter().filter_map(|&it| load_of(body, it)));
    // The load and the sum stay, unused, since debug records may name them.
    for (block, i) in loads {
        let own = format!("{count}.{block}.{i}");
        let lines = [
            format!(
                "{own}.step = trunc i64 {} to i32",
                value(body.at((block, i + 1)).operands()[1])
            ),
            format!("{own}.old = load i32, ptr {count}"),
            format!("{own}.new = add i32 {own}.old, {own}.step"),
        ];
        added.extend(lines.map(|it| ((block, i + 2), it)));
        body.blocks[block].instructions[i + 2].0 = format!("store i32 {own}.new, ptr {count}");
    }
    for (position, _) in body.instructions().filter(|it| it.1.opcode() == "ret") {
        let own = format!("{count}.{}", position.0);
        let lines = [
            format!("{own}.part = load i32, ptr {count}"),
            format!("{own}.wide = zext i32 {own}.part to i64"),
            format!("{own}.before = load i64, ptr {copy}"),
            format!("{own}.after = add i64 {own}.before, {own}.wide"),
            format!("store i64 {own}.after, ptr {copy}"),
        ];
        added.extend(lines.map(|it| (position, it)));
    }
    added
}
