//! Moves the tasks that are directly in a function into functions of their own.

use super::calls::{self, Argument, Callee};
use super::captures::{Capture, Captures, Scalar};
use super::debug;
use super::extent::{self, Extent, Found};
use super::graph::{self, block, jump};
use super::prepare::marker_of_begin;
use super::storage::{Storage, Values};
use super::unwinding::{self, Guard};
use crate::ir::function::{Function, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::Instruction;
use crate::ir::module::Module;
use crate::ir::races;
use crate::markers::{Site, Task};
use crate::source::lexer::Diagnostic;
use anyhow::{Context, Result};
use std::collections::{HashMap, HashSet};

/// A function that may have tasks in it. Unless it is the user's, it was one itself.
#[derive(Default)]
pub struct Parent {
    pub function: usize,
    pub site: Option<usize>,
    /// The values that it has from its own parent, and those that are the addresses of scalars.
    pub inputs: Vec<String>,
    pub scalars: HashMap<String, Scalar>,
    /// The allocas that were made for its code.
    pub made: HashSet<String>,
    /// What it must do before its parent can go on. If it is serial, that is everything.
    pub hands_back: Vec<String>,
    pub is_serial: bool,
}

pub struct Outliner<'m> {
    pub module: &'m mut Module,
    pub sites: &'m [Site],
    pub personality: Option<&'m str>,
    /// How many tasks the module has had, which makes their names differ.
    pub count: &'m mut usize,
    pub warnings: &'m mut Vec<Diagnostic>,
}

/// A task's function, and what is left for its parent to do.
struct Outlined {
    child: Parent,
    body: Function,
    arguments: Vec<Argument>,
    /// The parent's new allocas, and its instructions on either side of the call.
    allocas: Vec<String>,
    before: Vec<Instruction>,
    after: Vec<Instruction>,
    moved: Vec<String>,
    guard: Option<Guard>,
}

impl Outliner<'_> {
    pub fn children_of(&mut self, parent: &Parent) -> Result<Vec<Parent>> {
        let keeps_races = races::is_checked(self.module);
        let function = &mut self.module.functions[parent.function];
        let found = extent::find(function, self.sites, parent.site)?;
        self.warnings.extend(found.serial.iter().map(|&it| Diagnostic {
            place: self.sites[it].place.clone(),
            message:
                "this spawn runs serially, since an argument calls alloca; call it before".into(),
        }));
        if found.tasks.is_empty() {
            return Ok(vec![]);
        }
        let function = &*function;
        let values = Values::new(function, &found);
        let mut captures = Captures::new(function, &found, self.sites, &values, &parent.scalars);
        captures.keeps_races = keeps_races;
        let mut all = vec![];
        for extent in found.tasks.values() {
            let site = &self.sites[extent.site];
            let storage =
                values.storage(extent, site, || captures.continuation(extent).spawns_again);
            let name = function.derived_name(&format!("{}.{}", role(site.task), self.count));
            let captures = captures.choose(extent, &storage.inputs);
            let task = Cut { function, found: &found, values: &values, extent, task: site.task };
            let outlined = task.outline(name, storage, captures);
            all.push(outlined.with_context(|| {
                format!("{}: a value has a type that is not known", site.place)
            })?);
            *self.count += 1;
        }

        let (mut allocas, mut moved, mut guards, mut children) =
            (vec![], HashSet::new(), vec![], vec![]);
        let (mut kept, first_new) = (found.own.clone(), function.blocks.len());
        for (extent, mut it) in found.tasks.values().zip(all) {
            let function = &self.module.functions[parent.function];
            let (at, _) = marker_of_begin(function, extent.begin).context("a marker has gone")?;
            let place = function.at((extent.begin, at)).location();
            debug::adopt(self.module, parent.function, &mut it.body, &place);
            let task = self.sites[extent.site].task;
            let callee = Callee {
                module: self.module,
                parent: parent.function,
                personality: self.personality,
                arguments: &it.arguments,
            };
            let (index, call) = callee.define(task, it.body)?;

            let function = &mut self.module.functions[parent.function];
            let end = extent.end.unwrap_or_else(|| {
                function
                    .blocks
                    .push(block(&format!("%caracal.never.{}", extent.site), ["unreachable"]));
                function.blocks.len() - 1
            });
            allocas.extend(it.allocas);
            calls::make(
                function,
                &found.graph,
                (extent.begin, at),
                end,
                call,
                it.before,
                &mut allocas,
            );
            function.blocks[end].instructions.splice(0..0, it.after);
            moved.extend(it.moved);
            guards.extend(it.guard);
            children.push(Parent { function: index, ..it.child });
        }
        let function = &mut self.module.functions[parent.function];
        kept.extend(first_new..function.blocks.len());
        graph::keep(function, &kept);
        function.blocks[0]
            .instructions
            .retain(|it| it.result().is_none_or(|it| !moved.contains(it)));
        function.insert((0, 0), allocas);
        unwinding::add_guards(function, &guards);
        Ok(children)
    }
}

