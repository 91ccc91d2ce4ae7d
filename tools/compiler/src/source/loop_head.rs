//! Reads what is between the parentheses of a `cilk_for`.

use super::lexer::{Result, Source};
use super::syntax::{self, Declaration};
use std::ops::Range;

pub enum Head {
    Counted(Counted),
    /// `init; declaration : range`, where the first part is optional.
    Range {
        init: Range<usize>,
        declaration: Range<usize>,
        range: Range<usize>,
    },
}

pub struct Counted {
    pub init: Range<usize>,
    /// The token that names it.
    pub variable: usize,
    pub is_declared: bool,
    /// With the variable on its left.
    pub comparison: &'static str,
    /// It was written with the variable on its right.
    pub is_flipped: bool,
    pub bound: Range<usize>,
    /// As it was written, with `i` for the variable and `s` for the stride.
    pub step: &'static str,
    /// None for `++` and `--`.
    pub stride: Option<Range<usize>>,
}

impl Counted {
    pub fn subtracts(&self) -> bool {
        self.step.contains('-')
    }
}

/// Each comparison, and the same from the other side.
const COMPARISONS: [(&str, &str); 5] =
    [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<="), ("!=", "!=")];

/// The operators that bind no more tightly than a comparison.
const LOOSER: &str = "< <= > >= == != not_eq & bitand ^ xor | bitor && and || or ? , \
                      = += -= *= /= %= &= |= ^= <<= >>= and_eq or_eq xor_eq";

/// Cilk Plus, in C, lets a loop use a variable that was declared before it.
pub fn parse(source: &Source, open: usize, may_assign: bool) -> Result<Head> {
    let refuse = |message: &str| source.diagnose(open, format!("a cilk_for {message}"));
    let parts = syntax::split(source, source.inside(open), ";");
    let [init, condition, step] = &parts[..] else {
        return range_head(source, &parts).ok_or_else(|| refuse("needs three clauses, or a range"));
    };
    let declared = Declaration::parse(source, init.clone()).map(|declaration| {
        let mut names = declaration.declarators.iter().map(|it| it.name);
        let is_stepped =
            |&i: &usize| Reader { source, name: source.at(i) }.step(step.clone()).is_some();
        names.find(is_stepped).unwrap_or(declaration.declarators[0].name)
    });
    let assigned =
        Some(init.start).filter(|&i| may_assign && source.is_word(i) && source.at(i + 1) == "=");
    let variable = (declared.or(assigned).filter(|&i| source.is_word(i)))
        .ok_or_else(|| refuse("must declare its variable, as in 'cilk_for (int i = 0; ...'"))?;
    let head = Reader { source, name: source.at(variable) };
    let name = head.name;
    let (comparison, is_flipped, bound) = head.condition(condition.clone()).ok_or_else(|| {
        refuse(&format!("must compare '{name}' with a fixed bound, by <, <=, >, >= or !=; put a bound that has other operators in parentheses"))
    })?;
    let (step, stride) = head.step(step.clone()).ok_or_else(|| {
        refuse(&format!("must step '{name}' alone, by ++, --, += or -= and a fixed amount"))
    })?;
    if stride.is_none() && comparison.starts_with(if step.contains('-') { '<' } else { '>' }) {
        return Err(refuse(&format!("must step '{name}' towards its bound")));
    }
    let (init, is_declared) = (init.clone(), declared.is_some());
    Ok(Head::Counted(Counted {
        init,
        variable,
        is_declared,
        comparison,
        is_flipped,
        bound,
        step,
        stride,
    }))
}

fn range_head(source: &Source, parts: &[Range<usize>]) -> Option<Head> {
    let (init, last) = match parts {
        [last] => (last.start..last.start, last),
        [init, last] => (init.clone(), last),
        _ => return None,
    };
    let declaration = syntax::split(source, last.clone(), ":").swap_remove(0);
    let range = declaration.end + 1..last.end;
    (source.is_cxx() && !range.is_empty()).then_some(Head::Range { init, declaration, range })
}

struct Reader<'s> {
    source: &'s Source<'s>,
    name: &'s str,
}

