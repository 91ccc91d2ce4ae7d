//! Puts the push, after which the parent may be stolen, into a spawned statement.
//!
//! A late push only costs parallelism, and an early one is a race. So the push goes before a call
//! only if all that follows, up to the marker, just moves the call's result.

use super::function::{Function, Position, is_debug_record, is_lifetime_marker};
use super::instruction::{Instruction, split, value};
use crate::markers::{Form, MISPLACED_SPAWN};
use crate::source::lexer::Diagnostic;
use anyhow::{Context, Result};

pub const HELPER: &str = "%caracal.helper";

/// Gives a warning if the push has to come after the call.
pub fn insert(function: &mut Function, sites: &[String]) -> Result<Option<Diagnostic>> {
    let start = function.find_call("@__caracal_spawned").context("a spawn has no marker")?;
    let numbers = function
        .at(start)
        .call()
        .map(|it| Vec::from_iter(it.arguments.iter().map(|it| value(it).parse().ok())));
    let Some([Some(form), Some(site)]) = numbers.as_deref() else {
        anyhow::bail!("a spawn's marker cannot be read")
    };
    let form = Form::from_number(*form).context("a spawn has an unknown form")?;
    let is_end =
        |it: &Instruction| it.0.contains("__caracal_result") || it.calls("@__caracal_called");
    // There is none after a call that never returns.
    let end = function.instructions().find(|it| is_end(it.1)).map(|it| it.0);
    let has_call = !matches!(form, Form::Statement | Form::Builtin);
    let call = end.filter(|_| has_call).and_then(|end| last_call(function, end, form));

    let place = sites.get(*site).context("a spawn has an unknown number")?.clone();
    let mut warning = None;
    let at = match (form, call, end) {
        (_, Some(call), _) => copy_arguments(function, call),
        (Form::Statement | Form::Operator, ..) => start,
        (Form::Call | Form::Builtin, _, Some(end)) => {
            let message = match form {
                Form::Builtin => {
                    "this spawn of a builtin runs serially; spawn a function that calls it"
                }
                _ => "this spawn runs serially, since it ends in no call of a function",
            };
            warning = Some(Diagnostic { place, message: message.into() });
            end
        }
        (Form::OperatorValue, _, Some(_)) => {
            return Err(Diagnostic { place, message: MISPLACED_SPAWN.into() }.into());
        }
        (_, _, None) => {
            let is_call = |it: &(_, &Instruction)| it.1.call().is_some_and(|it| !it.is_builtin());
            let end =
                function.instructions().find(|it| it.1.opcode() == "unreachable").map(|it| it.0);
            let last = function.instructions().rfind(is_call).map_or(start, |it| it.0);
            end.and_then(|end| last_call(function, end, form))
                .map_or(last, |it| copy_arguments(function, it))
        }
    };
    function.insert(
        at,
        [format!("call void @__caracal_step_push(ptr {HELPER}){}", function.at(at).location())],
    );
    let is_marker =
        |it: &Instruction| it.calls("@__caracal_spawned") || it.calls("@__caracal_called");
    function.replace(|_, it| is_marker(it).then(|| it.without_call()));
    Ok(warning)
}

/// A marker or a lookup, which no spawn can be of.
fn is_own_function(name: &str) -> bool {
    name.starts_with("@__caracal_") && name != "@__caracal_split"
}

fn is_check(instruction: &Instruction) -> bool {
    instruction.0.contains(", !nosanitize ")
}

/// Whether a pointer is to one of the function's own temporaries.
fn is_own(function: &Function, operand: &str) -> bool {
    function.definition(value(operand)).is_some_and(|it| match it.opcode() {
        "getelementptr" => it.operands().get(1).is_some_and(|base| is_own(function, base)),
        other => other == "alloca",
    })
}

