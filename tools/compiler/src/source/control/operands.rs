//! Finds the spawns in an expression, and refuses those in a place where there can be none.

use crate::markers::{Form, MISPLACED_SPAWN, Position};
use crate::source::lexer::{Diagnostic, Result, Source};
use crate::source::statement::spawns_in;
use crate::source::syntax;
use std::ops::Range;

/// What follows a `cilk_spawn`.
pub struct Operand {
    pub span: Range<usize>,
    /// None for a single token, which calls nothing.
    pub form: Option<Form>,
    pub used: Use,
    pub position: Position,
    pub is_element: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Value,
    Discarded,
}

pub fn misplaced(source: &Source, keyword: usize) -> Diagnostic {
    source.diagnose(keyword, MISPLACED_SPAWN)
}

pub fn position(operands: &[Operand]) -> Position {
    operands.iter().map(|it| it.position).max().unwrap_or(Position::Whole)
}

fn moved(mut operands: Vec<Operand>, to: Position) -> Vec<Operand> {
    operands.iter_mut().for_each(|it| it.position = it.position.max(to));
    operands
}

fn refuse_any(source: &Source, range: Range<usize>) -> Result<()> {
    spawns_in(source, range).first().map_or(Ok(()), |&i| Err(misplaced(source, i)))
}

fn is_assignment(operator: &str) -> bool {
    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=")
}

/// For what is on the left of `=`. The error is at `place`.
pub fn check_destination(source: &Source, range: Range<usize>, place: usize) -> Result<()> {
    let parts = syntax::top_level(source, range.clone());
    if range.is_empty() || parts.into_iter().any(|i| is_assignment(source.at(i))) {
        return Err(misplaced(source, place));
    }
    refuse_any(source, range)
}

/// A spawn may be the whole expression, an arm of `?:`, an argument, or the operand of a cast.
pub fn find(source: &Source, range: Range<usize>, used: Use) -> Result<Vec<Operand>> {
    let range = syntax::without_parentheses(source, range);
    let Some(&first) = spawns_in(source, range.clone()).first() else { return Ok(vec![]) };
    let parts = syntax::top_level(source, range.clone());
    let top = |test: &dyn Fn(&str) -> bool| parts.iter().copied().find(|&i| test(source.at(i)));
    if top(&|it| it == "," || is_assignment(it)).is_some() {
        return Err(misplaced(source, first));
    }
    if let Some(question) = top(&|it| it == "?") {
        let mut depth = 0;
        let colon = parts.iter().copied().filter(|&i| i >= question).find(|&i| {
            depth += i32::from(source.at(i) == "?") - i32::from(source.at(i) == ":");
            depth == 0
        });
        let colon = colon.filter(|_| first > question).ok_or_else(|| misplaced(source, first))?;
        let mut arms = find(source, question + 1..colon, used)?;
        arms.extend(find(source, colon + 1..range.end, used)?);
        return Ok(moved(arms, Position::Arm));
    }
    let (after_first, last) = (source.after(range.start), source.partner(range.end - 1));
    if first == range.start {
        let span = first + 1..range.end;
        refuse_any(source, span.clone())?;
        let form = form_of_value(source, span.clone())?;
        let is_new = source.is_cxx() && top(&|it| it == "new").is_some();
        let position = if is_new { Position::New } else { Position::Whole };
        Ok(vec![Operand { span, form, used, position, is_element: false }])
    } else if source.at(range.start) == "(" && first == after_first {
        let is_void = source.spell(source.inside(range.start)) == "void";
        find(source, first..range.end, if is_void { Use::Discarded } else { Use::Value })
    } else if first > last && syntax::is_call(source, range) {
        Ok(moved(argument(source, last)?, Position::Inside))
    } else {
        Err(misplaced(source, first))
    }
}

/// The spawn among the arguments that start at `open`.
pub fn argument(source: &Source, open: usize) -> Result<Vec<Operand>> {
    let all = syntax::split(source, source.inside(open), ",");
    let mut spawning = all.iter().filter(|&it| !spawns_in(source, it.clone()).is_empty());
    let (first, second) = (spawning.next(), spawning.next());
    if let Some(second) = second {
        let message = "only one argument of a call can be spawned; spawn the others into variables";
        return Err(source.diagnose(second.start, message));
    }
    let found = first.map_or(Ok(vec![]), |it| find(source, it.clone(), Use::Value))?;
    Ok(if all.len() > 1 { moved(found, Position::Inside) } else { found })
}

/// The spawns in the braces that start at `open`, each of which must be a whole element.
pub fn elements(source: &Source, open: usize) -> Result<Vec<Operand>> {
    let mut found = vec![];
    for element in syntax::split(source, source.inside(open), ",") {
        let is_designated = matches!(source.at(element.start), "." | "[");
        let parts = syntax::top_level(source, element.clone());
        let first = parts.into_iter().find(|&i| is_designated && matches!(source.at(i), "=" | "{"));
        let value =
            first.map_or(element.start, |it| it + usize::from(source.at(it) == "="))..element.end;
        refuse_any(source, element.start..value.start)?;
        if source.at(value.start) == "{" && source.after(value.start) == value.end {
            found.extend(elements(source, value.start)?);
            continue;
        }
        for operand in find(source, value.clone(), Use::Value)? {
            let whole = syntax::without_parentheses(source, value.clone());
            if whole != (operand.span.start - 1..operand.span.end) {
                return Err(misplaced(source, operand.span.start));
            }
            found.push(Operand { is_element: operand.form.is_some(), ..operand });
        }
    }
    Ok(found)
}

