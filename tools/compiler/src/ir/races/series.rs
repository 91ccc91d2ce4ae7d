//! Checks a serial loop's evenly spaced accesses all at once, after the loop.
//!
//! This is for a loop of one block that calls nothing, and an address that is linear in its counters. The loop
//! is then left with no mark, so it may be vectorised.

use super::access::{Access, keeps_strand, operand};
use crate::ir::function::{Block, Function};
use crate::ir::instruction::{Instruction, rename, split};
use std::collections::HashMap;

/// Bounds the search through an address's operands.
const DEEPEST: usize = 8;
/// What holds for the iterations that run need not hold for the one after.
const FLAGS: [&str; 5] = ["inbounds", "nusw", "nuw", "nsw", "disjoint"];

struct Loop<'b> {
    label: &'b str,
    definitions: HashMap<&'b str, &'b Instruction>,
    /// How the names of new values start.
    prefix: String,
    /// What follows the loop.
    after: Vec<String>,
}

/// Each value of a `phi`, with the block that it comes from.
fn incoming(phi: &Instruction) -> Vec<(&str, &str)> {
    let pairs = phi
        .operands()
        .into_iter()
        .filter_map(|it| split(it, b' ').pop()?.strip_prefix('[')?.strip_suffix(']'));
    pairs
        .filter_map(|it| split(it, b',').try_into().ok())
        .map(|[value, from]: [&str; 2]| (value, from))
        .collect()
}

impl<'b> Loop<'b> {
    fn add(&mut self, text: String) -> String {
        let name = format!("{}.{}", self.prefix, self.after.len());
        self.after.push(format!("{name} = {text}"));
        name
    }

