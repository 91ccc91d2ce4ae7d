//! Passes over the destructor of a variable whose child threw before it had built it.

use super::function::{Function, Position};
use super::instruction::value;
use anyhow::{Context, Result};
use std::collections::{BTreeSet, VecDeque};

/// Lets the code between `__caracal_built(flag)` and `__caracal_destroyed`, which destroys a variable,
/// run only if the flag is set.
pub fn guard_destructors(function: &mut Function) -> Result<()> {
    for number in 0.. {
        let Some(from) = function.find_call("@__caracal_built") else { break };
        let flag =
            function.at(from).call().and_then(|it| Some(value(it.arguments.first()?).to_owned()));
        let to = next_call(function, from, "@__caracal_destroyed");
        let (flag, to) =
            flag.zip(to).context("a spawned variable's cleanup has a shape that is not known")?;
        let [destroy, past] = ["destroy", "past"].map(|it| format!("%caracal.{it}.{number}"));
        function.blocks[to.0].instructions[to.1] = format!("br label {past}").into();
        function.split_block((to.0, to.1 + 1), &past);
        let from = function.find_call("@__caracal_built").context("a marker has gone")?;
        function.split_block((from.0, from.1 + 1), &destroy);
        function.blocks[from.0].instructions.pop();
        function.insert(
            from,
            [
                format!("%caracal.flag.{number} = load i8, ptr {flag}"),
                format!("%caracal.built.{number} = trunc i8 %caracal.flag.{number} to i1"),
                format!("br i1 %caracal.built.{number}, label {destroy}, label {past}"),
            ],
        );
    }
    // What is left belongs to an initializer that cannot throw, or that was removed.
    function.replace(|_, it| it.calls("@__caracal_destroyed").then(Vec::new));
    Ok(())
}

/// The nearest call of `callee` on a path from `from` that throws nothing.
fn next_call(function: &Function, from: Position, callee: &str) -> Option<Position> {
    let (mut queue, mut seen) = (VecDeque::from([from]), BTreeSet::new());
    while let Some((block, start)) = queue.pop_front() {
        if let Some(i) =
            function.blocks[block].instructions[start..].iter().position(|it| it.calls(callee))
        {
            return Some((block, start + i));
        }
        queue.extend(
            function.successors(block).into_iter().filter(|&it| seen.insert(it)).map(|it| (it, 0)),
        );
    }
    None
}
