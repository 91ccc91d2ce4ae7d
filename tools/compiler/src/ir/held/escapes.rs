//! Whether a loop's body can reach a reducer's views only by its own lookups.
//!
//! The address of the reducer is followed through the module, and with it that of every view. It must
//! never be stored, compared or passed to unknown code, and must enter the body by one name.
//!
//! Another strand can reach the leftmost view with no lookup, by a cast. So a local is private only if
//! tasks do nothing but look it up, and its owner waits for the loop. A global is private only if the body
//! does not synchronise, since another thread's write would then race with the body's first use.

use super::uses::{Reducer, lookup};
use super::values::{Program, access, has_name, operand, parent};
use super::writes::{Effects, is_block_copy};
use crate::ir::instruction::{Instruction, split};
use crate::ir::lookups::{OPENCILK, VIEW};
use crate::ir::module::global_name;
use std::collections::{HashMap, HashSet};

/// `effects` are the body's.
pub fn is_private(
    program: &Program,
    body: usize,
    reducer: &Reducer,
    effects: Option<&Effects>,
) -> bool {
    let (module, key) = (program.module, &*reducer.key.name);
    let is_lookup = |&it: &&Instruction| {
        reducer.lookups.iter().any(|&at| std::ptr::eq(module.functions[body].at(at), it))
    };
    let uses = program.values(body).uses(key);
    if uses.len() != reducer.lookups.len() || !uses.iter().all(is_lookup) {
        return false;
    }
    let mut walk = Walk { program, body, key, known: HashMap::new() };
    if key.starts_with('%') {
        let is_awaited = |&owner: &usize| {
            let spawns = |it: usize| module.functions[it].name.matches(".cilk_spawn.").count();
            spawns(owner) == spawns(body)
        };
        let owner = owner(program, body, key).filter(is_awaited);
        return owner.is_some_and(|it| walk.follow(it, key) == Some(false));
    }
    let mut lines = module.globals.iter().filter(|it| it.contains(key) && has_name(it, key));
    let is_internal = |line: &String| {
        let words = split(line, b' ');
        global_name(line) == Some(key)
            && matches!(words[..], [_, "=", "internal", "global", ..])
            && line.matches('@').count() == 1
            && !words.contains(&"section")
    };
    let (Some(effects), true, None) =
        (effects, lines.next().is_some_and(is_internal), lines.next())
    else {
        return false;
    };
    let mut users = (0..module.functions.len()).filter(|&it| {
        module.functions[it].mentions(key) && !program.values(it).uses(key).is_empty()
    });
    !effects.synchronises
        && users.all(|it| !effects.callees.contains(&it) && walk.follow(it, key) == Some(false))
}

/// The function that has the variable which a task knows as `name`.
fn owner(program: &Program, task: usize, name: &str) -> Option<usize> {
    if program.values(task).is_alloca(name) {
        return Some(task);
    }
    program.values(task).parameter(name)?;
    owner(program, parent(program.module, task)?, name)
}

struct Walk<'p, 'm> {
    program: &'p Program<'m>,
    body: usize,
    key: &'p str,
    known: HashMap<(usize, String), bool>,
}

