//! As much of the grammar of declarations and expressions as can be known without types.

use super::lexer::{Keyword, Source};
use std::ops::Range;

pub fn is_qualifier(word: &str) -> bool {
    let core = word.strip_prefix("__").map(|it| it.strip_suffix("__").unwrap_or(it));
    matches!(core.unwrap_or(word), "const" | "volatile") || core == Some("restrict")
}

pub fn is_builtin_type(word: &str) -> bool {
    const TYPES: &str = "void char short int long float double signed unsigned bool _Bool wchar_t \
        char8_t char16_t char32_t __int128 __float128 _Float16 _Complex __signed__ auto __auto_type";
    TYPES.split(' ').any(|it| it == word)
}

/// Those that are followed by parentheses, and make a type of what is in them.
pub fn is_type_operator(word: &str) -> bool {
    matches!(word, "_Atomic" | "_BitInt" | "decltype" | "__decltype" | "typeof" | "typeof_unqual")
        || word.starts_with("__typeof")
}

pub fn introduces_type(word: &str) -> bool {
    matches!(word, "struct" | "class" | "union" | "enum" | "typename")
}

fn is_storage_class(source: &Source, word: &str) -> bool {
    const CLASSES: &str = "static extern typedef register inline constexpr thread_local \
        _Thread_local __thread __extension__";
    CLASSES.split(' ').any(|it| it == word)
        || source.is_cxx() && matches!(word, "mutable" | "constinit")
}

/// Whether the token is a name, as opposed to a keyword that can stand before an expression or a
/// type.
pub fn is_name(source: &Source, i: usize) -> bool {
    const ANY: &str = "return else do case goto sizeof if while for switch \
        __real __real__ __imag __imag__";
    const CXX: [&str; 7] = ["new", "delete", "throw", "using", "co_await", "co_yield", "co_return"];
    let word = source.at(i);
    let is_reserved = ANY.split(' ').any(|it| it == word) || source.is_cxx() && CXX.contains(&word);
    source.is_word(i) && !(is_reserved || is_storage_class(source, word) || is_qualifier(word))
}

/// Whether the token follows `.`, `->` or `::`, and so is not looked up as a local.
pub fn is_member(source: &Source, i: usize) -> bool {
    matches!(source.before(i), "." | "->" | "::")
}

/// Bounds each guess at template arguments, so that a long run of comparisons takes linear time.
const LONGEST_GUESS: usize = 1000;

/// Past `<…>`, if what starts at `open` can be that.
pub fn after_template_arguments(source: &Source, open: usize) -> Option<usize> {
    let (mut i, mut depth) = (open, 0);
    // In `f<T, N < 2>(x)`, the second `<` opens nothing.
    let (mut has_comma, mut call) = (false, None);
    for _ in 0..LONGEST_GUESS {
        match source.at(i) {
            "<" if source.is_cxx() && source.is_word(i.wrapping_sub(1)) => depth += 1,
            "<" if source.before(i) == "]" && introduces_type(source.at(i + 1)) => depth += 1,
            _ if i == open => return None,
            "," => has_comma |= depth == 1,
            "(" if has_comma && source.before(i) == ">" => call = Some(i),
            ">" => depth -= 1,
            ">>" => depth -= 2,
            "" | ";" | ")" | "]" | "}" => return call,
            "=" => return None,
            _ if source.keyword(i) == Some(Keyword::Spawn) => return None,
            _ => {}
        }
        i = source.after(i);
        if depth <= 0 {
            return Some(i);
        }
    }
    None
}

/// The tokens of an expression that are outside brackets and template arguments. Each of those is
/// represented by its first token, and so is a name such as `operator=`.
pub fn top_level(source: &Source, range: Range<usize>) -> Vec<usize> {
    let (mut found, mut i) = (vec![], range.start);
    while i < range.end {
        found.push(i);
        if source.is_cxx() && source.at(i) == "operator" {
            i = source.after(i + 1);
            continue;
        }
        // In `a < b > c`, no operand could follow template arguments.
        let fits =
            |&next: &usize| next == range.end || next < range.end && source.is_punctuator(next);
        i = after_template_arguments(source, i).filter(fits).unwrap_or(source.after(i));
    }
    found
}

pub fn split(source: &Source, range: Range<usize>, separator: &str) -> Vec<Range<usize>> {
    let mut start = range.start;
    let ends = top_level(source, range.clone()).into_iter().filter(|&i| source.at(i) == separator);
    Vec::from_iter(ends.chain([range.end]).map(|end| std::mem::replace(&mut start, end + 1)..end))
}

