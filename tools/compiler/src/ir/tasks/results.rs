//! Destroys a value that has been built for `return` if the sync after it throws.
//!
//! clang would not. Where the value's destructor is not known, the sync comes before the value.

use super::graph::{Graph, block, is_pad_header, jump};
use super::names::RETURNING;
use crate::ir::function::Function;
use crate::ir::instruction::{Instruction, rename, split, value};
use crate::ir::module::Module;
use std::collections::HashMap;

/// The functions that stand for a type by returning it, each with its `sret(type)`.
pub struct Destroyers(HashMap<String, String>);

/// The `sret(type)` and the name of the parameter through which a function returns a class.
fn result_of(function: &Function) -> Option<(&str, &str)> {
    function.parameters.iter().find_map(|parameter| {
        Some((
            split(parameter, b' ').into_iter().find(|it| it.starts_with("sret("))?,
            value(parameter),
        ))
    })
}

impl Destroyers {
    pub fn new(module: &Module) -> Self {
        let ours = module.functions.iter().filter(|it| it.name.contains("__caracal8returned"));
        Destroyers(ours.filter_map(|it| Some((it.name.clone(), result_of(it)?.0.into()))).collect())
    }
}

pub fn guard(function: &mut Function, destroyers: &Destroyers, personality: Option<&str>) {
    let result = result_of(function).filter(|_| personality.is_some());
    let result = result.map(|(of, name)| (of.to_owned(), name.to_owned()));
    // A class with a destructor is returned in registers only if it asks for that.
    let is_class = |it: &Instruction| it.0.starts_with("%retval = alloca %");
    let returns_class =
        personality.is_some() && function.blocks[0].instructions.iter().any(is_class);
    // By its guard, the call that destroys each value.
    let mut calls = HashMap::new();
    function.replace(|_, it| {
        let call = Some(it).filter(|it| it.calls(RETURNING))?.call()?;
        let [guard, destroy, of_type, is_trivial] = [0, 1, 2, 3].map(|i| value(call.arguments[i]));
        if result.is_none() && (!returns_class || is_trivial == "1") {
            return Some(it.without_call());
        }
        let mut new =
            vec![format!("call void {RETURNING}(ptr null, ptr null, ptr null, i32 0)").into()];
        let is_known = |it: &&(String, String)| destroyers.0.get(of_type) == Some(&it.0);
        if let Some((_, name)) = result.as_ref().filter(is_known) {
            calls.insert(
                guard.to_owned(),
                format!("call void {destroy}(ptr {name}){}", it.location()),
            );
            new.extend(it.without_call());
        } else {
            new.push(it.redirected("@__caracal_sync()"));
        }
        Some(new)
    });
    let Some(personality) = personality.filter(|_| !calls.is_empty()) else { return };

    let syncs = function.instructions().filter(|it| it.1.calls("@__caracal_sync_guard"));
    let syncs = Vec::from_iter(
        syncs.filter_map(|(at, it)| Some((at, calls.get(value(it.call()?.arguments[0]))?))),
    );
    let mut graph = Graph::of(function);
    for (number, ((at, i), destroy)) in syncs.into_iter().enumerate().rev() {
        let (pad, sync) = (format!("%caracal.unreturned.{number}"), function.at((at, i)).clone());
        let Some((_, old)) = sync.call().and_then(|it| it.successors) else {
            let next = format!("{pad}.returned");
            graph.split(function, (at, i + 1), &next);
            function.blocks[at].instructions[i] = sync.as_invoke(&next, &pad);
            let noted = format!("{pad}.thrown = landingpad {{ ptr, i32 }} cleanup");
            let resume = format!("resume {{ ptr, i32 }} {pad}.thrown");
            function.blocks.push(block(&pad, [noted, destroy.clone(), resume]));
            function.set_personality(personality);
            continue;
        };
        // Any other pad ends the program.
        let Some(header) =
            graph.block(old).map(|it| &function.blocks[it]).filter(|it| is_pad_header(it))
        else {
            continue;
        };
        let defined = Vec::from_iter(header.instructions.iter().filter_map(Instruction::result));
        let again = |text: &str| {
            rename(text, |it| {
                defined.iter().position(|&name| name == it).map(|it| format!("{pad}.{it}"))
            })
        };
        let mut copy = Vec::from_iter(header.instructions.iter().map(|it| again(&it.0)));
        let (next, rest) = (format!("{pad}.destroy"), copy.pop().unwrap_or_default());
        copy.push(jump(&next).0);
        function.blocks[at].instructions[i].0 =
            rename(&sync.0, |it| (it == old).then(|| pad.clone()));
        function.blocks.extend([block(&pad, copy), block(&next, [destroy.clone(), rest])]);
    }
}
