//! What a file with a keyword cannot be compiled with.

use super::file::File;
use crate::source::lexer::Source;
use anyhow::Result;

const OWN_STACK: &str = "it keeps a second stack for each thread, and Cilk code changes thread";

/// An option as `clang -cc1` gets it, as the user gives it, and why it cannot work.
const OPTIONS: [(&str, &str, &str); 2] = [
    ("-fsanitize=safe-stack", "-fsanitize=safe-stack", OWN_STACK),
    ("-fsanitize=shadow-call-stack", "-fsanitize=shadow-call-stack", OWN_STACK),
];

impl File<'_> {
    /// `keyword` is the first one, whose line the message names.
    pub fn check_support(&self, tokens: &Source, keyword: usize) -> Result<()> {
        let job = &self.job;
        let option = OPTIONS.iter().find(|it| job.has_in_list(it.0));
        let message = if !job.has_runtime() {
            let target = job.value_of("-triple").unwrap_or_default().display();
            format!(
                "Cilk is not supported on {target}; build for x86-64 or aarch64 Linux, with no -m32 or -mx32"
            )
        } else if let Some((_, name, reason)) = option {
            format!("{name} is not supported with Cilk, since {reason}; leave it out")
        } else if let Some(name) = &self.session.arguments.other_tapir_target {
            format!("-ftapir={name} is not supported; choose opencilk or serial")
        } else if job.makes_module() || is_module_unit(tokens) {
            "Cilk is not supported in a module unit; move this code to an ordinary source file, and declare it \
             in the module as extern \"C++\"".into()
        } else {
            return Ok(());
        };
        Err(tokens.diagnose(keyword, message).into())
    }
}

/// Such a file starts with `module;`, or with the module's declaration.
fn is_module_unit(tokens: &Source) -> bool {
    let at = usize::from(tokens.at(0) == "export");
    tokens.is_cxx() && tokens.at(at) == "module"
}
