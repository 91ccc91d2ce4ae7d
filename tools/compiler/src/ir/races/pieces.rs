//! The pieces of a checked loop, each of which is one iteration.

use super::access::QUIET;
use crate::ir::function::{Function, Position, is_debug_record};
use crate::ir::instruction::{Instruction, split, type_of, value};
use crate::ir::module::Module;

/// Does nothing to a function that is no piece.
pub fn prepare(module: &mut Module, index: usize) {
    if module.functions[index].parameters.last().is_none_or(|it| it != "i64 %caracal.end") {
        return;
    }
    let naming = name_iteration(module, &module.functions[index]);
    let function = &mut module.functions[index];
    *function.parameters.last_mut().expect("it has one") = "i64 %caracal.unused".into();
    let hook = naming.map(|(position, index, hook)| {
        function.insert(position, [index, format!("call void {hook}(i64 %caracal.index)")]);
        hook
    });
    function.insert(function.start(), ["%caracal.end = add i64 %caracal.start, 1".into()]);
    if let Some(hook) = hook {
        module.declare(&format!("declare void {hook}(i64) {QUIET}"));
    }
}

/// If the loop's variable is an integer: where its value is known, what widens that, and the hook that takes it.
fn name_iteration(module: &Module, piece: &Function) -> Option<(Position, String, &'static str)> {
    let uses_counter = |it: &Instruction, opcode| {
        it.opcode() == opcode
            && it.operands().get(1).is_some_and(|place| {
                place.trim_end_matches(|c: char| c.is_ascii_digit()) == "ptr %__caracal_i"
            })
    };
    let all = || piece.instructions().map(|it| it.1);
    let (position, start) = piece.instructions().find(|it| uses_counter(it.1, "store"))?;
    let first = *start.operands().first()?;
    let bits: u32 = type_of(first).strip_prefix('i')?.parse().ok()?;
    // The counter has no debugging node, but the user's variable is a copy of it.
    let loaded =
        Vec::from_iter(all().filter(|it| uses_counter(it, "load")).flat_map(|it| it.result()));
    let mut copies =
        all().filter(|it| it.opcode() == "store").filter_map(|it| match it.operands()[..] {
            [stored, place, ..] if loaded.contains(&value(stored)) => Some(format!("{place}, ")),
            _ => None,
        });
    let variable = copies.find_map(|place| {
        let (_, rest) =
            all().filter(|it| is_debug_record(it)).find_map(|it| it.0.split_once(&place))?;
        rest[rest.find('!')?..].split(',').next()
    })?;
    let is_signed = encoding(module, variable)?.starts_with("DW_ATE_signed");
    let conversion = match bits {
        64 => "bitcast",
        65.. => "trunc",
        _ if is_signed => "sext",
        _ => "zext",
    };
    let hook = match is_signed {
        true => "@caracal_race_name_iteration",
        false => "@caracal_race_name_unsigned_iteration",
    };
    Some((position, format!("%caracal.index = {conversion} {first} to i64"), hook))
}

/// For a variable's or a type's debugging node, that of the basic type behind it.
fn encoding<'m>(module: &'m Module, node: &str) -> Option<&'m str> {
    let fields = split(module.node(node)?.split_once('(')?.1.strip_suffix(')')?, b',');
    let field = |name| fields.iter().find_map(|it| it.strip_prefix(name));
    field("encoding: ").or_else(|| encoding(module, field("type: ").or(field("baseType: "))?))
}
