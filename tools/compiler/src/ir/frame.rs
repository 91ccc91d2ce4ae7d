//! Gives each function that spawns its frame, and makes it safe to go on under another stack pointer.

use super::function::{Block, Function, Position, alloca_count, is_lifetime_marker};
use super::instruction::{Instruction, type_of};
use super::module::Module;
use super::tasks::FRAME;
use anyhow::Result;
use std::collections::BTreeSet;

/// An attribute by which a function with a frame is known after it has been optimised.
const HAS_FRAME: &str = "\"caracal-frame\"";
const ARENA: &str = "%caracal.arena";

/// `personality` is the language's own, if there are exceptions.
pub fn lower(
    module: &mut Module,
    spawners: &BTreeSet<usize>,
    personality: Option<&str>,
) -> Result<()> {
    for (index, function) in module.functions.iter_mut().enumerate() {
        if function.mentions("__caracal_") {
            lower_markers(function, spawners.contains(&index), personality.is_some());
            super::unbuilt::guard_destructors(function)?;
        }
    }
    let is_measured = module.declarations.contains_key("@caracal_v1_measure_site");
    for &index in spawners {
        let function = &mut module.functions[index];
        move_allocas_to_arena(function, personality);
        // A measurement must hear of the sync that an exception makes. An arena has brought pads.
        let lacks_pads = is_measured && function.definition(ARENA).is_none();
        personality.filter(|_| lacks_pads).inspect(|it| give_every_call_a_pad(function, it));
        add_frame(function, personality.is_some());
        // The personality and the scheduler know a frame by its frame pointer.
        module.change_attributes(
            index,
            &["noinline", "\"frame-pointer\"=\"all\"", HAS_FRAME],
            &["alwaysinline", "inlinehint", "memory"],
        );
    }
    Ok(())
}

pub fn set_personality(module: &mut Module, name: &str) {
    for index in 0..module.functions.len() {
        if module.has_attribute(index, HAS_FRAME) {
            module.functions[index].set_personality(name);
            module.declarations.entry(name.into()).or_insert(format!("declare i32 {name}(...)"));
        }
    }
}

fn lower_markers(function: &mut Function, has_frame: bool, may_throw: bool) {
    function.replace(|_, it| {
        let step = match it.call().filter(|_| it.0.contains("__caracal_"))?.callee {
            "@__caracal_sync" | "@__caracal_sync_guard" => {
                format!("sync(ptr {FRAME}, i1 {may_throw})")
            }
            "@__caracal_end_scope" => format!("end_scope(ptr {FRAME})"),
            "@__caracal_begin_loop" => {
                format!("begin_loop(ptr {FRAME}, {})", it.call()?.arguments[0])
            }
            other if other.contains("__caracal_unbuilt") => return Some(it.without_call()),
            _ => return None,
        };
        Some(if has_frame {
            vec![it.redirected(&format!("@__caracal_step_{step}"))]
        } else {
            it.without_call()
        })
    });
}

/// What a continuation put on a thief's stack would be gone at the sync, and `llvm.stackrestore`
/// would go back to the victim's. So arrays of variable length and `alloca` use an arena.
fn move_allocas_to_arena(function: &mut Function, personality: Option<&str>) {
    let is_dynamic = |at: Position, it: &Instruction| {
        it.opcode() == "alloca" && (at.0 > 0 || alloca_count(it).is_some())
    };
    if !function
        .instructions()
        .any(|(at, it)| is_dynamic(at, it) || it.0.contains("@llvm.stacksave"))
    {
        return;
    }
    if let Some(personality) = personality {
        give_every_call_a_pad(function, personality);
    }
    function.replace(|at, it| {
        let (result, place) = (it.result().unwrap_or_default(), it.location());
        let callee = it.call().map_or("", |it| it.callee);
        Some(if is_dynamic(at, it) {
            let (operands, size) = (it.operands(), format!("%caracal.size.{}.{}", at.0, at.1));
            let count = alloca_count(it).filter(|it| type_of(it).len() > 1).unwrap_or("i64 1");
            let alignment = operands.iter().find_map(|it| it.strip_prefix("align ")).unwrap_or("16");
            vec![
                format!("{size}.end = getelementptr {}, ptr null, {count}", operands[0]).into(),
                format!("{size} = ptrtoint ptr {size}.end to i64").into(),
                format!("{result} = call ptr @__caracal_step_allocate(ptr {ARENA}, i64 {size}, i64 {alignment}){place}").into(),
            ]
        } else if callee.starts_with("@llvm.stacksave") {
            vec![format!("{result} = call ptr @__caracal_step_mark_arena(ptr {ARENA}){place}").into()]
        } else if callee.starts_with("@llvm.stackrestore") {
            let mark = it.call()?.arguments.first()?.to_string();
            vec![it.redirected(&format!("@__caracal_step_release(ptr {ARENA}, {mark}, ptr {FRAME})"))]
        } else {
            return None;
        })
    });
    function.insert(
        function.start(),
        [
            format!("{ARENA} = alloca %caracal.struct.arena, align 16"),
            format!("call void @__caracal_step_open_arena(ptr {ARENA})"),
        ],
    );
}

