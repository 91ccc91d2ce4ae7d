//! Makes the best of what LLVM may not inline.
//!
//! The Cilk personality syncs a frame before any landing pad of its function runs. A callee's
//! destructors and handlers must run before that sync, so they must stay in a function of their own.
//! LLVM sees to it: whatever the attributes say, and at link time too, it never inlines a function that
//! has one personality into a function that has another. frame.rs gives each frame its personality
//! before any inlining, and keeps the frame itself from being inlined.

use super::call_graph;
use super::effects::Locals;
use super::function::Function;
use super::instruction::Instruction;
use super::module::Module;
use std::collections::{BTreeSet, HashMap};

/// Takes the language's `personality` from each function that has nothing to run on unwinding. It can then
/// be inlined into a function with a frame.
pub fn drop_dead_pads(module: &mut Module, personality: &str) {
    let is_exact = call_graph::are_exact(module);
    let exact = |index: usize| is_exact[index].then(|| &module.functions[index]);
    let never_throws = call_graph::all_pass(module, |index| {
        if module.has_attribute(index, "nounwind") {
            return Some(vec![]);
        }
        let calls = exact(index)?.instructions().filter(|it| may_throw(module, it.1));
        calls.map(|it| callee(module, it.1)).collect()
    });
    let does_nothing = call_graph::all_pass(module, |index| {
        let locals = Locals::of(exact(index)?);
        let others = exact(index)?.instructions().filter(|it| !locals.contain(it.1));
        others.map(|it| callee(module, it.1)).collect()
    });
    let has_no_work = |function: &Function| {
        let locals = Locals::of(function);
        let invokes = function.instructions().map(|it| it.1).filter(|it| it.opcode() == "invoke");
        let throwing = invokes.filter(|it| {
            may_throw(module, it) && !callee(module, it).is_some_and(|it| never_throws[it])
        });
        let pads = throwing.filter_map(|it| it.labels().last());
        reachable(function, pads.collect()).into_iter().all(|it| match it.opcode() {
            "landingpad" => !it.0.contains(" catch ") && !it.0.contains(" filter "),
            "resume" => true,
            _ => locals.contain(it) || callee(module, it).is_some_and(|it| does_nothing[it]),
        })
    };
    let has_personality = |it: &Function| it.suffix.iter().any(|it| it == personality);
    let are_dead =
        Vec::from_iter(module.functions.iter().map(|it| has_personality(it) && has_no_work(it)));
    module.functions.iter_mut().zip(are_dead).filter(|it| it.1).for_each(|it| remove_pads(it.0));
}

fn callee(module: &Module, instruction: &Instruction) -> Option<usize> {
    module.find(instruction.call()?.callee)
}

/// By what the call and its callee's declaration say.
fn may_throw(module: &Module, it: &Instruction) -> bool {
    let promises = |line: &str| module.attributes_in(line).iter().any(|it| it == "nounwind");
    matches!(it.opcode(), "call" | "invoke")
        && !promises(&it.0)
        && !it
            .call()
            .and_then(|it| module.declarations.get(it.callee))
            .is_some_and(|it| promises(it))
}

/// The instructions of the blocks with these labels, and of all that those lead to.
fn reachable<'f>(function: &'f Function, mut labels: Vec<&'f str>) -> Vec<&'f Instruction> {
    let mut unseen =
        HashMap::<&str, _>::from_iter(function.blocks.iter().map(|it| (&*it.label, it)));
    let mut found = vec![];
    while let Some(label) = labels.pop() {
        let Some(block) = unseen.remove(label) else { continue };
        found.extend(&block.instructions);
        labels.extend(block.instructions.last().into_iter().flat_map(Instruction::labels));
    }
    found
}

