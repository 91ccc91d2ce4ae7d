//! Works out what is true of functions because it is true of those that they call.

use super::function::Function;
use super::module::Module;

/// With one of these, any definition that the linker may choose means what this one does.
pub const EXACT: [&str; 3] = ["internal", "linkonce_odr", "weak_odr"];
pub const VISIBILITY: [&str; 3] = ["dso_local", "hidden", "protected"];

/// For each function, whether a call of it runs the body that is here, by LLVM's own rule for inlining.
pub fn are_exact(module: &Module) -> Vec<bool> {
    let is_interposed =
        module.metadata.values().any(|it| it.contains("!\"SemanticInterposition\", i32 1"));
    let is_exact = |function: &Function| match function.prefix.split(' ').next() {
        Some("weak" | "linkonce") => false,
        Some(first) if EXACT.contains(&first) || VISIBILITY.contains(&first) => true,
        _ => !is_interposed,
    };
    module.functions.iter().map(is_exact).collect()
}

/// For each function, whether it and all that it depends on pass a test. `test` gives `None` for a
/// function that fails by itself, and otherwise the functions that it depends on.
pub fn all_pass(module: &Module, test: impl Fn(usize) -> Option<Vec<usize>>) -> Vec<bool> {
    let count = module.functions.len();
    let (mut dependents, mut failed) = (vec![vec![]; count], vec![]);
    for index in 0..count {
        match test(index) {
            Some(others) => others.into_iter().for_each(|it| dependents[it].push(index)),
            None => failed.push(index),
        }
    }
    let mut passes = vec![true; count];
    while let Some(index) = failed.pop() {
        passes[index] = false;
        failed.append(&mut dependents[index]);
    }
    passes
}