/// What tools look for in a symbol.
fn role(task: Task) -> &'static str {
    match task {
        Task::Loop => "cilk_for",
        Task::Scope => "cilk_scope",
        _ => "cilk_spawn",
    }
}

/// One task, in its parent.
struct Cut<'f> {
    function: &'f Function,
    found: &'f Found,
    values: &'f Values<'f>,
    extent: &'f Extent,
    task: Task,
}

impl Cut<'_> {
    fn label(&self, block: usize) -> &str {
        &self.function.blocks[block].label
    }

    fn outline(&self, name: String, storage: Storage, captures: Vec<Capture>) -> Option<Outlined> {
        let site = self.extent.site;
        let Storage { own, moved, made, inputs, outputs, is_serial } = storage;
        let body = Function {
            prefix: "internal void".into(),
            name,
            parameters: vec![],
            suffix: vec![],
            blocks: vec![],
        };
        let child = Parent { site: Some(site), made, is_serial, ..Parent::default() };
        let mut it = Outlined {
            child,
            body,
            arguments: vec![],
            allocas: vec![],
            before: vec![],
            after: vec![],
            moved,
            guard: None,
        };

        // A copy has the name of its original, so the task's code stays as it is.
        let (mut copies, mut stores) = (vec![], vec![]);
        for (name, capture) in inputs.iter().zip(captures) {
            let (scalar, stored) = match capture {
                Capture::Address(scalar) => {
                    it.child.scalars.extend(scalar.map(|it| (name.clone(), it)));
                    it.arguments
                        .push(Argument { of: self.values.type_of(name)?, name: name.clone() });
                    continue;
                }
                Capture::Constant(scalar, constant) => (scalar, constant),
                Capture::Copy(scalar) => {
                    let (of, copy) =
                        (scalar.of().to_owned(), format!("%caracal.copy.{site}.{}", copies.len()));
                    it.before.push(format!("{copy} = load {of}, ptr {name}").into());
                    let stored = format!("{of} {copy}");
                    it.arguments.push(Argument { of, name: copy });
                    (scalar, stored)
                }
            };
            copies.push(format!("{name} = alloca {}", scalar.allocation).into());
            stores.push(format!("store {stored}, ptr {name}").into());
        }
        it.child.inputs = inputs;
        for (number, name) in outputs.iter().enumerate() {
            let of = self.values.type_of(name)?;
            let slot = it.shared_slot(&of, format!("%caracal.output.{site}.{number}"));
            it.child.hands_back.push(format!("store {of} {name}, ptr {slot}"));
            it.after.push(format!("{name} = load {of}, ptr {slot}").into());
        }
        let mut last = vec!["ret void".to_owned()];
        let destructor = unwinding::destructor(self.function, &self.found.graph, self.extent);
        if let Some(destructor) =
            destructor.filter(|_| matches!(self.task, Task::Declaration(_) | Task::List { .. }))
        {
            let flag = it.shared_slot("i1", format!("%caracal.built.{site}"));
            it.before.push(format!("store i1 false, ptr {flag}").into());
            last.insert(0, format!("store i1 true, ptr {flag}"));
            let past = self.extent.unwinding.last().map(|&it| self.label(it).into());
            it.guard = Some(Guard { destructor: self.label(destructor).into(), past, flag });
        }

        let first = [copies, own, stores, vec![jump(self.label(self.extent.entry))]].concat();
        it.body.blocks.push(block("%entry", first));
        it.body
            .blocks
            .extend(self.extent.blocks.iter().map(|&it| self.function.blocks[it].clone()));
        it.body.blocks.extend(self.extent.end.map(|end| block(self.label(end), last)));
        it.keep_markers_of_own_variables();
        unwinding::detach(
            &mut it.body,
            &Vec::from_iter(self.extent.unwinding.iter().map(|&it| self.label(it))),
        );
        Some(it)
    }
}

impl Outlined {
    /// A new alloca of the parent's, whose address the task gets.
    fn shared_slot(&mut self, of: &str, name: String) -> String {
        self.allocas.push(format!("{name} = alloca {of}"));
        self.arguments.push(Argument { of: "ptr".into(), name: name.clone() });
        name
    }

    /// A variable that the task declares for its parent is described there.
    fn keep_markers_of_own_variables(&mut self) {
        let defined = self.body.instructions().filter_map(|it| it.1.result()).map(String::from);
        let mut own = HashSet::<String>::from_iter(defined);
        self.child.inputs.iter().for_each(|it| _ = own.remove(it));
        self.body.replace(|_, it| {
            let variable = it.names().find(|it| it.starts_with('%'));
            let is_marker = is_lifetime_marker(it) || is_debug_record(it);
            variable.filter(|&it| is_marker && !own.contains(it))?;
            self.before.extend(is_debug_record(it).then(|| it.clone()));
            Some(vec![])
        });
    }
}
