//! What one run of the command has: its arguments, its clang, and a folder for the stages' files.

use super::arguments::Arguments;
use super::clang::Clang;
use super::job::{self, Failed, Job};
use super::standby::Standby;
use super::streams::say;
use super::{libraries, response, scratch};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

/// The bytes of arguments that Linux takes whatever its limits are.
const LONGEST_COMMAND: usize = 100_000;

pub struct Session<'a> {
    pub clang: &'a Clang,
    pub arguments: Arguments,
    /// The runtime's.
    pub folder: &'a Path,
    pub standby: Standby,
    /// Whether `CARACAL_STAGES` applies, as it does to the user's own files.
    pub keeps_stages: bool,
    scratch: tempfile::TempDir,
}

/// What clang's driver would do, and what else it says.
struct Plan {
    jobs: Vec<Job>,
    lines: Vec<String>,
    is_success: bool,
}

impl<'a> Session<'a> {
    pub fn new(clang: &'a Clang, arguments: Arguments, folder: &'a Path) -> Result<Self> {
        Ok(Session {
            clang,
            arguments,
            folder,
            standby: Standby::default(),
            keeps_stages: true,
            scratch: scratch::new()?,
        })
    }

    /// A path that lasts as long as the session.
    pub fn temporary(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.temporary(name);
        let folder = path.parent().unwrap_or(&path);
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, contents));
        written.with_context(|| format!("cannot write {}; check TMPDIR", path.display()))?;
        Ok(path)
    }

    /// The same arguments, in a response file if there are too many for a command line.
    pub fn fit(&self, words: Vec<OsString>) -> Result<Vec<OsString>> {
        if words.iter().map(|it| it.len() + 9).sum::<usize>() <= LONGEST_COMMAND {
            return Ok(words);
        }
        let text = response::text(&words);
        Ok(vec![OsString::from_iter(["@".into(), self.write("arguments", text)?.into_os_string()])])
    }

    fn for_clang(&self, runtime: Option<&Path>) -> Result<Vec<OsString>> {
        let mut added = vec![];
        // ccache sets this for what it runs. It knows only this command, so the header tells it of clang.
        if env::var_os("CCACHE_DISABLE").is_some() {
            let name = format!("-DCARACAL_CLANG_NAME=\"<clang {:x}>\"", self.clang.identity);
            let header = self.folder.join("include/caracal/detail/ccache.h");
            added = vec![name.into(), "-include".into(), header.into()];
        }
        self.fit(self.arguments.for_clang(self.folder, runtime, added))
    }

    /// The folder of the runtime for a link, or what to do about its absence.
    pub fn runtime(&self, link: &Job) -> Result<PathBuf, String> {
        self.arguments.runtime.clone().map_or_else(|| libraries::folder(link, self.folder), Ok)
    }

    /// Shows the driver's own messages too.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.standby.expect(&self.clang.path, self.arguments.has_source().into());
        // Only the driver knows whether it will link, and for what processor. A wrong guess costs a run.
        let guess = self.arguments.runtime.as_deref().unwrap_or(self.folder);
        let guess = self.arguments.seems_to_link().then_some(guess);
        let mut plan = self.plan(guess)?;
        let link = plan.jobs.iter().find(|it| it.is_link() && !it.has("-r"));
        let runtime = link.and_then(|it| self.runtime(it).ok());
        if runtime.as_deref() != guess {
            plan = self.plan(runtime.as_deref())?;
        }
        // It is only asked something, or has nothing to work on. Let it answer for itself.
        if plan.jobs.is_empty() || self.arguments.has(&["-###", "-fdriver-only"]) {
            let words = self.for_clang(runtime.as_deref())?;
            return job::check(self.clang.command().args(words).status()?).map(|()| vec![]);
        }
        let is_message =
            |line: &str| ["error: ", "warning: ", "note: "].iter().any(|it| line.contains(it));
        let shown = plan.lines.iter().filter(|it| is_message(it) || self.arguments.has(&["-v"]));
        shown.for_each(say);
        // clang 16 ends with 0 whatever it has said.
        if !plan.is_success || plan.lines.iter().any(|it| it.contains("error: ")) {
            return Err(Failed(1).into());
        }
        Ok(plan.jobs)
    }

    fn plan(&self, runtime: Option<&Path>) -> Result<Plan> {
        let mut driver = self.clang.command();
        // It colours the jobs' messages if its own go to a terminal. A later option overrides this.
        let has_colours = env::var_os("TERM").is_some_and(|it| it != "dumb")
            && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
            && io::stderr().is_terminal();
        driver.arg("-###").args(has_colours.then_some("-fcolor-diagnostics"));
        driver.args(self.for_clang(runtime)?);
        let printed = driver.env("TMPDIR", self.scratch.path()).stdin(Stdio::null()).output();
        let printed =
            printed.with_context(|| format!("cannot run {}", self.clang.path.display()))?;
        let (jobs, lines) = Job::parse_all(&printed.stderr);
        Ok(Plan { jobs, lines, is_success: printed.status.success() })
    }

    /// Build systems learn of the default libraries from this.
    pub fn announce(&self, job: &Job) {
        if self.arguments.has(&["-v"]) {
            let words = Vec::from_iter(job.words.iter().map(|it| it.to_string_lossy()));
            let quoted = words[1..].iter().map(|it| {
                if it.contains([' ', '"', '\\', '$']) { format!("{it:?}") } else { it.to_string() }
            });
            say(format_args!(" {:?} {}", words[0], Vec::from_iter(quoted).join(" ")));
        }
    }
}