/// The call whose result is all that the code before `end` deals with.
fn last_call(function: &Function, end: Position, form: Form) -> Option<Position> {
    let (mut block, mut i) = end;
    // A built-in operator shows itself by a store, but a call's result may be stored anywhere.
    let may_store = |to: &str| form != Form::Operator || is_own(function, to);
    for _ in 0..function.blocks.len() {
        for (i, it) in function.blocks[block].instructions[..i].iter().enumerate().rev() {
            let operands = it.operands();
            let only_moves = match (it.opcode(), it.call()) {
                _ if is_debug_record(it) || is_lifetime_marker(it) || is_check(it) => true,
                (_, Some(call)) if is_own_function(call.callee) => return None,
                (_, Some(call)) if !call.is_builtin() => return Some((block, i)),
                (_, Some(call)) if call.callee.starts_with("@llvm.mem") => {
                    let is_result = is_own(function, call.arguments.get(1)?);
                    if !is_result && form == Form::Call {
                        return Some((block, i));
                    }
                    is_result && may_store(call.arguments[0])
                }
                (_, Some(call)) => {
                    call.callee == "@llvm.assume" || call.callee.starts_with("@llvm.instrprof")
                }
                ("store", _) => may_store(operands.get(1)?),
                ("load", _) => is_own(function, operands.get(1)?),
                ("getelementptr", _) => operands.iter().skip(2).all(|it| !it.contains('%')),
                ("br" | "extractvalue" | "zext" | "sext" | "trunc" | "bitcast" | "inttoptr", _) => {
                    true
                }
                ("fpext" | "fptrunc" | "sitofp" | "uitofp" | "fptosi" | "fptoui", _) => true,
                _ => false,
            };
            if !only_moves {
                return None;
            }
        }
        // A sanitizer's check leads here, and so may the block that reports it.
        let before = function.predecessors(block);
        let has_check = |&it: &usize| {
            function.blocks[it]
                .instructions
                .last()
                .is_some_and(|it| is_check(it) && it.labels().count() == 2)
        };
        block = match before[..] {
            [only] => only,
            _ => before.into_iter().find(has_check)?,
        };
        i = function.blocks[block].instructions.len();
    }
    None
}

/// A `byval` argument is copied by the call itself, which is too late. Gives the call's new place.
fn copy_arguments(function: &mut Function, (block, mut i): Position) -> Position {
    let call = function.at((block, i)).clone();
    let mut changed = call.0.clone();
    for (number, argument) in call.call().map_or(vec![], |it| it.arguments).into_iter().enumerate()
    {
        let words = split(argument, b' ');
        let Some(by_value) = words.iter().position(|it| it.starts_with("byval(")) else { continue };
        let (of, copy) = (
            &words[by_value]["byval(".len()..words[by_value].len() - 1],
            format!("%caracal.argument.{number}"),
        );
        let (attributes, from) = words.split_at(words.len().min(by_value + 3));
        let size = format!("ptrtoint (ptr getelementptr ({of}, ptr null, i32 1) to i64)");
        let alignment = attributes[by_value + 1..].join(" ");
        function.insert(
            (block, i),
            [format!(
                "call void @llvm.memcpy.p0.p0.i64(ptr {copy}, ptr {}, i64 {size}, i1 false)",
                from.join(" ")
            )],
        );
        function.insert((0, 0), [format!("{copy} = alloca {of}, {alignment}")]);
        i += 1 + usize::from(block == 0);
        changed = changed.replacen(argument, &format!("{} {copy}", attributes.join(" ")), 1);
    }
    function.blocks[block].instructions[i] = changed.into();
    (block, i)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What comes just after the push.
    fn after_push(form: Form, body: &str) -> Result<String> {
        let text = format!(
            "  %own = alloca i32\n  call void @__caracal_spawned(i32 {}, i32 0)\n  %a = call i32 @argument()\n  {body}\n  \
             call void @__caracal_called()\n  ret void\n}}",
            form as u8
        );
        let mut function = Function::parse("define void @f() {", &mut text.lines())?;
        insert(&mut function, &["a.c:7".into()])?;
        let (block, i) = function.find_call("@__caracal_step_push").unwrap();
        Ok(function.at((block, i + 1)).0.clone())
    }

    #[test]
    fn the_push_is_never_before_an_argument() {
        let call = "%r = call i32 @g(i32 %a)";
        assert_eq!(
            after_push(Form::Call, &format!("{call}\n  store i32 %r, ptr @x")).unwrap(),
            call
        );
        assert_eq!(after_push(Form::Call, "%b = load i32, ptr @i").unwrap(), "ret void");
        let copied = after_push(Form::Call, "call void @g(ptr byval(%s) align 8 @big)").unwrap();
        assert_eq!(copied, "call void @g(ptr byval(%s) align 8 %caracal.argument.0)");
    }

    #[test]
    fn a_built_in_operator_is_spawned_whole_or_refused() {
        assert_eq!(
            after_push(Form::Operator, "store i32 %a, ptr @x").unwrap(),
            "%a = call i32 @argument()"
        );
        let refusal = after_push(Form::OperatorValue, "%b = add i32 %a, 1").unwrap_err();
        assert!(refusal.to_string().starts_with("a.c:7: error: a spawn cannot"));
    }
}
