//! Turns the marks of the optimised IR into calls of the detector, less those that would tell it nothing.

use super::access::{Access, Kind, QUIET, keeps_strand};
use super::objects::{self, Objects};
use super::{ranges, series};
use crate::ir::function::Block;
use crate::ir::instruction::{Instruction, split};
use crate::ir::module::Module;
use anyhow::Result;
use std::collections::HashSet;

/// Each has a quicker hook of its own.
const SIZES: [&str; 5] = ["1", "2", "4", "8", "16"];

fn call(Access { kind, address, size }: &Access) -> String {
    match SIZES.contains(&&**size) {
        true => format!("call void @__tsan_{}{size}(ptr {address})", kind.word()),
        false => format!("call void @caracal_race_{}(ptr {address}, i64 {size})", kind.word()),
    }
}

pub fn replace_marks(module: &mut Module) -> Result<()> {
    let (constants, mut has_ranges) = (objects::constants(module), false);
    for index in 0..module.functions.len() {
        let objects = Objects::of(&module.functions[index], &constants);
        let mut blocks = std::mem::take(&mut module.functions[index].blocks);
        blocks.iter_mut().for_each(|it| drop_needless(module, &objects, it));
        let is_optimised = !module.has_attribute(index, "optnone");
        let function = &mut module.functions[index];
        function.blocks = blocks;
        if is_optimised {
            series::check_after_loops(function);
            has_ranges |= ranges::gather(function);
        }
        function.replace(|_, it| Some(vec![(call(&Access::of_mark(it)?) + &it.location()).into()]));
    }
    for kind in Kind::ALL {
        module.declarations.remove(kind.mark());
        module.declare(&format!("declare void @caracal_race_{}(ptr, i64) {QUIET}", kind.word()));
        module.declare(&format!("declare void {}(ptr, i64, i64, i64) {QUIET}", kind.series_hook()));
        for size in SIZES {
            module.declare(&format!("declare void @__tsan_{}{size}(ptr) {QUIET}", kind.word()));
        }
    }
    if has_ranges { ranges::define_steps(module) } else { Ok(()) }
}

/// An access adds nothing if its line makes it again in the same strand, or writes what it reads.
fn drop_needless(module: &Module, objects: &Objects, block: &mut Block) {
    let mut later = HashSet::new();
    let mut is_needed = |it: &Instruction| {
        let Some(access) = Access::of_mark(it) else {
            if !keeps_strand(it) {
                later.clear();
            }
            return true;
        };
        let line = line_of(module, it);
        objects.can_race(&access.address)
            && !later.contains(&(Access { kind: Kind::Write, ..access.clone() }, line.clone()))
            && later.insert((access, line))
    };
    block.instructions.reverse();
    block.instructions.retain(|it| is_needed(it));
    block.instructions.reverse();
}

/// Its `!DILocation`, less the column.
fn line_of<'m>(module: &'m Module, instruction: &Instruction) -> Vec<&'m str> {
    let node = instruction.location().rsplit(' ').next().and_then(|it| module.node(it));
    let fields = node.and_then(|it| it.split_once('(')?.1.strip_suffix(')')).unwrap_or_default();
    split(fields, b',').into_iter().filter(|it| !it.starts_with("column: ")).collect()
}
