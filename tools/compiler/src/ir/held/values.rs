//! Sees through the variables in which unoptimised code keeps its values.

use crate::ir::call_graph;
use crate::ir::function::{Function, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::{Instruction, names, type_of, value};
use crate::ir::module::Module;
use std::cell::OnceCell;
use std::collections::HashMap;

/// A module, whose functions are read as they are needed.
pub struct Program<'m> {
    pub module: &'m Module,
    are_exact: Vec<bool>,
    values: Vec<OnceCell<Values<'m>>>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module) -> Self {
        let values = module.functions.iter().map(|_| OnceCell::new()).collect();
        Program { module, are_exact: call_graph::are_exact(module), values }
    }

    pub fn values(&self, function: usize) -> &Values<'m> {
        self.values[function].get_or_init(|| Values::new(&self.module.functions[function]))
    }

    /// The function that a call of `name` is sure to run.
    pub fn callee(&self, name: &str) -> Option<usize> {
        self.module.find(name).filter(|&it| self.are_exact[it])
    }
}

pub struct Values<'f> {
    pub parameters: Vec<&'f str>,
    definitions: HashMap<&'f str, &'f Instruction>,
    uses: HashMap<&'f str, Vec<&'f Instruction>>,
    /// The allocas whose addresses go nowhere, each with its value if only one is stored.
    variables: HashMap<&'f str, Option<&'f str>>,
}

impl<'f> Values<'f> {
    pub fn new(function: &'f Function) -> Self {
        let (mut definitions, mut uses) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (_, it) in function.instructions().filter(|it| !is_marker(it.1)) {
            definitions.extend(it.result().map(|name| (name, it)));
            it.names().for_each(|name| uses.entry(name).or_default().push(it));
        }
        let parameters = function.parameters.iter().map(|it| value(it)).collect();
        let mut values = Values { parameters, definitions, uses, variables: HashMap::new() };
        let names = values.definitions.keys().copied();
        let variables = names.filter(|it| values.is_alloca(it) && values.accessed_as(it).is_some());
        values.variables = variables.map(|it| (it, values.only_stored(it))).collect();
        values
    }

    fn only_stored(&self, variable: &str) -> Option<&'f str> {
        let mut stores = self.uses(variable).iter().filter(|it| it.opcode() == "store");
        let only = stores.next().filter(|_| stores.next().is_none())?;
        Some(operand(access(only)?.0))
    }

    pub fn definition(&self, name: &str) -> Option<&'f Instruction> {
        self.definitions.get(name).copied()
    }

    pub fn uses(&self, name: &str) -> &[&'f Instruction] {
        self.uses.get(name).map_or(&[], |it| it)
    }

    pub fn parameter(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|&it| it == name)
    }

    pub fn is_alloca(&self, name: &str) -> bool {
        self.definition(name).is_some_and(|it| it.opcode() == "alloca")
    }

    /// Whether `address` is only loaded from and stored to, always as one type, which this gives.
    pub fn accessed_as(&self, address: &str) -> Option<&'f str> {
        let mut types = self.uses(address).iter().map(|it| {
            let (data, place) = access(it)?;
            (place == address && !has_name(data, address)).then(|| type_of(data))
        });
        let first = types.next()??;
        types.all(|it| it == Some(first)).then_some(first)
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// The earliest value that `name` is a copy of.
    pub fn original(&self, name: &'f str) -> &'f str {
        // `T x = x;` has none.
        let copies = std::iter::successors(Some(name), |it| self.copied(it));
        copies.take(self.definitions.len() + 1).last().unwrap_or(name)
    }

    fn copied(&self, name: &str) -> Option<&'f str> {
        let definition = self.definition(name)?;
        let operands = definition.operands();
        match definition.opcode() {
            "getelementptr" if operands.iter().skip(2).all(|it| value(it) == "0") => {
                Some(operand(operands.get(1)?))
            }
            "load" => *self.variables.get(access(definition)?.1)?,
            _ => None,
        }
    }

    /// What an address has been computed from.
    pub fn base(&self, address: &'f str) -> &'f str {
        let bases = std::iter::successors(Some(self.original(address)), |it| {
            let offset = self.definition(it).filter(|it| it.opcode() == "getelementptr")?;
            Some(self.original(operand(offset.operands().get(1)?)))
        });
        bases.take(self.definitions.len() + 1).last().unwrap_or(address)
    }
}

/// The function that a task was written in, whose name its own extends.
pub fn parent(module: &Module, task: usize) -> Option<usize> {
    let (parent, rest) = module.functions[task].name.rsplit_once(".cilk_")?;
    let quote = if rest.ends_with('"') { "\"" } else { "" };
    module.find(&format!("{parent}{quote}"))
}

pub fn is_marker(instruction: &Instruction) -> bool {
    is_debug_record(instruction) || is_lifetime_marker(instruction)
}

/// For a `getelementptr`.
pub fn has_constant_indices(instruction: &Instruction) -> bool {
    instruction.operands().iter().skip(2).all(|it| !value(it).starts_with('%'))
}

pub fn has_name(text: &str, name: &str) -> bool {
    names(text).any(|it| text[it] == *name)
}

/// Like [`value`], but a constant expression stays whole.
pub fn operand(text: &str) -> &str {
    let whole = text.find("getelementptr ").into_iter().chain(text.find("inttoptr ")).min();
    whole.map_or_else(|| value(text), |at| &text[at..])
}

/// For a load or a store that is neither volatile nor atomic: its first operand, and its address.
pub fn access(instruction: &Instruction) -> Option<(&str, &str)> {
    if !matches!(instruction.opcode(), "load" | "store") {
        return None;
    }
    let [data, address, ..] = instruction.operands()[..] else { return None };
    (!matches!(type_of(data), "volatile" | "atomic")).then(|| (data, operand(address)))
}
