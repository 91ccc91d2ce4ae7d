//! Puts a sync on every jump out of what owns spawns, and refuses the jumps that cannot work.

use super::rewriter::{Construct, Function, HIDDEN, Label, Rewriter, SYNC};
use crate::markers::Task;
use crate::source::lexer::{Result, Source};
use crate::source::statement::{self, Kind, Statement};
use crate::source::syntax;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;

pub fn function<'s>(rewriter: &mut Rewriter<'s>, function: &'s Statement) -> Result<()> {
    let (source, body) = (rewriter.source, &function.children[0]);
    refuse_other_control(source, body)?;
    let mut labels = HashMap::new();
    let taken = body.span.clone().filter(|&i| body.has_label && source.before(i) == "&&");
    let taken = HashSet::from_iter(taken.map(|i| source.at(i)));
    find_labels(source, body, &body.span, &taken, &mut labels);
    let outer = mem::replace(&mut rewriter.function, Function { labels, ..Function::default() });
    rewriter.owner(body)?;
    rewriter.function = outer;
    Ok(())
}

fn find_labels<'s>(
    source: &Source<'s>,
    statement: &Statement,
    within: &Range<usize>,
    taken: &HashSet<&str>,
    found: &mut HashMap<&'s str, Vec<Label>>,
) {
    let (at, name) = (statement.span.start, source.at(statement.span.start));
    let within = match statement.kind {
        Kind::Function => return,
        Kind::Scope | Kind::For | Kind::SpawnStatement | Kind::SpawnExpression => &statement.span,
        _ => within,
    };
    if statement.kind == Kind::Label {
        let label = Label { at, within: within.clone(), is_address_taken: taken.contains(name) };
        found.entry(name).or_default().push(label);
    }
    for child in statement.children.iter().filter(|it| it.has_label) {
        find_labels(source, child, within, taken, found);
    }
}

/// `setjmp` and coroutines keep a function's state in ways that a steal would upset.
fn refuse_other_control(source: &Source, body: &Statement) -> Result<()> {
    let (mut has_keyword, mut spawns, mut blocks) = (false, false, HashSet::new());
    body.any(&mut |it| {
        has_keyword |= source.keyword(it.span.start).is_some() || it.spawns;
        spawns |= it.spawns;
        blocks.extend((it.kind == Kind::Block).then_some(it.span.start));
        false
    });
    // Any other statements are those of a lambda or of a local class.
    let is_own = |i: usize| {
        let around = std::iter::successors(source.enclosing(i), |&i| source.enclosing(i));
        let mut braces = around.filter(|&it| it > body.span.start && source.at(it) == "{");
        braces.all(|open| blocks.contains(&open) || !statement::is_block(source, open))
    };
    for i in body.span.clone().filter(|&i| has_keyword && !matches!(source.before(i), "." | "->")) {
        let problem = match source.at(i).trim_start_matches("__builtin").trim_start_matches('_') {
            "setjmp" | "sigsetjmp" | "getcontext" if spawns && source.at(i + 1) == "(" => {
                "a function that spawns"
            }
            "co_await" | "co_yield" | "co_return" if source.is_cxx() => {
                "a function with Cilk keywords"
            }
            _ => continue,
        };
        if is_own(i) {
            let remedy = "move one or the other into a function of its own";
            let message = format!("'{}' cannot be in {problem}; {remedy}", source.at(i));
            return Err(source.diagnose(i, message));
        }
    }
    Ok(())
}

