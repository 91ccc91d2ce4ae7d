//! Has LLVM find out whether a view that the program never uses could change a reducer's value.

use super::uses::Reducer;
use super::values::{Program, access, has_constant_indices, is_marker};
use super::writes::is_block_copy;
use crate::ir::call_graph;

/// No value of a view makes these trap.
const ARITHMETIC: &str =
    "alloca br ret phi select icmp fcmp add mul and or xor fadd fmul trunc zext sext";

/// For each function, whether it finds no pointer in memory, and does only safe arithmetic.
///
/// Only such callbacks can be tried. A reduce function may count on each view having been used, and so
/// follow a pointer in it or divide by it. LLVM would take the fault as a proof.
pub fn are_arithmetic(program: &Program) -> Vec<bool> {
    call_graph::all_pass(program.module, |index| {
        let (values, mut callees) = (program.values(index), vec![]);
        for (_, it) in program.module.functions[index].instructions() {
            let is_safe = match (it.opcode(), access(it), it.call()) {
                _ if is_marker(it) => true,
                (_, Some(("ptr", from)), _) => values.is_variable(from),
                (_, Some(_), _) => true,
                ("getelementptr", ..) => has_constant_indices(it),
                (.., Some(call)) if is_block_copy(call.callee) => true,
                (.., Some(call)) => {
                    callees.push(program.callee(call.callee)?);
                    true
                }
                (opcode, ..) => {
                    ARITHMETIC.split(' ').any(|it| it == opcode) && !it.0.contains("!llvm.loop")
                }
            };
            is_safe.then_some(())?;
        }
        Some(callees)
    })
}

/// Gives the view, or null unless LLVM finds that a new one leaves any value as it is, from either
/// side, whatever its memory held before. The trial never runs.
pub fn trial(name: &str, reducer: &Reducer) -> String {
    let (identity, reduce) = (&reducer.identity, &reducer.reduce);
    let of = format!("i{}", 8 * reducer.size);
    let opaque = "asm \"\", \"=r,0\"";
    let promises = "nounwind willreturn memory(none)";
    let merge = |side: &str, other: &str| {
        format!(
            "store {of} %any, ptr %{other}
  store {of} %stale, ptr %{side}
  call void {identity}(ptr %{side})
  call void {reduce}(ptr %left, ptr %right)
  %with.{side} = load {of}, ptr %left
  %is.{side} = icmp eq {of} %with.{side}, %any"
        )
    };
    format!(
        "define internal ptr {name}(ptr %key) #ATTRIBUTES {{
entry:
  %left = alloca {of}, align 8
  %right = alloca {of}, align 8
  %zero = call i32 {opaque}(i32 0) {promises}
  %skips = icmp eq i32 %zero, 0
  br i1 %skips, label %decide, label %try
try:
  %any = call {of} {opaque}({of} 1) {promises}
  %stale = call {of} {opaque}({of} 2) {promises}
  {}
  {}
  %is.both = and i1 %is.left, %is.right
  br label %decide
decide:
  %is.neutral = phi i1 [ true, %entry ], [ %is.both, %try ]
  %is.known = call i1 @llvm.is.constant.i1(i1 %is.neutral)
  %passes = and i1 %is.known, %is.neutral
  br i1 %passes, label %find, label %wait
find:
  %view = {}
  ret ptr %view
wait:
  ret ptr null
}}",
        merge("left", "right"),
        merge("right", "left"),
        reducer.lookup_of("%key")
    )
}
