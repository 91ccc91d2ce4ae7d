//! Finds how many iterations of a loop are too few to share, where its body alone shows that.
//!
//! A run of no more is a plain loop. The library would come to the same by timing it, but for a nested loop
//! the timing costs more than the run.

use super::function::{Function, alloca_count, is_debug_record, is_lifetime_marker};
use super::instruction::{Instruction, value};
use super::lookups;
use super::module::Module;
use std::collections::{HashMap, HashSet};

/// Costs are in instructions of unoptimised IR. This many take 1 to 5 µs once optimised.
const MOST_PER_RUN: usize = 1 << 17;
/// OpenCilk's largest grain. Any iteration may miss the cache.
const MOST_ITERATIONS: usize = 2048;
/// Beside a longer iteration the timing does not show. This also ends the walk through a recursion.
const MOST_PER_ITERATION: usize = 1 << 10;
/// A division, a square root, a reducer's lookup or a short copy.
const SLOW: usize = 20;
const SHORT_COPY: u64 = 256;

/// Those that are a few instructions. Others, such as `llvm.exp`, become calls.
const QUICK_INTRINSICS: &str = "abs assume bswap copysign ctlz ctpop cttz expect fabs fmuladd fshl \
                                fshr is maxnum minnum objectsize smax smin umax umin";

/// Of `assert`, of `noexcept`, or of the C++ library, as in `vector::at`.
pub fn is_failed_check(callee: &str) -> bool {
    matches!(callee, "@__assert_fail" | "@abort" | "@__clang_call_terminate")
        || callee.starts_with("@_ZSt")
            && (callee.contains("__throw_") || callee.contains("__glibcxx_assert_fail"))
}

/// Whether a word marks an access that others may contend for, or a type whose arithmetic is in software.
fn has_no_bound(word: &str) -> bool {
    let bits = word.strip_prefix('i').and_then(|it| it.parse::<u32>().ok());
    matches!(word, "volatile" | "atomic" | "fp128") || bits.is_some_and(|it| it > 128)
}

/// Its argument is the function of a loop's task.
pub const COUNT: &str = "@__caracal_light_count";

/// Replaces each call of [`COUNT`]. `tasks` has the indices of those functions.
pub fn count(module: &mut Module, tasks: &[usize]) {
    let costs = Costs::new(module);
    let tasks = tasks.iter().map(|&it| &module.functions[it]);
    let calls = tasks.clone().flat_map(Function::instructions).filter_map(|it| it.1.call());
    let called = HashSet::<_>::from_iter(calls.map(|it| it.callee.to_owned()));
    let counts =
        HashMap::<_, _>::from_iter(tasks.map(|it| (it.name.clone(), costs.light_count(it))));
    // A call for each turn of the outer loop would show, and would hide what the two loops share.
    let is_nested = |name: &str| {
        let owner = name.split_once(".cilk_").map_or(name, |it| it.0);
        name.matches(".cilk_for.").count() > 1 || called.contains(owner)
    };
    for (body, _) in counts.iter().filter(|it| *it.1 > 0 && is_nested(it.0)) {
        let is_optimised = |&it: &usize| {
            !module.has_attribute(it, "optnone") && !module.has_attribute(it, "optsize")
        };
        let piece = body.rsplit_once(".body").and_then(|it| module.find(&[it.0, it.1].concat()));
        if let Some(piece) = piece.filter(is_optimised) {
            module.change_attributes(piece, &["alwaysinline"], &["noinline"]);
        }
    }
    for function in
        module.functions.iter_mut().filter(|it| !counts.is_empty() && it.mentions(COUNT))
    {
        function.replace(|_, it| {
            let call = Some(it).filter(|it| it.calls(COUNT))?.call()?;
            Some(vec![it.as_copy("i64", &counts.get(value(call.arguments.first()?))?.to_string())])
        });
    }
}

struct Costs<'m>(HashMap<&'m str, &'m Function>);

impl<'m> Costs<'m> {
    fn new(module: &'m Module) -> Self {
        // The linker may take another file's body for these.
        let is_final =
            |it: &&Function| !it.prefix.split(' ').any(|word| matches!(word, "weak" | "linkonce"));
        Costs(module.functions.iter().filter(is_final).map(|it| (it.name.as_str(), it)).collect())
    }

    /// For a task, whose one loop is that over its share of the iterations.
    fn light_count(&self, statement: &Function) -> usize {
        let Some(left) = self.left_after(statement, 1, MOST_PER_ITERATION) else { return 0 };
        MOST_ITERATIONS.min(MOST_PER_RUN / (MOST_PER_ITERATION - left).max(1))
    }

    /// What remains of `budget` if every block runs once. `None` if it runs out, or a cost has no bound.
    fn left_after(&self, function: &Function, loops: usize, mut budget: usize) -> Option<usize> {
        for (_, instruction) in function.instructions() {
            budget = self.left_after_one(instruction, budget)?;
        }
        (function.back_edges() <= loops).then_some(budget)
    }

    fn left_after_one(&self, instruction: &Instruction, budget: usize) -> Option<usize> {
        if is_debug_record(instruction) || is_lifetime_marker(instruction) {
            return Some(budget);
        } else if instruction.0.split([' ', ',', '(']).any(has_no_bound) {
            return None;
        }
        let Some(call) = instruction.call() else {
            return budget.checked_sub(match instruction.opcode() {
                "call" | "invoke" | "callbr" | "atomicrmw" | "cmpxchg" | "frem" => return None,
                "sdiv" | "udiv" | "srem" | "urem" | "fdiv" => SLOW,
                "alloca" if alloca_count(instruction).is_none() => 0,
                _ => 1,
            });
        };
        if is_failed_check(call.callee) {
            return Some(budget);
        } else if let Some(callee) = self.0.get(call.callee) {
            return self.left_after(callee, 0, budget.checked_sub(1)?);
        }
        let is_short = || {
            let size = call.arguments.get(2).and_then(|it| value(it).parse::<u64>().ok());
            size.is_some_and(|it| it <= SHORT_COPY)
        };
        let intrinsic = call.callee.strip_prefix("@llvm.").and_then(|it| it.split('.').next());
        budget.checked_sub(match (intrinsic, call.callee) {
            (_, lookups::VIEW | lookups::OPENCILK) | (Some("sqrt"), _) => SLOW,
            (Some("memcpy" | "memmove" | "memset"), _) if is_short() => SLOW,
            (Some(name), _) if QUICK_INTRINSICS.split(' ').any(|it| it == name) => 1,
            _ => return None,
        })
    }
}
