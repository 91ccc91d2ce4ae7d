//! Finds the memory on which no two strands can race: constants, and locals whose address goes nowhere.

use super::access::{Access, operand};
use crate::ir::function::{Function, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::{Instruction, names, split};
use crate::ir::module::{Module, global_name};
use std::collections::{HashMap, HashSet};

/// The names of the module's constants and functions.
pub fn constants(module: &Module) -> HashSet<String> {
    let is_constant = |it: &&String| it.starts_with('@') && split(it, b' ').contains(&"constant");
    let variables = module.globals.iter().filter(is_constant).filter_map(|it| global_name(it));
    let functions = module.functions.iter().map(|it| &it.name).chain(module.declarations.keys());
    variables.map(String::from).chain(functions.cloned()).collect()
}

pub struct Objects<'m> {
    constants: &'m HashSet<String>,
    /// What each `getelementptr` starts from.
    bases: HashMap<String, String>,
    private: HashSet<String>,
}

impl<'m> Objects<'m> {
    pub fn of(function: &Function, constants: &'m HashSet<String>) -> Self {
        let all = || function.instructions().map(|it| it.1);
        let base =
            |it: &Instruction| Some((it.result()?.into(), operand(it.operands().get(1)?).into()));
        let bases = all().filter(|it| it.opcode() == "getelementptr").filter_map(base).collect();
        let mut own = Objects { constants, bases, private: HashSet::new() };
        let mut private = HashSet::<&str>::from_iter(
            all().filter(|it| it.opcode() == "alloca").filter_map(Instruction::result),
        );
        all().flat_map(leaked).for_each(|it| _ = private.remove(own.base(it)));
        own.private = private.into_iter().map(String::from).collect();
        own
    }

    fn base<'a>(&'a self, address: &'a str) -> &'a str {
        // In code that cannot be reached, a value may depend on itself.
        let chain = std::iter::successors(Some(address), |it| self.bases.get(*it).map(|it| &**it));
        let last = chain.take(self.bases.len() + 1).last().unwrap_or(address);
        if last.starts_with("getelementptr") { global_name(last).unwrap_or(last) } else { last }
    }

    pub fn can_race(&self, address: &str) -> bool {
        let base = self.base(address);
        !self.private.contains(base) && !self.constants.contains(base) && base != "null"
    }
}

/// The values with which an instruction does more than to read or write where they point.
fn leaked(instruction: &Instruction) -> Vec<&str> {
    let is_harmless = || {
        is_debug_record(instruction)
            || is_lifetime_marker(instruction)
            || Access::of_mark(instruction).is_some()
            || instruction.call().is_some_and(|it| it.callee.starts_with("@llvm.mem"))
    };
    match instruction.opcode() {
        "load" | "getelementptr" | "icmp" => vec![],
        "store" => {
            let stored = instruction.operands().first().copied().unwrap_or_default();
            names(stored).map(|it| &stored[it]).collect()
        }
        _ if is_harmless() => vec![],
        _ => instruction.names().collect(),
    }
}
