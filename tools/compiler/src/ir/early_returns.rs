//! Partial inlining: a caller tests for a spawning function's base case, and calls it only for the rest.
//!
//! LLVM neither inlines nor shrink-wraps a function with a frame, and half the calls of a recursion are
//! leaves. So the blocks at its start that have no effect are copied into a function that is always
//! inlined. Where the copy would leave them it calls the original, which starts again.

use super::call_graph::{EXACT, VISIBILITY};
use super::effects::Locals;
use super::function::{Block, Function, is_debug_record, is_lifetime_marker};
use super::inlining::redirect_calls;
use super::instruction::{Instruction, rename, split};
use super::module::Module;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Before optimisation, which leaves about a fifth of them.
const MOST_INSTRUCTIONS: usize = 120;
const CALL: &str = "%caracal.call";

/// A function that has not spawned has nothing to wait for.
const SYNCS: [&str; 3] = ["@__caracal_sync", "@__caracal_sync_guard", "@__caracal_end_scope"];

pub fn inline(module: &mut Module, spawners: &BTreeSet<usize>) -> Result<()> {
    // gcov counts the original's lines, and a sanitizer would check the copy by its caller's rules.
    let is_sanitized = module.attributes.values().flatten().any(|it| it.starts_with("sanitize_"));
    if is_sanitized || module.globals.iter().any(|it| it.starts_with("!llvm.gcov")) {
        return Ok(());
    }
    let (originals, mut copies) = (module.functions.len(), HashMap::new());
    for &index in spawners {
        let forbids = |it: &String| it == "noinline" || it.starts_with("\"instrument-function");
        let function = &module.functions[index];
        let copy = copy(function).filter(|_| !module.attributes_of(index).iter().any(forbids));
        let Some(copy) = copy else { continue };
        copies.insert(function.name.clone(), copy.name.clone());
        let attributes = module.attributes_with(index, &["alwaysinline"], &[]);
        module.define(&copy.to_string(), attributes)?;
    }
    redirect_calls(&mut module.functions[..originals], &copies);
    Ok(())
}

/// `None` if the function always has an effect before it returns.
fn copy(function: &Function) -> Option<Function> {
    let words = split(&function.prefix, b' ');
    let is_exact = words.iter().any(|it| EXACT.contains(it)) || words.first() == Some(&"dso_local");
    let is_simple = |it: &String| it != "..." && !it.contains("byval(");
    let has_one_word_result = !words.last()?.starts_with("addrspace(");
    if !is_exact || !has_one_word_result || !function.parameters.iter().all(is_simple) {
        return None;
    }
    let mut blocks = start_without_effect(function)?;

    let result = words.iter().filter(|it| !EXACT.contains(it) && !VISIBILITY.contains(it));
    let result = Vec::from_iter(result.copied()).join(" ");
    let call = format!("call {result} {}({})", function.name, function.parameters.join(", "));
    let end = match *words.last()? {
        "void" => [call, "ret void".into()],
        of => [format!("%caracal.result = {call}"), format!("ret {of} %caracal.result")],
    };
    blocks.push(Block { label: CALL.into(), instructions: end.map(Instruction::from).into() });

    // Numbered values may have no gaps.
    let named = |text: &str| {
        let number = |name: &str| name.strip_prefix('%')?.parse::<usize>().ok();
        rename(text, |name| Some(format!("%caracal.{}", number(name)?)))
    };
    for block in &mut blocks {
        block.label = named(&block.label);
        block.instructions.iter_mut().for_each(|it| it.0 = named(&it.0));
    }
    Some(Function {
        prefix: format!("internal {result}"),
        name: function.derived_name("caracal.start"),
        parameters: function.parameters.iter().map(|it| named(it)).collect(),
        suffix: vec!["#ATTRIBUTES".into()],
        blocks,
    })
}

/// The blocks that can be reached with no effect and no loop. Any other is a jump to [`CALL`].
fn start_without_effect(function: &Function) -> Option<Vec<Block>> {
    let locals = Locals::of(function);
    let (mut kept, mut queue, mut size) = (BTreeMap::new(), vec![0], 0);
    while let Some(index) = queue.pop() {
        if kept.contains_key(&index) {
            continue;
        }
        let block = &function.blocks[index];
        let is_loop = function.predecessors(index).iter().any(|&it| it >= index);
        let copied = block.instructions.iter().map(|it| without_effect(&locals, it));
        let copied = Option::<Vec<_>>::from_iter(copied).filter(|_| !is_loop);
        queue.extend(copied.iter().flat_map(|_| function.successors(index)));
        let instructions = copied.map_or(vec![format!("br label {CALL}").into()], |it| it.concat());
        size += instructions.iter().filter(|it| it.opcode() != "alloca").count();
        if size > MOST_INSTRUCTIONS {
            return None;
        }
        kept.insert(index, Block { label: block.label.clone(), instructions });
    }
    let returns = kept.values().flat_map(|it| &it.instructions).any(|it| it.opcode() == "ret");
    returns.then(|| kept.into_values().collect())
}

