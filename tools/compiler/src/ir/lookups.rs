//! Lets the optimiser move a reducer's lookup out of a loop, but never across a call that may spawn.
//!
//! LLVM hoists a call past stores only if it reads nothing but what its arguments point at. So the
//! lookup claims to read its key, as a type that the program never stores. Any unknown call may still
//! write there, and every spawn, sync and registration has one.

use super::module::Module;

pub const VIEW: &str = "@__caracal_step_view";
pub const PROMISES: [&str; 4] = ["noinline", "nounwind", "willreturn", "memory(argmem: read)"];
/// An internal function would lose its constant arguments, and with them the claim.
pub const LINKAGE: &str = "linkonce_odr hidden";

/// What our headers call under OpenCilk, which would inline its own lookup.
pub const OPENCILK: &str = "@__cilkrts_reducer_lookup";

pub fn mark_calls(module: &mut Module) {
    let tag = access_tag(module).map_or(String::new(), |it| format!(", !tbaa {it}"));
    for function in &mut module.functions {
        function.replace(|_, it| {
            let callee = [VIEW, OPENCILK].into_iter().find(|callee| it.calls(callee))?;
            let tag = if it.opcode() == "call" { &*tag } else { "" };
            Some(vec![(it.0.replacen(callee, VIEW, 1) + tag).into()])
        });
    }
}

/// None without strict aliasing.
fn access_tag(module: &mut Module) -> Option<String> {
    let is_char = |it: &(_, &String)| it.1.starts_with("!{!\"omnipotent char\", ");
    let char_type = *module.metadata.iter().find(is_char)?.0;
    let own = module.add_node(format!("!{{!\"caracal strand\", !{char_type}, i64 0}}"));
    Some(module.add_node(format!("!{{{own}, {own}, i64 0}}")))
}
