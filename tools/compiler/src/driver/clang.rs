//! Finds a clang that is new enough, and remembers what has been learnt of it.

use super::cache::{self, digest};
use super::job::Job;
use anyhow::{Result, bail, ensure};
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// The first with opaque pointers and an intrinsic for thread-locals.
const OLDEST: u32 = 16;
const NEWEST_NAMED: u32 = 30;

pub const REMEDY: &str = "install clang 16 or later (on Debian or Ubuntu, `apt install clang-19`), or name one in CARACAL_CLANG";

/// Set for what we run, so that a script named `clang` which calls us is not taken for clang.
const NESTED: &str = "CARACAL_INSIDE_COMPILER";

pub struct Clang {
    pub path: PathBuf,
    /// The program itself, if `path` is a link or a wrapper.
    pub real: PathBuf,
    pub major_version: u32,
    /// Differs for each pair of a clang and a build of this command.
    pub identity: u64,
}

/// The files that a command's name may stand for.
pub fn search_path(name: &Path) -> Vec<PathBuf> {
    let folders = match name.components().count() {
        1 => Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default())),
        _ => vec![PathBuf::new()],
    };
    folders.iter().map(|it| it.join(name)).filter(|it| it.is_file()).collect()
}

/// The plain name, and then those with a version, newest first.
pub fn versions_of(name: &str) -> impl Iterator<Item = PathBuf> {
    let versions = (OLDEST..=NEWEST_NAMED).rev().map(move |it| format!("{name}-{it}").into());
    [name.into()].into_iter().chain(versions)
}

/// Whether it is a link to this command, or to that of another install.
pub fn is_caracal(program: &Path) -> bool {
    let real = fs::canonicalize(program).unwrap_or_default();
    real.ends_with("caracal") || env::current_exe().is_ok_and(|it| it == real)
}

/// What a setting may stand for: a program, the folder that it is installed in, or a version.
fn meanings(setting: &Path) -> Vec<PathBuf> {
    let in_home = setting.strip_prefix("~").ok().zip(env::home_dir());
    let path = in_home.map_or(setting.into(), |(rest, home)| home.join(rest));
    let text = setting.to_string_lossy().to_lowercase();
    let version = text.trim_start_matches("clang").trim_start_matches([' ', '-']);
    let version = version.split('.').next().and_then(|it| it.parse::<u32>().ok());
    let mut all = vec![path.clone(), path.join("clang"), path.join("bin/clang")];
    all.extend(version.map(|it| format!("clang-{it}").into()));
    all
}

impl Clang {
    pub fn find() -> Result<Clang> {
        ensure!(
            env::var_os(NESTED).is_none(),
            "the clang that was found runs this command again; name a real one in CARACAL_CLANG"
        );
        let setting = env::var_os("CARACAL_CLANG").unwrap_or_default();
        let setting = setting.to_str().map_or(Path::new(&setting), |it| {
            it.trim_matches(|c: char| c.is_whitespace() || "\"'\u{feff}".contains(c)).as_ref()
        });
        let is_set = !setting.as_os_str().is_empty();
        let names = match is_set {
            true => meanings(setting),
            false => versions_of("clang").collect(),
        };
        let mut first_fault = None;
        let (own, others): (Vec<_>, _) =
            names.iter().flat_map(|it| search_path(it)).partition(|it| is_caracal(it));
        for mut clang in others.into_iter().filter_map(Clang::at) {
            let fault = match clang.identify() {
                Some(major_version @ OLDEST..) => return Ok(Clang { major_version, ..clang }),
                Some(major) => format!("is clang {major}, which is too old"),
                None => "is not clang".into(),
            };
            first_fault.get_or_insert(format!("{} {fault}", clang.path.display()));
        }
        match first_fault {
            Some(fault) => bail!("{fault}; {REMEDY}"),
            None if is_set && !own.is_empty() => {
                bail!("{} is not clang, but a link to Caracal; {REMEDY}", own[0].display())
            }
            None if is_set => bail!(
                "CARACAL_CLANG is '{}', and there is no such program; {REMEDY}",
                setting.display()
            ),
            None => bail!("there is no clang on the PATH; {REMEDY}"),
        }
    }

    fn at(path: PathBuf) -> Option<Clang> {
        let identity = digest((stamp(&path)?, stamp(&env::current_exe().ok()?)?));
        Some(Clang { real: fs::canonicalize(&path).ok()?, path, major_version: 0, identity })
    }

    /// Gives its major version. A wrapper, such as a script or ccache, may run another clang from one day
    /// to the next. So it is asked each time, and its answer is part of its identity.
    fn identify(&mut self) -> Option<u32> {
        if let Some(major) = cache::read(digest((self.identity, "version"))) {
            return major.parse().ok();
        }
        let question = ["--driver-mode=gcc", "-dM", "-E", "-x", "c", "/dev/null"];
        let answer = self.command().args(question).arg("-v").output().ok()?;
        let macros = String::from_utf8_lossy(&answer.stdout);
        let major = macros.lines().find_map(|it| it.strip_prefix("#define __clang_major__ "))?;
        let (jobs, _) = Job::parse_all(&answer.stderr);
        let real = jobs.first().and_then(|it| stamp(it.words[0].as_ref()));
        if real == stamp(&self.path) {
            cache::write(digest((self.identity, "version")), major);
        } else {
            self.identity = digest((self.identity, &real, &macros));
            self.real = real.map_or(self.path.clone(), |it| it.0);
        }
        major.parse().ok()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.env(NESTED, "1").stdin(Stdio::inherit());
        command
    }

    /// What `make` gave last time for this clang and this key. With nowhere to keep that, it runs
    /// every time.
    pub fn once(&self, key: impl Hash, make: impl FnOnce() -> Result<String>) -> Result<String> {
        let key = digest((self.identity, key));
        cache::read(key).map_or_else(|| make().inspect(|made| cache::write(key, made)), Ok)
    }
}

/// What changes when a program is replaced.
fn stamp(program: &Path) -> Option<(PathBuf, u64, i64, i64)> {
    let about = fs::metadata(program).ok().filter(fs::Metadata::is_file)?;
    Some((fs::canonicalize(program).ok()?, about.len(), about.ctime(), about.ctime_nsec()))
}
