//! In C++ a reducer is a class that prelude/reducer.hpp defines, because a template has one text
//! and many types. Each expression of that class is wrapped in a lookup, unless a reference to a
//! reducer is bound to it.
//!
//! A wrap does nothing to any other type, so one too many is harmless. A use that the walk misses
//! cannot name a member of the view, and its conversions and operators still make the lookup.

mod declarations;
mod fates;
mod in_place;
mod initializers;
mod prelude;
mod repairs;
mod types;
mod uses;
mod walk;
mod written_type;

pub use prelude::{TRAITS, with_views_in_traits};
pub use written_type::classes;

use super::keyword::{self, Use};
use super::messages::{CALLBACKS, NESTED, QUALIFIED, UNFORESEEN};
use super::typed_parse::{self, Error, Options, TypedParse};
use crate::libclang::Kind;
use crate::source::lexer::{Diagnostic, Source};
use anyhow::ensure;
use std::collections::BTreeSet;
use std::ops::Range;
use uses::{Edit, Uses, Wrap};
use walk::Walk;

pub fn rewrite(source: &Source, options: &Options) -> anyhow::Result<Vec<u8>> {
    let keywords = keyword::uses(source);
    let edited = |wraps: &BTreeSet<Edit>| {
        let mut edits = classes(source, &keywords)?;
        uses::write(source, wraps, &mut edits);
        anyhow::Ok(edits)
    };
    // Wraps that mend an error or change a type go into the next typed parse. Most files need only one.
    let mut settled = BTreeSet::new();
    let mut derives = true;
    loop {
        let prelude = prelude::text(derives, options.registers_statics) + prelude::CANARY;
        let parse = TypedParse::new(source, &prelude, edited(&settled)?, options)?;
        let errors = parse.errors();
        let (mut found, has_templates) = walk(&parse, &keywords, &errors, options)?;
        let count = settled.len();
        settled.append(&mut found.changes);
        for at in errors.iter().flat_map(|it| &it.tokens) {
            let near = between_semicolons(source, *at);
            settled.extend(found.edits.iter().filter(|it| near.contains(&it.start)).cloned());
            settled.extend(repairs::designated(source, *at));
        }
        let lost = errors.iter().filter_map(|it| repairs::lost_operand(source, it));
        settled.extend(lost.map(|it| Edit::new(it, Wrap::View)));
        if settled.len() == count {
            settled.extend(errors.iter().filter_map(|it| repairs::not_forwarded(source, it)));
        }
        // Unless it reaches a template of the user's, a changed type can only leave needless wraps.
        let is_stale = has_templates || !errors.is_empty() || !found.refusals.is_empty();
        if settled.len() > count && is_stale {
            continue;
        }
        let cause = errors.iter().find(|it| foreseen(it).is_some()).or(errors.first());
        let error = cause.map(|it| explain(source, &keywords, it));
        if let Some(refusal) = found.refusals.into_iter().next().or(error) {
            return Err(refusal.into());
        }
        settled.append(&mut found.edits);
        // A template may have taken another branch for the typed parse's class, which has the view's members.
        if std::mem::take(&mut derives) && has_templates && found.has_class_view {
            continue;
        }
        let prelude = prelude::text(false, options.registers_statics);
        return Ok(typed_parse::with_prelude(source, &prelude, &edited(&settled)?));
    }
}

/// Also gives whether a template of the user's may have been instantiated with a reducer.
fn walk(
    parse: &TypedParse,
    keywords: &[Use],
    errors: &[Error],
    options: &Options,
) -> anyhow::Result<(Uses, bool)> {
    let has_errors = !errors.is_empty();
    let errors = BTreeSet::from_iter(errors.iter().flat_map(|it| it.tokens.first()).copied());
    let mut walk = Walk::new(parse, errors, options);
    let first = keywords.first().map_or(0, |it| it.span.start);
    let (mut has_canary, mut has_templates) = (false, false);
    for declaration in parse.unit.declarations() {
        let Some(tokens) = parse.tokens(declaration) else {
            has_canary |=
                declaration.kind() == Kind::Destructor && declaration.name().contains("canary");
            continue;
        };
        let is_system = parse.source.file(tokens.start).is_system;
        let is_instance = declaration.is_function() && declaration.template().is_some();
        has_templates |= is_instance
            && !is_system
            && (has_errors || declaration.symbol().contains(prelude::CLASS));
        if is_instance || !is_system || tokens.end > first {
            walk.declaration(declaration);
        }
    }
    ensure!(
        has_canary,
        "this libclang does not list the functions that it instantiates, so it cannot find the \
         uses of reducers; name another clang in CARACAL_CLANG"
    );
    Ok((walk.finish(), has_templates))
}

fn between_semicolons(source: &Source, at: usize) -> Range<usize> {
    let is_end = |&i: &usize| matches!(source.at(i), ";" | "");
    (0..at).rfind(is_end).unwrap_or(0)..(at..).find(is_end).unwrap_or(at)
}

/// For an error that no wrap mends. If the serial program has one too, only that is shown.
fn explain(source: &Source, keywords: &[Use], error: &Error) -> Diagnostic {
    let at = error.place(source);
    let is_in_keyword = keywords.iter().any(|it| it.span.contains(&at));
    let other = if is_in_keyword { CALLBACKS } else { UNFORESEEN };
    error.report(source, foreseen(error).unwrap_or(other))
}

fn foreseen(error: &Error) -> Option<&'static str> {
    const CAUSES: [(&str, &str); 4] = [
        ("__caracal qualified", QUALIFIED),
        ("__caracal nested", NESTED),
        (
            "union member '__value' has reference",
            "a reducer of a reference is not supported; make it one of a pointer",
        ),
        (
            "cannot jump",
            "a jump past a variable that is or holds a reducer is not supported; declare it earlier, or in a block of its own",
        ),
    ];
    CAUSES.iter().find(|it| error.message.contains(it.0)).map(|it| it.1)
}
