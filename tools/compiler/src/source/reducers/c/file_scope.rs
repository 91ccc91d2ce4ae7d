//! Where our own functions go in a C file, and how they are declared.

use crate::source::lexer::Source;

pub const INLINE: &str = "static __inline__ __attribute__((always_inline, nodebug))";

fn is_body(source: &Source, open: usize) -> bool {
    let head = source.partner(open.wrapping_sub(1));
    source.at(open) == "{"
        && (source.before(open) == ";"
            || source.at(head) == "(" && !matches!(source.before(head), "=" | "__attribute__"))
}

/// The first token of the declaration at file scope that holds this one.
pub fn start_of_definition(source: &Source, i: usize) -> usize {
    let mut start = std::iter::successors(Some(i), |&i| source.enclosing(i)).last().unwrap_or(i);
    if source.at(start) == "{" && source.before(start) == ";" {
        // Back over the parameters of a definition in the old style.
        let ends_head = |&i: &usize| {
            source.before(i) == ")"
                && source.is_word(i)
                && source.at(i) != "__attribute__"
                && source.enclosing(i).is_none()
        };
        start = (0..start).rfind(ends_head).unwrap_or(start);
    }
    while start > 0 && source.before(start) != ";" && !is_body(source, source.partner(start - 1)) {
        start = source.partner(start - 1);
    }
    start
}
