//! Checks a serial loop's neighbouring accesses as one range, where series.rs cannot foresee them.
//!
//! Within a strand, the order of checks is of no account. So in a nest of loops that calls nothing, each mark
//! only keeps the range that it has touched. The detector hears of that when the mark moves elsewhere, and
//! on each way out of the nest.

use super::access::{Access, Kind, keeps_strand};
use crate::ir::function::Function;
use crate::ir::module::Module;
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};

/// Each mark needs code at each way out. A nest with more such pairs is left as it is.
const MOST_PAIRS: usize = 200;

/// `%range` holds a start and an end.
const END: &str = "define internal void @caracal.end.KIND(ptr %range) #ATTRIBUTES {
entry:
  %last = getelementptr i64, ptr %range, i64 1
  %start = load i64, ptr %range
  %end = load i64, ptr %last
  store i64 0, ptr %range
  store i64 0, ptr %last
  %size = sub i64 %end, %start
  %is.empty = icmp eq i64 %size, 0
  br i1 %is.empty, label %done, label %check
check:
  %address = inttoptr i64 %start to ptr
  call void @caracal_race_KIND(ptr %address, i64 %size)
  br label %done
done:
  ret void
}";

const EXTEND: &str =
    "define internal void @caracal.extend.KIND(ptr %range, ptr %address, i64 %size) #ATTRIBUTES {
entry:
  %last = getelementptr i64, ptr %range, i64 1
  %start = load i64, ptr %range
  %end = load i64, ptr %last
  %from = ptrtoint ptr %address to i64
  %to = add i64 %from, %size
  %follows = icmp eq i64 %from, %end
  br i1 %follows, label %up, label %other
other:
  %is.above = icmp uge i64 %from, %start
  %is.below = icmp ule i64 %to, %end
  %is.within = and i1 %is.above, %is.below
  br i1 %is.within, label %done, label %outside
outside:
  %precedes = icmp eq i64 %to, %start
  br i1 %precedes, label %down, label %apart
down:
  store i64 %from, ptr %range
  br label %done
apart:
  call void @caracal.end.KIND(ptr %range)
  store i64 %from, ptr %range
  br label %up
up:
  store i64 %to, ptr %last
  br label %done
done:
  ret void
}";

pub fn define_steps(module: &mut Module) -> Result<()> {
    for (kind, text) in Kind::ALL.into_iter().flat_map(|it| [(it, END), (it, EXTEND)]) {
        let attributes = ["alwaysinline", "nounwind"].map(String::from);
        module.define(&text.replace("KIND", kind.word()), attributes.into())?;
    }
    Ok(())
}

/// Says whether the function now needs [`define_steps`].
pub fn gather(function: &mut Function) -> bool {
    let blocks = &mut function.blocks;
    let index =
        HashMap::<&str, _>::from_iter(blocks.iter().enumerate().map(|it| (&*it.1.label, it.0)));
    let successors = Vec::from_iter(blocks.iter().map(|block| {
        let last =
            block.instructions.last().filter(|_| block.instructions.iter().all(keeps_strand));
        Vec::from_iter(last.into_iter().flat_map(|it| it.labels()).map(|it| index[it]))
    }));
    let (mut ranges, mut ends) = (vec![], vec![]);
    for nest in cycles(&successors) {
        let exits = nest.iter().flat_map(|&it| &successors[it]).filter(|it| !nest.contains(it));
        let exits = BTreeSet::from_iter(exits.copied());
        let code = nest.iter().flat_map(|&it| &blocks[it].instructions);
        if code.filter_map(Access::of_mark).count() * exits.len() > MOST_PAIRS || exits.is_empty() {
            continue;
        }
        for &block in &nest {
            for it in &mut blocks[block].instructions {
                let Some(Access { kind, address, size }) = Access::of_mark(it) else { continue };
                let (range, kind, place) =
                    (format!("%caracal.range.{}", ranges.len()), kind.word(), it.location());
                it.0 = format!(
                    "call void @caracal.extend.{kind}(ptr {range}, ptr {address}, i64 {size}){place}"
                );
                ends.extend(exits.iter().map(|&exit| {
                    (exit, format!("call void @caracal.end.{kind}(ptr {range}){place}"))
                }));
                ranges.push(range);
            }
        }
    }
    // A range is empty outside its nest, so an exit may be reached from elsewhere too.
    for (exit, end) in ends.into_iter().rev() {
        let phis = function.blocks[exit].instructions.iter().take_while(|it| it.opcode() == "phi");
        function.insert((exit, phis.count()), [end]);
    }
    let empty = |it| {
        [format!("{it} = alloca [2 x i64]"), format!("store [2 x i64] zeroinitializer, ptr {it}")]
    };
    function.insert(function.start(), ranges.iter().flat_map(empty));
    !ranges.is_empty()
}

/// The strongly connected components that have a cycle, by Kosaraju's algorithm.
fn cycles(successors: &[Vec<usize>]) -> Vec<BTreeSet<usize>> {
    let (mut predecessors, mut finished) = (vec![vec![]; successors.len()], vec![]);
    let mut is_pending = vec![false; successors.len()];
    let mut stack = Vec::from_iter((0..successors.len()).map(|it| (it, false)));
    while let Some((block, is_done)) = stack.pop() {
        if is_done {
            finished.push(block);
        } else if !std::mem::replace(&mut is_pending[block], true) {
            stack.push((block, true));
            for &next in &successors[block] {
                predecessors[next].push(block);
                stack.push((next, false));
            }
        }
    }
    let mut all = vec![];
    for root in finished.into_iter().rev() {
        let (mut component, mut queue) = (BTreeSet::new(), vec![root]);
        while let Some(block) = queue.pop() {
            if std::mem::take(&mut is_pending[block]) {
                component.insert(block);
                queue.extend(&predecessors[block]);
            }
        }
        all.extend(successors[root].iter().any(|it| component.contains(it)).then_some(component));
    }
    all
}
