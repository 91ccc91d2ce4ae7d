//! Gives a loop's body the variables that a lambda has captured, where it alone calls that lambda.
//!
//! Their addresses then reach the body as if it had named them, and are no longer stored in the closure.

use super::forwarding::{fields, replace_loads};
use super::values::{Values, access, operand, parent};
use crate::ir::function::Function;
use crate::ir::instruction::{Instruction, value};
use crate::ir::module::Module;
use std::collections::HashMap;

struct Captured {
    variable: String,
    /// The parent's stores of the variable's address, and of the closure's.
    into_closure: Instruction,
    into_pack: Instruction,
    /// The names that the body has for the variable's address.
    loads: Vec<String>,
}

/// The lambda must have been inlined.
pub fn open(module: &mut Module, body: usize) -> Option<()> {
    let name = module.functions[body].name.clone();
    let (start, quote) = name.rsplit_once(".body")?;
    let (piece, parent) = (module.find(&format!("{start}{quote}"))?, parent(module, body)?);
    let pack = format!("%caracal.pack.of.{body}");
    for it in captured(&module.functions[parent], &module.functions[body], &pack) {
        let variable = &it.variable;
        let parameter = format!("ptr {variable}");
        if !module.functions[body].parameters.contains(&parameter) {
            let offset = grow_pack(&mut module.functions[parent], &pack, &it)?;
            let slot = format!("%caracal.pack.{offset}");
            module.functions[piece].replace(|_, it| {
                it.calls(&name).then(|| {
                    vec![
                        format!(
                            "{slot} = getelementptr inbounds i64, ptr %caracal.pack, i64 {offset}"
                        )
                        .into(),
                        format!("{variable} = load ptr, ptr {slot}, align 8").into(),
                        it.0.replacen(&format!("{name}("), &format!("{name}({parameter}, "), 1)
                            .into(),
                    ]
                })
            });
            module.functions[body].parameters.insert(0, parameter);
        }
        module.functions[parent].replace(|_, old| (*old == it.into_closure).then(Vec::new));
        let names = HashMap::from_iter(it.loads.into_iter().map(|it| (it, variable.clone())));
        replace_loads(&mut module.functions[body], &names);
    }
    Some(())
}

/// Gives the offset of the variable's address, in words.
fn grow_pack(parent: &mut Function, pack: &str, captured: &Captured) -> Option<usize> {
    let of = *parent.definition(pack)?.operands().first()?;
    let words = of.strip_prefix('[')?.strip_suffix(" x i64]")?.parse::<usize>().ok()?;
    parent.replace(|_, it| {
        if it.result() == Some(pack) {
            return Some(vec![format!("{pack} = alloca [{} x i64]", words + 1).into()]);
        }
        (*it == captured.into_pack).then(|| {
            vec![
                it.clone(),
                format!("{pack}.{words} = getelementptr inbounds i64, ptr {pack}, i64 {words}")
                    .into(),
                format!("store ptr {}, ptr {pack}.{words}, align 8", captured.variable).into(),
            ]
        })
    });
    Some(words)
}

fn captured(parent: &Function, body: &Function, pack: &str) -> Vec<Captured> {
    let (outer, inner) = (Values::new(parent), Values::new(body));
    let of_closure = |closure: &str| {
        let of =
            *outer.definition(closure).filter(|_| outer.is_alloca(closure))?.operands().first()?;
        let is_packed = |it: &&Instruction| {
            access(it)
                .is_some_and(|it| it.1.strip_prefix(pack).is_some_and(|it| it.starts_with('.')))
        };
        let (packed, others): (Vec<_>, Vec<_>) =
            outer.uses(closure).iter().copied().partition(is_packed);
        let [into_pack] = packed[..] else { return None };
        let read = fields(&inner, of, inner.uses(closure))?;
        let found = fields(&outer, of, &others)?.into_iter().filter_map(|(field, accesses)| {
            let ([store], loads) = (&accesses[..], read.get(field)?) else { return None };
            let variable = operand(access(store).filter(|_| store.opcode() == "store")?.0);
            let name = |it: &&Instruction| {
                access(it).filter(|it| it.0 == "ptr").and(it.result()).map(String::from)
            };
            let loads = loads.iter().map(name).collect::<Option<_>>()?;
            (outer.is_alloca(variable) && inner.definition(variable).is_none()).then(|| Captured {
                variable: variable.into(),
                into_closure: (*store).clone(),
                into_pack: into_pack.clone(),
                loads,
            })
        });
        Some(Vec::from_iter(found))
    };
    body.parameters.iter().filter_map(|it| of_closure(value(it))).flatten().collect()
}
