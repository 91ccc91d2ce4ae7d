//! Fills in prelude/reducer.hpp.

pub const NAMESPACE: &str = "__caracal::reducers";
pub const CLASS: &str = "__reducer";
/// Only a libclang that lists instantiated functions shows this destructor at file scope.
pub const CANARY: &str = "template <class> struct __caracal_canary { ~__caracal_canary() {} }; \
                          static __caracal_canary<int> __caracal_sings;\n";
pub const TRAITS: &str =
    concat!("\n# 1 \"<caracal>/traits.hpp\" 3\n", include_str!("../../../../prelude/traits.hpp"));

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
