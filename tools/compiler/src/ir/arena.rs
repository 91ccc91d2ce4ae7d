//! Moves the arrays of variable length of a function that spawns, and its `alloca`s, off the stack.
//!
//! What a continuation put on a thief's stack would be gone at the sync, and `llvm.stackrestore` would
//! go back to the victim's. So they are in an arena, which follows the frame. steps/arena.h has it.

use super::function::{Function, Position, alloca_count};
use super::instruction::{Instruction, type_of};
use super::module::Module;
use super::tasks::FRAME;
use anyhow::{Result, ensure};

/// The type of a frame together with its arena.
pub const TYPE: &str = "%caracal.struct.arena";
const ENTER_CHILD: &str = "@__caracal_step_enter_helper";

fn is_dynamic(at: Position, it: &Instruction) -> bool {
    it.opcode() == "alloca" && (at.0 > 0 || alloca_count(it).is_some())
}

pub fn is_needed(function: &Function) -> bool {
    function.instructions().any(|(at, it)| is_dynamic(at, it) || it.0.contains("@llvm.stacksave"))
}

/// Every exception must leave the function by a `resume`.
pub fn move_allocas(function: &mut Function) {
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
                format!("{result} = call ptr @__caracal_step_allocate(ptr {FRAME}, i64 {size}, i64 {alignment}){place}").into(),
            ]
        } else if callee.starts_with("@llvm.stacksave") {
            vec![format!("{result} = call ptr @__caracal_step_mark_arena(ptr {FRAME}){place}").into()]
        } else if callee.starts_with("@llvm.stackrestore") {
            let mark = it.call()?.arguments.first()?.to_string();
            vec![it.redirected(&format!("@__caracal_step_release(ptr {FRAME}, {mark})"))]
        } else if matches!(it.opcode(), "ret" | "resume") {
            let close = format!("call void @__caracal_step_close_arena(ptr {FRAME}){place}");
            vec![close.into(), it.clone()]
        } else {
            return None;
        })
    });
    function
        .insert(function.start(), [format!("call void @__caracal_step_open_arena(ptr {FRAME})")]);
}

/// Has the child that `spawn` exposes hold its parent's arrays, whose blocks may end before it does.
pub fn lend_to_child(module: &mut Module, spawn: usize) -> Result<()> {
    let named = module.functions[spawn].instructions().flat_map(|it| it.1.names());
    let is_child = |&it: &usize| module.functions[it].find_call(ENTER_CHILD).is_some();
    let children = Vec::from_iter(named.filter_map(|it| module.find(it)).filter(is_child));
    ensure!(children.len() == 1, "{} has a shape that is not known", module.functions[spawn].name);
    module.functions[children[0]].replace(|_, it| {
        let (call, place) = (it.call()?, it.location());
        let step = match call.callee {
            ENTER_CHILD => {
                let parent = call.arguments.get(1)?;
                format!("%caracal.held = call ptr @__caracal_step_hold_arrays({parent}){place}")
            }
            "@__caracal_step_pop" | "@__caracal_step_pop_unwinding" => {
                format!("call void @__caracal_step_drop_arrays(ptr %caracal.held){place}")
            }
            _ => return None,
        };
        Some(vec![step.into(), it.clone()])
    });
    Ok(())
}