/// The pads' blocks stay, with nothing leading to them, since numbered values may have no gaps.
fn remove_pads(function: &mut Function) {
    function.replace(|_, it| match it.opcode() {
        "invoke" => Some(it.as_call().into()),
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

/// In the names, mangled or not, of the prelude's functions that count and run a loop.
const LOOP_HELPERS: [&str; 7] = [
    "__caracal_difference",
    "__caracal_advanced",
    "__caracal_trip_count",
    "__caracal_run_loop",
    "@_ZN9__caracal6ending",
    "@_ZN9__caracal7compare",
    "@_ZN9__caracal7counter",
];

/// Without optimisation nothing folds their 128-bit arithmetic, and a copy for each loop would take
/// longer to compile than all the rest. The splitter is in every file that has a loop.
pub fn share_unoptimised_loop_helpers(module: &mut Module) {
    let splitter = module.functions.iter().position(|it| it.name.contains("__caracal_split"));
    if !splitter.is_some_and(|it| module.has_attribute(it, "optnone")) {
        return;
    }
    for index in 0..module.functions.len() {
        if LOOP_HELPERS.iter().any(|it| module.functions[index].name.contains(it)) {
            module.change_attributes(index, &["noinline"], &["alwaysinline"]);
        }
    }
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

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn only_a_function_with_work_to_do_keeps_its_pads() {
        check(
            r#"
            define internal void @empty(ptr %this) {
              ret void
            }
            define void @idle() personality ptr @standard {
              invoke void @unknown() to label %done unwind label %pad
            pad:
              %thrown = landingpad { ptr, i32 } cleanup
              call void @empty(ptr null)
              resume { ptr, i32 } %thrown
            done:
              ret void
            }
            define void @never_runs() personality ptr @standard {
              invoke void @empty(ptr null) to label %done unwind label %pad, !dbg !1
            pad:
              %thrown = landingpad { ptr, i32 } catch ptr null
              br label %done
            done:
              ret void
            }
            define void @unlocks() personality ptr @standard {
              invoke void @unknown() to label %done unwind label %pad
            pad:
              %thrown = landingpad { ptr, i32 } cleanup
              call void @unlock()
              resume { ptr, i32 } %thrown
            done:
              ret void
            }
            "#,
            |it| drop_dead_pads(it, "@standard"),
            expect![[r#"
                define internal void @empty(ptr %this)  {
                  ret void
                }
                define void @idle()  {
                  call void @unknown()
                  br label %done
                pad:
                  %thrown = freeze { ptr, i32 } poison
                  call void @empty(ptr null)
                  unreachable
                done:
                  ret void
                }
                define void @never_runs()  {
                  call void @empty(ptr null), !dbg !1
                  br label %done
                pad:
                  %thrown = freeze { ptr, i32 } poison
                  br label %done
                done:
                  ret void
                }
                define void @unlocks() personality ptr @standard {
                  invoke void @unknown() to label %done unwind label %pad
                pad:
                  %thrown = landingpad { ptr, i32 } cleanup
                  call void @unlock()
                  resume { ptr, i32 } %thrown
                done:
                  ret void
                }
            "#]],
        );
    }

    #[test]
    fn a_loops_helpers_are_inlined_only_by_an_optimising_build() {
        for (attribute, is_inlined) in [("optnone", false), ("inlinehint", true)] {
            let text = format!(
                "define void @__caracal_trip_count() #0 {{\n  ret void\n}}\n\
                 define void @__caracal_split() #1 {{\n  ret void\n}}\n\
                 attributes #0 = {{ alwaysinline }}\nattributes #1 = {{ {attribute} }}"
            );
            let mut module = Module::parse(&text).unwrap();
            share_unoptimised_loop_helpers(&mut module);
            assert_eq!(module.has_attribute(0, "alwaysinline"), is_inlined);
        }
    }

    #[test]
    fn an_inline_definition_that_spawns_is_copied() {
        check(
            r#"
            define available_externally hidden i32 @spawns(ptr %p) {
              %result = call i32 @spawns(ptr @spawns)
              ret i32 %result
            }
            "#,
            |it| keep_inline_definitions(it, &BTreeSet::from([0])),
            expect![[r#"
                define internal i32 @spawns.caracal.inline(ptr %p)  {
                  %result = call i32 @spawns.caracal.inline(ptr @spawns)
                  ret i32 %result
                }
                declare hidden i32 @spawns(ptr %p)
            "#]],
        );
    }
}
