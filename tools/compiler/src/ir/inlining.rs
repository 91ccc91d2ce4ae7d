//! Makes the best of what LLVM may not inline.
//!
//! The Cilk personality syncs a frame before any landing pad of its function runs. A callee's
//! destructors and handlers must run before that sync, so they must stay in a function of their own.
//! LLVM sees to it: whatever the attributes say, and at link time too, it never inlines a function that
//! has one personality into a function that has another. frame.rs gives each frame its personality
//! before any inlining, and keeps the frame itself from being inlined.

use super::call_graph::{self, is_exact};
use super::function::Function;
use super::instruction::Instruction;
use super::module::Module;
use std::collections::{BTreeSet, HashMap};

/// Takes the language's `personality` from each function whose pads can never run. It can then be
/// inlined into a function with a frame.
pub fn drop_dead_pads(module: &mut Module, personality: &str) {
    let never_throws = call_graph::all_pass(module, |index| {
        let function = &module.functions[index];
        if module.has_attribute(index, "nounwind") {
            return Some(vec![]);
        }
        throwing_callees(module, is_exact(function).then_some(function)?, &["call", "invoke"])
    });
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        let has_dead_pads = function.suffix.iter().any(|it| it == personality)
            && throwing_callees(module, function, &["invoke"])
                .is_some_and(|all| all.into_iter().all(|it| never_throws[it]));
        if has_dead_pads {
            remove_pads(&mut module.functions[index]);
        }
    }
}

/// The callees that do not promise to throw nothing. `None` if one of those has no body here.
fn throwing_callees(module: &Module, function: &Function, opcodes: &[&str]) -> Option<Vec<usize>> {
    let promises = |text: &str| module.attributes_in(text).iter().any(|it| it == "nounwind");
    let calls = function.instructions().map(|it| it.1).filter(|it| opcodes.contains(&it.opcode()));
    let mut callees = vec![];
    for call in calls.filter(|it| !promises(&it.0)) {
        let callee = call.call()?.callee;
        if !module.declarations.get(callee).is_some_and(|it| promises(it)) {
            callees.push(module.find(callee)?);
        }
    }
    Some(callees)
}

/// The pads' blocks stay, with nothing leading to them, since numbered values may have no gaps.
fn remove_pads(function: &mut Function) {
    function.replace(|_, it| match it.opcode() {
        "invoke" => {
            let (normal, _) = it.call()?.successors?;
            let (call, rest) = it.0.rsplit_once(" to label ")?;
            let is_kept = |it: &&str| !it.starts_with("!prof ");
            let metadata = rest.split(", ").skip(1).filter(is_kept).flat_map(|it| [", ", it]);
            let (result, call) = call.split_at(it.result().map_or(0, |it| it.len() + " = ".len()));
            let call = format!("{result}call{}", call.strip_prefix("invoke")?);
            Some(vec![
                (call + &String::from_iter(metadata)).into(),
                format!("br label {normal}").into(),
            ])
        }
        "landingpad" => {
            Some(vec![format!("{} = freeze {{ ptr, i32 }} poison", it.result()?).into()])
        }
        "resume" => Some(vec!["unreachable".into()]),
        _ => None,
    });
    if let Some(at) = function.suffix.iter().position(|it| it == "personality") {
        function.suffix.drain(at..at + ["personality", "ptr", "@name"].len());
    }
}

/// An inline definition in C's sense is never emitted, and its author may count on its being inlined.
/// So the calls of one that may not be get a copy in this file. Its address is still the external one's.
pub fn keep_inline_definitions(module: &mut Module, spawners: &BTreeSet<usize>) {
    let mut copies = HashMap::new();
    for index in (0..module.functions.len()).filter(|_| !spawners.is_empty()) {
        let function = &module.functions[index];
        let Some(head) = function.prefix.strip_prefix("available_externally ") else { continue };
        // One that has no pads may gain some from its own callees.
        if !spawners.contains(&index) && !module.has_attribute(index, "alwaysinline") {
            continue;
        }
        let (name, copy) = (function.name.clone(), function.derived_name("caracal.inline"));
        let declaration = format!("declare {head} {name}({})", function.parameters.join(", "));
        let words = head.split(' ').filter(|it| !call_graph::VISIBILITY.contains(it));
        module.functions[index].prefix = format!("internal {}", Vec::from_iter(words).join(" "));
        module.rename_function(index, copy.clone());
        module.declare(&declaration);
        copies.insert(name, copy);
    }
    redirect_calls(&mut module.functions, &copies);
}

/// `new_callees` is by the old callees' names.
pub fn redirect_calls(functions: &mut [Function], new_callees: &HashMap<String, String>) {
    for function in functions.iter_mut().filter(|_| !new_callees.is_empty()) {
        function.replace(|_, it| {
            it.names()
                .find(|&name| new_callees.contains_key(name) && !it.0.contains("musttail "))?;
            let callee = it.call()?.callee;
            let call = format!("{}(", new_callees.get(callee)?);
            Some(vec![Instruction(it.0.replacen(&format!("{callee}("), &call, 1))])
        });
    }
}
