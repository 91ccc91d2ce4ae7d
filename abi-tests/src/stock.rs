//! Builds programs with stock compilers: with Caracal's headers, or through `caracal cc`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::paths::{project_dir, suite_dir};
use crate::process::{shell_line, tool};
use crate::{Runtime, Unit, cache};

/// `cc16` and `cc19` are `caracal cc` on those clangs.
const COMPILERS: [&str; 5] = ["gcc", "clang16", "clang19", "cc16", "cc19"];
const OPTIONS: [&str; 12] = [
    "",
    "O0",
    "O1",
    "O2",
    "O3",
    "Os",
    "tuned",
    "debug",
    "tsan",
    "cilksan",
    "opencilk21",
    "opencilk30",
];

/// Each compiler meets every level and option in C.
const FOR_C: &str = "gcc-O0 gcc-O1 gcc-O2 gcc-O3 gcc-Os gcc-tuned gcc-tsan \
    clang16-O0 clang16-O1 clang16-O2 clang16-O3 clang16-Os \
    clang19-O0 clang19-O1 clang19-O2 clang19-O3 clang19-Os";
/// C++, which is slower to compile, covers them between the compilers.
const FOR_CXX: &str = "gcc-O0 gcc-O2 gcc-O3 gcc-Os \
    clang16-O1 clang16-O3 clang16-tuned clang16-tsan clang19-O0 clang19-O2";
const FOR_KEYWORDS: &str = "cc16-O0 cc16-O3 cc16-debug cc16-opencilk21 \
    cc19-O1 cc19-O2 cc19-Os cc19-opencilk30";

/// The flags of tools/packaging/caracal-cilksan.pc.in, less its folders.
const CHECKED: &str = "-g -D__cilksan__ -Wp,-fsanitize=thread,-U_FORTIFY_SOURCE -fno-builtin";

/// A compiler, perhaps with a set of options: `gcc`, `clang16-O3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Compiler {
    name: &'static str,
    options: &'static str,
}

impl Compiler {
    fn is_own(self) -> bool {
        self.name.starts_with("cc")
    }

    pub fn has_thread_sanitizer(self) -> bool {
        self.options == "tsan"
    }

    pub fn parse(word: &str) -> Result<Self> {
        let (name, options) = word.split_once('-').unwrap_or((word, ""));
        let find = |known: &[&'static str], word| {
            let found = known.iter().copied().find(|&it| it == word);
            found.with_context(|| format!("`{word}` is none of {}", known.join(" ").trim()))
        };
        Ok(Self { name: find(&COMPILERS, name)?, options: find(&OPTIONS, options)? })
    }

    pub fn matrix(is_cxx: bool) -> Vec<Self> {
        Self::list(if is_cxx { FOR_CXX } else { FOR_C })
    }

    pub fn matrix_for_keywords() -> Vec<Self> {
        Self::list(FOR_KEYWORDS)
    }

    fn list(words: &str) -> Vec<Self> {
        words.split(' ').map(|word| Self::parse(word).expect("the lists are well formed")).collect()
    }

    fn flags(self, is_x86: bool) -> [&'static str; 3] {
        let is_gcc = self.name == "gcc";
        let x86 = |flag| if is_x86 { flag } else { "" };
        let hardened = match is_x86 {
            true => "-fstack-protector-strong -fcf-protection",
            false => "-fstack-protector-strong -mbranch-protection=standard",
        };
        match self.options {
            "O0" => ["-O0 -fPIE -pie", "", ""],
            "O1" => ["-O1 -fno-pie -no-pie", hardened, ""],
            "O2" if is_gcc => ["-O2 -fPIC -pie", hardened, x86("-maccumulate-outgoing-args")],
            "O2" => ["-O2 -fPIC -pie", hardened, ""],
            "O3" if is_gcc => ["-O3 -fno-pie -no-pie", "-flto=auto -flto-partition=1to1", ""],
            "O3" => ["-O3 -fno-pie -no-pie", "-flto=auto -fuse-ld=lld", ""],
            "Os" => ["-Os -fPIC -pie", "-fno-omit-frame-pointer", x86("-march=native")],
            "tuned" => ["-O2", x86(if is_gcc { "-mtune=intel" } else { "-march=native" }), ""],
            "debug" => ["-O2 -g", "-fsanitize=undefined -fsanitize-trap=undefined", ""],
            "tsan" => ["-O1 -g", x86("-fsanitize=thread"), ""],
            "cilksan" => ["-O2", CHECKED, ""],
            "opencilk21" => ["-O2 -fcaracal-steps=opencilk-2.1", "", ""],
            "opencilk30" => ["-O2 -fcaracal-steps=opencilk-3.0", "", ""],
            _ => [""; 3],
        }
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(format!("{}-{}", self.name, self.options).trim_end_matches('-'))
    }
}

/// A compiler for one architecture. What it builds is cached.
#[derive(Clone, Copy)]
pub struct Stock<'a> {
    pub compiler: Compiler,
    /// The architecture to cross-compile for, if any.
    pub arch: Option<&'a str>,
    /// `caracal-cc`.
    pub own: &'a Path,
}

