//! What a user calls the code that has some symbol.
//!
//! Headers and compilers move a function's statements to functions of their own, whose names hold
//! the original's: `f.cilk_for.4`, `f_caracal_piece`, or a template with a lambda of `f`'s in it.

use core::fmt;

/// How the names of the headers' and the C++ library's functions begin.
const LIBRARIES: [&str; 8] =
    ["caracal::", "caracal_", "__caracal", "__cilk", "_cilk_for", "cilk::", "std::", "__gnu_cxx::"];
/// What `caracal/parallel.h` puts after the name of a task or a loop.
const C_PARTS: &str = "_caracal_";
/// The suffixes that `caracal cc` and OpenCilk give to the statements that they outline.
const OUTLINED: [(&str, &str); 4] = [
    ("cilk_for", "cilk_for"),
    ("cilk_spawn", "cilk_spawn"),
    ("outline_pfor", "cilk_for"),
    ("outline_", "cilk_spawn"),
];
/// The C++ header's templates for a loop.
const LOOPS: [&str; 2] = ["caracal::detail::split<", "caracal::detail::run_piece<"];
pub const LAMBDA: &str = "lambda";

pub struct Name {
    pub function: String,
    /// The construct within that function, if it is not the function itself.
    pub part: Option<&'static str>,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.part.iter().try_for_each(|part| write!(f, "{part} in "))?;
        f.write_str(&self.function)
    }
}

/// `None` for a library's function that shows no sign of the user's code.
pub fn of(symbol: &str, demangle: impl Fn(&str) -> Option<String>) -> Option<Name> {
    let mut pieces = symbol.split('.');
    // Rust's names have two dots for `::`.
    let base =
        pieces.next().filter(|it| !it.is_empty() && !symbol.contains("..")).unwrap_or(symbol);
    let outlined =
        pieces.rev().find_map(|it| OUTLINED.iter().find(|known| it.starts_with(known.0)));
    let demangled = base.starts_with("_Z").then(|| demangle(base)).flatten();
    let text = demangled.as_deref().unwrap_or(base);
    // `caracal cc` also mangles a task as something local to its function.
    let text = outlined.and_then(|it| text.strip_suffix(it.0)?.strip_suffix("::")).unwrap_or(text);

    let (whole, mut lambdas) = scan(text);
    let is_library = |name: &str| LIBRARIES.iter().any(|prefix| name.starts_with(prefix));
    lambdas.retain(|&(depth, owner)| !is_library(owner) && (depth == 0 || is_library(whole)));
    let loop_arguments = LOOPS.iter().find_map(|it| whole.strip_prefix(it));
    let (function, part) = match lambdas.iter().min_by_key(|lambda| lambda.0) {
        Some(&(_, owner)) if loop_arguments.is_some() => (owner, Some("parallel_for")),
        Some(&(_, owner)) => (owner, Some(LAMBDA)),
        None if is_library(whole) => (class_of_body(loop_arguments?)?, None),
        None => (whole.split_once(C_PARTS).map_or(whole, |it| it.0), None),
    };
    Some(Name { function: function.into(), part: outlined.map(|it| it.1).or(part) })
}

/// The last of a loop's template arguments, unless that is a pointer to a function.
fn class_of_body(arguments: &str) -> Option<&str> {
    let list = &arguments[..arguments.find(">(")?];
    Some(scan(list.trim_end()).0).filter(|class| !class.starts_with("(*)"))
}

/// A demangled name without its return type. Also the function that each lambda in it belongs to, with
/// how many brackets are around that.
fn scan(text: &str) -> (&str, Vec<(usize, &str)>) {
    // Where the present name starts, within each bracket that is open.
    let (mut starts, mut lambdas, mut operator_end) = (vec![0], Vec::new(), 0);
    for (at, character) in text.char_indices() {
        let (rest, depth) = (&text[at..], starts.len() - 1);
        let is_next = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
        if let Some(symbol) = rest.strip_prefix("operator") {
            operator_end = text.len() - symbol.trim_start_matches(['<', '>', '=', '-', ' ']).len();
        } else if is_next(&["::{lambda", "::$_", "::'lambda"]) {
            lambdas.push((depth, &text[starts[depth]..at]));
        }
        match character {
            _ if at < operator_end => {}
            '<' | '(' | '{' | '[' => starts.push(at + 1),
            '>' | ')' | '}' | ']' if depth > 0 => drop(starts.pop()),
            ' ' if !is_qualifier(&rest[1..]) => starts[depth] = at + 1,
            _ => {}
        }
    }
    (&text[starts[0]..], lambdas)
}

fn is_qualifier(text: &str) -> bool {
    let word = text.split(|it: char| !it.is_alphanumeric() && it != '_').next();
    matches!(word, Some("const" | "volatile")) || text.starts_with('&')
}

#[cfg(test)]
mod tests {
    fn name(symbol: &str, demangled: &str) -> String {
        super::of(symbol, |_| Some(demangled.into())).map_or("none".into(), |it| it.to_string())
    }

    #[test]
    fn suffixes_say_which_part_of_a_function_it_is() {
        for (symbol, expected) in [
            ("f.cilk_spawn.3", "cilk_spawn in f"),
            ("f.cilk_spawn.3.body.cilk_for.4", "cilk_for in f"),
            ("f.cilk_scope.1", "f"),
            ("f.isra.0.cold", "f"),
            ("main.outline_pfor.cond.ls1", "cilk_for in main"),
            ("fib.outline_det.achd.otd1", "cilk_spawn in fib"),
            ("shade_caracal_piece", "shade"),
            ("_Z1gi.cilk_for.0", "cilk_for in g(int)"),
            ("_cilk_for.split.cilk_spawn.0", "none"),
            ("caracal_split_caracal_body", "none"),
        ] {
            assert_eq!(name(symbol, "g(int)"), expected);
        }
    }

    #[test]
    fn a_lambda_belongs_to_the_users_outermost_function() {
        for (text, expected) in [
            (
                "auto fib(int)::$_1::operator()<fib(int)::$_0>(fib(int)::$_0 const&) const",
                "lambda in fib(int)",
            ),
            (
                "auto void each<main::$_0>(main::$_0)::$_1::operator()()",
                "lambda in each<main::$_0>(main::$_0)",
            ),
            ("std::vector<int> constant::make<main::$_0>()", "constant::make<main::$_0>()"),
            ("(anonymous namespace)::f(long, char)", "(anonymous namespace)::f(long, char)"),
            ("operator new(unsigned long)", "operator new(unsigned long)"),
            (
                "void caracal::invoke<S::operator<(S) const::{lambda()#1}>()",
                "lambda in S::operator<(S) const",
            ),
            (
                "void caracal::detail::split<unsigned long, f(int)::$_0>(int)",
                "parallel_for in f(int)",
            ),
            ("void caracal::detail::split<int, Body<int, long> >(int)", "Body<int, long>"),
            ("void caracal::detail::split<int, void (*)(int)>(int)", "none"),
            ("std::vector<app::Thing>::push_back(app::Thing const&)", "none"),
        ] {
            assert_eq!(name("_Z", text), expected);
        }
    }
}
