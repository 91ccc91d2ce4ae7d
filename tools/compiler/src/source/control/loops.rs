//! Rewrites a `cilk_for` as a count of its iterations, and a task that is a serial loop over any run
//! of them. The prelude's splitter hands out the runs.

use super::rewriter::{Construct, HIDDEN, Rewriter};
use crate::markers::Task;
use crate::source::grainsize;
use crate::source::lexer::{Result, Source};
use crate::source::loop_head::{self, Counted, Head};
use crate::source::statement::Statement;
use std::ops::Range;

pub fn write<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    let (source, start) = (rewriter.source, statement.span.start);
    let may_assign = rewriter.dialect.is_cilk_plus && !source.is_cxx();
    let head = loop_head::parse(source, start + 1, may_assign)?;
    let body = statement.children.last().expect("a loop has a body");
    let directives = source.directives_before(start);
    let grain = directives.iter().rev().find_map(grainsize::of).filter(|it| !it.is_empty());
    // Hints about a loop go to the serial one.
    let (hints, others): (Vec<_>, Vec<_>) = directives.iter().partition(|it| {
        let text = String::from_utf8_lossy(it.bytes);
        text.contains("clang loop") || text.contains("unroll")
    });
    others.into_iter().for_each(|it| rewriter.out.copy_directive(it));

    let grain = grain.as_deref().unwrap_or("0");
    rewriter.out.at(start).code(format!("{{ {HIDDEN} const long __caracal_grain = {grain};"));
    let (first, step) = match &head {
        Head::Counted(counted) => {
            count(rewriter, statement, counted)?;
            (source.at(counted.variable), counted.step)
        }
        Head::Range { init, range, .. } => {
            measure_range(rewriter, statement, init, range)?;
            ("__caracal_begin_at", "++i")
        }
    };
    let subtracts = matches!(&head, Head::Counted(it) if it.subtracts());
    let advance = step.replace('i', "__caracal_i").replace('s', "__caracal_stride");

    let of = if matches!(head, Head::Range { .. }) {
        "auto".into()
    } else {
        format!("__typeof__({first})")
    };
    let (before, goes_on) = ending(source, step, subtracts);
    rewriter.out.at(start);
    rewriter.task(Task::Loop, &body.span, |rewriter| {
        rewriter.out.code(format!(
            "{HIDDEN} unsigned long __caracal_from = __caracal_piece_start(), \
             __caracal_left = __caracal_piece_end() - __caracal_from; \
             {HIDDEN} {of} __caracal_i = {}; {before}",
            advanced(source, first, subtracts, "__caracal_from")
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
        rewriter.out.at(start).code(format!("}} while ({goes_on} && ((void)({advance}), 1));"));
        Ok(())
    })?;
    rewriter.out.code(format!(
        "{HIDDEN} __caracal_piece_function *__caracal_run = __caracal_piece(); \
         {HIDDEN} void *__caracal_with = __caracal_pack(); \
         {HIDDEN} unsigned long __caracal_light = __caracal_light_count();"
    ));
    if rewriter.is_measured {
        super::measured::name_loop(&mut rewriter.out, start);
    }
    rewriter.out.code(
        "__caracal_run_loop(__caracal_run, __caracal_with, __caracal_count, __caracal_grain, \
         __caracal_light);",
    );
    if matches!(head, Head::Counted(Counted { is_declared: false, .. })) {
        let last = advanced(source, first, subtracts, "__caracal_count");
        rewriter.out.code(format!("{first} = {last};"));
    }
    rewriter.out.code("} }");
    Ok(())
}

/// What a piece declares before its loop, and the test that it has another iteration. A number or a
/// pointer that steps by one is compared with its last value. A count beside it would make the loop
/// look larger than the serial one, and LLVM would unroll it half as far.
fn ending(source: &Source, step: &str, subtracts: bool) -> (String, String) {
    const COUNTED: &str = "--__caracal_left";
    if step.contains('s') {
        return (String::new(), COUNTED.into());
    }
    let (last, goes_on);
    if source.is_cxx() {
        let ending = "::__caracal::ending<__typeof__(__caracal_i)>";
        last = format!("{ending}::template last<{subtracts}>(__caracal_i, __caracal_left)");
        goes_on = format!("{ending}::goes_on(__caracal_i, __caracal_last)");
    } else {
        let sign = if subtracts { '-' } else { '+' };
        last =
            format!("(__typeof__(__caracal_i))(__caracal_i {sign} (__int128)(__caracal_left - 1))");
        goes_on =
            format!("(sizeof __caracal_i < 4 ? {COUNTED} != 0 : __caracal_i != __caracal_last)");
    }
    (format!("{HIDDEN} __auto_type __caracal_last = {last};"), goes_on)
}

/// What each step adds to the variable, in a type that holds any stride with either sign.
fn signed_stride(subtracts: bool) -> String {
    format!("{}(__int128)__caracal_stride", if subtracts { "-" } else { "" })
}

/// The value of `variable` after that many steps.
fn advanced(source: &Source, variable: &str, subtracts: bool, steps: &str) -> String {
    let from =
        |start: &str| format!("__caracal_advanced({start}, {steps}, {})", signed_stride(subtracts));
    if source.is_cxx() {
        let way = if subtracts { "retreated" } else { "advanced" };
        return format!(
            "::__caracal::counter<__typeof__({variable})>::{way}({variable}, (__int128){}, 0)",
            from("0")
        );
    }
    format!(
        "(__typeof__({variable}))__builtin_choose_expr({}, {variable} + (long){}, {})",
        is_pointer(variable),
        from("0"),
        from(&format!("(unsigned __int128){variable}"))
    )
}

fn is_pointer(variable: &str) -> String {
    format!("__builtin_classify_type({variable}) == __builtin_classify_type((void *)0)")
}

/// Opens a block in which the range's start, `__caracal_stride` and `__caracal_count` are declared.
fn measure_range<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    init: &Range<usize>,
    range: &Range<usize>,
) -> Result<()> {
    let may_have_temporaries = range.len() > 1 && rewriter.source.at(range.start) != "{";
    let (open, close) = match rewriter.dialect.extends_ranges && may_have_temporaries {
        true => ("for (auto &__caracal_range : ::__caracal::once{(", ")})"),
        false => ("__attribute__((nodebug)) auto &&__caracal_range =", ";"),
    };
    rewriter.part(statement, init.clone())?;
    rewriter.out.code(";").code(open);
    rewriter.part(statement, range.clone())?;
    // The members are named here, where they are accessible even if they are private.
    let ends = "::__caracal::ends(__caracal_range, sizeof __caracal_range, 0)";
    rewriter.out.code(close).at(statement.span.start).code(format!(
        "{{ {HIDDEN} auto __caracal_begin_at = {ends}.begin(); \
         {HIDDEN} auto __caracal_end_at = {ends}.end(); \
         {HIDDEN} const int __caracal_stride = 1; {HIDDEN} const unsigned long __caracal_count = \
         (unsigned long)::__caracal::length(__caracal_begin_at, __caracal_end_at);"
    ));
    Ok(())
}

