//! Rewrites a `cilk_for` as a count of its iterations, and a captured serial loop over any run of
//! them. The prelude's splitter hands out the runs.

use super::rewriter::{Construct, Rewriter};
use crate::source::grainsize;
use crate::source::lexer::Result;
use crate::source::loop_head::{self, Counted, Head};
use crate::source::statement::Statement;

pub fn write<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    let (source, start) = (rewriter.source, statement.span.start);
    let head = loop_head::parse(source, start + 1, rewriter.is_cilk_plus && !source.is_cxx())?;
    let body = statement.children.last().expect("a loop has a body");
    let directives = source.directives_before(start);
    let grain = directives.iter().rev().find_map(grainsize::of).filter(|it| !it.is_empty());
    // Hints about a loop go to the serial one.
    let (hints, others): (Vec<_>, Vec<_>) = directives.iter().partition(|it| {
        let text = String::from_utf8_lossy(it.bytes);
        text.contains("clang loop") || text.contains("unroll")
    });
    others.into_iter().for_each(|it| rewriter.out.copy_directive(it));

    rewriter
        .out
        .at(start)
        .code(format!("{{ const long __caracal_grain = {};", grain.as_deref().unwrap_or("0")));
    let (first, advance) = match &head {
        Head::Counted(counted) => {
            count(rewriter, statement, counted)?;
            let unit = if counted.subtracts { "--__caracal_i" } else { "++__caracal_i" };
            let strided = match source.is_cxx() {
                true => "__caracal_i = __caracal::advanced(__caracal_i, __caracal_step)",
                false => "__caracal_i += __caracal_step",
            };
            (source.at(counted.variable), if counted.stride.is_some() { strided } else { unit })
        }
        Head::Range { init, range, .. } => {
            rewriter.part(statement, init.clone())?;
            rewriter.out.code("; auto &&__caracal_range =");
            rewriter.part(statement, range.clone())?;
            rewriter.out.code(
                "; auto __caracal_begin = __caracal::begin_of(__caracal_range, 0); \
                 const long __caracal_step = 1; const unsigned long __caracal_count = \
                 __caracal::end_of(__caracal_range, 0) - __caracal_begin;",
            );
            ("__caracal_begin", "++__caracal_i")
        }
    };

    let advanced = |steps: &str| match source.is_cxx() {
        true => format!("__caracal::advanced({first}, (long)({steps} * __caracal_step))"),
        // Unsigned arithmetic cannot overflow, but wider types and pointers need the sign.
        false => format!(
            "(__typeof__({first}))__builtin_choose_expr(sizeof {first} > 8 || {}, \
             {first} + (long)({steps} * __caracal_step), {first} + {steps} * __caracal_step)",
            is_pointer(first)
        ),
    };
    rewriter.out.at(start);
    rewriter.captured("a cilk_for", body.span.clone(), |rewriter| {
        rewriter.out.code(format!(
            "unsigned long __caracal_from = __caracal_piece_start(), \
             __caracal_left = __caracal_piece_end() - __caracal_from; \
             __typeof__({first}) __caracal_i = {};",
            advanced("__caracal_from")
        ));
        hints.into_iter().for_each(|it| rewriter.out.copy_directive(it));
        rewriter.out.at(start).code("do {");
        match &head {
            Head::Counted(_) => {
                _ = rewriter.out.code(format!("__typeof__(__caracal_i) {first} = __caracal_i;"))
            }
            Head::Range { declaration, .. } => {
                rewriter.part(statement, declaration.clone())?;
                rewriter.out.code("= *__caracal_i;");
            }
        }
        rewriter.within(Construct::Piece, body.span.clone(), |it| it.owner(body))?;
        // No step follows the last iteration, so the variable never wraps.
        rewriter
            .out
            .at(start)
            .code(format!("}} while (--__caracal_left && ((void)({advance}), 1));"));
        Ok(())
    })?;
    if rewriter.is_measured {
        super::measured::name_loop(&mut rewriter.out, start);
    }
    rewriter.out.code(
        "__caracal_run_loop(__caracal_piece(), __caracal_pack(), __caracal_count, __caracal_grain, \
         __caracal_light_count());",
    );
    if matches!(head, Head::Counted(Counted { is_declared: false, .. })) {
        rewriter.out.code(format!("{first} = {};", advanced("__caracal_count")));
    }
    rewriter.out.code("}");
    Ok(())
}

fn is_pointer(variable: &str) -> String {
    format!("__builtin_classify_type({variable}) == __builtin_classify_type((void *)0)")
}

/// Declares the loop's variable, `__caracal_step` and `__caracal_count`.
fn count<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement, head: &Counted) -> Result<()> {
    let (source, start) = (rewriter.source, statement.span.start);
    let (i, comparison) = (source.at(head.variable), head.comparison);
    rewriter.part(statement, head.init.clone())?;
    // The sum decays an array and promotes a bit-field.
    let (open, close) =
        if source.is_cxx() { ("const auto &", ")") } else { ("__auto_type", ") + 0") };
    rewriter.out.code(format!("; {open} __caracal_end = ("));
    rewriter.part(statement, head.bound.clone())?;
    rewriter.out.code(format!(
        "{close}; const long __caracal_step = {}(long)((",
        if head.subtracts { "-" } else { "" }
    ));
    match &head.stride {
        Some(stride) => rewriter.part(statement, stride.clone())?,
        None => _ = rewriter.out.code("1"),
    }
    // `|` takes only integers, so a fractional stride is an error at this line.
    rewriter.out.code(") | 0);").at(start);

    let is_floating = |it| format!("__builtin_classify_type({it}) == __builtin_classify_type(0.0)");
    rewriter.out.code(format!(
        "_Static_assert(!({} || {}), \"a cilk_for cannot have a floating-point variable or bound\");",
        is_floating(i),
        is_floating("__caracal_end")
    ));
    let common = |it| format!("(unsigned long)(__typeof__(1 ? {i} : __caracal_end)){it}");
    let (end, distance) = match source.is_cxx() {
        true => (
            "__caracal::writable(__caracal_end)",
            format!("__caracal::distance({i}, __caracal_end)"),
        ),
        false => (
            "__caracal_end",
            format!(
                "__builtin_choose_expr({}, (unsigned long)((__typeof__({i}))__caracal_end - {i}), {} - {})",
                is_pointer(i),
                common("__caracal_end"),
                common(i)
            ),
        ),
    };
    let direction = i32::from(comparison.starts_with('<')) - i32::from(comparison.starts_with('>'));
    let is_inclusive = u8::from(matches!(comparison, "<=" | ">="));
    let place = if head.stride.is_some() { "__builtin_FILE(), __builtin_LINE()" } else { "0, 0" };
    rewriter.out.code(format!(
        "const unsigned long __caracal_count = {i} {comparison} {end} ? \
         __caracal_step_trip_count({distance}, __caracal_step, {direction}, {is_inclusive}, {place}) : 0;"
    ));
    Ok(())
}
