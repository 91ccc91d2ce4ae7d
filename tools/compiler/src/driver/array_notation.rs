//! Names Cilk Plus's array notation, of which clang only says that it expected a bracket.

use crate::source::lexer::{Diagnostic, Source};

/// Only for a file that has failed, so nothing right is ever refused.
pub fn find(tokens: &Source) -> Option<Diagnostic> {
    // Each open bracket, and how many `?` directly in it still lack their `:`.
    let mut open: Vec<(usize, usize)> = vec![];
    for i in 0..tokens.len() {
        match (tokens.at(i), open.last_mut()) {
            ("(" | "[" | "{", _) => open.push((i, 0)),
            (")" | "]" | "}", _) => _ = open.pop(),
            ("?", Some((_, waiting))) => *waiting += 1,
            (":", Some((_, waiting @ 1..))) => *waiting -= 1,
            // An attribute has two brackets.
            (":", Some((at, _))) if tokens.at(*at) == "[" && tokens.before(*at) != "[" => {
                let message = "Cilk Plus's array notation is not supported; write a loop";
                return Some(tokens.diagnose(i, message));
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::lexer::Language;

    #[test]
    fn only_a_section_is_found() {
        let has =
            |it: &str| find(&Source::without_brackets(it.as_bytes(), Language::Cxx)).is_some();
        assert!(["a[:]", "a[i][0:n:2]", "f(a[c ? 1 : 2 : n])"].into_iter().all(has));
        assert!(
            !["a[c ? 1 : 2]", "a[n::m]", "[[using g: x]]", "a[({ l: 1; })]"].into_iter().any(has)
        );
    }
}
