//! One command that clang's driver would run, and the variations on it that the stages need.

use super::options::{self, Given, Role};
use crate::source::lexer::Language;
use anyhow::{Result, bail};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

/// A program has failed and has said why. This is the status to end with.
#[derive(Debug)]
pub struct Failed(pub u8);

impl fmt::Display for Failed {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "clang ended with status {}", self.0)
    }
}

impl std::error::Error for Failed {}

pub fn check(status: ExitStatus) -> Result<()> {
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Failed(code as u8).into()),
        (_, Some(libc::SIGXFSZ)) => {
            bail!("a file has reached the limit on size; raise `ulimit -f`")
        }
        (_, Some(libc::SIGKILL)) => bail!("a stage was killed; it may need more memory"),
        _ => bail!("clang was ended by {status}; try another in CARACAL_CLANG"),
    }
}

#[derive(Clone)]
pub struct Job {
    pub words: Vec<OsString>,
}

impl Job {
    /// Splits what `clang -###` printed into jobs and other lines.
    pub fn parse_all(mut text: &[u8]) -> (Vec<Job>, Vec<String>) {
        let (mut jobs, mut others) = (vec![], vec![]);
        while !text.is_empty() {
            // An argument may have a line break in it.
            let mut ends = (0..text.len()).filter(|&i| text[i] == b'\n').chain([text.len()]);
            let is_job = text.starts_with(b" \"");
            let whole =
                |end| Some((end, if is_job { shlex::bytes::split(&text[..end])? } else { vec![] }));
            let (end, words) = ends.find_map(whole).unwrap_or((text.len(), vec![]));
            if words.is_empty() {
                others.push(String::from_utf8_lossy(&text[..end]).into());
            } else {
                jobs.push(Job { words: words.into_iter().map(OsString::from_vec).collect() });
            }
            text = text.get(end + 1..).unwrap_or_default();
        }
        (jobs, others)
    }

    pub fn has(&self, option: &str) -> bool {
        self.words.iter().any(|it| it == option)
    }

    pub fn has_role(&self, role: Role) -> bool {
        options::read(&self.words).any(|it| it.role == role)
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.words.iter().any(|it| it.as_bytes().starts_with(prefix.as_bytes()))
    }

    /// For an option such as `-fsanitize=thread`, whose value may be one of a list.
    pub fn has_in_list(&self, option: &str) -> bool {
        let Some((name, value)) = option.split_once('=') else { return self.has(option) };
        let lists =
            self.words.iter().filter_map(|it| it.to_str()?.strip_prefix(name)?.strip_prefix('='));
        lists.flat_map(|it| it.split(',')).any(|it| it == value)
    }

    /// Whether `-std` names the C++ of one of these years.
    pub fn has_standard(&self, years: &[&str]) -> bool {
        years
            .iter()
            .any(|it| self.has(&format!("-std=c++{it}")) || self.has(&format!("-std=gnu++{it}")))
    }

    pub fn has_lto(&self) -> bool {
        self.has_prefix("-flto=")
    }

    /// Whether Cilk code can run on its target.
    pub fn has_runtime(&self) -> bool {
        let triple = self.value_of("-triple").and_then(OsStr::to_str).unwrap_or_default();
        ["x86_64-", "aarch64-", "arm64-"].iter().any(|it| triple.starts_with(it))
            && triple.contains("-linux")
            && !triple.ends_with("32")
    }

    /// Whether it compiles a module's interface, or a header unit.
    pub fn makes_module(&self) -> bool {
        let mut actions = options::read(&self.words).filter(|it| it.role == Role::Action);
        actions.any(|it| it.name.contains("-module-") || it.name.ends_with("-unit"))
    }

    pub fn value_of(&self, option: &str) -> Option<&OsStr> {
        self.words.windows(2).rfind(|it| it[0] == option).map(|it| &*it[1])
    }

    /// Where `-x language input` is, in a job of clang's front end.
    fn input_at(&self) -> Option<usize> {
        let at = self.words.iter().rposition(|it| it == "-x")?;
        (self.words.get(1)? == "-cc1" && at + 2 < self.words.len()).then_some(at)
    }