    /// The operands that change in the loop, if the result is linear in them, modulo 2^64.
    fn terms(&self, it: &'b Instruction) -> Option<Vec<&'b str>> {
        if matches!(it.opcode(), "ptrtoint" | "inttoptr") {
            let varying = it.names().filter(|it| self.definitions.contains_key(it));
            let cast = it.operands().join("");
            return (cast.starts_with("i64 ") || cast.ends_with(" to i64"))
                .then(|| varying.collect());
        }
        let operands = it.operands();
        let varies = |it: &&str| self.definitions.contains_key(operand(it));
        let varying = Vec::from_iter(operands.iter().copied().filter(varies));
        let is_wide = |it: &&str| split(it, b' ').iter().any(|it| matches!(*it, "i64" | "ptr"));
        let is_linear = match it.opcode() {
            "getelementptr" => varying.iter().all(is_wide),
            _ if !is_wide(operands.first()?) => false,
            "add" | "sub" => true,
            "or" => operands[0].starts_with("disjoint "),
            "mul" => varying.len() < 2,
            "shl" => !varies(operands.get(1)?),
            _ => false,
        };
        is_linear.then(|| varying.into_iter().map(operand).collect())
    }

    /// Repeats a linear instruction with other operands.
    fn copy(&mut self, it: &Instruction, new: &HashMap<&str, String>) -> String {
        let operands = it.operands().join(", ");
        let words = Vec::from_iter(operands.split(' ').skip_while(|it| FLAGS.contains(it)));
        let opcode = if it.opcode() == "or" { "add" } else { it.opcode() };
        self.add(format!("{opcode} {}", rename(&words.join(" "), |it| new.get(it).cloned())))
    }

    /// What `value` would be in the next iteration.
    fn next(&mut self, value: &'b str, depth: usize) -> Option<String> {
        let Some(&definition) = self.definitions.get(value) else { return Some(value.into()) };
        if definition.opcode() == "phi" {
            let stepped = incoming(definition).into_iter().find(|it| it.1 == self.label)?.0;
            return self.step(stepped, value, DEEPEST);
        }
        let mut new = HashMap::new();
        for term in self.terms(definition)? {
            new.insert(term, self.next(term, depth.checked_sub(1)?)?);
        }
        Some(self.copy(definition, &new))
    }

    /// A copy of `value`, if that is `counter` and an amount that never changes.
    fn step(&mut self, value: &'b str, counter: &str, depth: usize) -> Option<String> {
        if value == counter {
            return Some(value.into());
        }
        let definition = *self.definitions.get(value)?;
        let [term] = self.terms(definition)?[..] else { return None };
        let adds = match definition.opcode() {
            "getelementptr" => operand(definition.operands().get(1)?) == term,
            other => matches!(other, "add" | "ptrtoint" | "inttoptr"),
        };
        let inner = self.step(adds.then_some(term)?, counter, depth.checked_sub(1)?)?;
        Some(self.copy(definition, &HashMap::from([(term, inner)])))
    }

    /// `None` if the mark must stay. The optimiser drops what has then been added in vain.
    fn check_after(&mut self, mark: &'b Instruction) -> Option<()> {
        let Access { kind, address, size } = Access::of_mark(mark)?;
        if self.definitions.contains_key(&*size) {
            return None;
        }
        let next = self.next(operand(mark.call()?.arguments.first()?), DEEPEST)?;
        let [last, next] =
            [&address, &next].map(|it| self.add(format!("ptrtoint ptr {it} to i64")));
        let (stride, prefix) = (self.add(format!("sub i64 {next}, {last}")), self.prefix.clone());
        let span = self.add(format!("mul i64 {stride}, {prefix}.before"));
        let first = self.add(format!("sub i64 {last}, {span}"));
        let first = self.add(format!("inttoptr i64 {first} to ptr"));
        self.after.push(format!(
            "call void {}(ptr {first}, i64 {size}, i64 {stride}, i64 {prefix}.count){}",
            kind.series_hook(),
            mark.location()
        ));
        Some(())
    }
}

pub fn check_after_loops(function: &mut Function) {
    (0..function.blocks.len()).for_each(|it| _ = edit_loop(function, it));
}

fn edit_loop(function: &mut Function, index: usize) -> Option<()> {
    let Block { label, instructions } = &function.blocks[index];
    let branch = instructions.last().filter(|it| it.opcode() == "br")?;
    let (back, exits): (Vec<_>, Vec<_>) = branch.labels().partition(|it| it == label);
    let (&[_], &[exit]) = (&back[..], &exits[..]) else { return None };
    let phi = instructions.first().filter(|it| it.opcode() == "phi")?;
    if !instructions.iter().all(keeps_strand) {
        return None;
    }
    let definitions = instructions.iter().filter_map(|it| Some((it.result()?, it))).collect();
    let prefix = format!("%caracal.series.{index}");
    let mut own = Loop { label, definitions, prefix: prefix.clone(), after: vec![] };
    let mut kept =
        Vec::from_iter(instructions.iter().filter(|it| own.check_after(it).is_none()).cloned());
    if kept.len() == instructions.len() {
        return None;
    }

    let starts = incoming(phi).into_iter().map(|(_, from)| match from == label {
        true => format!("[ {prefix}.count, {from} ]"),
        false => format!("[ 0, {from} ]"),
    });
    let counter = format!("{prefix}.before = phi i64 {}", Vec::from_iter(starts).join(", "));
    let redirected =
        |it: &Instruction, old: &str| rename(&it.0, |it| (it == old).then(|| prefix.clone()));
    kept.pop();
    kept.insert(0, counter.into());
    kept.extend(
        [format!("{prefix}.count = add i64 {prefix}.before, 1"), redirected(branch, exit)]
            .map(Instruction),
    );
    let after =
        own.after.into_iter().chain([format!("br label {exit}")]).map(Instruction).collect();
    let (label, exit) = (label.clone(), function.block(exit)?);
    function.blocks[index].instructions = kept;
    for it in function.blocks[exit].instructions.iter_mut().take_while(|it| it.opcode() == "phi") {
        it.0 = redirected(it, &label);
    }
    function.blocks.push(Block { label: prefix, instructions: after });
    Some(())
}