/// Declares the loop's variable. Then opens a block that runs if the condition holds, in which
/// `__caracal_stride` and `__caracal_count` are declared. Pointers are counted in bytes, since a
/// bound need not be a whole number of elements away.
fn count<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement, head: &Counted) -> Result<()> {
    let (source, start) = (rewriter.source, statement.span.start);
    let (i, comparison) = (source.at(head.variable), head.comparison);
    let direction = i32::from(comparison.starts_with('<')) - i32::from(comparison.starts_with('>'));
    let is_inclusive = u8::from(matches!(comparison, "<=" | ">="));
    let (open, close, distance, size, bits);
    if source.is_cxx() {
        let counter = format!("::__caracal::counter<__typeof__({i})>");
        let descends = direction < 0 || direction == 0 && head.subtracts();
        open = format!(
            "::__caracal::span __caracal_span = \
             ::__caracal::compare<{direction}, {is_inclusive}, {}, {descends}, __typeof__({i})>({i}, (",
            head.is_flipped
        );
        close = format!(") * {counter}::one()); if (__caracal_span.holds)");
        distance = "__caracal_span.distance".into();
        (size, bits) = (format!("{counter}::size"), format!("{counter}::bits"));
    } else {
        let is_floating =
            |it| format!("__builtin_classify_type({it}) == __builtin_classify_type(0.0)");
        let common = |it| format!("(unsigned __int128)(__typeof__(1 ? {i} : __caracal_bound)){it}");
        // The sum decays an array and promotes a bit-field.
        open = "__auto_type __caracal_bound = (".into();
        close = format!(
            ") + 0; _Static_assert(!({} || {}), \"a cilk_for cannot have a floating-point variable \
             or bound; convert it to an integer\"); if ({i} {comparison} __caracal_bound)",
            is_floating(i),
            is_floating("__caracal_bound")
        );
        distance = format!("__caracal_difference({}, {})", common("__caracal_bound"), common(i));
        size = format!("sizeof *__builtin_choose_expr({}, {i}, (char *)0)", is_pointer(i));
        bits = format!("8 * sizeof {i}");
    }
    rewriter.part(statement, head.init.clone())?;
    rewriter.out.code(";").code(HIDDEN).code(open);
    rewriter.part(statement, head.bound.clone())?;
    rewriter.out.code(close).code(format!("{{ {HIDDEN} const __auto_type __caracal_stride = +("));
    match &head.stride {
        Some(stride) => rewriter.part(statement, stride.clone())?,
        None => _ = rewriter.out.code("1"),
    }
    // `|` takes only integers, so a fractional stride is an error at this line.
    rewriter.out.code(") | 0;").at(start);
    let place = if head.stride.is_some() { "__builtin_FILE(), __builtin_LINE()" } else { "0, 0" };
    rewriter.out.code(format!(
        "{HIDDEN} const unsigned long __caracal_count = __caracal_trip_count({distance}, \
         {}, {size}, {bits}, {direction}, {is_inclusive}, {place});",
        signed_stride(head.subtracts())
    ));
    Ok(())
}
