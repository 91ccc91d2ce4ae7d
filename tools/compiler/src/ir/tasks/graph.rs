//! The edges between a function's blocks, and edits that keep its phis right.

use crate::ir::function::{Block, Function, is_lifetime_marker};
use crate::ir::instruction::{Instruction, rename, split};
use std::collections::{HashMap, HashSet};

pub fn block(label: &str, instructions: impl IntoIterator<Item = impl Into<Instruction>>) -> Block {
    Block { label: label.into(), instructions: instructions.into_iter().map(Into::into).collect() }
}

pub fn jump(to: &str) -> Instruction {
    format!("br label {to}").into()
}

/// Good for as long as blocks are only added at the end.
pub struct Graph(HashMap<String, usize>);

impl Graph {
    pub fn of(function: &Function) -> Graph {
        Graph(function.blocks.iter().enumerate().map(|(i, it)| (it.label.clone(), i)).collect())
    }

    pub fn block(&self, label: &str) -> Option<usize> {
        self.0.get(label).copied()
    }

    /// Landing pads included. The targets of a computed `goto` are not, since one block serves
    /// those of all tasks.
    pub fn successors(&self, function: &Function, block: usize) -> Vec<usize> {
        let last = function.blocks[block].instructions.last();
        let last = last.filter(|it| it.opcode() != "indirectbr");
        last.into_iter().flat_map(Instruction::labels).filter_map(|it| self.block(it)).collect()
    }

    /// The labels whose address is taken.
    pub fn computed_targets(&self, function: &Function) -> Vec<usize> {
        let last = function.blocks.iter().filter_map(|it| it.instructions.last());
        let labels = last.filter(|it| it.opcode() == "indirectbr").flat_map(Instruction::labels);
        labels.filter_map(|it| self.block(it)).collect()
    }

    /// Those that follow when nothing is thrown.
    pub fn normal_successors(&self, function: &Function, block: usize) -> Vec<usize> {
        let mut all = self.successors(function, block);
        if function.blocks[block].instructions.last().is_some_and(|it| it.opcode() == "invoke") {
            all.truncate(1);
        }
        all
    }

    /// From a landing pad to the first block that does anything about its exception, inclusive.
    pub fn way_from_pad(&self, function: &Function, pad: usize) -> Vec<usize> {
        let mut way = vec![pad];
        loop {
            let last = way[way.len() - 1];
            let Some((end, rest)) = function.blocks[last].instructions.split_last() else { break };
            let is_idle =
                rest.iter().all(is_lifetime_marker) || is_pad_header(&function.blocks[last]);
            match self.successors(function, last)[..] {
                [next] if is_idle && end.opcode() == "br" && !way.contains(&next) => way.push(next),
                _ => break,
            }
        }
        way
    }

    /// Moves a block's instructions from `at` on into a new last block. The old needs a terminator.
    pub fn split(&mut self, function: &mut Function, (old, at): (usize, usize), label: &str) {
        let (instructions, new) =
            (function.blocks[old].instructions.split_off(at), function.blocks.len());
        function.blocks.push(Block { label: label.into(), instructions });
        self.0.insert(label.into(), new);
        let old = function.blocks[old].label.clone();
        for next in self.successors(function, new) {
            for phi in phis(&mut function.blocks[next]) {
                phi.0 = rename(&phi.0, |it| (it == old).then(|| label.into()));
            }
        }
    }
}

/// What `prepare` leaves of a landing pad: it notes the exception and goes on.
pub fn is_pad_header(block: &Block) -> bool {
    matches!(&block.instructions[..], [first, .., noted, _] if first.opcode() == "landingpad" && notes_selector(noted))
}

pub fn notes_selector(instruction: &Instruction) -> bool {
    instruction.opcode() == "store" && instruction.0.contains(", ptr %ehselector.slot")
}

pub fn phis(block: &mut Block) -> impl Iterator<Item = &mut Instruction> {
    block.instructions.iter_mut().take_while(|it| it.opcode() == "phi")
}

/// A phi's type, and each of its values with the block that it comes from.
pub fn entries(phi: &Instruction) -> (String, Vec<(&str, &str)>) {
    let mut all = phi.operands();
    let mut of = split(all[0], b' ');
    all[0] = of.pop().unwrap_or_default();
    let pairs = all
        .into_iter()
        .filter_map(|it| it.strip_prefix("[ ")?.strip_suffix(" ]")?.rsplit_once(", "));
    (of.join(" "), pairs.collect())
}

/// The blocks that `next` leads to from `roots`, in the function's order.
pub fn reached(
    roots: impl IntoIterator<Item = usize>,
    mut next: impl FnMut(usize) -> Vec<usize>,
) -> Vec<usize> {
    let (mut queue, mut seen) = (Vec::from_iter(roots), HashSet::new());
    while let Some(block) = queue.pop() {
        if seen.insert(block) {
            queue.extend(next(block));
        }
    }
    let mut all = Vec::from_iter(seen);
    all.sort_unstable();
    all
}

/// Keeps those blocks alone, and what the phis and computed `goto`s among them can still mean.
pub fn keep(function: &mut Function, kept: &[usize]) {
    let mut index = 0..;
    function.blocks.retain(|_| index.next().is_some_and(|it| kept.binary_search(&it).is_ok()));
    let labels = HashSet::<String>::from_iter(function.blocks.iter().map(|it| it.label.clone()));
    let mut edges = HashSet::new();
    for block in &mut function.blocks {
        let Some(last) = block.instructions.last_mut() else { continue };
        if last.opcode() == "indirectbr" {
            let targets = last.labels().filter(|&it| labels.contains(it));
            let targets = Vec::from_iter(targets.map(|it| format!("label {it}"))).join(", ");
            *last = format!("indirectbr {}, [{targets}]", last.operands()[0]).into();
        }
        edges.extend(last.labels().map(|to| (block.label.clone(), to.to_owned())));
    }
    for block in &mut function.blocks {
        let label = block.label.clone();
        for phi in phis(block) {
            let (of, mut entries) = entries(phi);
            entries.retain(|it| edges.contains(&(it.1.to_owned(), label.clone())));
            let entries =
                Vec::from_iter(entries.iter().map(|(value, from)| format!("[ {value}, {from} ]")));
            let result = phi.result().unwrap_or_default();
            *phi = format!("{result} = phi {of} {}{}", entries.join(", "), phi.location()).into();
        }
    }
}
