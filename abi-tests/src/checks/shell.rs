//! Types commands as a user would, and checks what they print.
//!
//! No check on an [`Output`] passes if nothing was printed. To expect that, use [`Shell::quietly`].

use std::ffi::{OsStr, OsString};
use std::fs;
use std::panic::catch_unwind;
use std::path::PathBuf;
use std::time::Duration;

use caracal_abi_tests::{process, project_dir, quote, suite_dir};
use regex_lite::Regex;
use tempfile::TempDir;

use super::support::{build_dir, checks, library, needed, target};

/// How much of the end of an output a failure shows.
const SHOWN_LINES: usize = 60;

/// An empty folder in which bash runs one line at a time, with `caracal` on the PATH.
///
/// A line may use `$root`, the repository; `$build`; `$lib`, the runtime's folder; `$caracal`, the
/// command's path; and `$warnings`, the flags that make every warning an error.
pub struct Shell {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
    pub time_out: Duration,
}

impl Shell {
    pub fn new() -> Self {
        let caracal = needed(build_dir().join("bin/caracal"), "cli");
        let mut path = build_dir().join("bin").into_os_string();
        path.extend([":".into(), std::env::var_os("PATH").unwrap()]);
        let variables = vec![
            ("PATH", path),
            ("root", project_dir().into()),
            ("build", build_dir().canonicalize().unwrap().into()),
            ("lib", library("").canonicalize().unwrap().into()),
            ("caracal", caracal.into()),
            ("warnings", "-Wall -Wextra -Werror".into()),
        ];
        let folder = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        Self { folder, variables, time_out: Duration::from_secs(300) }
    }

    /// The same, with a copy of the files in this folder of `programs/`.
    pub fn with(programs: &str) -> Self {
        let shell = Self::new();
        for file in fs::read_dir(suite_dir().join("programs").join(programs)).unwrap() {
            let file = file.unwrap();
            fs::copy(file.path(), shell.folder.path().join(file.file_name())).unwrap();
        }
        shell
    }

