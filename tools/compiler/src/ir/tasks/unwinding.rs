//! Keeps an exception's way the same when part of it moves into a task's function.

use super::extent::{Extent, pad_of};
use super::graph::{self, Graph, block, is_pad_header, jump, reached};
use crate::ir::function::{Block, Function, is_lifetime_marker};
use crate::ir::instruction::{Instruction, rename, split, value};
use std::collections::{HashMap, HashSet};

const RESUME: &str = "%caracal.resume";

/// A block that goes on with the exception which a landing pad has noted.
pub fn resume(label: &str) -> Block {
    block(
        label,
        [
            format!("{label}.exception = load ptr, ptr %exn.slot"),
            format!("{label}.selector = load i32, ptr %ehselector.slot"),
            format!("{label}.half = insertvalue {{ ptr, i32 }} poison, ptr {label}.exception, 0"),
            format!(
                "{label}.both = insertvalue {{ ptr, i32 }} {label}.half, i32 {label}.selector, 1"
            ),
            format!("resume {{ ptr, i32 }} {label}.both"),
        ],
    )
}

/// In a task's new function, makes each way to the parent's cleanups and handlers leave the function.
/// `outside` has the labels on that way, of which the first is a landing pad's.
pub fn detach(body: &mut Function, outside: &[&str]) {
    let label = format!("{RESUME}.{}", body.name.len());
    let mut is_used = false;
    for last in body.blocks.iter_mut().filter_map(|it| it.instructions.last_mut()) {
        if last.opcode() != "invoke" && last.labels().any(|it| outside.contains(&it)) {
            last.0 = rename(&last.0, |it| outside.contains(&it).then(|| label.clone()));
            is_used = true;
        }
    }
    body.blocks.extend(is_used.then(|| resume(&label)));

    let graph = Graph::of(body);
    let mut idle = HashSet::<String>::from_iter(outside.first().map(|&it| it.into()));
    for pad in 0..body.blocks.len() {
        if !is_pad_header(&body.blocks[pad]) {
            continue;
        }
        let way = graph.way_from_pad(body, pad);
        if only_resumes(&body.blocks[way[way.len() - 1]]) {
            idle.insert(body.blocks[pad].label.clone());
        } else if !body.at((pad, 0)).0.ends_with("} cleanup") {
            drop_parents_clauses(body, &graph, pad);
        }
    }
    for instructions in body.blocks.iter_mut().map(|it| &mut it.instructions) {
        let is_idle = |it: &mut Instruction| {
            it.call().and_then(|it| it.successors).is_some_and(|it| idle.contains(it.1))
        };
        if let Some(invoke) = instructions.pop_if(is_idle) {
            instructions.extend(invoke.as_call());
        }
    }
}

fn only_resumes(block: &Block) -> bool {
    let is_idle = |it: &Instruction| {
        matches!(it.opcode(), "load" | "insertvalue" | "resume") || is_lifetime_marker(it)
    };
    block.instructions.iter().all(is_idle)
}

/// A landing pad lists every type that its function catches from there. It must not claim one that it
/// then passes on.
fn drop_parents_clauses(body: &mut Function, graph: &Graph, pad: usize) {
    let code = |block: usize| body.blocks[block].instructions.iter();
    let is_handler = |block| code(block).any(|it| it.0.contains("@__cxa_begin_catch("));
    let way =
        reached(
            [pad],
            |it| if is_handler(it) { vec![] } else { graph.normal_successors(body, it) },
        );
    let way = || way.iter().flat_map(|&it| code(it));
    if !way().any(|it| it.opcode() == "resume") {
        return;
    }
    let tests = way()
        .filter_map(Instruction::call)
        .filter(|it| it.callee.starts_with("@llvm.eh.typeid.for"));
    let caught = HashSet::<&str>::from_iter(tests.map(|it| value(it.arguments[0])));
    let old = body.at((pad, 0));
    let words = split(old.operands()[0], b' ');
    let kept = words.windows(3).filter(|it| it[0] == "catch" && caught.contains(it[2]));
    let clauses = String::from_iter(kept.map(|it| format!(" {}", it.join(" "))));
    let result = old.result().unwrap_or_default();
    body.blocks[pad].instructions[0] =
        format!("{result} = landingpad {} cleanup{clauses}{}", words[0], old.location()).into();
}

/// For a declaration: the block that starts to destroy its variable if something throws later.
pub fn destructor(function: &Function, graph: &Graph, extent: &Extent) -> Option<usize> {
    let end = extent.end.filter(|&it| function.at((it, 0)).opcode() == "invoke")?;
    let first = graph.way_from_pad(function, pad_of(function, graph, end)?).pop()?;
    (!extent.unwinding.contains(&first) && !only_resumes(&function.blocks[first])).then_some(first)
}

/// A child that throws has built nothing, but its parent may have gone on as if it had. This has the
/// parent pass over the destructor unless `flag` is set.
pub struct Guard {
    pub destructor: String,
    /// Where the exception goes after that, if not out of the function.
    pub past: Option<String>,
    pub flag: String,
}

pub fn add_guards(function: &mut Function, guards: &[Guard]) {
    let mut graph = Graph::of(function);
    let blocks = HashMap::<_, _>::from_iter(
        guards.iter().filter_map(|it| Some((&it.flag, graph.block(&it.destructor)?))),
    );
    for Guard { past, flag, .. } in guards {
        let Some(&first) = blocks.get(flag) else { continue };
        let (destroy, leave) = (format!("{flag}.destroy"), format!("{flag}.past"));
        graph.split(function, (first, 0), &destroy);
        function.blocks[first].instructions = vec![
            format!("{flag}.now = load i1, ptr {flag}").into(),
            format!("br i1 {flag}.now, label {destroy}, label {leave}").into(),
        ];
        function.blocks.push(
            past.as_ref().map_or_else(|| resume(&leave), |it| graph::block(&leave, [jump(it)])),
        );
    }
}
