//! Gives each function that spawns its frame, and makes it safe to go on under another stack pointer.

use super::arena;
use super::function::{Block, Function, is_lifetime_marker};
use super::instruction::{Instruction, rename, value};
use super::module::Module;
use super::races;
use super::tasks::{FRAME, keyword_of};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};

/// `personality` is Cilk's for the language, if there are exceptions. inlining.rs says what it keeps out.
pub fn lower(
    module: &mut Module,
    spawners: &BTreeSet<usize>,
    personality: Option<&str>,
) -> Result<()> {
    for (index, function) in module.functions.iter_mut().enumerate() {
        if function.mentions("__caracal_") {
            lower_markers(function, spawners.contains(&index), personality.is_some());
        }
    }
    let is_followed =
        module.declarations.contains_key("@caracal_rt_measure_site") || races::is_checked(module);
    for &index in spawners {
        let spawns = spawns_of(module, index);
        let has_arena = arena::is_needed(&module.functions[index]);
        if let Some(name) = personality {
            // A spawn has to be inlined, so it too must keep out the pads of its hidden path.
            spawns
                .iter()
                .chain([&index])
                .for_each(|&it| module.functions[it].set_personality(name));
            module.declare(&format!("declare i32 {name}(...)"));
            // A tool must hear of the sync that an exception makes.
            if has_arena || is_followed {
                give_every_call_a_pad(&mut module.functions[index]);
            }
        }
        let function = &mut module.functions[index];
        answer_synched(function);
        add_exits(function, personality.is_some());
        if has_arena {
            arena::move_allocas(function);
        }
        add_entry(function, if has_arena { arena::TYPE } else { "%caracal.struct.frame" });
        if has_arena {
            spawns.into_iter().try_for_each(|it| arena::lend_to_child(module, it))?;
        }
        // The personality and the scheduler know a frame by its frame pointer. With a red zone,
        // speculative load hardening would look there for a return address, which a resume lacks.
        module.change_attributes(
            index,
            &["noinline", "noredzone", "\"frame-pointer\"=\"all\""],
            &["alwaysinline", "inlinehint", "memory"],
        );
    }
    Ok(())
}

/// The functions that tasks/calls.rs made of a function's spawns. No others get its frame and have a body yet.
fn spawns_of(module: &Module, spawner: usize) -> BTreeSet<usize> {
    let users = module.functions[spawner].instructions().filter(|it| it.1.0.contains(FRAME));
    let calls = users.filter_map(|it| it.1.call());
    let spawns = calls.filter(|call| call.arguments.iter().any(|it| value(it) == FRAME));
    spawns.filter_map(|it| module.find(it.callee)).collect()
}

fn lower_markers(function: &mut Function, has_frame: bool, may_throw: bool) {
    function.replace(|_, it| {
        let step = match it.call().filter(|_| it.0.contains("__caracal_"))?.callee {
            "@__caracal_sync" | "@__caracal_sync_guard" => {
                format!("sync(ptr {FRAME}, i1 {may_throw})")
            }
            // The function's spawns have all been discarded, as by `if constexpr`.
            "@__caracal_returning" => return Some(it.without_call()),
            "@__caracal_end_scope" => format!("end_scope(ptr {FRAME})"),
            "@__caracal_begin_loop" => {
                format!("begin_loop(ptr {FRAME}, {})", it.call()?.arguments[0])
            }
            _ => return None,
        };
        Some(if has_frame {
            vec![it.redirected(&format!("@__caracal_step_{step}"))]
        } else {
            it.without_call()
        })
    });
}

/// Cilk Plus's `__cilkrts_synched()` asks about its caller's frame. It is never defined, so a call that stays
/// is an error. One stays in a scope, whose frame does not know of the function's other children.
fn answer_synched(function: &mut Function) {
    const CALL: &str = "@__cilkrts_synched()";
    if function.mentions(CALL) && keyword_of(&function.name) != Some("cilk_scope") {
        let step = format!("@__caracal_step_synched(ptr {FRAME})");
        function
            .replace(|_, it| it.0.contains(CALL).then(|| vec![it.0.replace(CALL, &step).into()]));
    }
}