impl<'m> Walk<'_, 'm> {
    /// Whether the function may return an address that is derived from `start`. `None` if one escapes.
    fn follow(&mut self, function: usize, start: &str) -> Option<bool> {
        if function == self.body && start != self.key || self.may_skip_lookup(function, start) {
            return None;
        } else if let Some(&returns) = self.known.get(&(function, start.into())) {
            return Some(returns);
        }
        self.known.insert((function, start.into()), true);
        // A function that can start the loop might use a kept address while the loop runs.
        let may_keep = function == self.body || !self.is_named_in(function, start);
        let values = self.program.values(function);
        let (mut queue, mut seen, mut returns) = (vec![start], HashSet::new(), false);
        while let Some(name) = queue.pop() {
            if !seen.insert(name) {
                continue;
            }
            for &it in values.uses(name) {
                match (it.opcode(), access(it)) {
                    _ if it.0.contains("ptrtoint ") => return None,
                    (_, Some((data, _))) if !has_name(data, name) => {}
                    (_, Some((_, to))) if may_keep && values.is_variable(to) => {
                        queue.extend(values.uses(to).iter().filter_map(|it| it.result()))
                    }
                    (_, Some((_, to))) => self.store(function, name, to)?,
                    ("getelementptr" | "phi" | "select" | "bitcast", _) => {
                        queue.extend(it.result())
                    }
                    ("icmp", _) if it.operands().last() == Some(&"null") => {}
                    ("ret", _) => returns = true,
                    _ if self.call(it, name)? => queue.extend(it.result()),
                    _ => {}
                }
            }
        }
        self.known.insert((function, start.into()), returns);
        Some(returns)
    }

    /// Whether the function is a task that may use a local reducer's address with no lookup.
    fn may_skip_lookup(&self, function: usize, name: &str) -> bool {
        let values = self.program.values(function);
        let is_task = |name: &str| name.contains(".cilk_");
        let is_lookup_or_task = |&it: &&'m Instruction| {
            lookup(self.program, it, 0).is_some_and(|it| it[0] == name)
                || access(it).is_some_and(|it| it.1.starts_with("%caracal.pack."))
                || it.call().is_some_and(|it| is_task(it.callee))
        };
        self.key.starts_with('%')
            && is_task(&self.program.module.functions[function].name)
            && values.parameter(name).is_some()
            && !(self.is_named_in(function, name)
                && values.uses(name).iter().all(is_lookup_or_task))
    }

    /// Whether `name` is the reducer's own, and not that of a callee's parameter.
    fn is_named_in(&self, function: usize, name: &str) -> bool {
        let owner = |function| owner(self.program, function, name);
        name == self.key && (name.starts_with('@') || owner(function) == owner(self.body))
    }

    /// Only the compiler's own stores of an address can be followed.
    fn store(&mut self, function: usize, name: &str, to: &str) -> Option<()> {
        if let Some(slot) = to.strip_prefix("%caracal.pack.of.") {
            let task = slot.split_once('.')?.0.parse().ok()?;
            self.program.values(task).parameter(name)?;
            return self.follow(task, name).map(drop);
        }
        // An exposed spawn passes its task what the hidden one beside it does.
        let is_spawn = to.starts_with("%caracal.pack.");
        let place = self.program.values(function).definition(to)?;
        let is_registration = has_name(&place.0, "%struct.__caracal_object");
        (is_spawn || is_registration).then_some(())
    }

    /// Whether the result is derived from `name`.
    fn call(&mut self, it: &Instruction, name: &str) -> Option<bool> {
        let call = it.call()?;
        let argument = |index: usize| call.arguments.get(index).map(|it| operand(it));
        let is_registration = call.callee.starts_with("@_ZNK9__caracal8reducers9__reducerI")
            && call.callee.trim_end_matches('"').ends_with("10__registerEv");
        match call.callee {
            VIEW | OPENCILK | "@__cilkrts_reducer_register_64" => {
                for (callback, view) in [(2, 0), (3, 0), (3, 1)] {
                    self.pass(argument(callback)?, view)?;
                }
                Some(true)
            }
            "@__cxa_atexit" => self.pass(argument(0)?, 0).map(|_| false),
            "@__caracal_step_unregister"
            | "@__cilkrts_reducer_unregister"
            | "@caracal_rt_close" => Some(false),
            _ if is_registration => Some(false),
            copy if is_block_copy(copy) => (argument(3)? == "false").then_some(false),
            callee => {
                self.program.callee(callee)?;
                let mut passed =
                    call.arguments.iter().enumerate().filter(|it| has_name(it.1, name));
                passed.try_fold(false, |returns, it| Some(self.pass(callee, it.0)? || returns))
            }
        }
    }

    fn pass(&mut self, callee: &str, index: usize) -> Option<bool> {
        let callee = self.program.callee(callee)?;
        let is_assembly = self.program.module.has_attribute(callee, "naked");
        let parameter = self.program.values(callee).parameters.get(index);
        self.follow(callee, parameter.filter(|it| it.starts_with('%') && !is_assembly)?)
    }
}
