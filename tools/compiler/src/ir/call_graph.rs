//! Works out what is true of functions because it is true of those that they call.

use super::function::Function;
use super::module::Module;

/// With one of these, any definition that the linker may choose means what this one does.
pub const EXACT: [&str; 3] = ["internal", "linkonce_odr", "weak_odr"];
pub const VISIBILITY: [&str; 3] = ["dso_local", "hidden", "protected"];

/// Whether a call of the function runs the body that is here.
pub fn is_exact(function: &Function) -> bool {
    let linkage = function.prefix.split(' ').next().unwrap_or_default();
    EXACT.contains(&linkage) || ["dso_local", "private", "available_externally"].contains(&linkage)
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