/// Those of an operand's arguments that are calls, unless the callee can only be a function.
pub fn calls_in_arguments(source: &Source, operand: Range<usize>) -> Vec<Range<usize>> {
    let core = without_void(source, operand);
    let is_method = |i| matches!(source.at(i), "." | "->");
    let may_be_other = syntax::is_call(source, core.clone())
        && form_of_call(source, core.clone()) == Form::Call
        && !syntax::top_level(source, core.clone()).into_iter().any(is_method);
    let inside = if may_be_other { source.inside(source.partner(core.end - 1)) } else { 0..0 };
    // In `a < b, c > (d)` there may be two.
    let has_comma = |it: &Range<usize>| {
        it.clone().any(|i| source.at(i) == "," && source.enclosing(i) == source.enclosing(it.start))
    };
    let is_call = |it: &Range<usize>| {
        !has_comma(it) && syntax::is_call(source, syntax::without_parentheses(source, it.clone()))
    };
    syntax::split(source, inside, ",").into_iter().filter(is_call).collect()
}

fn without_void(source: &Source, operand: Range<usize>) -> Range<usize> {
    let core = syntax::without_parentheses(source, operand);
    match [0, 1, 2].map(|i| source.at(core.start + i)) {
        ["(", "void", ")"] => syntax::without_parentheses(source, core.start + 3..core.end),
        _ => core,
    }
}

/// The builtins that clang always turns into a call, which can then be spawned.
const CALLED_BUILTINS: [&str; 6] =
    ["memcpy", "memmove", "memset", "__memcpy_chk", "__memmove_chk", "__memset_chk"];

fn form_of_call(source: &Source, call: Range<usize>) -> Form {
    let builtin = source.at(call.start).strip_prefix("__builtin_");
    let is_whole = source.after(call.start + 1) == call.end;
    if is_whole && builtin.is_some_and(|it| !CALLED_BUILTINS.contains(&it)) {
        Form::Builtin
    } else {
        Form::Call
    }
}

/// For a spawn at the start of a statement. None if all of it runs in the child.
pub fn form_of_statement(source: &Source, operand: Range<usize>) -> Option<Form> {
    let core = without_void(source, operand);
    if syntax::is_call(source, core.clone()) {
        return Some(form_of_call(source, core));
    }
    let parts = syntax::top_level(source, core.clone()).into_iter().map(|i| source.at(i));
    // In `s += c ? a : b`, the outermost operator is the first.
    let first = parts.clone().find(|&it| it == "?" || is_assignment(it));
    let is_compound = first == Some("?") || parts.clone().any(|it| it == ",");
    let is_block = source.at(core.start + 1) == "{" && source.at(core.start) == "(";
    (source.is_cxx() && !is_compound && !is_block).then_some(Form::Operator)
}

/// The `=` of `x = f()`, in C++.
pub fn assignment_of_call(source: &Source, operand: Range<usize>) -> Option<usize> {
    let parts = syntax::top_level(source, operand.clone());
    let first =
        parts.into_iter().find(|&i| is_assignment(source.at(i)) || source.at(i) == "throw")?;
    (source.is_cxx() && source.at(first) == "=" && syntax::is_call(source, first + 1..operand.end))
        .then_some(first)
}

/// The keyword binds like a cast, so `cilk_spawn f() + 1` is a spawn inside a sum. C++ is let off
/// where the operator turns out to be a call.
fn form_of_value(source: &Source, operand: Range<usize>) -> Result<Option<Form>> {
    let core = syntax::without_parentheses(source, operand.clone());
    let ends_operand = |i: usize| {
        !source.is_punctuator(i) && source.at(i) != "sizeof" || matches!(source.at(i), ")" | "]")
    };
    let parts = syntax::top_level(source, operand.clone());
    let is_binary = |&i: &usize| {
        let is_template = source.at(i) == "<" && !parts.contains(&(i + 1));
        let is_postfix = matches!(source.at(i), "(" | "[" | "{" | "." | "->" | "::" | "++" | "--");
        i > operand.start
            && source.is_punctuator(i)
            && ends_operand(i - 1)
            && !is_postfix
            && !is_template
    };
    if core.is_empty() {
        Err(misplaced(source, operand.start - 1))
    } else if source.before(operand.end) == "..." {
        let message =
            "a spawn cannot be expanded over a pack; spawn in a generic lambda, and fold that";
        Err(source.diagnose(operand.start, message))
    } else if core.len() == 1 {
        Ok(None)
    } else if syntax::is_call(source, core.clone()) {
        Ok(Some(form_of_call(source, core)))
    } else if !parts.iter().any(is_binary) {
        Ok(Some(Form::Call))
    } else if source.is_cxx() {
        Ok(Some(Form::OperatorValue))
    } else {
        Err(misplaced(source, operand.start - 1))
    }
}
