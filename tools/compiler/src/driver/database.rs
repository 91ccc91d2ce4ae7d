//! Compilation databases, as in `compile_commands.json`.

use super::job::Job;
use super::options;
use super::session::Session;
use super::streams::print;
use crate::source::lexer::Language;
use anyhow::{Context, Result};
use serde_json::json;
use std::ffi::OsStr;
use std::{env, fs};

/// For `-MJ`, which clang ignores when it is only asked for its jobs. An entry names this command and has
/// OpenCilk's options, so it can be run again.
pub fn write_entries(session: &Session, jobs: &[Job]) -> Result<()> {
    let given = &session.arguments.given;
    let path = options::read(given).filter_map(|it| match it.name {
        "-MJ" => it.value,
        _ => it.words[0].to_str()?.strip_prefix("-MJ").map(OsStr::new),
    });
    let Some(path) = path.last() else { return Ok(()) };

    let is_input = |word: &OsStr| jobs.iter().any(|it| it.input() == Some(word));
    let shared = options::retain(given, |it| {
        let first = it.words[0].to_string_lossy();
        !is_input(&it.words[0]) && !["-M", "-x", "-o"].iter().any(|it| first.starts_with(it))
    });
    let is_cxx = session.arguments.language == Language::Cxx;
    let command =
        env::current_exe()?.with_file_name(if is_cxx { "caracal-c++" } else { "caracal-cc" });
    let directory = env::current_dir()?;
    let entry = |job: &Job| {
        let (file, output) = (job.input()?, job.value_of("-o").unwrap_or("-".as_ref()));
        let first =
            [command.as_ref(), "-x".as_ref(), job.value_of("-x")?, file, "-o".as_ref(), output];
        let arguments = first.into_iter().chain(shared.iter().map(|it| &**it));
        let entry = json!({
            "directory": directory.to_string_lossy(),
            "file": file.to_string_lossy(),
            "output": output.to_string_lossy(),
            "arguments": Vec::from_iter(arguments.map(OsStr::to_string_lossy)),
        });
        Some(format!("{entry},\n"))
    };
    let text = String::from_iter(jobs.iter().filter_map(entry));
    match text.is_empty() {
        true => Ok(()),
        false if path == "-" => print(text.as_bytes()),
        false => fs::write(path, text).with_context(|| format!("cannot write {}", path.display())),
    }
}