    pub fn export(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    /// Runs a line that must end with `status`. The output has both of its streams.
    #[track_caller]
    pub fn ends(&self, status: i32, line: impl AsRef<str>) -> Output {
        let line = line.as_ref();
        let mut bash = target().command("bash", self.variables.iter().map(|(k, v)| (k, v)));
        for name in ["BRIEF", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "OMP_NUM_THREADS"] {
            bash.env_remove(name);
        }
        bash.current_dir(&self.folder).args(["-euo", "pipefail", "-c"]);
        let ended = process::run(bash.arg(format!("exec 2>&1; {line}")), self.time_out).unwrap();
        let output = Output::new(line, &(ended.stdout + &ended.stderr));
        output.check(!ended.timed_out, "it timed out");
        let problem = format!("it ended with {} instead of {status}", ended.status);
        output.check(ended.status.code() == Some(status), problem);
        output
    }

    /// Runs a line that must succeed.
    #[track_caller]
    pub fn run(&self, line: impl AsRef<str>) -> Output {
        self.ends(0, line)
    }

    /// Runs a line that must succeed and print nothing.
    #[track_caller]
    pub fn quietly(&self, line: impl AsRef<str>) {
        let output = self.run(line);
        output.check(output.text.is_empty(), "it should have printed nothing");
    }

    /// Compiles as this release of OpenCilk would, with no path to any runtime.
    #[track_caller]
    pub fn lowered(&self, release: u8, arguments: &str) {
        self.run(format!(
            r#"clang-16 -O2 $warnings -I"$root/abi-tests/lowering" -DCILK_RELEASE={release} \
               {arguments} -L"$lib" -lopencilk-personality-c -lopencilk"#
        ));
    }

    /// Compiles with the headers, and with no path to the runtime.
    #[track_caller]
    pub fn recompiled(&self, line: impl AsRef<str>) {
        self.run(format!(r#"{} -I"$root/include" -L"$lib" -lopencilk"#, line.as_ref()));
    }

    /// Makes a folder with a `libopencilk.so.1` that ends any program which loads it, with status 99.
    #[track_caller]
    pub fn decoy_in(&self, folder: &str) {
        let folder = quote(folder);
        self.run(format!(
            r#"mkdir -p {folder}; gcc $warnings -shared -fPIC -Wl,-soname,libopencilk.so.1 \
               "$root/abi-tests/programs/command/decoy.c" -o {folder}/libopencilk.so.1"#
        ));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn script(&self, name: &str, lines: &str) {
        // Another thread's child may still have the draft open, and then it cannot be run.
        self.write("draft", format!("#!/bin/bash\n{lines}\n"));
        self.run(format!("install -D draft {name}"));
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Output {
        self.run(format!("cat {}", quote(name)))
    }

    /// The file must exist, and not be empty.
    #[track_caller]
    pub fn has(&self, name: &str) {
        assert!(self.path(name).metadata().is_ok_and(|it| it.len() > 0), "there is no {name}");
    }

    #[track_caller]
    pub fn lacks(&self, name: &str) {
        assert!(!self.path(name).exists(), "{name} should not exist");
    }
}

/// What a line printed, less its last line ends.
pub struct Output {
    line: String,
    text: String,
}

impl Output {
    pub fn new(line: &str, text: &str) -> Self {
        Self { line: line.into(), text: text.trim_end_matches('\n').into() }
    }

    #[track_caller]
    pub fn check(&self, is_right: bool, problem: impl AsRef<str>) -> &Self {
        if !is_right {
            let lines = Vec::from_iter(self.text.lines());
            let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
            panic!("{}\n$ {}\n{end}", problem.as_ref(), self.line);
        }
        self
    }

    /// Every other check reads the output through this.
    #[track_caller]
    pub fn text(&self) -> &str {
        self.check(!self.text.is_empty(), "it printed nothing");
        &self.text
    }

    #[track_caller]
    pub fn says(&self, text: impl AsRef<str>) -> &Self {
        let text = text.as_ref();
        assert!(!text.is_empty(), "every output has an empty text");
        self.check(self.text().contains(text), format!("it should say {text:?}"))
    }

    #[track_caller]
    pub fn says_only(&self, text: impl AsRef<str>) -> &Self {
        let text = text.as_ref();
        self.check(self.text() == text, format!("it should say only {text:?}"))
    }

    #[track_caller]
    pub fn never_says(&self, text: impl AsRef<str>) -> &Self {
        let text = text.as_ref();
        self.check(!self.text().contains(text), format!("it should not say {text:?}"))
    }

    #[track_caller]
    pub fn has_lines(&self, count: usize) -> &Self {
        self.check(self.text().lines().count() == count, format!("it should be {count} lines"))
    }

    /// The first match of a regular expression, or of its group if it has one. There must be a
    /// match. `^` and `$` are the ends of a line.
    #[track_caller]
    pub fn find(&self, pattern: impl AsRef<str>) -> Output {
        let pattern = pattern.as_ref();
        let found = Regex::new(&format!("(?m){pattern}")).unwrap().captures(self.text());
        self.check(found.is_some(), format!("it should match {pattern:?}"));
        let found = found.unwrap();
        Output::new(&self.line, &found[found.len() - 1])
    }

    /// The line with this number, counted from 1.
    #[track_caller]
    pub fn line(&self, number: usize) -> Output {
        Output::new(&self.line, self.text().lines().nth(number - 1).unwrap_or_default())
    }

    /// What jq makes of the output, which must be one JSON value.
    #[track_caller]
    pub fn jq(&self, filter: &str) -> Output {
        let is_json = serde_json::from_str::<serde_json::Value>(self.text()).is_ok();
        self.check(is_json, "it should be JSON");
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, self.text()).unwrap();
        let mut jq = std::process::Command::new("jq");
        Output::new(&self.line, &process::tool(jq.args(["-r", filter]).arg(file.path())).unwrap())
    }

    /// This filter of jq's must give `true`.
    #[track_caller]
    pub fn holds(&self, filter: impl AsRef<str>) -> &Self {
        let filter = filter.as_ref();
        self.check(self.jq(filter).text == "true", format!("this should hold: {filter}"))
    }
}

fn no_check_passes_on_empty_output() {
    let fails = |text, check: fn(&Output)| catch_unwind(|| check(&Output::new("", text))).is_err();
    assert!(fails("\n", |it| _ = it.says("")));
    assert!(fails("\n", |it| _ = it.says_only("")));
    assert!(fails("\n", |it| _ = it.never_says("warning")));
    assert!(fails("\n", |it| _ = it.has_lines(0)));
    assert!(fails("\n", |it| _ = it.find(".*")));
    assert!(fails("\n", |it| _ = it.line(1)));
    assert!(fails("\n", |it| _ = it.holds("true")));
    assert!(fails("[]", |it| _ = it.holds(".[] == 1")));
    assert!(!fails("[1]", |it| _ = it.holds(".[] == 1")));
}

checks! {
    "command/shell":
    no_check_passes_on_empty_output,
}