/// So that every exception leaves by a `resume`.
fn give_every_call_a_pad(function: &mut Function) {
    // By a block's label, that of its last part.
    let mut ends = HashMap::new();
    for Block { label, instructions } in std::mem::take(&mut function.blocks) {
        let mut part = Block { label: label.clone(), instructions: vec![] };
        for it in instructions {
            if it.opcode() != "call" || it.call().is_none_or(|it| it.is_builtin()) {
                part.instructions.push(it);
                continue;
            }
            let next = format!("%caracal.returned.{}", function.blocks.len());
            part.instructions.push(it.as_invoke(&next, "%caracal.pad"));
            ends.insert(label.clone(), next.clone());
            let next = Block { label: next, instructions: vec![] };
            function.blocks.push(std::mem::replace(&mut part, next));
        }
        function.blocks.push(part);
    }
    function.replace(|_, it| match it.opcode() {
        "phi" => Some(vec![rename(&it.0, |it| ends.get(it).cloned()).into()]),
        // The unwinder would skip a pad that has only handlers of other types.
        "landingpad" if !it.0.contains("} cleanup") => {
            Some(vec![it.0.replacen("} ", "} cleanup ", 1).into()])
        }
        _ => None,
    });
    let pad = [
        "%caracal.thrown = landingpad { ptr, i32 } cleanup",
        "resume { ptr, i32 } %caracal.thrown",
    ];
    function.blocks.push(Block {
        label: "%caracal.pad".into(),
        instructions: pad.map(Instruction::from).into(),
    });
}

fn add_exits(function: &mut Function, may_throw: bool) {
    function.replace(|(block, _), it| {
        let step = |call: String| {
            Instruction(format!("call void @__caracal_step_{call}{}", it.location()))
        };
        Some(match it.opcode() {
            "ret" => vec![step(format!("leave(ptr {FRAME}, i1 {may_throw})")), it.clone()],
            "landingpad" => {
                let selector = format!("%caracal.selector.{block}");
                let extract =
                    format!("{selector} = extractvalue {{ ptr, i32 }} {}, 1", it.result()?);
                vec![
                    it.clone(),
                    extract.into(),
                    step(format!("enter_pad(ptr {FRAME}, i32 {selector})")),
                ]
            }
            // The frame has yet to be left after it.
            "call" if it.0.contains("musttail call ") => {
                vec![it.0.replacen("musttail call ", "call ", 1).into()]
            }
            // A child may use a variable for longer than its block lasts.
            _ if is_lifetime_marker(it) => vec![],
            _ => return None,
        })
    });
}

