//! Decides which of its parent's variables a task can have by value.
//!
//! A variable that a task has by address stays in memory, and any store may seem to change it, so
//! loops do not vectorise. A scalar can be copied if its address goes nowhere, the task never writes
//! it, and no other strand can write it meanwhile without a race. That takes a lock or an atomic on
//! both sides, for which any call may stand. In code that is checked for races, it must not be written
//! meanwhile at all.

use super::extent::{Extent, Found};
use super::graph::reached;
use super::storage::{Values, leaks};
use crate::ir::function::{Function, is_debug_record};
use crate::ir::instruction::{Instruction, type_of, value};
use crate::markers::{Position, Site, Task};
use std::collections::{HashMap, HashSet};

/// A variable whose address goes only to tasks.
#[derive(Clone)]
pub struct Scalar {
    /// What follows `alloca`.
    pub allocation: String,
    /// A strand outside this function may write it while the function runs.
    pub is_contended: bool,
}

impl Scalar {
    pub fn of(&self) -> &str {
        self.allocation.split(',').next().unwrap_or_default()
    }
}

pub enum Capture {
    Address(Option<Scalar>),
    Copy(Scalar),
    Constant(Scalar, String),
}

#[derive(Clone, Copy, PartialEq)]
enum Event<'f> {
    Reads(&'f str),
    Writes(&'f str),
    /// Its lifetime starts again.
    Renews(&'f str),
    /// It may take or release a lock.
    MayLock,
    Syncs,
}

struct Variable<'f> {
    scalar: Scalar,
    /// What is stored each time, with the task that stores it.
    writes: Vec<(&'f str, Option<usize>)>,
    is_local: bool,
}

pub struct Captures<'f> {
    function: &'f Function,
    found: &'f Found,
    sites: &'f [Site],
    variables: HashMap<&'f str, Variable<'f>>,
    /// By block.
    events: Vec<Vec<Event<'f>>>,
    successors: Vec<Vec<usize>>,
    pub keeps_races: bool,
}

/// What a parent may do between a spawn and the next sync.
#[derive(Default)]
pub struct Continuation<'f> {
    /// What it writes before anything that may take a lock, and after.
    early: HashSet<&'f str>,
    late: HashSet<&'f str>,
    renewed: HashSet<&'f str>,
    pub spawns_again: bool,
}

fn is_scalar(of: &str) -> bool {
    matches!(of, "ptr" | "float" | "double" | "i8" | "i16" | "i32" | "i64" | "i128")
}

fn is_plain(access: &Instruction) -> bool {
    !matches!(access.operands().first().map(|it| type_of(it)), Some("volatile" | "atomic"))
}

fn event(instruction: &Instruction) -> Option<Event<'_>> {
    let address = || instruction.operands().get(1).map(|it| value(it));
    match instruction.opcode() {
        "load" if is_plain(instruction) => address().map(Event::Reads),
        "store" if is_plain(instruction) => address().map(Event::Writes),
        "load" | "store" | "atomicrmw" | "cmpxchg" | "fence" | "callbr" => Some(Event::MayLock),
        "call" | "invoke" if !is_debug_record(instruction) => {
            let Some(call) = instruction.call() else { return Some(Event::MayLock) };
            match call.callee {
                "@__caracal_sync" | "@__caracal_sync_guard" => Some(Event::Syncs),
                it if it.starts_with("@llvm.lifetime.start") => {
                    Some(Event::Renews(value(call.arguments.last()?)))
                }
                it if it.starts_with("@llvm.") || it.starts_with("@__caracal_") => None,
                _ => Some(Event::MayLock),
            }
        }
        _ => None,
    }
}

impl<'f> Captures<'f> {
    /// `inherited` has those of the function's parameters that are the addresses of scalars.
    pub fn new(
        function: &'f Function,
        found: &'f Found,
        sites: &'f [Site],
        values: &Values,
        inherited: &'f HashMap<String, Scalar>,
    ) -> Self {
        let local =
            function.blocks[0].instructions.iter().filter_map(|it| match it.operands()[..] {
                [of, alignment]
                    if it.opcode() == "alloca"
                        && is_scalar(of)
                        && alignment.starts_with("align") =>
                {
                    Some((
                        it.result()?,
                        Scalar { allocation: format!("{of}, {alignment}"), is_contended: false },
                    ))
                }
                _ => None,
            });
        let all = local.chain(inherited.iter().map(|(name, it)| (name.as_str(), it.clone())));
        let new = |(name, scalar)| {
            (name, Variable { scalar, writes: vec![], is_local: values.definition(name).is_some() })
        };
        let mut variables = HashMap::from_iter(all.map(new));
        let tasks = found.tasks.values().map(|it| (Some(it.site), &it.blocks));
        for (task, blocks) in tasks.chain([(None, &found.own)]) {
            for it in blocks.iter().flat_map(|&it| &function.blocks[it].instructions) {
                for name in it.names() {
                    let Some(variable) = variables.get_mut(name) else { continue };
                    if leaks(it, name) || !is_plain(it) {
                        variables.remove(name);
                    } else if it.opcode() == "store" {
                        variable.writes.push((it.operands()[0], task));
                    }
                }
            }
        }
        let matters = |it: &Event| match it {
            Event::Reads(name) | Event::Writes(name) | Event::Renews(name) => {
                variables.contains_key(name)
            }
            _ => true,
        };
        let events = function
            .blocks
            .iter()
            .map(|it| it.instructions.iter().filter_map(event).filter(matters).collect());
        let successors = (0..function.blocks.len()).map(|it| found.graph.successors(function, it));
        let (events, successors) = (events.collect(), successors.collect());
        Captures { function, found, sites, variables, events, successors, keeps_races: false }
    }

