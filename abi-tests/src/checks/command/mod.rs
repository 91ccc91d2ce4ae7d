//! The `caracal` command, as `make` built it, and its installation.

mod cc_clang;
mod cc_code;
mod cc_files;
mod cc_link;
mod cc_messages;
mod cc_options;
mod cc_preamble;
mod inspect;
mod install;
mod mpi;
mod package;
mod parallel;
mod predict;
mod run;
mod scale;
mod toolchain;
pub mod tutorial;
mod work_span;

use super::shell::{Output, Shell};
use super::support::{Check, skip};

pub fn checks() -> Vec<Check> {
    let lists = [
        package::checks,
        install::checks,
        tutorial::checks,
        cc_clang::checks,
        cc_code::checks,
        cc_files::checks,
        cc_link::checks,
        cc_messages::checks,
        cc_options::checks,
        cc_preamble::checks,
        inspect::checks,
        mpi::checks,
        parallel::checks,
        predict::checks,
        run::checks,
        scale::checks,
        toolchain::checks,
        work_span::checks,
    ];
    lists.into_iter().flat_map(|list| list()).collect()
}

/// A copy of `programs/cc`, whose programs wait for a thief, and `caracal cc` on this clang.
fn cc_shell(clang: &str) -> Shell {
    Shell::with("cc").export("CILK_NWORKERS", "2").export("CARACAL_CLANG", clang)
}

impl Shell {
    /// Runs a program made from `main.c` or `thrower.cpp`.
    #[track_caller]
    fn works(&self, program: impl AsRef<str>) -> Output {
        let output = self.run(format!("timeout --foreground 60 {}", program.as_ref()));
        output.says("385 at ");
        output
    }

    /// Gives `caracal cc` an empty cache, in `cache/caracal`.
    fn with_cold_cache(self) -> Self {
        let cache = self.path("cache");
        self.export("XDG_CACHE_HOME", cache)
    }

    /// Sets `$first` to one of the processors that it may use.
    fn with_first_processor(self) -> Self {
        let first = self.read("/proc/self/status").find(r"^Cpus_allowed_list:\s*(\d+)");
        self.export("first", first.text())
    }
}

/// Put before a line, this keeps the processor `$first` busy while the line runs.
const BUSY: &str = "taskset -c $first timeout --foreground 60 yes >/dev/null &";

fn only_for_x86_64() {
    if !cfg!(target_arch = "x86_64") {
        skip("only for x86_64");
    }
}
