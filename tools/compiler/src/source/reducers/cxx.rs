//! In C++ a reducer is a class that prelude/reducer.hpp defines, because a template has one
//! text and many types. It registers itself, converts to its view, and passes operators on.

use super::cxx_uses::{self, Variable};
use super::keyword;
use crate::source::lexer::{Result, Source};
use crate::source::syntax::{self, Declaration};
use crate::source::writer::Edits;
use std::collections::HashSet;
use std::ops::Range;

pub fn rewrite(source: &Source, must_register: bool) -> Result<Vec<u8>> {
    let mut edits = Edits::default();
    let mut uses = keyword::uses(source)?.into_iter().peekable();
    let mut found =
        Found { source, types: HashSet::new(), variables: vec![], has_references: false };
    for i in 0..source.len() {
        let written = if let Some(it) = uses.next_if(|it| it.span.start == i) {
            let start = start_of_type(source, i)
                .ok_or_else(|| source.diagnose(i, "expected a type before the reducer keyword"))?;
            edits.before(start, "::__caracal::reducer<");
            edits.replace(i..i + 2, ",");
            edits.replace(it.span.end - 1..it.span.end, ">");
            start..it.span.end
        } else if source.is_word(i)
            && found.types.contains(source.at(i))
            && !matches!(source.before(i), "." | "->")
        {
            let end = syntax::after_template_arguments(source, i + 1).unwrap_or(i + 1);
            start_of_type(source, i + 1).unwrap_or(i)..end
        } else {
            continue;
        };
        if found.read_declaration(written.clone()) {
            if must_register {
                return Err(source.diagnose(i, keyword::STATIC_LOCAL));
            }
            edits.wrap(written, "::__caracal::lasting<", ">");
        }
    }
    cxx_uses::wrap(source, &found.variables, found.has_references, &mut edits);
    Ok(edits.apply(source).0)
}

/// The first token of the type that ends before `end`. A `const` before it stays outside, unless
/// the type is a pointer.
fn start_of_type(source: &Source, end: usize) -> Option<usize> {
    let back_over = |mut i: usize, test: &dyn Fn(&str) -> bool| {
        while test(source.before(i)) {
            i -= 1;
        }
        i
    };
    let base = back_over(end, &|it| it == "*" || syntax::is_qualifier(it));
    let mut start = base;
    if syntax::is_builtin_type(source.before(start)) {
        start = back_over(start, &syntax::is_builtin_type);
    } else {
        loop {
            start = match source.before(start) {
                ">" | ">>" => syntax::start_of_template_arguments(source, start - 1)?,
                ")" => Some(source.partner(start - 1))
                    .filter(|&it| syntax::is_type_operator(source.before(it)))?,
                _ => start,
            };
            start = start.checked_sub(1).filter(|&i| syntax::is_name(source, i))?;
            start -= usize::from(source.before(start) == "template");
            if source.before(start) != "::" {
                break;
            }
            start -= 1;
            let is_scope = syntax::is_name(source, start.wrapping_sub(1))
                && !syntax::introduces_type(source.before(start));
            if !is_scope && !matches!(source.before(start), ">" | ">>") {
                break;
            }
        }
        start -= usize::from(syntax::introduces_type(source.before(start)));
    }
    let is_pointer = (base..end).any(|i| source.at(i) == "*");
    Some(if is_pointer { back_over(start, &syntax::is_qualifier) } else { start })
}

/// The names that may stand for reducers. A false match does no harm.
struct Found<'s> {
    source: &'s Source<'s>,
    types: HashSet<&'s str>,
    variables: Vec<Variable>,
    /// Something may take a reducer itself, by reference.
    has_references: bool,
}

impl Found<'_> {
    /// Notes what is declared with the type in `written`. True if that is a static in a function.
    fn read_declaration(&mut self, written: Range<usize>) -> bool {
        let source = self.source;
        let alias = (0..written.start).rev().find(|&i| !syntax::is_qualifier(source.at(i)));
        if let Some(equals) =
            alias.filter(|&i| source.at(i) == "=" && source.at(i.wrapping_sub(2)) == "using")
        {
            self.types.insert(source.before(equals));
            return false;
        }
        // A container of reducers, or a pointer to one, leads to them too.
        let leads =
            |it: &str| matches!(it, "*" | "&" | "&&" | ">" | ">>") || syntax::is_qualifier(it);
        let next = (written.end..).find(|&i| !leads(source.at(i))).unwrap_or(written.end);
        self.has_references |= (written.end..next).any(|i| matches!(source.at(i), "&" | "&&"));
        if !syntax::is_name(source, next) {
            return false;
        }
        let is_statement = source.enclosing(next).is_none_or(|open| source.at(open) == "{");
        let statement = syntax::statement_around(source, next);
        let declaration = Declaration::parse(source, statement).filter(|_| is_statement);
        let names =
            declaration.iter().flat_map(|it| &it.declarators).map(|it| it.name).chain([next]);
        if declaration.as_ref().is_some_and(|it| it.find(source, &["typedef"]).is_some()) {
            self.types.extend(names.map(|it| source.at(it)));
            return false;
        }
        self.variables.extend(names.map(|name| Variable { name, scope: scope_of(source, name) }));
        let is_static = declaration.is_some_and(|it| it.find(source, &["static"]).is_some());
        is_static && next == written.end && keyword::is_local(source, next)
    }
}

/// Where a local or a parameter can be named.
fn scope_of(source: &Source, name: usize) -> Option<Range<usize>> {
    let open = source.enclosing(name)?;
    if source.at(open) == "{" {
        return keyword::is_local(source, name).then(|| name..source.partner(open));
    }
    let mut next = std::iter::successors(Some(open), |&i| Some(source.after(i)));
    let is_end = |&i: &usize| match source.at(i) {
        "{" => syntax::holds_statements(source, i),
        other => matches!(other, "" | ";" | "}"),
    };
    Some(name..source.after(next.find(is_end)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::lexer::Language;

    fn rewritten(text: &str) -> String {
        let text = text.replace('@', "cilk_reducer(i, r)");
        let text = rewrite(&Source::new(text.as_bytes(), Language::Cxx).unwrap(), false).unwrap();
        let source = Source::new(&text, Language::Cxx).unwrap();
        source.spell(0..source.len()).replace(":: __caracal :: ", "").replace("__caracal :: ", "")
    }

    #[test]
    fn the_whole_type_goes_into_the_template() {
        for (text, expected) in [
            ("extern unsigned long @ x;", "extern reducer < unsigned long , i , r > x ;"),
            ("const char *@ x;", "reducer < const char * , i , r > x ;"),
            (
                "typename a::b<c<d>>::e @ x;",
                "reducer < typename a :: b < c < d >> :: e , i , r > x ;",
            ),
            (
                "void f() { static T @ x; }",
                "void f ( ) { static lasting < reducer < T , i , r > > x ; }",
            ),
        ] {
            assert_eq!(rewritten(text), expected);
        }
    }

    #[test]
    fn uses_that_no_operator_can_pass_on_are_wrapped() {
        let text = "using R = T @; void f() { R a, b[2]; a.g(s->b[1]); c ? a : 0; a += 1; } int g(int a) { h(a); }";
        assert_eq!(
            rewritten(text),
            "using R = reducer < T , i , r > ; void f ( ) { R a , b [ 2 ] ; view ( a ) . g ( view ( s -> b [ 1 ] ) ) ; \
             c ? view ( a ) : 0 ; a += 1 ; } int g ( int a ) { h ( a ) ; }"
        );
    }
}
