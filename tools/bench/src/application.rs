//! Builds an application that the user named, in each contender's way.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use caracal_abi_tests::{Release, Runtime, project_dir};

use crate::row::{Contender, Setup, Timing, Workload};

/// Without this flag, ParlayLib runs on its own scheduler.
pub const PARLAY: &str = "-DPARLAY_OPENCILK";

/// What `--source` says.
struct Line {
    /// For the compiler.
    words: Vec<String>,
    /// For the program.
    arguments: Vec<String>,
    name: String,
    is_cxx: bool,
}

impl Line {
    fn parse(line: &str) -> Result<Line> {
        let mut words =
            shlex::split(line).with_context(|| format!("a quotation is not closed in {line}"))?;
        let end = words.iter().position(|it| it == "--").unwrap_or(words.len());
        let arguments = words.drain(end..).skip(1).collect();
        let sources = words.iter().filter_map(|it| {
            Some((Path::new(it).file_stem()?, Path::new(it).extension()?.to_str()?))
        });
        let sources =
            Vec::from_iter(sources.filter(|it| ["c", "cc", "cpp", "cxx", "C"].contains(&it.1)));
        let first =
            sources.first().with_context(|| format!("there is no C or C++ file in {line}"))?;
        let (name, is_cxx) = (first.0.display().to_string(), sources.iter().any(|it| it.1 != "c"));
        Ok(Line { words, arguments, name, is_cxx })
    }
}

/// It is named after its first file.
pub fn workload(line: &str) -> Result<Workload> {
    let (name, line): (&str, &str) = (Line::parse(line)?.name.leak(), line.to_owned().leak());
    Ok(Workload {
        name,
        title: name,
        item: "process",
        command: line,
        tiny: line,
        timing: Timing::Application,
    })
}

pub struct Builder<'a> {
    /// `caracal-cc`.
    pub compiler: &'a Path,
    pub release: Release,
    pub ours: &'a Runtime,
    pub reference: &'a Runtime,
    /// For the programs.
    pub folder: &'a Path,
}

impl Builder<'_> {
    /// The command that builds the setup's program, and that program's path.
    pub fn build(&self, setup: &Setup) -> Result<(Command, PathBuf)> {
        let line = Line::parse(setup.workload.command)?;
        let is_cilk = matches!(
            setup.contender,
            Contender::Keywords | Contender::Checked | Contender::Reference
        );
        let mut command = Command::new(match (is_cilk, line.is_cxx) {
            (true, true) => self.compiler.with_file_name("caracal-c++"),
            (true, false) => self.compiler.into(),
            (false, _) => self.release.clang().into(),
        });
        command.env("CARACAL_CLANG", self.release.clang()).args(["-O3", "-w"]);
        command.args((line.is_cxx && !is_cilk).then_some("--driver-mode=g++"));
        command.args(
            line.words.iter().filter(|it| setup.contender != Contender::Own || *it != PARLAY),
        );
        let folder = |runtime: &Runtime| runtime.library().with_file_name("").display().to_string();
        match setup.contender {
            Contender::Keywords => command.arg(format!("-fcaracal-runtime={}", folder(self.ours))),
            Contender::Checked => command
                .arg("-fsanitize=cilk")
                .arg(format!("-fcaracal-runtime={}", folder(self.ours))),
            Contender::Reference => command
                .arg(format!("-fcaracal-steps=opencilk-{}", self.release))
                .arg(format!("-fcaracal-runtime={}", folder(self.reference))),
            Contender::Own => command.arg("-pthread"),
            // An elision may still ask how many workers there are.
            _ => command
                .args(["-include", "cilk/cilk_stub.h", "-isystem"])
                .arg(project_dir().join("include"))
                .args(["-Xlinker", "-rpath", "-Xlinker", &folder(self.ours), "-Wl,--as-needed"])
                .arg(self.ours.library()),
        };
        let mut hasher = DefaultHasher::new();
        (&line.words, setup.contender).hash(&mut hasher);
        let name = format!("{}-{}-{:x}", line.name, setup.contender.name(), hasher.finish());
        let program = std::path::absolute(self.folder.join(name))?;
        command.arg("-o").arg(&program);
        Ok((command, program))
    }
}

/// The command that runs what has been built.
pub fn run(program: &Path, setup: &Setup) -> Result<Command> {
    let mut command = Command::new(program);
    command.args(Line::parse(setup.workload.command)?.arguments);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_files_and_then_arguments() {
        let line = Line::parse("-DA=1.5 'my dir/a.b.c' b.C -- -n 3 c.c").unwrap();
        assert_eq!((&*line.name, line.is_cxx, line.words.len()), ("a.b", true, 3));
        assert_eq!(line.arguments, ["-n", "3", "c.c"]);
        assert!(Line::parse("-O2 -- a.c").is_err());
    }
}