    /// How the task gets each of the values that it uses.
    pub fn choose(&self, extent: &Extent, inputs: &[String]) -> Vec<Capture> {
        let (task, mut continuation) = (self.sites[extent.site].task, None);
        let (first_reads, late_reads) = self.reads(extent);
        // The others read nothing once their parent can go on.
        let overlaps_parent = match task {
            Task::Expression(position) | Task::Declaration(position) => {
                position >= Position::Inside
            }
            other => other == Task::Statement,
        };
        let choose = |name: &String| {
            let Some(variable) = self.variables.get(&**name) else { return Capture::Address(None) };
            let mut scalar = variable.scalar.clone();
            let mut writers = variable.writes.iter().filter_map(|it| it.1);
            let is_written = writers.clone().any(|it| it == extent.site);
            let has_rival = writers.any(|it| it != extent.site && self.sites[it].task.is_spawn());
            scalar.is_contended |= has_rival || is_written && task == Task::Loop;
            // If each piece of a loop reads it with no lock, any other strand's write would be a race.
            let is_read_first = first_reads.contains(&**name);
            let may_wait = late_reads.contains(&**name) && !(is_read_first && task == Task::Loop);
            if !scalar.is_contended && overlaps_parent && (may_wait || is_written) {
                let after = continuation.get_or_insert_with(|| self.continuation(extent));
                let is_early = after.early.contains(&**name);
                let is_counter = after.spawns_again && (is_early || is_read_first);
                let is_changed = after.late.contains(&**name) || is_early && !is_read_first;
                scalar.is_contended = is_changed && !is_counter && !after.renewed.contains(&**name);
            }
            if self.keeps_races && overlaps_parent {
                let after = continuation.get_or_insert_with(|| self.continuation(extent));
                scalar.is_contended |=
                    after.early.contains(&**name) || after.late.contains(&**name);
            }
            match variable.writes[..] {
                _ if is_written || (may_wait || self.keeps_races) && scalar.is_contended => {
                    Capture::Address(Some(scalar))
                }
                [(stored, None)]
                    if variable.is_local
                        && type_of(stored) == scalar.of()
                        && value(stored).parse::<i128>().is_ok() =>
                {
                    Capture::Constant(scalar, stored.into())
                }
                _ => Capture::Copy(scalar),
            }
        };
        inputs.iter().map(choose).collect()
    }

    /// What the task surely reads before it can have taken a lock, and what it may read after.
    fn reads(&self, extent: &Extent) -> (HashSet<&'f str>, HashSet<&'f str>) {
        let is_own = |it: &usize| extent.blocks.binary_search(it).is_ok();
        let read = |it: &Event<'f>| if let Event::Reads(name) = it { Some(*name) } else { None };
        let may_lock =
            |block: usize| self.events[block].iter().position(|&it| it == Event::MayLock);
        let (mut first, mut seen, mut next) = (HashSet::new(), HashSet::new(), Some(extent.entry));
        while let Some(block) = next.filter(|it| is_own(it) && seen.insert(*it)) {
            let events = &self.events[block];
            first.extend(events[..may_lock(block).unwrap_or(events.len())].iter().filter_map(read));
            let following = self.found.graph.normal_successors(self.function, block);
            next = following
                .first()
                .copied()
                .filter(|_| following.len() == 1 && may_lock(block).is_none());
        }
        let own_successors =
            |block: usize| Vec::from_iter(self.successors[block].iter().copied().filter(is_own));
        let locking = || extent.blocks.iter().filter_map(|&it| Some((it, may_lock(it)?)));
        let after = reached(locking().flat_map(|it| own_successors(it.0)), own_successors);
        let rests = locking().chain(after.into_iter().map(|it| (it, 0)));
        (
            first,
            rests.flat_map(|(block, from)| &self.events[block][from..]).filter_map(read).collect(),
        )
    }

    pub fn continuation(&self, spawn: &Extent) -> Continuation<'f> {
        let mut found = Continuation::default();
        let (mut queue, mut seen) =
            (Vec::from_iter(spawn.end.map(|it| (it, false))), HashSet::new());
        'blocks: while let Some((block, mut may_hold)) = queue.pop() {
            if !seen.insert((block, may_hold)) {
                continue;
            }
            let task = self.found.tasks.get(&block);
            // A loop or a scope runs before the parent goes on, and its syncs are its own.
            let awaited = task.filter(|it| !self.sites[it.site].task.is_spawn());
            let inner =
                awaited.into_iter().flat_map(|it| &it.blocks).flat_map(|&it| &self.events[it]);
            let inner = awaited
                .map(|_| &Event::MayLock)
                .into_iter()
                .chain(inner.filter(|it| **it != Event::Syncs));
            for event in self.events[block].iter().chain(inner) {
                match *event {
                    Event::Writes(name) if may_hold => _ = found.late.insert(name),
                    Event::Writes(name) => _ = found.early.insert(name),
                    Event::Renews(name) => _ = found.renewed.insert(name),
                    Event::MayLock => may_hold = true,
                    Event::Syncs => continue 'blocks,
                    Event::Reads(_) => {}
                }
            }
            match task {
                Some(task) if task.site == spawn.site => found.spawns_again = true,
                Some(task) => queue.extend(task.end.map(|it| (it, may_hold))),
                // An exception syncs the frame.
                None if self.function.blocks[block].instructions[0].opcode() == "landingpad" => {}
                None => queue.extend(self.successors[block].iter().map(|&it| (it, may_hold))),
            }
        }
        found
    }
}
