//! Compiles a file that has nothing of Cilk.
//!
//! Any function that it calls may spawn, and return on another thread. So if it uses a thread-local, its
//! IR is edited. If not, the output is clang's own.

use super::file::{File, show};
use crate::ir::{self, PER_THREAD};
use crate::source::lexer::Source;
use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};
use std::ffi::OsStr;
use std::fs;

/// The last is `std::this_thread`'s, of which the optimiser may leave no trace.
const WORDS: [&str; 4] = ["__thread", "_Thread_local", "thread_local", "get_id"];

fn is_per_thread(name: &str) -> bool {
    PER_THREAD.iter().any(|it| it.0.strip_prefix('@') == Some(name))
}

/// Most of the standard headers name one, and few files use what they name.
fn own_text_names_thread_local(tokens: &Source) -> bool {
    let own = (0..tokens.len()).filter(|&i| !tokens.file(i).is_system);
    own.map(|i| tokens.at(i)).any(|it| WORDS.contains(&it) || is_per_thread(it))
}

fn object_uses_thread_local(path: &OsStr) -> Result<bool> {
    let bytes = fs::read(path)?;
    let is_wanted = |name: &str| is_per_thread(name) || name == "__emutls_get_address";
    Ok(object::File::parse(&*bytes)?
        .symbols()
        .any(|it| it.kind() == SymbolKind::Tls || it.name().is_ok_and(is_wanted)))
}

impl File<'_> {
    pub fn compile_plain(&self, tokens: &Source) -> Result<()> {
        let job = &self.job;
        if job.has("-fsyntax-only") || !job.has_runtime() {
            return self.finish(job.clone());
        }
        // Where the answer is likely to be no, the object is the cheapest place to find it.
        let is_regular = |it: &&OsStr| fs::symlink_metadata(it).map_or(true, |it| it.is_file());
        let object = job.value_of("-o").filter(|&it| it != "-").filter(is_regular);
        let object = object.filter(|_| {
            job.has("-emit-obj") && !job.has_lto() && !own_text_names_thread_local(tokens)
        });
        if let Some(object) = object {
            self.finish(job.clone())?;
            if !object_uses_thread_local(object)? {
                return Ok(());
            }
        }
        let is_quiet = object.is_some() || job.has("-w");
        let path = self.session.temporary("plain.ll");
        let front_end = job.clone().doing("-emit-llvm").with(&["-disable-llvm-passes", "-o"]);
        let made = self.run(front_end.with(&[&path]), 1)?;
        if !made.status.success() {
            return show(made);
        }
        let text = fs::read(path)?;
        match (ir::edit_plain(&String::from_utf8_lossy(&text), job.has_lto())?, object) {
            (None, Some(_)) => Ok(()),
            (None, None) => self.finish(job.clone()),
            (Some(edited), _) => {
                object.map_or_else(|| show(made), |_| Ok(()))?;
                show(self.run_on_ir(&edited, is_quiet)?)
            }
        }
    }
}