/// Where a `goto` leads. Of several local labels, it is the one in the innermost block with it.
fn target<'r>(rewriter: &'r Rewriter, goto: usize) -> Option<&'r Label> {
    let source = rewriter.source;
    let labels = rewriter.function.labels.get(source.at(goto + 1))?;
    let blocks = std::iter::successors(source.enclosing(goto), |&i| source.enclosing(i));
    let declares = |open: usize| {
        let head = (open + 1..).take_while(|&i| {
            let is_list = source.is_word(i) || source.at(i) == ",";
            is_list || source.at(i) == ";" && source.at(i + 1) == "__label__"
        });
        source.at(open + 1) == "__label__"
            && head.into_iter().any(|i| source.at(i) == source.at(goto + 1))
    };
    let block = blocks.into_iter().find(|&open| labels.len() > 1 && declares(open));
    let home = |label: &Label| {
        std::iter::successors(source.enclosing(label.at), |&i| source.enclosing(i))
            .find(|&it| declares(it))
    };
    labels.iter().find(|it| labels.len() == 1 || home(it) == block)
}

/// Whether a jump inside a statement leads out of it.
pub fn may_leave(rewriter: &Rewriter, statement: &Statement) -> bool {
    fn leaves(r: &Rewriter, from: &Statement, of: &Range<usize>, inside: (bool, bool)) -> bool {
        let in_loop = inside.0 || matches!(from.kind, Kind::Loop | Kind::For);
        let in_switch = inside.1 || from.kind == Kind::Switch;
        match from.kind {
            Kind::Function => false,
            Kind::Return => true,
            Kind::Break => !(in_loop || in_switch),
            Kind::Continue => !in_loop,
            Kind::Goto => target(r, from.span.start).is_none_or(|it| !of.contains(&it.at)),
            _ => from.children.iter().any(|it| leaves(r, it, of, (in_loop, in_switch))),
        }
    }
    leaves(rewriter, statement, &statement.span, (false, false))
}

pub fn jump<'s>(rewriter: &mut Rewriter<'s>, jump: &'s Statement) -> Result<()> {
    let (source, start) = (rewriter.source, jump.span.start);
    let target = if jump.kind == Kind::Goto { target(rewriter, start) } else { None };
    let refuse =
        |what: &str| Err(source.diagnose(start, format!("'{}' cannot {what}", source.at(start))));
    if target.is_some_and(|it| !it.within.contains(&start)) {
        return refuse("enter a cilk_scope, a cilk_for or a spawned statement");
    }
    let has_computed_target = |span: &Range<usize>| {
        let mut labels = rewriter.function.labels.values().flatten();
        source.at(start + 1) == "*" && labels.any(|it| it.is_address_taken && span.contains(&it.at))
    };
    // The frames whose children it must wait for: its own, and those outside the tasks that it leaves.
    let (mut syncs_own, mut left, mut flags) = (false, None, String::new());
    for (construct, span) in rewriter.around() {
        match (jump.kind, *construct) {
            (Kind::Goto, _) if target.is_some_and(|it| span.contains(&it.at)) => break,
            (Kind::Break, Construct::Loop | Construct::Switch) => break,
            (Kind::Continue, Construct::Loop | Construct::Piece) => break,
            (_, Construct::Task(site)) => match rewriter.sites[site].task {
                Task::Scope => left = Some(site),
                _ if has_computed_target(span) => break,
                Task::Loop => return refuse("leave a cilk_for"),
                _ => return refuse("leave a spawned statement"),
            },
            (_, Construct::Owner { spawns: true }) => match left {
                Some(site) => flags += &format!("__caracal_leaving_{site} = 1;"),
                None => syncs_own = rewriter.function.is_unsynced,
            },
            _ => {}
        }
    }

    let value = start + 1..jump.span.end - 1;
    let has_value = jump.kind == Kind::Return && !value.is_empty();
    // An attribute before the statement must stay next to it.
    let has_braces = syncs_own || !flags.is_empty();
    rewriter.out.at(start).code(if has_braces { "{" } else { "" }).code(&flags);
    if has_value && has_braces {
        guard(rewriter, jump, value)?;
    } else if syncs_own {
        rewriter.out.code(SYNC);
    }
    let mut from = start;
    for keyword in statement::spawns_in(source, jump.span.clone()) {
        let message = "a spawn in a return statement runs serially";
        rewriter.warnings.push(source.diagnose(keyword, message));
        rewriter.part(jump, mem::replace(&mut from, keyword + 1)..keyword)?;
    }
    rewriter.part(jump, from..jump.span.end)?;
    rewriter.out.code(if has_braces { "}" } else { "" });
    Ok(())
}

