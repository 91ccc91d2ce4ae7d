//! Where the keyword is, and which declarator it belongs to.

use crate::source::lexer::{Keyword, Result, Source};
use crate::source::syntax::{self, Declaration};
use crate::source::writer::Edits;
use std::ops::Range;

/// prelude/reducer_steps.h has them.
const NO_CALLBACKS: [&str; 2] = ["__caracal_no_identity", "__caracal_no_reduce"];

/// One `cilk_reducer(identity, reduce)`.
pub struct Use {
    pub span: Range<usize>,
    pub identity: Range<usize>,
    pub reduce: Range<usize>,
}

pub fn is_at(source: &Source, i: usize) -> bool {
    source.keyword(i) == Some(Keyword::Reducer)
}

fn keywords(source: &Source) -> impl Iterator<Item = usize> {
    (0..source.len()).filter(|&i| is_at(source, i))
}

pub fn any(source: &Source) -> bool {
    keywords(source).next().is_some()
}

fn callbacks(source: &Source, keyword: usize) -> Vec<Range<usize>> {
    syntax::split(source, source.inside(keyword + 1), ",")
}

/// Gives every keyword two callbacks, or refuses it. None if all have them.
pub fn complete(source: &Source) -> Result<Option<Vec<u8>>> {
    let mut edits = Edits::default();
    let has_base = std::cell::LazyCell::new(|| {
        source.tokens.iter().any(|it| matches!(it.text, "reducer_base" | "__reducer_base"))
    });
    for i in keywords(source) {
        let refuse = |what: &str| {
            let remedy = "write 'T cilk_reducer(identity, reduce)'";
            Err(source.diagnose(i, format!("{what} is not supported; {remedy}")))
        };
        if source.at(i + 1) != "(" {
            if *has_base {
                return refuse("OpenCilk 4.0's reducer of a class derived from 'reducer_base'");
            }
            edits.after(i, &format!("({})", NO_CALLBACKS.join(", ")));
            continue;
        }
        let callbacks = callbacks(source, i);
        if callbacks.len() > 2 || callbacks.iter().any(Range::is_empty) {
            return refuse("this list of callbacks");
        } else if callbacks.len() == 1 {
            return refuse("OpenCilk 4.0's reducer with one 'reducer_callbacks' argument");
        }
        for (callback, none) in callbacks.into_iter().zip(NO_CALLBACKS) {
            let spelled = source.spell(syntax::without_parentheses(source, callback.clone()));
            if matches!(&*spelled, "0" | "nullptr" | "__null" | "( void * ) 0") {
                edits.replace(callback, none);
            }
        }
    }
    Ok((!edits.is_empty()).then(|| edits.apply(source).0))
}

/// After [`complete`].
pub fn uses(source: &Source) -> Vec<Use> {
    let read = |i: usize| {
        let [identity, reduce] = callbacks(source, i).try_into().ok()?;
        Some(Use { span: i..source.after(i + 1), identity, reduce })
    };
    keywords(source).filter_map(read).collect()
}

/// The keyword binds like `*`. Giving each declarator a declaration lets it be taken for part of
/// the type. None if there is nothing to split.
pub fn split_declarations(source: &Source) -> Option<Vec<u8>> {
    let mut edits = Edits::default();
    let is_statement = |&i: &usize| source.enclosing(i).is_none_or(|open| source.at(open) == "{");
    for i in keywords(source).filter(is_statement) {
        let Some(declaration) = Declaration::parse(source, statement_around(source, i)) else {
            continue;
        };
        let mut specifiers = declaration.specifiers;
        if specifiers.clone().any(|i| source.at(i) == "{") {
            continue;
        }
        specifiers.end = specifiers.end.min(declaration.declarators[0].span.start);
        let again = format!("; {}", source.spell(specifiers));
        for later in &declaration.declarators[1..] {
            edits.replace(later.span.start - 1..later.span.start, &again);
        }
    }
    (!edits.is_empty()).then(|| edits.apply(source).0)
}

/// Without its `;`. It is a guess, and [`check_declarator`] finds where it was wrong.
fn statement_around(source: &Source, i: usize) -> Range<usize> {
    let (mut start, mut end) = (i, i);
    while !matches!(source.before(start), "" | ";" | "{" | "(" | "[" | ":") {
        if source.before(start) == "}" && source.at(start) != "," && start < i {
            break;
        }
        start = source.partner(start - 1);
    }
    while !matches!(source.at(end), "" | ";" | "}" | ")" | "]") {
        let is_body = source.at(end) == "{" && !source.is_punctuator(source.after(end));
        if is_body {
            break;
        }
        end = source.after(end);
    }
    start..end
}

/// For a name that clang says has a reducer in its type. Refuses it if that comes from the keyword
/// of an earlier declarator.
pub fn check_declarator(source: &Source, name: usize) -> Result<()> {
    let mut i = name;
    while matches!(source.before(i), "*" | "&" | "&&" | "(")
        || syntax::is_qualifier(source.before(i))
    {
        i -= 1;
    }
    if source.before(i) != "," {
        return Ok(());
    }
    while !matches!(source.before(i), "" | ";" | "{" | "(" | "[") {
        i = source.partner(i - 1);
        if is_at(source, i) && !matches!(source.at(source.after(i + 1)), ">" | ">>" | ",") {
            let message = "declaring more beside a reducer is not supported here; give each \
                           name a declaration of its own";
            return Err(source.diagnose(name, message));
        }
    }
    Ok(())
}
