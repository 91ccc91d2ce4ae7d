//! The pieces of a checked loop, each of which is one iteration.

use super::access::QUIET;
use crate::ir::function::{Function, Position, is_debug_record};
use crate::ir::instruction::{Instruction, split, type_of};
use crate::ir::module::Module;

/// Does nothing to a function that is no piece.
pub fn prepare(module: &mut Module, index: usize) {
    if module.functions[index].parameters.last().is_none_or(|it| it != "i64 %caracal.end") {
        return;
    }
    let naming = name_iteration(module, &module.functions[index]);
    let function = &mut module.functions[index];
    *function.parameters.last_mut().expect("it has one") = "i64 %caracal.unused".into();
    let has_name = naming.map(|(position, lines)| function.insert(position, lines)).is_some();
    function.insert(function.start(), ["%caracal.end = add i64 %caracal.start, 1".into()]);
    if has_name {
        module.declare(&format!("declare void @caracal_race_name_iteration(i64) {QUIET}"));
    }
}

/// What tells the detector the value of the loop's variable, if that is an integer, and where it goes.
fn name_iteration(module: &Module, piece: &Function) -> Option<(Position, [String; 2])> {
    let is_start = |it: &Instruction| {
        it.opcode() == "store"
            && it.operands().get(1).is_some_and(|to| {
                to.trim_end_matches(|c: char| c.is_ascii_digit()) == "ptr %__caracal_i"
            })
    };
    let mut rest = piece.instructions().skip_while(|it| !is_start(it.1));
    let (position, store) = rest.next()?;
    let value = *store.operands().first()?;
    let bits: u32 = type_of(value).strip_prefix('i')?.parse().ok()?;
    // The user's variable is the next to be declared.
    let declaration = &rest.find(|it| is_debug_record(it.1))?.1.0;
    let variable = declaration[declaration.find('!')?..].split(',').next()?;
    let is_signed = encoding(module, variable)?.starts_with("DW_ATE_signed");
    let conversion = match bits {
        64 => "bitcast",
        65.. => "trunc",
        _ if is_signed => "sext",
        _ => "zext",
    };
    let index = format!("%caracal.index = {conversion} {value} to i64");
    let call = "call void @caracal_race_name_iteration(i64 %caracal.index)";
    Some((position, [index, call.into()]))
}

/// For a variable's or a type's debugging node, that of the basic type behind it.
fn encoding<'m>(module: &'m Module, node: &str) -> Option<&'m str> {
    let fields = split(module.node(node)?.split_once('(')?.1.strip_suffix(')')?, b',');
    let field = |name| fields.iter().find_map(|it| it.strip_prefix(name));
    field("encoding: ").or_else(|| encoding(module, field("type: ").or(field("baseType: "))?))
}
