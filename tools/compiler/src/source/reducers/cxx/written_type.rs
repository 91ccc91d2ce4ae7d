//! Turns `T cilk_reducer(i, r)` into `__reducer<T, i, r>`.
//!
//! clang cannot say where `T` starts before it can parse the file, so that is read from the tokens.
//! With too few of them or too many, the declaration has two types or none and does not compile.

use super::prelude::{CLASS, NAMESPACE};
use crate::source::lexer::{Result, Source};
use crate::source::reducers::keyword::Use;
use crate::source::reducers::messages::QUALIFIED;
use crate::source::syntax;
use crate::source::writer::Edits;

pub const UNREAD: &str =
    "the reducer keyword is not supported after this type; give the type a name with typedef";

pub fn classes(source: &Source, uses: &[Use]) -> Result<Edits> {
    let mut edits = Edits::default();
    for it in uses {
        let keyword = it.span.start;
        let start =
            start_of_type(source, keyword).ok_or_else(|| source.diagnose(keyword, UNREAD))?;
        let words = std::iter::successors(Some(start), |&i| {
            Some(syntax::after_template_arguments(source, i).unwrap_or(source.after(i)))
        });
        let words = Vec::from_iter(words.take_while(|&i| i < keyword));
        let is_pointer = words.iter().any(|&i| source.at(i) == "*");
        // What is no part of the view's type goes in front.
        let mut outside = String::new();
        for &i in &words {
            let is_qualifier = syntax::is_qualifier(source.at(i)) && !is_pointer;
            if is_qualifier && !matches!(source.at(it.span.end), "&" | "*") {
                return Err(source.diagnose(keyword, QUALIFIED));
            }
            let end = if is_attribute(source.at(i)) { source.after(i + 1) } else { i + 1 };
            if is_qualifier || is_storage_class(source.at(i)) || is_attribute(source.at(i)) {
                outside += &(source.spell(i..end) + " ");
                edits.replace(i..end, "");
            }
        }
        edits.before(start, &format!("{outside}::{NAMESPACE}::{CLASS}<"));
        edits.replace(keyword..keyword + 2, ",");
        edits.replace(it.span.end - 1..it.span.end, ">");
    }
    Ok(edits)
}

fn is_storage_class(word: &str) -> bool {
    const CLASSES: &str = "static extern typedef inline mutable constexpr constinit friend virtual \
                           thread_local __thread";
    CLASSES.split(' ').any(|it| it == word)
}

fn is_attribute(word: &str) -> bool {
    matches!(word, "__attribute__" | "alignas")
}

fn is_builtin(word: &str) -> bool {
    syntax::is_builtin_type(word)
        || matches!(word, "__complex__" | "__complex" | "__signed" | "__bf16")
}

/// The first of the specifiers that stand before `end`.
fn start_of_type(source: &Source, end: usize) -> Option<usize> {
    let back_over_specifiers = |mut i: usize| loop {
        let (word, open) = (source.before(i), source.partner(i.wrapping_sub(1)));
        i = match word {
            ")" if is_attribute(source.before(open)) => open - 1,
            _ if is_builtin(word) || syntax::is_qualifier(word) || is_storage_class(word) => i - 1,
            _ => return i,
        };
    };
    let mut base = end;
    while source.before(base) == "*" || syntax::is_qualifier(source.before(base)) {
        base -= 1;
    }
    let start = back_over_specifiers(base);
    if (start..base)
        .any(|i| is_builtin(source.at(i)) && source.enclosing(i) == source.enclosing(end))
    {
        return Some(start);
    }
    Some(back_over_specifiers(start_of_name(source, start)?))
}

/// Of one such as `typename ::a::template b<c>::d`.
fn start_of_name(source: &Source, mut start: usize) -> Option<usize> {
    let is_name = |i: usize| {
        syntax::is_name(source, i)
            && !syntax::introduces_type(source.at(i))
            && !is_storage_class(source.at(i))
    };
    let is_type_operator =
        |close: usize| syntax::is_type_operator(source.before(source.partner(close)));
    loop {
        start = match source.before(start) {
            ">" | ">>" => start_of_template_arguments(source, start - 1)?,
            ")" if is_type_operator(start - 1) => source.partner(start - 1),
            _ => start,
        };
        start = start.checked_sub(1).filter(|&i| is_name(i))?;
        start -= usize::from(source.before(start) == "template");
        if source.before(start) != "::" {
            break;
        }
        start -= 1;
        let is_scope = match source.before(start) {
            ">" | ">>" => start_of_template_arguments(source, start - 1)
                .is_some_and(|open| source.before(open) != "template"),
            ")" => is_type_operator(start - 1),
            _ => is_name(start.wrapping_sub(1)),
        };
        if !is_scope {
            break;
        }
    }
    Some(start - usize::from(syntax::introduces_type(source.before(start))))
}

/// The `<` that goes with a `>` or `>>`.
fn start_of_template_arguments(source: &Source, close: usize) -> Option<usize> {
    let (mut i, mut depth) = (close, 0);
    loop {
        match source.at(i) {
            ">" => depth += 1,
            ">>" => depth += 2,
            "<" if source.is_word(i.wrapping_sub(1)) => depth -= 1,
            "" | ";" => return None,
            "(" | "[" | "{" if source.partner(i) > close => return None,
            _ => {}
        }
        if depth <= 0 {
            return Some(i);
        }
        i = source.partner(i).checked_sub(1)?;
    }
}
