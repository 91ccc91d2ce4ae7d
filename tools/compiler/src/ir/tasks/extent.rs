//! Finds the tasks that are directly in a function, and the blocks of each.

use super::graph::{self, Graph, jump, reached};
use super::names::{BEGIN, END, LABEL, RETURNING, is_marker_in_spawn, number_in};
use super::prepare::{self, marker_of_begin};
use crate::ir::function::{Function, alloca_count};
use crate::ir::instruction::Instruction;
use crate::markers::{Site, Task};
use crate::source::lexer::Diagnostic;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap, HashSet};

pub struct Extent {
    pub site: usize,
    /// The parent's blocks with the two markers. A scope need never end.
    pub begin: usize,
    pub end: Option<usize>,
    /// The task's first block, and all of them in order. Some may be its parent's too, such as the one
    /// that calls `terminate`.
    pub entry: usize,
    pub blocks: Vec<usize>,
    /// The parent's way for an exception, from the landing pad of the first marker on.
    pub unwinding: Vec<usize>,
}

pub struct Found {
    pub graph: Graph,
    /// By the block in which they begin.
    pub tasks: BTreeMap<usize, Extent>,
    /// The blocks that stay.
    pub own: Vec<usize>,
    /// The sites of the spawns that stay too.
    pub serial: Vec<usize>,
}

/// The landing pad of a block that ends in an `invoke`.
pub fn pad_of(function: &Function, graph: &Graph, block: usize) -> Option<usize> {
    graph.block(function.blocks[block].instructions.last()?.call()?.successors?.1)
}

/// `own_site` is that of the task which the function was made of.
pub fn find(function: &mut Function, sites: &[Site], own_site: Option<usize>) -> Result<Found> {
    let graph = Graph::of(function);
    // The blocks that only a computed `goto` may reach, each with its task.
    let task_of = |block: usize| {
        function.blocks[block].instructions.iter().find_map(|it| number_in(it, LABEL))
    };
    let labelled = (0..function.blocks.len()).filter_map(|it| Some((it, Some(task_of(it)?))));
    let labels = HashMap::from_iter(
        graph.computed_targets(function).into_iter().map(|it| (it, None)).chain(labelled),
    );
    let ends = prepare::ends(function);
    let finder = Finder { graph: &graph, sites, labels: &labels, ends: &ends };
    let (mut tasks, mut serial, mut failure) = (BTreeMap::new(), vec![], None);
    let roots = labels.iter().filter(|it| it.1.is_none() || *it.1 == own_site).map(|it| *it.0);
    let own = reached(roots.chain([0]), |block| {
        let Some((at, site)) = marker_of_begin(function, block) else {
            return graph.successors(function, block);
        };
        let extent = finder.extent(function, block, site);
        match check(function, &extent, &sites[site]) {
            Ok(true) => {}
            Ok(false) if sites[site].task.is_spawn() => {
                serial.push(site);
                for &it in [block].iter().chain(&extent.blocks) {
                    let instructions = &mut function.blocks[it].instructions;
                    let is_marker = |it: &Instruction| it.calls(BEGIN) || is_marker_in_spawn(it);
                    *instructions = instructions
                        .drain(..)
                        .flat_map(|it| if is_marker(&it) { it.without_call() } else { vec![it] })
                        .collect();
                }
                return graph.successors(function, block);
            }
            Ok(false) => {
                // Its frame's earlier children finish first, and then it can share that frame.
                let marker = &mut function.blocks[block].instructions[at];
                *marker = marker.redirected("@__caracal_sync()");
                return graph.successors(function, block);
            }
            Err(error) => failure = Some(error),
        }
        let mut next =
            Vec::from_iter(extent.end.into_iter().chain(extent.unwinding.first().copied()));
        // The second marker is only there to show its landing pad.
        if let Some(end) = extent.end.filter(|&it| function.at((it, 0)).opcode() == "invoke") {
            next.extend(graph.normal_successors(function, end));
        }
        tasks.insert(block, extent);
        next
    });
    failure.map_or(Ok(Found { graph, tasks, own, serial }), |it| Err(it.into()))
}

struct Finder<'f> {
    graph: &'f Graph,
    sites: &'f [Site],
    labels: &'f HashMap<usize, Option<usize>>,
    ends: &'f HashMap<usize, Vec<usize>>,
}