/// What stands for an instruction in the copy, which has no debugging information.
fn without_effect(locals: &Locals, it: &Instruction) -> Option<Vec<Instruction>> {
    if is_debug_record(it) || is_lifetime_marker(it) {
        return Some(vec![]);
    } else if SYNCS.iter().any(|sync| it.calls(sync)) {
        let next = it.call()?.successors.map(|it| format!("br label {}", it.0).into());
        return Some(Vec::from_iter(next));
    }
    let parts =
        split(&it.0, b',').into_iter().filter(|it| !it.starts_with('!') || it.starts_with("!tbaa"));
    locals.contain(it).then(|| vec![Vec::from_iter(parts).join(", ").into()])
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    fn text(linkage: &str, base_case: &str) -> String {
        format!(
            "define {linkage} i32 @f(i32 %0, ptr %p) {{\nentry:\n  %local = alloca i32\n  \
             %1 = icmp slt i32 %0, 2, !dbg !1\n  br i1 %1, label %base, label %rest\n\
             rest:\n  %2 = call i32 @f(i32 1, ptr @f)\n  ret i32 %2\n\
             base:\n  {base_case}\n  call void @__caracal_sync()\n  ret i32 %0\n}}"
        )
    }

    fn edited(linkage: &str, base_case: &str) -> String {
        edit(&text(linkage, base_case))
    }

    fn edit(text: &str) -> String {
        let mut module = Module::parse(text).unwrap();
        inline(&mut module, &BTreeSet::from([0])).unwrap();
        module.to_string()
    }

    #[test]
    fn callers_get_a_base_case_that_has_no_effect() {
        check(
            r#"
            define dso_local i32 @f(i32 %0) {
            entry:
              %local = alloca i32
              %1 = icmp slt i32 %0, 2, !dbg !1
              br i1 %1, label %base, label %rest
            rest:
              %2 = call i32 @f(i32 1)
              ret i32 %2
            base:
              store i32 1, ptr %local
              call void @__caracal_sync()
              ret i32 %0
            }
            "#,
            |it| inline(it, &BTreeSet::from([0])).unwrap(),
            expect![[r#"
                define dso_local i32 @f(i32 %0)  {
                entry:
                  %local = alloca i32
                  %1 = icmp slt i32 %0, 2, !dbg !1
                  br i1 %1, label %base, label %rest
                rest:
                  %2 = call i32 @f.caracal.start(i32 1)
                  ret i32 %2
                base:
                  store i32 1, ptr %local
                  call void @__caracal_sync()
                  ret i32 %0
                }
                define internal i32 @f.caracal.start(i32 %caracal.0) #0 {
                entry:
                  %local = alloca i32
                  %caracal.1 = icmp slt i32 %caracal.0, 2
                  br i1 %caracal.1, label %base, label %rest
                rest:
                  br label %caracal.call
                base:
                  store i32 1, ptr %local
                  ret i32 %caracal.0
                caracal.call:
                  %caracal.result = call i32 @f(i32 %caracal.0)
                  ret i32 %caracal.result
                }
                attributes #0 = { alwaysinline }
            "#]],
        );
    }

    #[test]
    fn nothing_that_shows_is_done_twice_and_nothing_replaceable_is_copied() {
        for effect in ["store i32 1, ptr %p", "%v = load volatile i32, ptr %p", "call void @g()"] {
            assert!(!edited("dso_local", effect).contains("f.caracal.start"), "{effect}");
        }
        let sanitized =
            format!("{}\nattributes #0 = {{ sanitize_address }}", text("dso_local", ""));
        let far = text("dso_local", "").replace("i32 @f(i32 %0", "ptr addrspace(256) @f(i32 %0");
        assert!(!edit(&sanitized).contains("f.caracal") && !edit(&far).contains("f.caracal"));
        for linkage in ["weak dso_local", "available_externally", ""] {
            assert!(
                !edited(linkage, "%v = load i32, ptr %p").contains("f.caracal.start"),
                "{linkage}"
            );
        }
    }
}
