//! Lets the optimiser move a reducer's lookup out of a loop, but never across a call that may spawn.
//!
//! LLVM hoists a call past stores only if it reads nothing but what its arguments point at. So the
//! lookup claims to read its key, as a type that the program never stores. Any unknown call may still
//! write there, and every spawn, sync and registration has one.
//!
//! A strand's first lookup calls the identity function. So the claim is made only where that function is
//! known to touch nothing that the program can see, but the new view. Any other lookup is an inlined
//! probe, with an ordinary call for a miss.

use super::call_graph;
use super::function::is_debug_record;
use super::instruction::{names, split, value};
use super::module::{Module, global_name};
use super::races;
use std::collections::HashSet;

pub const VIEW: &str = "@__caracal_step_view";
pub const MOVABLE_VIEW: &str = "@__caracal_step_movable_view";
pub const PROMISES: [&str; 4] = ["noinline", "nounwind", "willreturn", "memory(argmem: read)"];
/// An internal function would lose its constant arguments, and with them the claim.
pub const LINKAGE: &str = "linkonce_odr hidden";

/// What our headers call under OpenCilk, which would inline its own lookup.
pub const OPENCILK: &str = "@__cilkrts_reducer_lookup";

/// What an identity function may call without our seeing its body. These work on their arguments, or
/// allocate, or report a failure.
const LIBRARY: &str = "@malloc @calloc @aligned_alloc @free @_Znwm @_Znam @_ZdlPv @_ZdaPv @_ZdlPvm @_ZdaPvm \
                       @memset @memcpy @memmove @strlen @abort @__assert_fail";

pub fn are_any(module: &Module) -> bool {
    [VIEW, OPENCILK].iter().any(|&it| module.declarations.contains_key(it))
}

/// The names of those that touch only their arguments.
pub fn contained_functions(module: &Module) -> HashSet<String> {
    let all = module.functions.iter().zip(touch_only_their_arguments(module));
    all.filter(|it| it.1).map(|it| it.0.name.clone()).collect()
}

pub fn mark_calls(module: &mut Module) {
    if !are_any(module) {
        return;
    }
    let identities =
        if races::is_checked(module) { HashSet::new() } else { contained_functions(module) };
    let tag = access_tag(module).map_or(String::new(), |it| format!(", !tbaa {it}"));
    for function in &mut module.functions {
        function.replace(|_, it| {
            let callee = [VIEW, OPENCILK].into_iter().find(|callee| it.calls(callee))?;
            if !identities.contains(value(it.call()?.arguments.get(2)?)) {
                return Some(vec![it.0.replacen(callee, VIEW, 1).into()]);
            }
            let tag = if it.opcode() == "call" { &*tag } else { "" };
            Some(vec![(it.0.replacen(callee, MOVABLE_VIEW, 1) + tag).into()])
        });
    }
}

/// For each function, whether it has no way to reach memory but by its arguments. A new view holds no
/// pointers, so for an identity function that leaves the view and what it allocates.
fn touch_only_their_arguments(module: &Module) -> Vec<bool> {
    let constants = HashSet::<&str>::from_iter(
        module.globals.iter().filter(|it| leads_nowhere(it)).filter_map(|it| global_name(it)),
    );
    let is_harmless = |name: &str| {
        // A table of virtual functions is of use only to an indirect call.
        let starts = ["@llvm.", "@_ZTV"].iter().any(|it| name.starts_with(it));
        let is_failure = name.starts_with("@_ZSt") && name.contains("__throw_");
        starts || is_failure || constants.contains(name)
    };
    let is_library = |name: &str| LIBRARY.split(' ').any(|it| it == name);
    let is_exact = call_graph::are_exact(module);
    call_graph::all_pass(module, |index| {
        let function = &module.functions[index];
        if function.name == "@__clang_call_terminate" {
            return Some(vec![]);
        }
        let mut callees = is_exact[index].then(Vec::new)?;
        for (_, it) in function.instructions().filter(|it| !is_debug_record(it.1)) {
            let is_call = matches!(it.opcode(), "call" | "invoke" | "callbr");
            if is_call && !it.call()?.callee.starts_with('@') || it.0.contains("inttoptr ") {
                return None;
            }
            for name in it.names().filter(|it| it.starts_with('@') && !is_harmless(it)) {
                match module.find(name) {
                    Some(callee) => callees.push(callee),
                    None if is_library(name) => {}
                    None => return None,
                }
            }
        }
        Some(callees)
    })
}

/// Whether a line defines a constant that points at nothing.
fn leads_nowhere(line: &str) -> bool {
    let words = split(line, b' ');
    words.contains(&"constant")
        && !words.contains(&"external")
        && names(line).filter(|it| line[it.clone()].starts_with('@')).count() == 1
}

/// None without strict aliasing.
fn access_tag(module: &mut Module) -> Option<String> {
    let is_char = |it: &(_, &String)| it.1.starts_with("!{!\"omnipotent char\", ");
    let char_type = *module.metadata.iter().find(is_char)?.0;
    let own = module.add_node(format!("!{{!\"caracal strand\", !{char_type}, i64 0}}"));
    Some(module.add_node(format!("!{{{own}, {own}, i64 0}}")))
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn a_lookup_may_move_only_if_its_identity_function_keeps_to_the_view() {
        check(
            r#"
            @seed = global i64 0
            define internal void @zero(ptr %view) {
              store i64 0, ptr %view
              ret void
            }
            define internal void @plant(ptr %view) {
              call void @llvm.memcpy.p0.p0.i64(ptr %view, ptr @seed, i64 8, i1 false)
              ret void
            }
            define internal void @plant_indirectly(ptr %view) {
              call void @plant(ptr %view)
              ret void
            }
            define void @f(ptr %key) {
              %a = call ptr @__caracal_step_view(ptr %key, i64 8, ptr @zero, ptr @add)
              %b = call ptr @__caracal_step_view(ptr %key, i64 8, ptr @plant_indirectly, ptr @add)
              %c = call ptr @__cilkrts_reducer_lookup(ptr %key, i64 8, ptr @elsewhere, ptr @add)
              ret void
            }
            declare ptr @__caracal_step_view(ptr, i64, ptr, ptr)
            !0 = !{!"omnipotent char", !9, i64 0}
            "#,
            mark_calls,
            expect![[r#"
                @seed = global i64 0
                define internal void @zero(ptr %view)  {
                  store i64 0, ptr %view
                  ret void
                }
                define internal void @plant(ptr %view)  {
                  call void @llvm.memcpy.p0.p0.i64(ptr %view, ptr @seed, i64 8, i1 false)
                  ret void
                }
                define internal void @plant_indirectly(ptr %view)  {
                  call void @plant(ptr %view)
                  ret void
                }
                define void @f(ptr %key)  {
                  %a = call ptr @__caracal_step_movable_view(ptr %key, i64 8, ptr @zero, ptr @add), !tbaa !2
                  %b = call ptr @__caracal_step_view(ptr %key, i64 8, ptr @plant_indirectly, ptr @add)
                  %c = call ptr @__caracal_step_view(ptr %key, i64 8, ptr @elsewhere, ptr @add)
                  ret void
                }
                declare ptr @__caracal_step_view(ptr, i64, ptr, ptr)
                !0 = !{!"omnipotent char", !9, i64 0}
                !1 = !{!"caracal strand", !0, i64 0}
                !2 = !{!1, !1, i64 0}
            "#]],
        );
    }
}