/// Nothing can be put on the way to its labels, so that way must need no sync.
pub fn asm_goto<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    let (source, span) = (rewriter.source, statement.span.clone());
    let list = (span.start..span.end - 2).rev().take_while(|&i| !source.at(i).ends_with(':'));
    let crosses = |label: &Label| {
        let mut left = rewriter.around().take_while(|it| !it.1.contains(&label.at));
        !label.within.contains(&span.start)
            || left.any(|it| match it.0 {
                Construct::Owner { spawns } => spawns && rewriter.function.is_unsynced,
                other => matches!(other, Construct::Task(_)),
            })
    };
    if list.filter_map(|i| target(rewriter, i - 1)).any(crosses) {
        let message = "'asm goto' cannot enter or leave a statement that has spawns of its own; \
                       jump to a label beside it, and use 'goto' from there";
        return Err(source.diagnose(span.start, message));
    }
    rewriter.part(statement, span)
}

/// Syncs once the value has been computed. That may throw, and the value must then be destroyed.
fn guard<'s>(rewriter: &mut Rewriter<'s>, jump: &'s Statement, value: Range<usize>) -> Result<()> {
    let source = rewriter.source;
    let cleanup = "__attribute__((cleanup(__caracal_sync_guard)))";
    rewriter.out.code(format!("{HIDDEN} {cleanup} char __caracal_guard = 0;"));
    let is_plain = |i| source.at(i) != "{" && source.keyword(i).is_none();
    let core = syntax::without_parentheses(source, value.clone());
    if source.is_cxx() && syntax::is_call(source, core) && value.clone().all(is_plain) {
        rewriter.out.code("typedef ::__caracal::returned<__decltype(");
        rewriter.part(jump, value)?;
        rewriter.out.code(
            ")> __caracal_returned; __caracal_returning(&__caracal_guard, \
             (void *)__caracal_returned::destroy, (void *)__caracal_returned::of_type, \
             __caracal_returned::is_trivial);",
        );
    } else if source.is_cxx() {
        rewriter.out.code("__caracal_returning(&__caracal_guard, 0, 0, 0);");
    }
    Ok(())
}

pub fn label<'s>(rewriter: &mut Rewriter<'s>, label: &'s Statement) -> Result<()> {
    let (source, span) = (rewriter.source, label.span.clone());
    let mut crossed = rewriter.around().take_while(|it| it.0 != Construct::Switch);
    if label.kind == Kind::Case
        && crossed.any(|it| matches!(it.0, Construct::Scope | Construct::Task(_)))
    {
        let message = "a switch cannot enter a cilk_scope, a cilk_for or a spawned statement";
        return Err(source.diagnose(span.start, message));
    }
    drop(crossed);
    let labels = rewriter.function.labels.get(source.at(span.start)).into_iter().flatten();
    let is_taken = labels.into_iter().any(|it| it.at == span.start && it.is_address_taken);
    let task = rewriter.around().find_map(|it| match it.0 {
        Construct::Task(site) if is_taken => Some(site),
        _ => None,
    });
    let Some(site) = task else { return rewriter.part(label, span) };
    let needs_braces = !mem::replace(&mut rewriter.is_in_block, true);
    rewriter.out.code(if needs_braces { "{" } else { "" });
    rewriter.tokens(span.start..span.start + 2);
    rewriter.out.code(format!("__caracal_label({site});"));
    rewriter.part(label, span.start + 2..span.end)?;
    rewriter.out.code(if needs_braces { "}" } else { "" });
    Ok(())
}
