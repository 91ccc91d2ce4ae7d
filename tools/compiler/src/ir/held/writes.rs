//! What a function and its callees may do, where all of their code is known.

use super::values::{Program, access, is_marker, operand};
use crate::ir::function::Position;
use crate::ir::instruction::Instruction;
use crate::ir::light_loops::is_failed_check;
use crate::ir::lookups::{OPENCILK, VIEW};
use std::collections::{BTreeSet, HashMap};

/// The C library's, which write only `errno`.
const MATHEMATICS: &str = "acos asin atan atan2 cbrt cos cosh erf exp exp2 expm1 fmod hypot log log10 log1p \
                           log2 pow sin sinh sqrt tan tanh";

fn is_mathematics(callee: &str) -> bool {
    let mut suffixes =
        MATHEMATICS.split(' ').filter_map(|it| callee.strip_prefix('@')?.strip_prefix(it));
    suffixes.any(|it| matches!(it, "" | "f" | "l"))
}

#[derive(Clone, Default)]
pub struct Effects {
    /// The parameters through which it writes.
    pub written: BTreeSet<usize>,
    /// It writes to more than those and its own variables, or it synchronises.
    pub writes_elsewhere: bool,
    /// It has a fence, or an atomic or volatile access.
    pub synchronises: bool,
    /// It may report a failed check, or call a function that is declared only to read. Either can run
    /// code that reads a global.
    pub calls_out: bool,
    pub callees: BTreeSet<usize>,
}

pub struct Writes<'p, 'm> {
    program: &'p Program<'m>,
    known: HashMap<usize, Option<Effects>>,
}

impl<'p, 'm> Writes<'p, 'm> {
    pub fn new(program: &'p Program<'m>) -> Self {
        Writes { program, known: HashMap::new() }
    }

    /// `None` if it may run unknown code, or is recursive. Every spawn and registration is unknown code.
    fn of(&mut self, function: usize) -> Option<Effects> {
        if let Some(known) = self.known.get(&function) {
            return known.clone();
        }
        self.known.insert(function, None);
        let effects = self.without(function, &[]);
        self.known.insert(function, effects.clone());
        effects
    }

    /// The same, but for some of its instructions.
    pub fn without(&mut self, function: usize, ignored: &[Position]) -> Option<Effects> {
        let (mut effects, values) = (Effects::default(), self.program.values(function));
        for (position, it) in self.program.module.functions[function].instructions() {
            if is_marker(it) || ignored.contains(&position) {
                continue;
            }
            for address in self.addresses(it, &mut effects)? {
                let base = values.base(address);
                match values.parameter(base) {
                    Some(parameter) => _ = effects.written.insert(parameter),
                    None => effects.writes_elsewhere |= !values.is_alloca(base),
                }
            }
        }
        effects.writes_elsewhere |= effects.synchronises;
        Some(effects)
    }

    /// Gives those that an instruction writes through, and adds what else it does to `effects`.
    fn addresses(&mut self, it: &'m Instruction, effects: &mut Effects) -> Option<Vec<&'m str>> {
        match (it.opcode(), access(it)) {
            ("call" | "invoke" | "callbr", _) => return self.call(it, effects),
            ("store", Some((_, address))) => return Some(vec![address]),
            ("load" | "store" | "atomicrmw" | "cmpxchg" | "fence" | "va_arg", None) => {
                effects.synchronises = true
            }
            _ => {}
        }
        Some(vec![])
    }

    fn call(&mut self, it: &'m Instruction, effects: &mut Effects) -> Option<Vec<&'m str>> {
        let (call, module) = (it.call()?, self.program.module);
        let argument = |index: usize| call.arguments.get(index).map(|it| operand(it));
        let promises = module.declarations.get(call.callee).map(|it| module.attributes_in(it));
        let promises = |name: &str| promises.is_some_and(|all| all.iter().any(|it| it == name));
        if is_failed_check(call.callee) || promises("memory(read)") {
            effects.calls_out = true;
            return Some(vec![]);
        } else if promises("memory(none)") && promises("nounwind")
            || call.callee == "@llvm.assume"
            || is_mathematics(call.callee) && promises("nounwind")
        {
            return Some(vec![]);
        } else if is_block_copy(call.callee) {
            effects.synchronises |= argument(3) != Some("false");
            return Some(vec![argument(0)?]);
        }
        // A lookup may call the identity function.
        let is_lookup = matches!(call.callee, VIEW | OPENCILK);
        let callee = self.program.callee(if is_lookup { argument(2)? } else { call.callee })?;
        let inner = self.of(callee)?;
        effects.writes_elsewhere |= inner.writes_elsewhere || is_lookup;
        effects.synchronises |= inner.synchronises;
        effects.calls_out |= inner.calls_out;
        effects.callees.extend(inner.callees.into_iter().chain([callee]));
        inner.written.into_iter().map(argument).collect()
    }
}

pub fn is_block_copy(callee: &str) -> bool {
    ["@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset."].iter().any(|it| callee.starts_with(it))
}