impl Finder<'_> {
    fn extent(&self, function: &Function, begin: usize, site: usize) -> Extent {
        let graph = self.graph;
        let pad = pad_of(function, graph, begin);
        let unwinding = pad.map_or(vec![], |it| graph.way_from_pad(function, it));
        // Where the end is a cleanup, an exception passes it too.
        let end_of = |site: usize| {
            let all = self.ends.get(&site).map_or(&[][..], |it| it);
            Vec::from_iter(all.iter().copied().filter(|it| !unwinding.contains(it)))
        };
        let (ends, mut end) = (end_of(site), None);
        let is_inside =
            |it: &Option<usize>| it.is_some_and(|it| (site..self.sites[site].end).contains(&it));
        let labelled = self.labels.iter().filter(|it| is_inside(it.1)).map(|it| *it.0);
        let entry = graph.successors(function, begin)[0];
        let is_own = |it: &usize| !unwinding.contains(it) && !ends.contains(it);
        let blocks = reached(labelled.chain([entry]).filter(is_own), |block| {
            let mut next = graph.successors(function, block);
            // An inner task's parent goes on even if that task never ends.
            let inner =
                marker_of_begin(function, block).filter(|it| self.sites[it.1].task != Task::Scope);
            next.extend(inner.into_iter().flat_map(|it| end_of(it.1)));
            end = end.or(next.iter().copied().find(|it| ends.contains(it)));
            next.retain(is_own);
            next
        });
        let end = end.or(ends.first().copied().filter(|_| self.sites[site].task != Task::Scope));
        Extent { site, begin, end, entry, blocks, unwinding }
    }
}

/// False for a scope or a spawned call that would mean something else as a function.
fn check(function: &Function, extent: &Extent, site: &Site) -> Result<bool, Diagnostic> {
    let refuse =
        |message: &str| Err(Diagnostic { place: site.place.clone(), message: message.into() });
    let instructions = || extent.blocks.iter().flat_map(|&it| &function.blocks[it].instructions);
    if extent.blocks.contains(&extent.begin) || instructions().any(|it| it.opcode() == "ret") {
        return refuse(
            "a jump out of this statement is not supported; set a flag and jump after it",
        );
    }
    let calls = |it: &Instruction, all: &[&str]| {
        all.iter().any(|name| it.0.contains(name) && it.call().is_some())
    };
    let starts_arguments = |it: &Instruction| calls(it, &["@llvm.va_start"]);
    // What `alloca` gives lasts until the function returns, unlike an array of variable length.
    let is_lasting = |it: &Instruction| {
        it.opcode() == "alloca" && alloca_count(it).is_some() && !it.0.starts_with("%vla")
    };
    let is_tied = |it: &Instruction| {
        is_lasting(it)
            || starts_arguments(it)
            || calls(it, &["@llvm.returnaddress", "@llvm.frameaddress", RETURNING])
    };
    match site.task {
        Task::Scope => Ok(!instructions().any(is_tied)),
        _ if instructions().any(starts_arguments) => {
            refuse("va_start is not supported in a spawn or a cilk_for; call it before")
        }
        Task::Statement | Task::Loop => Ok(true),
        _ => Ok(!instructions().any(is_lasting)),
    }
}

/// Removes the markers that are left once a function's tasks have gone, and the blocks that only they
/// led to. Gives the labels whose address may be taken.
pub fn keep_own_labels(function: &mut Function) -> Vec<String> {
    let mut labelled = HashSet::new();
    function.replace(|(block, _), it| {
        labelled.extend(it.calls(LABEL).then_some(block));
        match it.call().filter(|_| it.0.contains("@__caracal_")) {
            Some(call) if [END, LABEL, RETURNING].contains(&call.callee) => {
                Some(Vec::from_iter(call.successors.map(|it| jump(it.0))))
            }
            _ => (it.opcode() == "alloca" && it.0.starts_with("%__caracal_task_")).then(Vec::new),
        }
    });
    let graph = Graph::of(function);
    let targets = graph.computed_targets(function);
    let labels = Vec::from_iter(labelled.iter().map(|&it| function.blocks[it].label.clone()));
    let kept = reached(labelled.into_iter().chain(targets).chain([0]), |it| {
        graph.successors(function, it)
    });
    graph::keep(function, &kept);
    labels
}
