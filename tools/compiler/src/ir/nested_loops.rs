//! Lets a light `cilk_for` inside another be optimised with it, as the two serial loops would be.
//!
//! The inner piece is inlined. But a row may be long enough to share, and a call of the library in the
//! outer loop would keep lookups, tests and stores from leaving that loop. So the outer body has two copies.
//! The first has no such call, and at its first long row it jumps to the same place in the second.

use super::function::{Block, Function, Position, derived_name};
use super::instruction::{Instruction, rename, value};
use super::module::Module;
use std::collections::{BTreeSet, HashMap, HashSet};

/// In instructions of unoptimised IR. Beside more, what a second copy saves would not show.
const LARGEST_BODY: usize = 1500;
/// How the names in the second copy end.
const SECOND: &str = "caracal.second";

pub fn separate_short_rows(module: &mut Module, spawners: &BTreeSet<usize>) {
    for index in (0..module.functions.len()).filter(|it| !spawners.contains(it)) {
        let function = &module.functions[index];
        let is_loop =
            function.name.rsplit_once(".cilk_").is_some_and(|it| it.1.starts_with("for."));
        if !is_loop || !module.has_attribute(index, "alwaysinline") {
            continue;
        }
        let runs = light_runs(module, function);
        if !runs.is_empty()
            && function.instructions().count() <= LARGEST_BODY
            && !["blockaddress(", "indirectbr ", " asm "].iter().any(|it| function.mentions(it))
            && let Some(separated) = separated(function.clone(), &runs)
        {
            module.functions[index] = separated;
            module.declare("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
        }
    }
}

/// A call of the prelude's `__caracal_run_loop`, for a loop whose piece is to be inlined.
struct Run {
    call: Position,
    piece: String,
    pack: String,
}

/// Each follows the two copies that have replaced the markers for its piece and its pack.
fn light_runs(module: &Module, function: &Function) -> Vec<Run> {
    let (mut runs, mut piece, mut pack) = (vec![], None, None);
    for (call, it) in function.instructions() {
        let copied = it.names().next().filter(|_| it.opcode() == "bitcast").unwrap_or_default();
        if copied.starts_with("%caracal.pack.of.") {
            pack = Some(copied.to_owned());
        } else if let Some(index) = module.find(copied) {
            piece = module.has_attribute(index, "alwaysinline").then(|| copied.to_owned());
        } else if it.call().is_some_and(|it| it.callee.contains("__caracal_run_loop"))
            && let (Some(piece), Some(pack), "call") = (piece.take(), pack.take(), it.opcode())
        {
            runs.push(Run { call, piece, pack });
        }
    }
    runs
}

fn separated(mut function: Function, runs: &[Run]) -> Option<Function> {
    // Each call gets a block of its own, with the loads of its arguments.
    let row = |k: usize| format!("%caracal.row.{k}");
    for (k, &Run { call: (block, i), .. }) in runs.iter().enumerate().rev() {
        let loads = function.at((block, i)).names().filter(|it| it.starts_with('%')).count();
        let first = i.checked_sub(loads)?;
        (first..i).all(|it| function.at((block, it)).opcode() == "load").then_some(())?;
        for (at, label) in [(i + 1, format!("{}.end", row(k))), (first, row(k))] {
            function.split_block((block, at), &label);
            function.blocks[block].instructions.push(format!("br label {label}").into());
        }
    }
    if (0..runs.len())
        .any(|k| function.block(&row(k)).is_none_or(|it| needs_earlier_value(&function, it)))
    {
        return None;
    }
    let second = second_copy(&function);
    for (k, run) in runs.iter().enumerate() {
        run_in_place(&mut function, run, &row(k))?;
    }
    function.insert(
        (0, function.blocks[0].instructions.len() - 1),
        [
            "%caracal.coarsens = call i32 @__caracal_step_may_coarsen()".into(),
            "%caracal.may.coarsen = icmp ne i32 %caracal.coarsens, 0".into(),
        ],
    );
    function.blocks.extend(second);
    Some(function)
}

/// Of all but the entry block. The two copies share its variables.
fn second_copy(function: &Function) -> Vec<Block> {
    let blocks = &function.blocks[1..];
    let results = blocks.iter().flat_map(|it| &it.instructions).filter_map(Instruction::result);
    let locals = HashSet::<&str>::from_iter(results.chain(blocks.iter().map(|it| &*it.label)));
    let again =
        |text: &str| rename(text, |it| locals.contains(it).then(|| derived_name(it, SECOND)));
    let copy = |block: &Block| Block {
        label: again(&block.label),
        instructions: block.instructions.iter().map(|it| again(&it.0).into()).collect(),
    };
    blocks.iter().map(copy).collect()
}

/// Replaces the call in the block `row` by the prelude's test, and a call of the piece itself.
fn run_in_place(function: &mut Function, Run { piece, pack, .. }: &Run, row: &str) -> Option<()> {
    // The library never sees the pack that the first copy fills, which can therefore stay in registers.
    let (of, own) = (function.definition(pack)?.operands()[0].to_owned(), format!("{row}.pack"));
    let size = 8 * of.strip_prefix('[')?.strip_suffix(" x i64]")?.parse::<usize>().ok()?;
    function.replace(|_, it| {
        let moved = || rename(&it.0, |it| (it == pack).then(|| own.clone())).into();
        (it.opcode() == "getelementptr").then(|| vec![moved()])
    });
    function.insert((0, 0), [format!("{own} = alloca {of}")]);

    let block = function.block(row)?;
    let instructions = &mut function.blocks[block].instructions;
    let call = instructions.drain(instructions.len() - 2..).next()?;
    let [_, _, count, grain, light] = call.call()?.arguments[..] else { return None };
    let ([count, grain, light], place) = ([count, grain, light].map(value), call.location());
    instructions.extend(
        [
            format!("{row}.has.no.grain = icmp sle i64 {grain}, 0"),
            format!("{row}.steps = sub i64 {count}, 1"),
            format!("{row}.is.short = icmp ult i64 {row}.steps, {light}"),
            format!("{row}.is.light = and i1 {row}.is.short, {row}.has.no.grain"),
            format!("{row}.is.plain = and i1 {row}.is.light, %caracal.may.coarsen"),
            format!("br i1 {row}.is.plain, label {row}.short, label {row}.long"),
        ]
        .map(Instruction),
    );
    let added = [
        (
            "short",
            format!("call void {piece}(ptr {own}, i64 0, i64 {count}){place}"),
            format!("{row}.end"),
        ),
        (
            "long",
            format!(
                "call void @llvm.memcpy.p0.p0.i64(ptr {pack}, ptr {own}, i64 {size}, i1 false)"
            ),
            derived_name(row, SECOND),
        ),
    ];
    let added = added.map(|(name, work, next)| Block {
        label: format!("{row}.{name}"),
        instructions: vec![work.into(), format!("br label {next}").into()],
    });
    function.blocks.splice(block + 1..block + 1, added);
    Some(())
}

/// Whether code from this block on uses a value that was computed before it, other than in the entry block.
fn needs_earlier_value(function: &Function, start: usize) -> bool {
    let defined =
        function.instructions().filter_map(|((block, _), it)| Some((it.result()?, block)));
    let defined = HashMap::<_, _>::from_iter(defined.filter(|it| it.1 > 0));
    let next = |block: usize| {
        let last = function.blocks[block].instructions.last().into_iter();
        Vec::from_iter(last.flat_map(Instruction::labels).filter_map(|it| function.block(it)))
    };
    let reaches = |user: usize, avoided: usize| {
        let (mut seen, mut queue) = (HashSet::from([avoided]), vec![start]);
        while let Some(block) = queue.pop() {
            if seen.insert(block) {
                queue.extend(next(block));
            }
        }
        seen.contains(&user) && user != avoided
    };
    function.instructions().any(|((block, _), it)| {
        // A `phi` uses each value at the end of the block that follows it in its list.
        let names = Vec::from_iter(it.names());
        names.iter().enumerate().any(|(k, name)| {
            let from =
                names.get(k + 1).filter(|_| it.opcode() == "phi").and_then(|it| function.block(it));
            let user = from.unwrap_or(block);
            defined.get(name).is_some_and(|&home| home != user && reaches(user, home))
        })
    })
}
