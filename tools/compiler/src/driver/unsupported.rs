//! The options that a file with a keyword cannot be compiled with, and those that need help.

use super::file::File;
use super::job::Job;
use crate::source::lexer::{Keyword, Source};
use anyhow::Result;
use std::ffi::OsString;

const OWN_STACK: &str = "it keeps a record of each thread's stack, and Cilk code changes thread";
const WHOLE_PROGRAM: &str = "it needs all code to be built with it, and the runtime is not";
const TAGS: &str = "the runtime does not know of tagged stacks";
const CONVENTION: &str = "the runtime keeps to the usual calling convention";

/// How a word of `clang -cc1` starts, the option that leads to it, and why that cannot work.
const OPTIONS: [(&str, &str, &str); 5] = [
    ("-fcoverage-mcdc", "-fcoverage-mcdc", "it would count conditions that the keywords stand for"),
    ("-fsplit-stack", "-fsplit-stack", OWN_STACK),
    ("-exception-model=sjlj", "-fsjlj-exceptions", OWN_STACK),
    ("+call-saved-", "-fcall-saved-*", CONVENTION),
    ("-fdefault-calling-conv=", "-fdefault-calling-conv", CONVENTION),
];

const SANITIZERS: [(&str, &str); 6] = [
    ("-fsanitize=safe-stack", OWN_STACK),
    ("-fsanitize=shadow-call-stack", OWN_STACK),
    ("-fsanitize=memory", WHOLE_PROGRAM),
    ("-fsanitize=dataflow", WHOLE_PROGRAM),
    ("-fsanitize=hwaddress", TAGS),
    ("-fsanitize=memtag-stack", TAGS),
];

impl File<'_> {
    /// `keyword` is the first one, whose line the message names.
    pub fn check_support(&self, tokens: &Source, keyword: usize) -> Result<()> {
        let job = &self.job;
        let option = OPTIONS.into_iter().find(|it| job.has_prefix(it.0)).map(|it| (it.1, it.2));
        let option = option.or(SANITIZERS.into_iter().find(|it| job.has_in_list(it.0)));
        // The copy of a call's result would be taken for the call that is spawned.
        let copies_results = job.has("-fno-elide-constructors")
            && job.has_standard(&["98", "03", "0x", "11", "1y", "14"])
            && (0..tokens.len()).any(|i| tokens.keyword(i) == Some(Keyword::Spawn));
        let message = if !job.has_runtime() {
            let target = job.value_of("-triple").unwrap_or_default().display();
            format!(
                "Cilk is not supported on {target}; build for x86-64 or aarch64 Linux, with no -m32 or -mx32"
            )
        } else if let Some((name, reason)) = option {
            format!("{name} is not supported with Cilk, since {reason}; leave it out")
        } else if job.has("-x86-asm-syntax=intel") && job.has("-no-integrated-as") {
            "-masm=intel is not supported with Cilk and -fno-integrated-as; leave one of them out"
                .into()
        } else if copies_results {
            "-fno-elide-constructors is not supported with cilk_spawn before C++17; leave it out, or raise the -std option"
                .into()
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

    /// The job as the stages of Cilk source need it.
    pub fn adapted_job(&self) -> Result<Job> {
        let job = self.job.clone().without_header_modules();
        if !["-fsanitize=kcfi", "-fsanitize=cfi-icall"].iter().any(|it| job.has_in_list(it)) {
            return Ok(job);
        }
        // The prelude calls a loop's body through a pointer, and that function has no type in the source.
        let list = "[kcfi]\nfun:*__caracal_*\n[cfi-icall]\nfun:*__caracal_*\n";
        let list = self.session.write("unchecked", list)?.into_os_string();
        Ok(job.with(&[OsString::from_iter(["-fsanitize-ignorelist=".into(), list])]))
    }
}

/// Such a file starts with `module;`, or with the module's declaration.
fn is_module_unit(tokens: &Source) -> bool {
    let at = usize::from(tokens.at(0) == "export");
    tokens.is_cxx() && tokens.at(at) == "module"
}
