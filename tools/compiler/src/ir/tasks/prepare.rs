//! Brings a function with tasks into a shape in which each task is a set of whole blocks.
//!
//! Afterwards every value has a name, a task's beginning is the last call of its block, its end is
//! the first instruction of another, and a landing pad does nothing but note its exception.

use super::graph::{self, Graph, jump, notes_selector, reached};
use super::names::{BEGIN, CALLED, END, GOTO_SLOT, number_in};
use crate::ir::function::{Block, Function};
use crate::ir::instruction::{Instruction, rename, value};
use crate::markers::{Site, Task};
use anyhow::{Context, Result};
use std::collections::HashMap;

pub fn function(function: &mut Function, sites: &[Site]) -> Result<()> {
    name_values(function);
    store_computed_targets(function);
    decide_conditions(function)
        .with_context(|| format!("a spawn in {} has a shape that is not known", function.name))?;
    split_at_markers(function, sites);
    drop_dead_blocks(function, sites);
    Ok(())
}

/// The marker is before the block's `br`, or is its `invoke`. Gives its index and its site.
pub fn marker_of_begin(function: &Function, block: usize) -> Option<(usize, usize)> {
    let mut last = function.blocks[block].instructions.iter().enumerate().rev().take(2);
    last.find_map(|(i, it)| Some((i, number_in(it, BEGIN)?)))
}

/// By site, the blocks that start with the marker. Where that is a cleanup, an exception has its own.
pub fn ends(function: &Function) -> HashMap<usize, Vec<usize>> {
    let mut ends = HashMap::<_, Vec<_>>::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let site = block.instructions.first().and_then(|it| number_in(it, END));
        site.inspect(|&it| ends.entry(it).or_default().push(index));
    }
    ends
}

/// The parent of a spawn or a loop goes on even if that task never ends.
fn drop_dead_blocks(function: &mut Function, sites: &[Site]) {
    let (graph, ends) = (Graph::of(function), ends(function));
    let kept = reached(graph.computed_targets(function).into_iter().chain([0]), |block| {
        let site = marker_of_begin(function, block)
            .map(|it| it.1)
            .filter(|&it| sites[it].task != Task::Scope);
        let mut next = graph.successors(function, block);
        next.extend(site.and_then(|it| ends.get(&it)).into_iter().flatten());
        next
    });
    graph::keep(function, &kept);
}

/// Numbered values may have no gaps, so none could be moved.
fn name_values(function: &mut Function) {
    let named = |text: &str| {
        rename(text, |it| {
            Some(format!("%caracal.{}", it.strip_prefix('%')?.parse::<usize>().ok()?))
        })
    };
    function.parameters.iter_mut().for_each(|it| *it = named(it));
    for block in &mut function.blocks {
        block.label = named(&block.label);
        block.instructions.iter_mut().for_each(|it| it.0 = named(&it.0));
    }
}

/// All of a function's computed `goto`s meet in one block, of which each task will have a copy.
fn store_computed_targets(function: &mut Function) -> Option<()> {
    let graph = Graph::of(function);
    let (meeting, _) = function.instructions().rfind(|it| it.1.opcode() == "indirectbr")?.0;
    let phi =
        Some(&mut function.blocks[meeting].instructions[0]).filter(|it| it.opcode() == "phi")?;
    let load = format!("{} = load ptr, ptr {GOTO_SLOT}", phi.result()?);
    let phi = std::mem::replace(phi, load.into());
    for (target, from) in graph::entries(&phi).1 {
        let instructions = &mut function.blocks[graph.block(from)?].instructions;
        instructions
            .insert(instructions.len() - 1, format!("store ptr {target}, ptr {GOTO_SLOT}").into());
    }
    function.insert((0, 0), [format!("{GOTO_SLOT} = alloca ptr")]);
    Some(())
}

/// Takes the first branch of each condition that is a marker, and marks the end of an operand's.
fn decide_conditions(function: &mut Function) -> Option<()> {
    let graph = Graph::of(function);
    for block in 0..function.blocks.len() {
        let instructions = &mut function.blocks[block].instructions;
        let is_marker =
            |it: &Instruction| it.calls("@__caracal_true") || it.calls("@__caracal_operand");
        let Some(at) = instructions.iter().rposition(is_marker) else { continue };
        let marker = instructions[at].clone();
        instructions[at] = marker.as_copy("i32", "1");
        let branch = instructions.pop()?;
        let [first, second] = Vec::from_iter(branch.labels())[..] else { return None };
        instructions.push(format!("br label {first}{}", branch.location()).into());
        let Some(form) = number_in(&marker, "@__caracal_operand") else { continue };
        if let Some(end) = end_of_arm(function, &graph, graph.block(first)?, graph.block(second)?) {
            let last = &mut function.blocks[end].instructions;
            last.insert(last.len() - 1, format!("call void {CALLED}(i32 {form})").into());
        }
    }
    Some(())
}

