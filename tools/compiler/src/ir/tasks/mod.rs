//! Makes a function of each task that the source has marked, from the outermost inwards.
//!
//! `prepare` puts the markers on the edges of blocks, and `extent` finds each task's blocks.
//! `outline` moves them, with what `storage`, `captures`, `unwinding` and `debug` decide, and
//! `calls` runs them from the parent. Last, `push` finds where in a spawn the parent may be stolen.

mod calls;
mod captures;
mod debug;
mod destination;
mod elements;
mod extent;
mod graph;
mod names;
mod outline;
mod prepare;
mod push;
mod results;
mod storage;
#[cfg(test)]
mod tests;
mod unwinding;

use super::function::Function;
use super::light_loops;
use super::module::Module;
use crate::markers::{Site, Task};
use crate::source::lexer::Diagnostic;
use anyhow::Result;
pub use debug::adopt;
pub use names::{FRAME, keyword_of, show_keywords_in_symbols};
use outline::{Outliner, Parent};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Gives the indices of the functions that spawn, each of which now needs [`FRAME`].
pub fn lower(
    module: &mut Module,
    sites: &[Site],
    personality: Option<&str>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<BTreeSet<usize>> {
    debug::hide_own_variables(module);
    debug::show_reducers_as_views(module);
    let is_marked = |it: &Function| it.mentions("@__caracal_begin(");
    let marked = (0..module.functions.len()).filter(|&i| is_marked(&module.functions[i]));
    let marked = Vec::from_iter(marked);
    let destroyers = results::Destroyers::new(module);
    let (mut spawners, mut pieces, mut count) = (BTreeSet::new(), vec![], 0);
    let mut moved_labels = HashMap::new();
    for original in marked {
        let function = &mut module.functions[original];
        let name = function.name.clone();
        prepare::function(function, sites)?;
        results::guard(function, &destroyers, personality);
        let serial = elements::choose(function, sites);
        let variables = debug::Variables::new(function);
        let mut parents = vec![Parent { function: original, ..Parent::default() }];
        while let Some(parent) = parents.pop() {
            let children = Outliner { module, sites, personality, count: &mut count, warnings }
                .children_of(&parent)?;
            let function = &mut module.functions[parent.function];
            let labels = extent::keep_own_labels(function);
            if let Some(site) = parent.site {
                for label in labels {
                    let [old, new] =
                        [&name, &function.name].map(|it| format!("blockaddress({it}, {label})"));
                    moved_labels.insert(old, new);
                }
                if sites[site].task.is_spawn() {
                    warnings.extend(push::insert(
                        function,
                        &sites[site],
                        &parent,
                        serial.contains(&site),
                    )?);
                }
                variables.describe(module, parent.function, &parent.inputs);
            }
            for child in &children {
                match child.site.map(|it| sites[it].task) {
                    Some(Task::Loop) => pieces.push(child.function),
                    Some(Task::Scope) => {}
                    _ => _ = spawners.insert(parent.function),
                }
            }
            parents.extend(children);
        }
    }
    // A template has many instances.
    let mut said = HashSet::new();
    warnings.retain(|it| said.insert((it.place.clone(), it.message.clone())));
    move_labels(module, &moved_labels);
    light_loops::count(module, &pieces);
    if !spawners.is_empty() {
        module.declare("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
        module.declare("declare i1 @llvm.expect.i1(i1, i1)");
    }
    Ok(spawners)
}

/// The address of a label names its function.
fn move_labels(module: &mut Module, moved: &HashMap<String, String>) {
    let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
    let code = blocks.flat_map(|it| &mut it.instructions).map(|it| &mut it.0);
    for line in code.chain(&mut module.globals).take_while(|_| !moved.is_empty()) {
        if line.contains("blockaddress(") {
            *line = moved.iter().fold(line.clone(), |line, (old, new)| line.replace(old, new));
        }
    }
}
