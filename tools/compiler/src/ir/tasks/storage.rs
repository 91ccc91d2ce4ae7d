//! Decides which of a function's variables and temporaries go with a task, and which values cross
//! its ends.

use super::extent::{Extent, Found};
use super::names::{GOTO_SLOT, first_variable};
use crate::ir::function::{Function, Position, alloca_count, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::{Instruction, split, value};
use crate::markers::{Site, Task};
use std::collections::{BTreeSet, HashMap, HashSet};

/// clang shares these among all of a function's statements, but no value in them crosses a task's ends.
const SLOTS: [&str; 3] = ["%exn.slot", "%ehselector.slot", GOTO_SLOT];
/// Nor in this one, except where a jump leaves a scope.
const JUMP_SLOT: &str = "%cleanup.dest.slot";

/// A function's values.
pub struct Values<'f> {
    function: &'f Function,
    definitions: HashMap<&'f str, Position>,
    parameters: HashMap<&'f str, &'f str>,
    /// For each value, the task that uses it, if one does and nothing else does.
    users: HashMap<&'f str, Option<usize>>,
    /// Those that code outside the tasks really uses, unlike a marker of their lifetime.
    needed: HashSet<&'f str>,
    /// Those that are used where the block that defines them is not.
    crossing: HashSet<&'f str>,
}

#[derive(Default)]
pub struct Storage {
    /// The allocas that the task gets, as instructions.
    pub own: Vec<Instruction>,
    /// The names of those that the parent loses.
    pub moved: Vec<String>,
    /// The allocas that were made for the task's code, whoever has them.
    pub made: HashSet<String>,
    /// The parent's values that the task uses, and the task's that the parent uses.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The parent must wait for it.
    pub is_serial: bool,
}

fn is_real(instruction: &&Instruction) -> bool {
    !is_debug_record(instruction)
}

impl<'f> Values<'f> {
    pub fn new(function: &'f Function, found: &Found) -> Self {
        let definitions = function.instructions().filter_map(|(at, it)| Some((it.result()?, at)));
        let definitions: HashMap<_, Position> = definitions.collect();
        let parameters = function.parameters.iter().map(|it| (value(it), it.as_str()));
        let (mut users, mut needed, mut crossing) =
            (HashMap::new(), HashSet::new(), HashSet::new());
        let tasks = found.tasks.values().map(|it| (Some(it.site), &it.blocks));
        for (user, blocks) in tasks.chain([(None, &found.own)]) {
            for it in
                blocks.iter().flat_map(|&it| &function.blocks[it].instructions).filter(is_real)
            {
                for name in it.names().filter(|it| it.starts_with('%')) {
                    users
                        .entry(name)
                        .and_modify(|known| *known = user.filter(|_| *known == user))
                        .or_insert(user);
                    needed.extend((user.is_none() && !is_lifetime_marker(it)).then_some(name));
                    let is_foreign = definitions
                        .get(name)
                        .is_some_and(|it| blocks.binary_search(&it.0).is_err());
                    crossing.extend(is_foreign.then_some(name));
                }
            }
        }
        Values { function, definitions, parameters: parameters.collect(), users, needed, crossing }
    }

