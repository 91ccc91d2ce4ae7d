//! Fills in prelude/reducer.hpp.

use crate::source::lexer::Source;

pub const NAMESPACE: &str = "__caracal::reducers";
pub const CLASS: &str = "__reducer";
/// Only a libclang that lists instantiated functions shows this destructor at file scope.
pub const CANARY: &str = "template <class> struct __caracal_canary { ~__caracal_canary() {} }; \
                          static __caracal_canary<int> __caracal_sings;\n";
pub const TRAITS: &str =
    concat!("\n# 1 \"<caracal>/traits.hpp\" 3\n", include_str!("../../../../prelude/traits.hpp"));

/// The preprocessed `text`, with each `__is_class` asked as `traits.hpp` says. A macro would not do, since
/// newer releases of clang expand none in a preprocessed file.
pub fn with_views_in_traits(text: &[u8], tokens: &Source) -> Vec<u8> {
    let offset = |i: usize| tokens.tokens[i].bytes.as_ptr().addr() - text.as_ptr().addr();
    let (mut edited, mut copied, mut open) = (vec![], 0, vec![]);
    for i in 0..tokens.len() {
        let (at, added) = match tokens.at(i) {
            "(" if tokens.before(i) == "__is_class" => {
                open.push(true);
                (offset(i) + 1, "typename ::__caracal::reducers::shown< ")
            }
            "(" => {
                open.push(false);
                continue;
            }
            ")" if open.pop() == Some(true) => (offset(i), " >::type"),
            _ => continue,
        };
        edited.extend([&text[copied..at], added.as_bytes()].concat());
        copied = at;
    }
    [&edited, &text[copied..]].concat()
}

const OPERATORS: [(&str, &str); 3] = [
    ("PREFIX_OPERATOR", "++ -- + - ~ ! *"),
    ("POSTFIX_OPERATOR", "++ --"),
    ("BINARY_OPERATOR", "+ - * / % ^ & | << >> += -= *= /= %= ^= &= |= <<= >>= == != < > <= >="),
];

/// A reducer that derives from its view finds no views, and is only for a typed parse.
pub fn text(derives: bool, registers_statics: bool) -> String {
    let class = include_str!("../../../../prelude/reducer.hpp")
        .replace("QUICK", "__attribute__((always_inline, nodebug))")
        .replace("DERIVES", &derives.to_string())
        .replace("REGISTERS_STATICS", &registers_statics.to_string());
    let for_each_operator = |line: &str| match OPERATORS.iter().find(|it| line.contains(it.0)) {
        Some((name, all)) => {
            String::from_iter(all.split(' ').map(|it| line.replace(name, &format!(" {it} "))))
                + "\n"
        }
        None => format!("{line}\n"),
    };
    let class = String::from_iter(class.lines().map(for_each_operator));
    let steps = crate::source::reducers::typed_parse::steps("inline");
    format!("extern \"C\" {{{steps}}}\n# 1 \"<caracal>/reducer.hpp\" 3\n{class}{TRAITS}")
}
