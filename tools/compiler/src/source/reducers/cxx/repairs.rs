//! The wraps for errors that leave the walk nothing to see.

use super::prelude::CLASS;
use super::uses::{Edit, Wrap};
use crate::source::lexer::Source;
use crate::source::reducers::typed_parse::Error;
use crate::source::syntax;
use std::ops::Range;

/// clang keeps no expression for these if they fail, as they do on a reducer.
pub fn lost_operand(source: &Source, error: &Error) -> Option<Range<usize>> {
    let at = *error.tokens.first()?;
    let is_length = ["array size", "size of array", "to an integral"]
        .iter()
        .any(|it| error.message.contains(it));
    match source.at(at) {
        "const_cast" => Some(source.inside(syntax::after_template_arguments(source, at + 1)?)),
        "__builtin_bit_cast" => syntax::split(source, source.inside(at + 1), ",").pop(),
        "new" if is_length => {
            (at..source.len()).find(|&i| source.at(i) == "[").map(|it| source.inside(it))
        }
        _ if is_length && source.before(at) == "[" => Some(source.inside(at - 1)),
        _ => None,
    }
}

/// The class is no aggregate, but it takes a `T` in braces.
pub fn designated(source: &Source, error: usize) -> Option<Edit> {
    let open = (error..error + 3).find(|&i| source.at(i) == "{" && source.at(i + 1) == ".")?;
    Some(Edit::new(open..source.after(open), Wrap::Braces))
}

/// No constructor can pass on `NULL` or inner braces. The view's own can take them.
pub fn not_forwarded(source: &Source, error: &Error) -> Option<Edit> {
    let at = error.place(source);
    let open = (at..).find(|&i| matches!(source.at(i), "{" | "(" | ")" | ";" | ""))?;
    let is_ours = error.is_in_prelude || error.message.contains(CLASS);
    (is_ours && source.at(open) == "{").then(|| Edit::new(open..source.after(open), Wrap::Braces))
}