    pub fn definition(&self, name: &str) -> Option<&'f Instruction> {
        Some(self.function.at(*self.definitions.get(name)?))
    }

    /// Where it is among the allocas of a fixed size at the function's start, which are in the source's order.
    fn rank(&self, name: &str) -> Option<usize> {
        let &(block, i) = self.definitions.get(name)?;
        let it = self.function.at((block, i));
        (block == 0 && it.opcode() == "alloca" && alloca_count(it).is_none()).then_some(i)
    }

    pub fn type_of(&self, name: &str) -> Option<String> {
        match self.parameters.get(name) {
            Some(parameter) => Some(crate::ir::instruction::type_of(parameter).into()),
            None => self.definition(name)?.result_type(),
        }
    }

    /// `runs_beside_itself` says whether the task can start again before a sync.
    pub fn storage(
        &self,
        extent: &Extent,
        site: &Site,
        runs_beside_itself: impl FnOnce() -> bool,
    ) -> Storage {
        let code = || extent.blocks.iter().flat_map(|&it| &self.function.blocks[it].instructions);
        let first = self.rank(&first_variable(extent.site)).unwrap_or(usize::MAX);
        let (mut used, mut ended, mut leaked) = (BTreeSet::new(), HashSet::new(), HashSet::new());
        for it in code() {
            for name in it
                .names()
                .filter(|it| self.definitions.contains_key(it) || self.parameters.contains_key(it))
            {
                let is_made = self.rank(name).is_some_and(|it| it > first);
                if is_made || is_real(&it) && !is_lifetime_marker(it) {
                    used.insert((self.definitions.get(name).copied(), name));
                }
                ended.extend(it.0.contains("@llvm.lifetime.end").then_some(name));
                leaked.extend(leaks(it, name).then_some(name));
            }
        }
        let (mut storage, mut lasting) = (Storage::default(), vec![]);
        for (position, name) in used {
            if position.is_some_and(|it| extent.blocks.binary_search(&it.0).is_ok()) {
                continue;
            }
            if name == JUMP_SLOT && site.task != Task::Scope {
                storage.own.push(format!("{JUMP_SLOT} = alloca i32").into());
                continue;
            }
            let is_made = self.rank(name).is_some_and(|it| it > first) && name != JUMP_SLOT;
            let is_private = self.users.get(name).is_none_or(|&it| it == Some(extent.site));
            if SLOTS.contains(&name) {
                storage.own.extend(self.definition(name).cloned());
                continue;
            }
            storage.made.extend(is_made.then(|| name.to_owned()));
            if !is_made || !is_private {
                // An element's temporaries are destroyed with the others, after the last element.
                let is_temporary = is_made && site.task == Task::Element;
                storage.is_serial |= is_temporary && self.needed.contains(name);
                storage.inputs.push(name.into());
            } else if leaked.contains(name) && may_last(name, site.task, ended.contains(name)) {
                lasting.push(name);
            } else {
                storage.moved.push(name.into());
            }
        }
        // What lasts to the end of its block is the parent's. But each of a loop's children needs its
        // own, and then the parent cannot use it, unless it syncs in that block.
        let is_repeated = !lasting.is_empty() && runs_beside_itself();
        storage.is_serial |= is_repeated && site.precedes_sync;
        let home = if is_repeated && !site.precedes_sync {
            &mut storage.moved
        } else {
            &mut storage.inputs
        };
        home.extend(lasting.into_iter().map(String::from));
        storage.moved.sort_by_key(|it| self.rank(it));
        storage.own.extend(storage.moved.iter().filter_map(|it| self.definition(it).cloned()));

        let results = code().filter_map(Instruction::result).filter(|_| {
            matches!(site.task, Task::Declaration(_) | Task::List { .. } | Task::Element)
        });
        storage.outputs.extend(results.filter(|it| self.crossing.contains(it)).map(String::from));
        // A declaration's are the bounds of its type, which come before its initializer.
        storage.is_serial |= site.task == Task::Element && !storage.outputs.is_empty();
        storage
    }
}

/// Whether something of this name may be used after the statement or declaration that made it.
fn may_last(name: &str, task: Task, has_ended: bool) -> bool {
    match task {
        Task::Expression(_) => name.starts_with("%.compoundliteral"),
        Task::Declaration(_) | Task::List { .. } | Task::Element => {
            name.starts_with("%.compoundliteral") || !has_ended && !name.starts_with("%agg.tmp")
        }
        _ => false,
    }
}

/// Whether the instruction does more with an address than to read or write there.
pub fn leaks(instruction: &Instruction, address: &str) -> bool {
    match instruction.opcode() {
        "load" => false,
        "store" => {
            instruction.operands().first().is_some_and(|it| split(it, b' ').contains(&address))
        }
        _ => !is_debug_record(instruction) && !is_lifetime_marker(instruction),
    }
}
