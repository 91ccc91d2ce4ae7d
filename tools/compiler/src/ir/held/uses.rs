//! Finds the reducers that a loop's body looks up by a key that is the same in every iteration.

use super::values::{Program, Values, access, is_marker, operand};
use crate::ir::function::Position;
use crate::ir::instruction::{Instruction, rename};
use crate::ir::lookups::{OPENCILK, VIEW};
use crate::ir::module::Module;
use std::collections::BTreeSet;

/// The preludes and the headers wrap a lookup in fewer functions than this.
const MOST_WRAPPERS: usize = 6;

/// The key, the size, the identity function and the reduce function, if `call` does nothing but look
/// a view up.
pub fn lookup<'i, 'm: 'i>(
    program: &Program<'m>,
    call: &'i Instruction,
    depth: usize,
) -> Option<[&'i str; 4]> {
    let call = Some(call).filter(|it| it.opcode() == "call" && depth < MOST_WRAPPERS)?.call()?;
    let arguments = Vec::from_iter(call.arguments.iter().map(|it| operand(it)));
    if matches!(call.callee, VIEW | OPENCILK) {
        return arguments.try_into().ok();
    }
    let wrapper = program.callee(call.callee)?;
    let [block] = &program.module.functions[wrapper].blocks[..] else { return None };
    let values = program.values(wrapper);
    let is_idle = |it: &Instruction| {
        is_marker(it)
            || matches!(it.opcode(), "alloca" | "getelementptr")
            || access(it).is_some_and(|it| values.is_variable(it.1))
    };
    let rest = Vec::from_iter(block.instructions.iter().filter(|it| !is_idle(it)));
    let [inner, last] = rest[..] else { return None };
    let result = values.original(operand(last.operands().first()?));
    if last.opcode() != "ret" || inner.result() != Some(result) {
        return None;
    }
    let outside = lookup(program, inner, depth + 1)?.map(|it| {
        let it = values.original(it);
        let constant = Some(it).filter(|it| !it.starts_with('%'));
        values.parameter(it).map_or(constant, |it| arguments.get(it).copied())
    });
    Some([outside[0]?, outside[1]?, outside[2]?, outside[3]?])
}

/// A value that can be computed from a body's arguments.
#[derive(Clone, PartialEq, Default)]
pub struct Key {
    pub name: String,
    /// The instructions that compute it, by their numbers, which are in order.
    pub steps: BTreeSet<(usize, String)>,
    /// If so, it stays the same only while no pointer is stored.
    pub reads_memory: bool,
}

/// Gives equal computations the same name.
struct Keys<'v, 'm> {
    module: &'m Module,
    values: &'v Values<'m>,
    computed: Vec<String>,
}

impl<'m> Keys<'_, 'm> {
    fn of(&mut self, name: &'m str, depth: usize) -> Option<Key> {
        let name = self.values.original(name);
        let Some(definition) = self.values.definition(name) else {
            // The rest of any other constant expression has been cut off.
            let is_whole = !name.starts_with('(');
            return is_whole.then(|| Key { name: name.into(), ..Key::default() });
        };
        let reads_memory =
            access(definition).is_some_and(|it| it.0 == "ptr") && self.is_typed(definition);
        let is_arithmetic = matches!(definition.opcode(), "getelementptr" | "sext" | "zext");
        if !(reads_memory || is_arithmetic) || depth > 2 * MOST_WRAPPERS {
            return None;
        }
        let mut key = Key { reads_memory, ..Key::default() };
        let mut text = format!("{} {}", definition.opcode(), definition.operands().join(", "));
        for input in definition.names().filter(|it| self.values.definition(it).is_some()) {
            let part = self.of(input, depth + 1)?;
            text = rename(&text, |it| (it == input).then(|| part.name.clone()));
            key.steps.extend(part.steps);
            key.reads_memory |= part.reads_memory;
        }
        let number = self.computed.iter().position(|it| *it == text).unwrap_or_else(|| {
            self.computed.push(text.clone());
            self.computed.len() - 1
        });
        key.name = format!("%caracal.key.{number}");
        key.steps.insert((number, format!("{} = {text}", key.name)));
        Some(key)
    }

    /// Whether strict aliasing holds for a load, so that no store of a number changes a pointer it reads.
    fn is_typed(&self, load: &Instruction) -> bool {
        let tag = load.names().skip_while(|&it| it != "!tbaa").nth(1);
        let fields = tag.and_then(|it| self.module.node(it)?.strip_prefix("!{"));
        let of = fields.and_then(|it| self.module.node(it.split(", ").nth(1)?));
        of.is_some_and(|it| !it.contains("!\"omnipotent char\""))
    }
}

pub struct Reducer {
    pub key: Key,
    pub size: usize,
    pub identity: String,
    pub reduce: String,
    pub lookups: Vec<Position>,
}

impl Reducer {
    /// The call that gives the view, where the key has this name.
    pub fn lookup_of(&self, key: &str) -> String {
        let Reducer { size, identity, reduce, .. } = self;
        format!("call nonnull ptr {VIEW}(ptr {key}, i64 {size}, ptr {identity}, ptr {reduce})")
    }
}

pub fn reducers(program: &Program, body: usize) -> Vec<Reducer> {
    let mut keys = Keys { module: program.module, values: program.values(body), computed: vec![] };
    let mut all = Vec::<Reducer>::new();
    for (position, it) in program.module.functions[body].instructions() {
        let Some([key, size, identity, reduce]) = lookup(program, it, 0) else { continue };
        let (Some(key), Ok(size)) = (keys.of(key, 0), size.parse()) else { continue };
        let are_named = identity.starts_with('@') && reduce.starts_with('@');
        if !are_named || size == 0 || it.result().is_none() {
            continue;
        }
        let is_same = |it: &&mut Reducer| {
            it.key == key && (it.size, &*it.identity, &*it.reduce) == (size, identity, reduce)
        };
        if let Some(known) = all.iter_mut().find(is_same) {
            known.lookups.push(position);
        } else {
            let (identity, reduce) = (identity.into(), reduce.into());
            all.push(Reducer { key, size, identity, reduce, lookups: vec![position] });
        }
    }
    all
}