impl Reader<'_> {
    fn is_variable(&self, range: Range<usize>) -> bool {
        let range = syntax::without_parentheses(self.source, range);
        range.len() == 1 && self.source.at(range.start) == self.name
    }

    /// Whether the tokens do not use the variable, and have none of the `looser` binary operators.
    fn is_operand(&self, range: Range<usize>, looser: &str) -> bool {
        let source = self.source;
        let parts = syntax::top_level(source, range.clone());
        let is_unary = |i: usize| {
            let last = source.before(i - 1);
            // Those of `sizeof(int)` follow a word.
            let follows_cast = source.before(i) == ")"
                && (last == "*" || syntax::is_builtin_type(last))
                && !source.is_word(source.partner(i - 1).wrapping_sub(1));
            let ends_operand = !source.is_punctuator(i - 1)
                || matches!(source.before(i), ")" | "]" | "}" | ">" | ">>" | "++" | "--");
            matches!(source.at(i), "&" | "+" | "-")
                && (i == range.start || follows_cast || !ends_operand)
        };
        let is_looser = |&i: &usize| {
            let is_template = source.at(i) == "<" && parts.binary_search(&(i + 1)).is_err();
            looser.split(' ').any(|it| it == source.at(i)) && !is_unary(i) && !is_template
        };
        !(range.is_empty() || parts.iter().any(is_looser) || self.evaluates_variable(range.clone()))
    }

    fn evaluates_variable(&self, range: Range<usize>) -> bool {
        let (source, mut i) = (self.source, range.start);
        while i < range.end {
            let word = source.at(i);
            if word == self.name && !syntax::is_member(source, i) {
                return true;
            }
            i += 1;
            if word == "sizeof"
                || word.to_lowercase().contains("alignof")
                || syntax::is_type_operator(word)
            {
                i = source.after((i..).find(|&i| source.at(i) != "*").unwrap_or(i));
            }
        }
        false
    }

    fn condition(&self, range: Range<usize>) -> Option<(&'static str, bool, Range<usize>)> {
        let (source, range) = (self.source, syntax::without_parentheses(self.source, range));
        let (left, right) = (source.after(range.start), source.partner(range.end.checked_sub(1)?));
        let spelled = |i| if source.at(i) == "not_eq" { "!=" } else { source.at(i) };
        let find = |i| COMPARISONS.into_iter().find(|it| it.0 == spelled(i));
        let found = if self.is_variable(range.start..left) {
            (find(left)?.0, false, left + 1..range.end)
        } else if self.is_variable(right..range.end) {
            (find(right.checked_sub(1)?)?.1, true, range.start..right - 1)
        } else {
            return None;
        };
        self.is_operand(found.2.clone(), LOOSER).then_some(found)
    }

    fn step(&self, range: Range<usize>) -> Option<(&'static str, Option<Range<usize>>)> {
        let (source, range) = (self.source, syntax::without_parentheses(self.source, range));
        if let operator @ ("++" | "--") = source.at(range.start) {
            return self
                .is_variable(range.start + 1..range.end)
                .then_some((if operator == "++" { "++i" } else { "--i" }, None));
        }
        let at = Some(source.after(range.start)).filter(|&at| self.is_variable(range.start..at))?;
        let (rest, second) = (at + 1..range.end, source.after(at + 1));
        let (step, stride, looser) = match (source.at(at), source.at(second)) {
            ("++", _) if rest.is_empty() => return Some(("i++", None)),
            ("--", _) if rest.is_empty() => return Some(("i--", None)),
            ("+=", _) => ("i += s", rest, ",".into()),
            ("-=", _) => ("i -= s", rest, ",".into()),
            ("=", "+") if self.is_variable(at + 1..second) => {
                ("i = i + s", second + 1..range.end, format!("<< >> {LOOSER}"))
            }
            ("=", "+") if self.is_variable(second + 1..range.end) => {
                ("i = s + i", at + 1..second, LOOSER.into())
            }
            // In `i - a + b`, the stride is not `a + b`.
            ("=", "-") if self.is_variable(at + 1..second) => {
                ("i = i - s", second + 1..range.end, format!("+ - << >> {LOOSER}"))
            }
            _ => return None,
        };
        self.is_operand(stride.clone(), &looser).then_some((step, Some(stride)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::lexer::Language;
    use super::*;

    fn read(head: &str) -> Option<String> {
        let text = format!("({head})");
        let source = Source::new(text.as_bytes(), Language::Cxx).unwrap();
        Some(match parse(&source, 0, false).ok()? {
            Head::Range { range, .. } => source.spell(range),
            Head::Counted(it) => {
                let (sign, stride) =
                    (if it.subtracts() { '-' } else { '+' }, it.stride.unwrap_or(0..0));
                format!(
                    "{} {} {sign}{}",
                    it.comparison,
                    source.spell(it.bound),
                    source.spell(stride)
                )
            }
        })
    }

    #[test]
    fn every_form_is_read() {
        for (head, meaning) in [
            ("int i = 0, n = 3; i < n; ++i", "< n +"),
            ("T *p = a; &a[9] >= (p); p += 2", "<= & a [ 9 ] +2"),
            (
                "long i = 9; i != min<long>(a, b); i = i - (1 << 2)",
                "!= min < long > ( a , b ) -( 1 << 2 )",
            ),
            ("int *p = a; p < a + sizeof a / sizeof *p; p++", "< a + sizeof a / sizeof * p +"),
            ("int n = 9, i = 0; i not_eq n; i = 3 + i", "!= n +3"),
            ("auto &x : c ? a : b", "c ? a : b"),
        ] {
            assert_eq!(read(head).as_deref(), Some(meaning));
        }
    }

    #[test]
    fn a_loop_that_cannot_be_counted_is_refused() {
        for head in [
            "i = 0; i < n; i++",
            "int i = 0; i < n && ok; i++",
            "int i = 0; i < n / i; i++",
            "int i = 0; i < limit<3> && ok; i++",
            "int i = 0; i < n++ & mask; i++",
            "int i = 0; i < n bitand mask; i++",
            "int i = 0; i == n; i++",
            "int i = 0; i < n; i--",
            "int i = 0; i < n; i++, j++",
            "int i = 1; i < n; i += i",
            "int i = 1; i < n; i *= 2",
            "int i = 9; i > 0; i = i - 2 + 1",
            "int i = 9; i > 0; i = i - sizeof(int) + 1",
            "int i = 0; i < sizeof(char *) & n; i++",
            ";;",
        ] {
            assert_eq!(read(head), None, "{head}");
        }
    }
}
