//! Puts the push, after which the parent may be stolen, into a spawned statement.
//!
//! A late push only costs parallelism, and an early one is a race. So the push goes before a call
//! only if all that follows, up to the marker, just moves the call's result.

use super::destination;
use super::graph::{block, jump};
use super::names::{ASSIGNED, CALLED, HAS_PUSHED, HELPER, SPAWNED, is_marker_in_spawn, number_in};
use super::outline::Parent;
use crate::ir::function::{Function, Position, is_check, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::{split, value};
use crate::markers::{self, Form, MISPLACED_SPAWN, Site, Task};
use crate::source::lexer::Diagnostic;
use anyhow::{Context, Result};
use std::collections::HashSet;

const WAITS: &str = "this spawn runs serially, since its parent needs something of it at once; \
                     write 'T x = cilk_spawn f();', with named arguments";

/// Gives a warning if the push has to come after the call.
pub fn insert(
    function: &mut Function,
    site: &Site,
    task: &Parent,
    is_serial: bool,
) -> Result<Option<Diagnostic>> {
    let at_site = |message: &str| Diagnostic { place: site.place.clone(), message: message.into() };
    let position = match site.task {
        Task::Expression(position) | Task::Declaration(position) => position,
        _ => markers::Position::Whole,
    };
    let start = (0, function.blocks[0].instructions.len() - 1);
    let (mut warning, mut places) = (None, vec![]);
    let ends = Vec::from_iter(
        function.instructions().filter_map(|(at, it)| Some((at, number_in(it, CALLED)?))),
    );
    let has_end = ends.iter().any(|it| it.1 != Form::Argument as usize);
    let mut moves_destination = true;
    for &(mut end, form) in &ends {
        let mut form = Form::from_number(form).context("a spawn has an unknown form")?;
        if form == Form::Assigned {
            // A class with no operator of its own is copied, and then this is `x = cilk_spawn f()`.
            let assigned = function.find_call(ASSIGNED).unwrap_or(end);
            moves_destination = follows_copy(function, assigned);
            (form, end) =
                if moves_destination { (Form::Call, end) } else { (Form::Operator, assigned) };
        }
        match (form, last_call(function, &task.made, end, form)) {
            (Form::Builtin, _) => {
                warning =
                    Some("this spawn of a builtin runs serially; spawn a function that calls it")
            }
            (Form::Argument | Form::Assigned, _) => {}
            (_, Some(call)) => places.push(call),
            // A class with no `operator=` of its own has been copied. Its operands are still the parent's.
            (Form::Operator, None) if follows_copy(function, end) => {}
            (Form::Operator, None) => places.push(start),
            (Form::Call, None) => {
                warning = Some("this spawn runs serially, since it ends in no call of a function")
            }
            (Form::OperatorValue, None) => return Err(at_site(MISPLACED_SPAWN).into()),
        }
    }
    if site.task == Task::Statement {
        places.push(start);
    } else if !has_end && position == markers::Position::Whole && !is_reached_end(function) {
        // There is no marker after a call that never returns.
        let end = function.instructions().rfind(|it| it.1.opcode() == "unreachable");
        places.extend(end.and_then(|end| last_call(function, &task.made, end.0, Form::Call)));
    }
    for &at in places.iter().rev() {
        function.insert(at, [format!("call void {SPAWNED}(){}", function.at(at).location())]);
    }
    let is_parallel = !is_serial
        && !task.is_serial
        && (!moves_destination || destination::evaluate_first(function, &task.made, position));
    if !is_parallel && !places.is_empty() {
        warning = Some(WAITS);
    }

    let push = |place: String| {
        let push = format!("call void @__caracal_step_push(ptr {HELPER}){place}");
        Vec::from_iter(task.hands_back.iter().cloned().chain([push]))
    };
    let has_flag = position == markers::Position::Arm && is_parallel;
    while let Some(at) = function.find_call(SPAWNED) {
        let place = function.blocks[at.0].instructions.remove(at.1).location();
        if is_parallel {
            let at = copy_arguments(function, at);
            function.insert(
                at,
                has_flag
                    .then(|| format!("store i1 true, ptr {HAS_PUSHED}"))
                    .into_iter()
                    .chain(push(place)),
            );
        }
    }
    // A child always pushes before it ends.
    let exit = function.instructions().find(|it| it.1.opcode() == "ret").map(|it| it.0);
    let place = function
        .instructions()
        .map(|it| it.1.location())
        .find(|it| !it.is_empty())
        .unwrap_or_default();
    match exit {
        Some(exit) if has_flag => push_unless_pushed(function, exit, push(place)),
        Some(exit) if !is_parallel || places.is_empty() => function.insert(exit, push(place)),
        _ => {}
    }
    if has_flag {
        function.insert(
            function.start(),
            [format!("{HAS_PUSHED} = alloca i1"), format!("store i1 false, ptr {HAS_PUSHED}")],
        );
    }
    function.replace(|_, it| is_marker_in_spawn(it).then(|| it.without_call()));
    Ok(warning.map(at_site))
}

fn follows_copy(function: &Function, (block, i): Position) -> bool {
    let mut before = function.blocks[block].instructions[..i].iter();
    before.rfind(|it| !is_debug_record(it)).is_some_and(|it| it.0.contains(" @llvm.memcpy."))
}

fn is_reached_end(function: &Function) -> bool {
    function.instructions().any(|it| it.1.opcode() == "ret")
}

fn push_unless_pushed(function: &mut Function, exit: Position, push: Vec<String>) {
    let (late, done) = ("%caracal.late", "%caracal.done");
    function.split_block(exit, done);
    let test = format!("br i1 {HAS_PUSHED}.now, label {done}, label {late}");
    function.insert(exit, [format!("{HAS_PUSHED}.now = load i1, ptr {HAS_PUSHED}"), test]);
    function.blocks.insert(exit.0 + 1, block(late, push.into_iter().chain([jump(done).0])));
}

/// A marker or a lookup, which no spawn can be of.
fn is_own_function(name: &str) -> bool {
    name.starts_with("@__caracal_") && name != "@__caracal_split"
}

/// Whether a pointer is to one of the temporaries that were made for the task.
fn is_own(function: &Function, made: &HashSet<String>, operand: &str) -> bool {
    let base = function.definition(value(operand)).filter(|it| it.opcode() == "getelementptr");
    base.map_or(made.contains(value(operand)), |it| {
        it.operands().get(1).is_some_and(|base| is_own(function, made, base))
    })
}

/// The call whose result is all that the code before `end` deals with.
fn last_call(
    function: &Function,
    made: &HashSet<String>,
    end: Position,
    form: Form,
) -> Option<Position> {
    let (mut block, mut i) = end;
    // A built-in operator shows itself by a store, but a call's result may be stored anywhere.
    let may_store = |to: &str| form != Form::Operator || is_own(function, made, to);
    for _ in 0..function.blocks.len() {
        for (i, it) in function.blocks[block].instructions[..i].iter().enumerate().rev() {
            let operands = it.operands();
            let only_moves = match (it.opcode(), it.call()) {
                _ if is_debug_record(it) || is_lifetime_marker(it) || is_check(it) => true,
                (_, Some(call)) if is_own_function(call.callee) => return None,
                (_, Some(call)) if !call.is_builtin() => return Some((block, i)),
                (_, Some(call)) if call.callee.starts_with("@llvm.mem") => {
                    let is_result = is_own(function, made, call.arguments.get(1)?);
                    if !is_result && form == Form::Call {
                        return Some((block, i));
                    }
                    is_result && may_store(call.arguments[0])
                }
                (_, Some(call)) => {
                    call.callee == "@llvm.assume" || call.callee.starts_with("@llvm.instrprof")
                }
                ("store", _) => may_store(operands.get(1)?),
                ("load", _) => {
                    let is_result = function
                        .definition(value(operands.get(1)?))
                        .is_some_and(|it| it.call().is_some());
                    is_result && form != Form::Operator || is_own(function, made, operands.get(1)?)
                }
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
    let (mut changed, mut rest) = (String::new(), &*call.0);
    for (number, argument) in call.call().map_or(vec![], |it| it.arguments).into_iter().enumerate()
    {
        let words = split(argument, b' ');
        let Some(by_value) = words.iter().position(|it| it.starts_with("byval(")) else { continue };
        let (of, copy) = (
            &words[by_value]["byval(".len()..words[by_value].len() - 1],
            format!("%caracal.argument.{block}.{number}"),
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
        let (before, after) = rest.split_at(argument.as_ptr().addr() - rest.as_ptr().addr());
        changed.extend([before, &attributes.join(" "), " ", &copy]);
        rest = &after[argument.len()..];
    }
    function.blocks[block].instructions[i] = (changed + rest).into();
    (block, i)
}