pub fn without_parentheses(source: &Source, mut range: Range<usize>) -> Range<usize> {
    while source.at(range.start) == "("
        && source.after(range.start) == range.end
        && source.at(range.start + 1) != "{"
    {
        range = source.inside(range.start);
    }
    range
}

/// Whether the expression is a call and nothing more.
pub fn is_call(source: &Source, mut range: Range<usize>) -> bool {
    range.start += usize::from(source.at(range.start) == "__extension__");
    let mut parts = top_level(source, range.clone());
    if source.at(range.start) == "[" {
        let body = parts.iter().position(|&i| source.at(i) == "{");
        parts.drain(..body.unwrap_or(0));
    }
    let is_postfix = |&i: &usize| match source.at(i) {
        "(" | "[" | "{" | "." | "->" | "::" => true,
        "<" => !parts.contains(&(i + 1)),
        "++" | "--" => i > range.start,
        "~" => is_member(source, i),
        _ => {
            let is_introduced = matches!(source.before(i), "template" | "typename" | "~");
            is_name(source, i) && (i == range.start || is_member(source, i) || is_introduced)
        }
    };
    matches!(parts[..], [_, .., last] if source.at(last) == "(")
        && parts.len() < LONGEST_GUESS
        && parts.iter().all(is_postfix)
}

pub fn after_attribute(source: &Source, i: usize) -> Option<usize> {
    match (source.at(i), source.at(i + 1)) {
        ("[", "[") => Some(source.after(i)),
        ("__attribute__" | "__attribute" | "alignas" | "_Alignas", "(") => {
            Some(source.after(i + 1))
        }
        _ => None,
    }
}

/// Past a name such as `::a::template b<c>::d`.
fn after_qualified_name(source: &Source, mut i: usize) -> Option<usize> {
    i += usize::from(source.at(i) == "::");
    loop {
        i += usize::from(source.at(i) == "template" && source.before(i) == "::");
        if is_type_operator(source.at(i)) && source.at(i + 1) == "(" {
            i = source.after(i + 1);
        } else if is_name(source, i) {
            i = after_template_arguments(source, i + 1).unwrap_or(i + 1);
        } else {
            return None;
        }
        if source.at(i) != "::" {
            return Some(i);
        }
        i += 1;
    }
}

/// Whether the parentheses at `open` hold a declarator. They follow what is certainly a type, or else
/// a name that may be one: `f(*p)[0]` is an expression unless `f` is a type.
fn is_declarator(source: &Source, open: usize, follows_type: bool) -> bool {
    let (first, after) = (source.at(open + 1), source.after(open));
    if !follows_type {
        // C cannot assign to a call.
        let is_assigned_call = source.at(after) == "(" && source.at(source.after(after)) == "=";
        // It can to `_Generic(a, b)`.
        let is_single = split(source, source.inside(open), ",").len() == 1;
        let is_assigned = source.at(after) == "=" && is_single;
        return !source.is_cxx() && (first == "*" && is_assigned_call || is_assigned);
    }
    matches!(first, "*" | "&") || after == open + 3 && source.at(after) == "="
}

pub struct Declarator {
    /// With its initializer.
    pub span: Range<usize>,
    /// For a structured binding, the `[`.
    pub name: usize,
    pub equals: Option<usize>,
}

pub struct Declaration {
    pub specifiers: Range<usize>,
    pub declarators: Vec<Declarator>,
}

impl Declaration {
    /// Reads the tokens before a `;`, if they are a declaration of variables or types.
    pub fn parse(source: &Source, range: Range<usize>) -> Option<Declaration> {
        let (mut i, mut has_type, mut is_certain) = (range.start, false, false);
        while i < range.end {
            let word = source.at(i);
            if let Some(next) = after_attribute(source, i) {
                i = next;
            } else if is_qualifier(word) || is_storage_class(source, word) || is_builtin_type(word)
            {
                (i, has_type) = (i + 1, has_type || is_builtin_type(word));
                is_certain |= word != "__extension__";
            } else if has_type {
                break;
            } else if introduces_type(word)
                && (source.is_cxx() || !matches!(word, "class" | "typename"))
            {
                i += 1;
                while let Some(next) = after_attribute(source, i) {
                    i = next;
                }
                i = after_qualified_name(source, i).unwrap_or(i);
                i = if source.at(i) == "{" { source.after(i) } else { i };
                (has_type, is_certain) = (true, true);
            } else {
                (i, has_type) = (after_qualified_name(source, i)?, true);
            }
        }
        let declarator = |span: Range<usize>| {
            let mut name = span.start;
            loop {
                name = match source.at(name) {
                    "*" | "&" | "&&" | "restrict" => name + 1,
                    "(" if is_declarator(source, name, is_certain) => name + 1,
                    word if is_qualifier(word) => name + 1,
                    _ if source.keyword(name) == Some(Keyword::Reducer) => source.after(name + 1),
                    _ => match after_attribute(source, name) {
                        Some(next) => next,
                        None => break,
                    },
                };
            }
            let equals = top_level(source, span.clone()).into_iter().find(|&i| source.at(i) == "=");
            let is_binding = source.is_cxx() && is_certain && source.at(name) == "[";
            let is_named = is_name(source, name) || is_binding;
            (is_named && name < equals.unwrap_or(span.end)).then_some(Declarator {
                span,
                name,
                equals,
            })
        };
        let declarators = split(source, i..range.end, ",").into_iter().map(declarator);
        let declarators = declarators.collect::<Option<_>>().filter(|_| has_type)?;
        Some(Declaration { specifiers: range.start..i, declarators })
    }

