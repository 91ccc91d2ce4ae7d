//! Rewrites `cilk_reducer` types, and makes each use of one mean this strand's view.
//!
//! No use is found by its name. In the *typed parse*, clang reads the serial program with the
//! reducers' types kept, and we read the types in its syntax tree. docs/reducers.md has the rules.

mod c;
mod cxx;
mod keyword;
mod messages;
#[cfg(test)]
mod tests;
mod typed_parse;

pub use cxx::{TRAITS, with_views_in_traits};
pub use keyword::any;
pub use messages::UNFORESEEN;
pub use typed_parse::Options;

use super::lexer::Source;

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