    pub fn input(&self) -> Option<&OsStr> {
        Some(&self.words[self.input_at()? + 2])
    }

    /// For a job that compiles C or C++: the language, and whether it has been preprocessed.
    pub fn source_language(&self) -> Option<(Language, bool)> {
        let parses = self.has_role(Role::Action) || self.has_role(Role::Inspection);
        match self.words[self.input_at().filter(|_| parses)? + 1].to_str()? {
            "c" => Some((Language::C, false)),
            "c++" | "c++-module" => Some((Language::Cxx, false)),
            "cpp-output" => Some((Language::C, true)),
            "c++-cpp-output" | "c++-module-cpp-output" => Some((Language::Cxx, true)),
            unit if unit.contains("-header") && self.makes_module() => {
                Some((Language::Cxx, unit.ends_with("-cpp-output")))
            }
            _ => None,
        }
    }

    pub fn is_link(&self) -> bool {
        self.has("-m") && !self.has("-cc1")
    }

    /// For a job that only preprocesses C or C++, or precompiles a header.
    pub fn other_language(&self, action: &str) -> Option<Language> {
        match self.words[self.input_at().filter(|_| self.has(action))? + 1].to_str()? {
            "c" | "c-header" => Some(Language::C),
            "c++" | "c++-header" => Some(Language::Cxx),
            _ => None,
        }
    }

    pub fn without(self, names: &[&str]) -> Job {
        let is_named = |option: &Given| names.iter().any(|it| option.words[0] == *it);
        Job { words: options::retain(&self.words, |it| !is_named(it)) }
    }

    pub fn without_roles(self, roles: &[Role]) -> Job {
        Job { words: options::retain(&self.words, |it| !roles.contains(&it.role)) }
    }

    /// The options go after all others, and so win.
    pub fn with(mut self, options: &[impl AsRef<OsStr>]) -> Job {
        let at = self.input_at().unwrap_or(self.words.len());
        self.words.splice(at..at, options.iter().map(OsString::from));
        self
    }

    /// Does this instead, and writes the result to its standard output.
    pub fn doing(self, action: &str) -> Job {
        self.without_roles(&[Role::Action, Role::Inspection, Role::SideOutput])
            .without(&["-o", "-emit-llvm-uselists"])
            .with(&[action, "-o", "-"])
    }

    /// Reads headers as text, and not as clang's modules. Keywords may be in them.
    pub fn without_header_modules(self) -> Job {
        self.without(&["-fmodules", "-fimplicit-module-maps"])
    }

    /// Leaves out what only one stage should do.
    pub fn quietly(self) -> Job {
        self.without_roles(&[Role::Dependencies, Role::Listing, Role::Diagnostics])
    }

    pub fn reading(mut self, language: &str, input: impl AsRef<OsStr>) -> Job {
        if let Some(at) = self.input_at() {
            self.words.splice(at + 1..at + 3, [language.into(), input.as_ref().into()]);
        }
        self
    }

    /// A later stage, which reads what we wrote.
    pub fn reading_ours(self, language: &str, input: impl AsRef<OsStr>) -> Job {
        self.quietly()
            .without_roles(&[Role::Definition])
            .with(&["-w", "-undef"])
            .reading(language, input)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_read_and_varied() {
        let printed = b"clang version 19\n \"cc\" \"-cc1\" \"-emit-obj\" \"-D\" \"A=\\\"\n\\$\" \"-MT\" \"a.o\" \"-o\" \"a.o\" \"-x\" \"c\" \"a.c\"\n";
        let (jobs, others) = Job::parse_all(printed);
        assert_eq!((jobs.len(), &others[..]), (1, &["clang version 19".to_owned()][..]));
        assert_eq!(jobs[0].value_of("-D").unwrap(), "A=\"\n$");
        assert_eq!(jobs[0].source_language(), Some((Language::C, false)));
        let varied = jobs[0].clone().doing("-E").reading_ours("ir", "b.ll");
        assert_eq!(varied.words.join(OsStr::new(" ")), "cc -cc1 -E -o - -w -undef -x ir b.ll");
    }
}
