//! Tells the detector which functions a file defines, and which others it calls. The detector names those
//! that are neither checked nor modelled.

use super::access::{QUIET, add_string, operand};
use super::objects::{self, Objects};
use crate::ir::function::Function;
use crate::ir::instruction::{Instruction, split, type_of};
use crate::ir::module::{Module, global_name};
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};

/// How the names start of functions that are no part of the program.
const TOOLS: [&str; 6] =
    ["@llvm.", "@caracal.", "@caracal_race_", "@__cilksan_", "@__ubsan_", "@__tsan_"];
const CONSTRUCTORS: &str = "@llvm.global_ctors = appending global [";
/// `CARACAL_RACE_SIGNATURE`, which is "caracal!".
const SIGNATURE: u64 = 0x216c_6163_6172_6163;

/// Whether the linker or the loader may take another file's definition, which may not be checked.
fn is_replaceable(function: &Function) -> bool {
    let has = |words: &[&str]| function.prefix.split(' ').any(|it| words.contains(&it));
    has(&["linkonce", "linkonce_odr", "weak", "weak_odr"])
        || !has(&["dso_local", "internal", "private", "hidden", "protected"])
}

fn symbol(name: &str) -> &str {
    name[1..].trim_matches('"').trim_start_matches("\\01")
}

pub fn announce(module: &mut Module) -> Result<()> {
    announce_calls(module);
    announce_definitions(module)?;
    sign(module);
    Ok(())
}

/// Lets the detector tell from a pointer that its function is checked. There are two words, since
/// `-fsanitize=function` puts one of its own after them.
fn sign(module: &mut Module) {
    for Function { suffix, .. } in &mut module.functions {
        let is_later = |it: &String| it.starts_with('!') || it == "prologue" || it == "personality";
        let at = suffix.iter().position(is_later).unwrap_or(suffix.len());
        suffix.insert(at, format!("prefix [2 x i64] [i64 {SIGNATURE}, i64 {SIGNATURE}]"));
    }
}

fn announce_calls(module: &mut Module) {
    let constants = objects::constants(module);
    // Such a body may be only a copy of another file's.
    let is_copy =
        |it: &&Function| it.prefix.starts_with("available_externally ") || is_replaceable(it);
    let copies = module.functions.iter().filter(is_copy);
    let others = copies.map(|it| &it.name).chain(module.declarations.keys());
    let others = others.filter(|name| !TOOLS.iter().any(|it| name.starts_with(it)));
    let (others, mut records) = (HashSet::<String>::from_iter(others.cloned()), BTreeMap::new());
    for function in &mut module.functions {
        let objects = Objects::of(function, &constants);
        // The steps call a child or a piece through an empty statement.
        let hidden = function.instructions().filter(|it| it.1.0.contains(" ptr asm \"\", "));
        let hidden =
            HashSet::<String>::from_iter(hidden.filter_map(|it| Some(it.1.result()?.into())));
        function.replace(|_, it| {
            let call = it.call().filter(|it| !hidden.contains(it.callee))?;
            let is_memory = |it: &&&str| type_of(it) == "ptr" && objects.can_race(operand(it));
            let has_memory = u8::from(call.arguments.iter().any(|it| is_memory(&it)));
            let hook = if call.callee.starts_with('%') {
                format!("@caracal_race_call_through(ptr {}, i32 {has_memory})", call.callee)
            } else {
                let next = format!("@caracal.callee.{}", records.len());
                let record =
                    records.entry((others.get(call.callee)?.clone(), has_memory)).or_insert(next);
                format!("@caracal_race_call(ptr {record})")
            };
            Some(vec![Instruction(format!("call void {hook}{}", it.location())), it.clone()])
        });
    }
    for ((callee, has_memory), record) in records {
        // The code generator would expand a short `memcmp`, whatever its caller's attributes say.
        if let Some(line) = module.declarations.get_mut(&callee).filter(|_| has_memory == 1) {
            *line = line.replacen(" #", " nobuiltin #", 1);
        }
        let text = add_string(module, symbol(&callee));
        module
            .globals
            .push(format!("{record} = private global {{ ptr, i32, i32 }} {{ ptr {text}, i32 {has_memory}, i32 0 }}"));
    }
    module.declare("declare void @caracal_race_call(ptr) nomerge nounwind");
    module.declare(&format!("declare void @caracal_race_call_through(ptr, i32) {QUIET}"));
}

fn announce_definitions(module: &mut Module) -> Result<()> {
    let is_shown = |head: &str| {
        !head.split(' ').any(|it| matches!(it, "internal" | "private" | "available_externally"))
    };
    let functions = module.functions.iter().filter(|it| is_shown(&it.prefix));
    let functions =
        functions.map(|it| (&*it.name, if is_replaceable(it) { &it.name } else { "null" }));
    let is_alias = |it: &&String| {
        it.starts_with('@') && split(it, b' ').iter().any(|it| matches!(*it, "alias" | "ifunc"))
    };
    let aliases = module.globals.iter().filter(is_alias).filter(|it| is_shown(it));
    let aliases = aliases.filter_map(|it| Some((global_name(it)?, "null")));
    let (names, copies): (Vec<_>, Vec<_>) =
        functions.chain(aliases).map(|(name, copy)| (name, format!("ptr {copy}"))).unzip();
    let list = String::from_iter(names.into_iter().flat_map(|it| [symbol(it), "\0"]));
    let list = add_string(module, &list);
    let copies = format!("[{} x ptr] [{}]", copies.len(), copies.join(", "));
    module.globals.push(format!("@caracal.copies = private constant {copies}"));
    let attributes = [vec!["nounwind".into()], module.branch_protection()].concat();
    module.define(
        &format!(
            "define internal void @caracal.define() #ATTRIBUTES {{\n  \
             call void @caracal_race_define(ptr {list}, ptr @caracal.copies)\n  ret void\n}}"
        ),
        attributes,
    )?;
    module.declare("declare void @caracal_race_define(ptr, ptr) nounwind");

    // It comes before the program's own constructors, which may spawn.
    let mut all = vec!["{ i32, ptr, ptr } { i32 1, ptr @caracal.define, ptr null }".to_owned()];
    for old in module.globals.extract_if(.., |it| it.starts_with(CONSTRUCTORS)) {
        let entries =
            split(&old, b' ').pop().and_then(|it| it.strip_prefix('[')?.strip_suffix(']'));
        all.extend(split(entries.unwrap_or_default(), b',').into_iter().map(String::from));
    }
    module.globals.push(format!(
        "{CONSTRUCTORS}{} x {{ i32, ptr, ptr }}] [{}]",
        all.len(),
        all.join(", ")
    ));
    Ok(())
}
