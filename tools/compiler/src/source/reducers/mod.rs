//! Rewrites `cilk_reducer` types, and makes each use of one mean this strand's view.
//!
//! No use is found by its name. clang parses a *probe*, which is the serial program with the
//! reducers' types kept, and we read the types in its syntax tree. docs/reducers.md has the rules.

mod c;
mod cxx;
mod keyword;
mod probe;
#[cfg(test)]
mod tests;

pub use keyword::any;

use super::lexer::Source;
use crate::libclang::Libclang;
use std::ffi::OsString;

pub struct Options<'a> {
    pub library: &'a Libclang,
    pub for_clang: Vec<OsString>,
    /// OpenCilk's runtime needs every reducer to be registered by the strand that comes first. To
    /// ours, one that is never registered is the leftmost view.
    pub registers_statics: bool,
}

pub const UNFORESEEN: &str =
    "this use of a reducer is not supported; write '*&r' for the view of a reducer 'r'";
const STATIC_LOCAL: &str =
    "a static reducer in a function is not supported with OpenCilk's steps; move it out";
const CALLBACKS: &str = "these callbacks are not supported; name a function 'void identity(void *)' \
                         and then a function 'void reduce(void *, void *)'";
const PARAMETER: &str =
    "a parameter that is a reducer is not supported; pass its value, or the reducer's address";
const QUALIFIED: &str =
    "a reducer of a const or volatile type is not supported; leave the qualifier out";
const NESTED: &str =
    "a reducer whose view holds a reducer is not supported; make only one of them a reducer";

/// The part of the prelude that both languages have.
fn steps(linkage: &str) -> String {
    let text = include_str!("../../../prelude/reducer_steps.h").replace("LINKAGE", linkage);
    format!("\n# 1 \"<caracal>/reducer_steps.h\" 3\n{text}")
}

/// Gives the program with its prelude. The other keywords stay where they are.
pub fn rewrite(source: &Source, options: &Options) -> anyhow::Result<Vec<u8>> {
    let completed = keyword::complete(source)?;
    let again = completed.as_ref().map(|it| Source::new(it, source.language)).transpose()?;
    let source = again.as_ref().unwrap_or(source);
    let split = keyword::split_declarations(source);
    let again = split.as_ref().map(|it| Source::new(it, source.language)).transpose()?;
    let source = again.as_ref().unwrap_or(source);
    if source.is_cxx() { cxx::rewrite(source, options) } else { c::rewrite(source, options) }
}

/// All that is done before clang is asked, for the fuzzer.
#[cfg(test)]
pub fn rewrite_types(
    text: &[u8],
    language: super::lexer::Language,
) -> super::lexer::Result<Vec<u8>> {
    let text = keyword::complete(&Source::new(text, language)?)?.unwrap_or(text.into());
    let text = keyword::split_declarations(&Source::new(&text, language)?).unwrap_or(text);
    let source = Source::new(&text, language)?;
    let uses = keyword::uses(&source);
    let edits =
        if source.is_cxx() { cxx::classes(&source, &uses)? } else { c::tags(&source, &uses) };
    Ok(edits.apply(&source).0)
}