/// The block from which the first arm of `?:` joins the second. None if it never ends. The conditions
/// inside it all join before the second arm starts.
fn end_of_arm(function: &Function, graph: &Graph, first: usize, second: usize) -> Option<usize> {
    let next = |block| graph.normal_successors(function, block);
    let is_join = |&it: &usize| it > second && function.blocks[it].label.starts_with("%cond.end");
    let arm = reached([first], |block| next(block).into_iter().filter(|&it| it < second).collect());
    arm.into_iter().rfind(|&block| next(block).iter().any(is_join))
}

fn split_at_markers(function: &mut Function, sites: &[Site]) {
    let (mut blocks, mut last_parts) = (Vec::<Block>::new(), HashMap::new());
    for Block { label, instructions } in std::mem::take(&mut function.blocks) {
        let mut parts = Parts { first: blocks.len(), blocks: &mut blocks };
        parts.blocks.push(Block { label, instructions: vec![] });
        instructions.into_iter().for_each(|it| parts.add(it, sites));
        let (first, last) = (&parts.blocks[parts.first], &parts.blocks[parts.blocks.len() - 1]);
        last_parts.insert(first.label.clone(), last.label.clone());
    }
    function.blocks = blocks;
    for phi in function.blocks.iter_mut().flat_map(graph::phis) {
        let is_constant = phi.0.contains("blockaddress(");
        let is_source = |it: &str| !is_constant || phi.0.contains(&format!(", {it} ]"));
        phi.0 = rename(&phi.0, |it| last_parts.get(it).filter(|_| is_source(it)).cloned());
    }
}

/// The blocks that one has become.
struct Parts<'b> {
    blocks: &'b mut Vec<Block>,
    first: usize,
}

impl Parts<'_> {
    fn push(&mut self, instruction: impl Into<Instruction>) {
        self.blocks
            .last_mut()
            .expect("there is a first part")
            .instructions
            .push(instruction.into());
    }

    fn next_label(&self, ahead: usize) -> String {
        format!("%caracal.part.{}", self.blocks.len() + ahead)
    }

    fn start(&mut self) {
        self.blocks.push(Block { label: self.next_label(0), instructions: vec![] });
    }

    fn cut(&mut self) {
        self.push(jump(&self.next_label(0)));
        self.start();
    }

    fn add(&mut self, it: Instruction, sites: &[Site]) {
        if !it.0.contains("__caracal_") {
            let is_pad = notes_selector(&it);
            self.push(it);
            return if is_pad {
                self.cut()
            };
        }
        let left = it.call().filter(|it| it.callee == "@__caracal_leave").and_then(|call| {
            let name = value(call.arguments.first()?);
            name.strip_prefix("%__caracal_task_")?
                .parse::<usize>()
                .ok()
                .filter(|&it| it < sites.len())
        });
        if it.calls(BEGIN) {
            let is_call = it.opcode() == "call";
            self.push(it);
            if is_call {
                self.cut();
            }
        } else if it.calls(END) {
            self.cut();
            self.push(it);
        } else if let Some(site) = left {
            self.cut();
            self.push(format!("call void {END}(i32 {site}){}", it.location()));
        } else if it.calls("@__caracal_sync_if") {
            self.sync_if(&it);
        } else if it.opcode() == "alloca" || !it.0.contains("%__caracal_task_") {
            self.push(it);
        }
    }

    fn sync_if(&mut self, marker: &Instruction) {
        let Some(call) = marker.call() else { return };
        let (sync, past, number) = (self.next_label(0), self.next_label(1), self.blocks.len());
        self.push(format!("%caracal.flag.{number} = load i8, ptr {}", value(call.arguments[0])));
        self.push(format!("%caracal.is_set.{number} = icmp ne i8 %caracal.flag.{number}, 0"));
        self.push(format!("br i1 %caracal.is_set.{number}, label {sync}, label {past}"));
        self.start();
        match call.successors {
            Some((normal, pad)) => {
                self.push(format!(
                    "invoke void @__caracal_sync() to label {past} unwind label {pad}{}",
                    marker.location()
                ));
                self.start();
                self.push(jump(normal));
            }
            None => {
                self.push(marker.redirected("@__caracal_sync()"));
                self.cut();
            }
        }
    }
}