    pub fn find(&self, source: &Source, words: &[&str]) -> Option<usize> {
        self.specifiers.clone().find(|&i| words.contains(&source.at(i)))
    }

    pub fn has_static_storage(&self, source: &Source) -> bool {
        self.find(source, &["static", "extern", "thread_local", "_Thread_local", "__thread"])
            .is_some()
    }
}

/// Whether the braces at `open` can be the body of a function or a lambda, or a block in one.
pub fn holds_statements(source: &Source, open: usize) -> bool {
    if matches!(source.before(open), "}" | "{" | ";" | ":" | "else" | "do" | "try" | ")" | "]")
        || source.keyword(open.wrapping_sub(1)).is_some()
    {
        return true;
    }
    // What is left of a function's head: qualifiers, a return type or constraints.
    let is_list =
        |close: usize| matches!(source.at(close + 1), "," | "..." | ">" | ">>" | "&&" | "||");
    let back =
        |&i: &usize| (if source.at(i) == "}" { source.partner(i) } else { i }).checked_sub(1);
    let head = std::iter::successors(open.checked_sub(1), back).take(LONGEST_GUESS);
    let head = head.filter(|&i| source.before(i) != "->");
    let head = head.take_while(|&i| source.at(i) != "}" || is_list(i)).map(|i| source.at(i));
    let mut head = head.take_while(|&it| !matches!(it, ";" | "{" | "=" | "namespace"));
    let decisive = head.find(|it| matches!(*it, ")" | "]" | "struct" | "class" | "union"));
    matches!(decisive, Some(")" | "]"))
}

#[cfg(test)]
mod tests {
    use super::super::lexer::Language;
    use super::*;

    fn lexed(text: &str) -> Source<'_> {
        Source::new(text.as_bytes(), Language::Cxx).unwrap()
    }

    fn declared(text: &str) -> Option<String> {
        let source = lexed(text);
        let declaration = Declaration::parse(&source, 0..source.len())?;
        Some(Vec::from_iter(declaration.declarators.iter().map(|it| source.at(it.name))).join(" "))
    }

    #[test]
    fn declarations_are_told_from_expressions() {
        for (text, names) in [
            ("unsigned long a = f<1, 2>(x), *const b, c[2]", "a b c"),
            ("typename std::map<int, v<T>>::iterator &i = m.begin()", "i"),
            ("struct s { int x; } a", "a"),
            ("void (*f)(int) = g", "f"),
            ("__typeof__(x) cilk_reducer(i, r) y", "y"),
            ("const auto &[a, b] = p", "["),
            ("int (x) = 1", "x"),
            ("struct __attribute__((packed)) s { int x; } a", "a"),
        ] {
            assert_eq!(declared(text).as_deref(), Some(names), "{text}");
        }
        for text in ["x = 1", "a[i] = 1", "*p = 1", "f(*p)[0] = 1", "a::b<c>::d = 1", "delete p"] {
            assert_eq!(declared(text), None, "{text}");
        }
    }

    #[test]
    fn calls_are_told_from_other_expressions() {
        let is = |text| is_call(&lexed(text), 0..lexed(text).len());
        let calls = ["f()", "(*p)(1)", "a.b->template c<1, 2>(x)", "[&]() mutable -> int {}()"];
        assert!(is("a.operator=(b)") && is("a.operator()(b)") && !is("a.operator()"));
        calls.into_iter().for_each(|text| assert!(is(text), "{text}"));
        let others = ["(f)", "f() + g()", "(int)f()", "x = f()", "new T()", "a < f()", "-f()"];
        others.into_iter().for_each(|text| assert!(!is(text), "{text}"));
    }
}