fn add_entry(function: &mut Function, frame_type: &str) {
    // With a dynamic alloca, even one that never runs, locals are addressed from the frame pointer.
    let start = function.start();
    function.split_block(start, "%caracal.entered");
    function.insert(start, [
        format!("{FRAME} = alloca {frame_type}, align 16"),
        format!("call void @__caracal_step_enter(ptr {FRAME})"),
        "callbr void asm sideeffect \"\", \"!i\"() to label %caracal.entered [label %caracal.never]".into(),
    ]);
    // LLVM cannot inline a function that takes the address of a label, even where a call insists.
    let label = format!("blockaddress({}, %caracal.never)", function.name);
    let never = [
        &format!("%caracal.unknown = call i64 asm sideeffect \"\", \"=r,X\"(ptr {label})"),
        "%caracal.dynamic = alloca i8, i64 %caracal.unknown",
        "call void @__caracal_step_pin(ptr %caracal.dynamic)",
        "unreachable",
    ];
    function.blocks.push(Block {
        label: "%caracal.never".into(),
        instructions: never.map(Instruction::from).into(),
    });
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn a_frame_is_entered_synced_and_left() {
        check(
            r#"
            define void @f() #0 {
            entry:
              %x = alloca i32
              call void @f.spawn(ptr %caracal.frame, ptr %x)
              call void @__caracal_sync()
              ret void
            }
            define internal void @f.spawn(ptr %frame, ptr %x) {
              ret void
            }
            attributes #0 = { alwaysinline }
            "#,
            |it| lower(it, &BTreeSet::from([0]), Some("@cilk")).unwrap(),
            expect![[r#"
                define void @f() #1 personality ptr @cilk {
                entry:
                  %x = alloca i32
                  %caracal.frame = alloca %caracal.struct.frame, align 16
                  call void @__caracal_step_enter(ptr %caracal.frame)
                  callbr void asm sideeffect "", "!i"() to label %caracal.entered [label %caracal.never]
                caracal.entered:
                  call void @f.spawn(ptr %caracal.frame, ptr %x)
                  call void @__caracal_step_sync(ptr %caracal.frame, i1 true)
                  call void @__caracal_step_leave(ptr %caracal.frame, i1 true)
                  ret void
                caracal.never:
                  %caracal.unknown = call i64 asm sideeffect "", "=r,X"(ptr blockaddress(@f, %caracal.never))
                  %caracal.dynamic = alloca i8, i64 %caracal.unknown
                  call void @__caracal_step_pin(ptr %caracal.dynamic)
                  unreachable
                }
                define internal void @f.spawn(ptr %frame, ptr %x) personality ptr @cilk {
                  ret void
                }
                declare i32 @cilk(...)
                attributes #0 = { alwaysinline }
                attributes #1 = { noinline noredzone "frame-pointer"="all" }
            "#]],
        );
    }

    #[test]
    fn an_arena_is_lent_to_children_and_closed_on_every_way_out() {
        check(
            r#"
            define void @f(i64 %n) {
            entry:
              %mark = call ptr @llvm.stacksave.p0()
              %array = alloca i32, i64 %n, align 16
              call void @f.spawn(ptr %caracal.frame, ptr %array)
              call void @llvm.stackrestore.p0(ptr %mark)
              ret void
            }
            define internal void @f.spawn(ptr %frame, ptr %array) {
              call void @__caracal_step_expose(ptr %frame, ptr %array, ptr @f.child)
              ret void
            }
            define internal i32 @f.child(ptr %parent, ptr %pack) {
              call void @__caracal_step_enter_helper(ptr %helper, ptr %parent)
              call void @__caracal_step_pop(ptr %helper)
              ret i32 0
            }
            "#,
            |it| lower(it, &BTreeSet::from([0]), Some("@cilk")).unwrap(),
            expect![[r#"
                define void @f(i64 %n) #0 personality ptr @cilk {
                entry:
                  %caracal.frame = alloca %caracal.struct.arena, align 16
                  call void @__caracal_step_enter(ptr %caracal.frame)
                  callbr void asm sideeffect "", "!i"() to label %caracal.entered [label %caracal.never]
                caracal.entered:
                  call void @__caracal_step_open_arena(ptr %caracal.frame)
                  %mark = call ptr @__caracal_step_mark_arena(ptr %caracal.frame)
                  %caracal.size.0.1.end = getelementptr i32, ptr null, i64 %n
                  %caracal.size.0.1 = ptrtoint ptr %caracal.size.0.1.end to i64
                  %array = call ptr @__caracal_step_allocate(ptr %caracal.frame, i64 %caracal.size.0.1, i64 16)
                  invoke void @f.spawn(ptr %caracal.frame, ptr %array) to label %caracal.returned.0 unwind label %caracal.pad
                caracal.returned.0:
                  call void @__caracal_step_release(ptr %caracal.frame, ptr %mark)
                  call void @__caracal_step_leave(ptr %caracal.frame, i1 true)
                  call void @__caracal_step_close_arena(ptr %caracal.frame)
                  ret void
                caracal.pad:
                  %caracal.thrown = landingpad { ptr, i32 } cleanup
                  %caracal.selector.2 = extractvalue { ptr, i32 } %caracal.thrown, 1
                  call void @__caracal_step_enter_pad(ptr %caracal.frame, i32 %caracal.selector.2)
                  call void @__caracal_step_close_arena(ptr %caracal.frame)
                  resume { ptr, i32 } %caracal.thrown
                caracal.never:
                  %caracal.unknown = call i64 asm sideeffect "", "=r,X"(ptr blockaddress(@f, %caracal.never))
                  %caracal.dynamic = alloca i8, i64 %caracal.unknown
                  call void @__caracal_step_pin(ptr %caracal.dynamic)
                  unreachable
                }
                define internal void @f.spawn(ptr %frame, ptr %array) personality ptr @cilk {
                  call void @__caracal_step_expose(ptr %frame, ptr %array, ptr @f.child)
                  ret void
                }
                define internal i32 @f.child(ptr %parent, ptr %pack)  {
                  %caracal.held = call ptr @__caracal_step_hold_arrays(ptr %parent)
                  call void @__caracal_step_enter_helper(ptr %helper, ptr %parent)
                  call void @__caracal_step_drop_arrays(ptr %caracal.held)
                  call void @__caracal_step_pop(ptr %helper)
                  ret i32 0
                }
                declare i32 @cilk(...)
                attributes #0 = { noinline noredzone "frame-pointer"="all" }
            "#]],
        );
    }
}