impl Stock<'_> {
    /// For this machine, with the commands on the PATH.
    pub fn native(compiler: Compiler) -> Self {
        Stock { compiler, arch: None, own: Path::new("caracal-cc") }
    }

    /// The command that reads `source`. It says nothing of what to make.
    pub fn front_end(self, source: &Path, flags: &[String]) -> Command {
        let is_cxx = Unit::new(source, 0).is_cxx();
        let mut command = self.driver(is_cxx, false);
        command.args(is_cxx.then_some("-std=c++17")).args(["-Wall", "-Wextra", "-Werror"]);
        command.args(flags).args(own_folders().map(|folder| format!("-I{}", folder.display())));
        command.arg(source);
        command
    }

    /// Returns the path of the object file.
    pub fn compile(self, source: &Path, flags: &[String]) -> Result<PathBuf> {
        let mut command = self.front_end(source, flags);
        let folder =
            cache::compiled((identity(&command)?, self.own_version()?), |folder, listing| {
                tool(command.args(listing).args(["-c", "-o"]).arg(folder.join("unit.o"))).map(drop)
            })?;
        Ok(folder.join("unit.o"))
    }

    fn own_version(self) -> Result<Option<SystemTime>> {
        let modified = || self.own.metadata()?.modified();
        let modified = self.compiler.is_own().then(modified).transpose();
        modified.with_context(|| format!("there is no {}: run `make cli`", self.own.display()))
    }

    /// Links objects from [`Self::compile`], and any other libraries, with `libopencilk` alone.
    pub fn link(
        self,
        inputs: &[PathBuf],
        is_cxx: bool,
        flags: &[String],
        runtime: &Runtime,
    ) -> Result<PathBuf> {
        let mut command = self.driver(is_cxx, true);
        command.args(["-Wall", "-Wextra", "-Werror"]).args(inputs).args(flags);
        if self.compiler.is_own() {
            let mut folder = OsString::from("-fcaracal-runtime=");
            folder.push(runtime.library().with_file_name(""));
            command.arg(folder);
        }
        if self.compiler.options == "cilksan" {
            let folder = runtime.library().with_file_name("");
            command
                .arg(folder.join("libcaracal-cilksan.so"))
                .args(["-Xlinker", "-rpath", "-Xlinker"])
                .arg(folder);
        }
        command.arg(runtime.library()).args(["-lm", "-pthread"]);
        let folder = cache::entry((identity(&command)?, runtime.interface()), |folder| {
            tool(command.arg("-o").arg(folder.join("program"))).map(drop)
        })?;
        Ok(folder.join("program"))
    }

    /// `HEADER_GCC`, `HEADER_GXX`, `HEADER_CLANG16` and `HEADER_CLANG19` name other commands, for
    /// `caracal cc` too.
    fn driver(self, is_cxx: bool, links: bool) -> Command {
        let triple = self.arch.map(|arch| format!("{arch}-linux-gnu"));
        let prefix = triple.as_ref().map_or(String::new(), |triple| format!("{triple}-"));
        let target = triple.map_or(String::new(), |triple| format!("--target={triple}"));
        let flags = self.compiler.flags(self.arch.unwrap_or(std::env::consts::ARCH) == "x86_64");
        let flags = flags.into_iter().flat_map(str::split_whitespace);
        let flags = flags.filter(|it| links || !["-pie", "-no-pie", "-fuse-ld=lld"].contains(it));
        if let Some(version) = self.compiler.name.strip_prefix("cc") {
            let name = if is_cxx { "caracal-c++" } else { "caracal-cc" };
            let mut command = Command::new(self.own.with_file_name(name));
            let clang = std::env::var(format!("HEADER_CLANG{version}"));
            command.env("CARACAL_CLANG", clang.unwrap_or(format!("clang-{version}")));
            command.args(target.split_whitespace()).args(flags);
            return command;
        }
        let (name, usual) = match self.compiler.name.strip_prefix("clang") {
            Some(version) => (self.compiler.name, format!("clang-{version} {target}")),
            None if is_cxx => ("gxx", prefix + "g++"),
            None => ("gcc", prefix + "gcc"),
        };
        let line = std::env::var(format!("HEADER_{}", name.to_uppercase())).unwrap_or(usual);
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args((is_cxx && name != "gxx").then_some("--driver-mode=g++"));
        command.args(flags);
        command
    }
}

fn own_folders() -> [PathBuf; 3] {
    [project_dir().join("include"), suite_dir().join("support"), suite_dir().join("lowering")]
}

/// Stands in the cache's keys for a compiler's version and its arguments.
fn identity(command: &Command) -> Result<u64> {
    static VERSIONS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut question = Command::new(command.get_program());
    question.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut versions = VERSIONS.lock().expect("nothing panics under this lock");
    let version = match versions.entry(shell_line(&question)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => place.insert(tool(question.arg("--version"))?),
    };
    Ok(cache::digest((version, shell_line(command))))
}
