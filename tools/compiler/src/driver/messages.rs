//! Turns what clang says of rewritten source into a message about the user's own.
//!
//! The user's ordinary mistakes come from the serial program. What is left for this are the checks that
//! the rewriter has put in, and what it could not foresee.

use super::job::{self, Job};
use crate::source::lexer::Diagnostic;
use crate::source::reducers;
use std::process::Output;

const UNFORESEEN: &str = "this use of a Cilk keyword is not supported; \
                          move the work into a function of its own, and give its values names";
/// What it means if no function of the prelude's with that name fits.
const MISSING: [(&str, &str); 4] = [
    ("'ends'", "a cilk_for cannot range over rows of variable length; loop over their indices"),
    ("'as_a_number')", "this cilk_for needs a number as its bound; convert the bound to one"),
    (
        "complex expression yet",
        "a spawn cannot take or give this complex value; wrap it in a struct",
    ),
    ("'advanced'", "a cilk_for needs random access, by '+' or '+='; write a for loop that spawns"),
];

/// Has each message written as `file:line: level: text`.
pub fn made_plain(job: Job) -> Job {
    job.without(&["-fcolor-diagnostics", "-fdiagnostics-format"]).with(&[
        "-fno-caret-diagnostics",
        "-fno-show-column",
        "-fno-diagnostics-show-option",
        "-fmessage-length=0",
    ])
}

/// For a run of such a job that has failed.
pub fn first_error(made: &Output) -> anyhow::Error {
    let said = String::from_utf8_lossy(&made.stderr);
    match (read(&said), job::check(made.status)) {
        (Some(diagnostic), _) => diagnostic.into(),
        (None, Err(ended)) if !ended.is::<job::Failed>() => ended,
        (None, _) => anyhow::anyhow!("clang fails on the rewritten source: {}", said.trim_end()),
    }
}

fn read(said: &str) -> Option<Diagnostic> {
    let mut lines = said.lines().skip_while(|it| !it.contains("error: "));
    let (place, text) = lines.next()?.split_once("error: ")?;
    // An error in the prelude has a note at the line that led to it.
    let notes =
        lines.take_while(|it| !it.contains("error: ")).filter_map(|it| it.split_once(": note: "));
    let mut places = [place.trim_end_matches("fatal ").strip_suffix(": ")?]
        .into_iter()
        .chain(notes.map(|it| it.0));
    let place = places.find(|it| !it.starts_with("<caracal>"))?;
    let asserted = text
        .strip_prefix("static assertion failed")
        .and_then(|it| it.strip_prefix(": ").or_else(|| Some(it.split_once("': ")?.1)));
    let missing = MISSING.into_iter().find(|it| text.ends_with(it.0)).map(|it| it.1);
    let message = Some(asserted.or(missing).unwrap_or(text)).filter(|it| !it.contains("__caracal"));
    let is_of_reducer = text.contains("__reducer<") || text.contains("__caracal_pinned<");
    let ours = if is_of_reducer { reducers::UNFORESEEN } else { UNFORESEEN };
    Some(Diagnostic { place: place.into(), message: message.unwrap_or(ours).into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_at_the_users_line_and_has_none_of_our_names() {
        let said = "<caracal>/prelude.hpp:9: error: static assertion failed due to requirement 'x<__caracal::y>': it's long\n\
                    <caracal>/prelude.hpp:20: note: in instantiation of this\na.cpp:7: note: in instantiation of that\n\
                    a.cpp:8: error: another";
        assert_eq!(read(said).unwrap().to_string(), "a.cpp:7: error: it's long");
        assert_eq!(
            read("a.c:3: error: redefinition of '__caracal_i'").unwrap().message,
            UNFORESEEN
        );
        assert_eq!(
            read("a.c:3: fatal error: too deep").unwrap().to_string(),
            "a.c:3: error: too deep"
        );
        assert_eq!(read("error: no place"), None);
    }
}