/// So that every exception leaves by a `resume`.
fn give_every_call_a_pad(function: &mut Function, personality: &str) {
    let lacks_pad =
        |it: &Instruction| it.opcode() == "call" && it.call().is_some_and(|it| !it.is_builtin());
    let calls = Vec::from_iter(function.instructions().filter(|it| lacks_pad(it.1)).map(|it| it.0));
    for (number, &(block, i)) in calls.iter().enumerate().rev() {
        let next = format!("%caracal.returned.{number}");
        function.split_block((block, i + 1), &next);
        let call = function.at((block, i));
        let result = call.result().map_or(String::new(), |it| format!("{it} = "));
        let (operands, place) = (call.operands().join(", "), call.location());
        // An invoke takes no fast-math flags.
        let flags = ["fast ", "reassoc ", "nnan ", "ninf ", "nsz ", "arcp ", "contract ", "afn "];
        let operands =
            flags.iter().fold(&*operands, |rest, it| rest.strip_prefix(it).unwrap_or(rest));
        let invoke =
            format!("{result}invoke {operands} to label {next} unwind label %caracal.pad{place}");
        function.blocks[block].instructions[i] = invoke.into();
    }
    let pad = [
        "%caracal.thrown = landingpad { ptr, i32 } cleanup",
        "resume { ptr, i32 } %caracal.thrown",
    ];
    function.blocks.push(Block {
        label: "%caracal.pad".into(),
        instructions: pad.map(Instruction::from).into(),
    });
    if !function.has_personality() {
        function.set_personality(personality);
    }
}

fn add_frame(function: &mut Function, may_throw: bool) {
    let has_arena = function.definition(ARENA).is_some();
    function.replace(|(block, _), it| {
        let step = |call: String| {
            Instruction(format!("call void @__caracal_step_{call}{}", it.location()))
        };
        let close_arena = has_arena.then(|| step(format!("close_arena(ptr {ARENA})")));
        Some(match it.opcode() {
            "ret" => [step(format!("leave(ptr {FRAME}, i1 {may_throw})"))]
                .into_iter()
                .chain(close_arena)
                .chain([it.clone()])
                .collect(),
            "resume" => vec![close_arena?, it.clone()],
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
            // A child may use a variable for longer than its block lasts.
            _ if is_lifetime_marker(it) => vec![],
            _ => return None,
        })
    });
    // With a dynamic alloca, even one that never runs, locals are addressed from the frame pointer.
    let start = function.start();
    function.split_block(start, "%caracal.entered");
    function.insert(start, [
        format!("{FRAME} = alloca %caracal.struct.frame, align 16"),
        format!("call void @__caracal_step_enter(ptr {FRAME})"),
        "callbr void asm sideeffect \"\", \"!i\"() to label %caracal.entered [label %caracal.never]".into(),
    ]);
    let never = [
        "%caracal.unknown = call i64 asm sideeffect \"\", \"=r\"()",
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
    use super::*;

    #[test]
    fn a_frame_has_no_dynamic_alloca_that_runs_and_frees_its_arena_on_every_way_out() {
        let text = "define void @f(i64 %n) {\nentry:\n  %s = call ptr @llvm.stacksave.p0()\n  %a = alloca i32, i64 %n, align 16\n  \
                    call void @g(ptr %a)\n  call void @llvm.stackrestore.p0(ptr %s)\n  ret void\n}";
        let mut module = Module::parse(text).unwrap();
        lower(&mut module, &BTreeSet::from([0]), Some("@p")).unwrap();
        let text = module.to_string();
        assert!(
            !text.contains("@llvm.stack")
                && !text.contains("alloca i32")
                && text.contains("invoke void @g")
        );
        assert_eq!(text.matches("close_arena").count(), 2);
    }
}
