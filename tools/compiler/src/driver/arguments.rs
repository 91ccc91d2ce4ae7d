//! Takes OpenCilk's options and ours out of a command line, and adds what they stand for.

use super::options::{self, Role};
use super::races;
use super::response;
use super::tool::Tool;
use crate::source::lexer::Language;
use anyhow::{Result, bail, ensure};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Whose inline steps the program gets.
#[derive(Clone, Copy, PartialEq, Hash, Debug)]
pub enum Steps {
    Caracal,
    /// With the release, as 21 or 30.
    OpenCilk(u8),
    /// Caracal's, with every spawn hidden and no loop split.
    Serial,
    /// The race detector's.
    Checked,
}

pub struct Arguments {
    pub language: Language,
    /// All of them, with those of response files.
    pub given: Vec<OsString>,
    /// Those for clang.
    words: Vec<OsString>,
    pub steps: Steps,
    pub tool: Option<Tool>,
    pub is_cilk_plus: bool,
    /// What `-ftapir` names, if that is a runtime which we do not stand in for.
    pub other_tapir_target: Option<String>,
    has_pedigrees: bool,
    has_static_runtime: bool,
    has_run_path: bool,
    pub runtime: Option<PathBuf>,
}

impl Arguments {
    pub fn parse(language: Language, given: Vec<OsString>) -> Result<Arguments> {
        let mut given = response::expand(given, ".".as_ref())?;
        // Only files follow `--`, and we have options to add after them.
        let before = options::read(&given).take_while(|it| it.words[0] != "--");
        let files = given.split_off(before.map(|it| it.words.len()).sum());
        given.extend(files.into_iter().skip(1).map(|it| match it.as_bytes() {
            [b'-', _, ..] => Path::new(".").join(it).into(),
            _ => it,
        }));
        let mut own = Arguments {
            language,
            given: given.clone(),
            words: vec![],
            steps: Steps::Caracal,
            tool: None,
            is_cilk_plus: false,
            other_tapir_target: None,
            has_pedigrees: false,
            has_static_runtime: false,
            has_run_path: true,
            runtime: None,
        };
        let mut tapir_target = String::new();
        for option in options::read(&given) {
            let value = option.value.unwrap_or_default();
            let text = value.to_string_lossy();
            match option.name {
                "-ftapir=" => tapir_target = text.trim().to_lowercase(),
                name @ ("-fcilkplus" | "-fno-cilkplus") => own.is_cilk_plus = name == "-fcilkplus",
                "-lopencilk-pedigrees" => own.has_pedigrees = true,
                "-fopencilk-enable-pedigrees" => {
                    own.has_pedigrees = true;
                    own.words.extend(quietly(vec!["-D__cilk_pedigrees__".into()]));
                }
                "-static-libopencilk" => own.has_static_runtime = true,
                "-shared-libopencilk" => own.has_static_runtime = false,
                "-fno-rtlib-add-rpath" => own.has_run_path = false,
                "-fcaracal-steps=" => own.steps = steps_named(&text)?,
                "-fcaracal-runtime=" => {
                    ensure!(
                        Path::new(value).is_dir(),
                        "-fcaracal-runtime={text} must name the folder that holds libopencilk"
                    );
                    own.runtime = Some(std::path::absolute(value)?);
                }
                "-fcilktool=" => own.tool = Some(Tool::named(&text)?),
                name @ ("-fcsi" | "-fcsi=") => {
                    bail!("{name}{text} needs OpenCilk's compiler; leave it out")
                }
                _ if option.role == Role::Ignored => {}
                _ => own.words.extend_from_slice(option.words),
            }
        }
        ensure!(
            own.tool != Some(Tool::WorkSpan) || own.steps == Steps::Caracal,
            "-fcilktool=cilkscale needs Caracal's own steps; leave -fcaracal-steps out"
        );
        match &*tapir_target {
            "" | "opencilk" | "cheetah" | "cilk" | "cilkplus" => {}
            "serial" => own.steps = Steps::Serial,
            _ => own.other_tapir_target = Some(tapir_target),
        }
        if races::take(&mut own.words)? {
            ensure!(
                own.steps == Steps::Caracal && own.tool.is_none() && !own.has_static_runtime,
                "-fsanitize=cilk cannot go with -fcaracal-steps, -ftapir=serial, -fcilktool or \
                 -static-libopencilk; leave that option out"
            );
            own.steps = Steps::Checked;
        }
        Ok(own)
    }

    pub fn has(&self, names: &[&str]) -> bool {
        options::read(&self.words).any(|option| names.iter().any(|it| option.words[0] == *it))
    }

    fn has_file(&self, extensions: &[&str]) -> bool {
        let files = options::read(&self.words).map(|it| Path::new(&it.words[0]));
        files.filter_map(|it| it.extension()?.to_str()).any(|it| extensions.contains(&it))
    }

    /// A guess, as is the next.
    pub fn has_source(&self) -> bool {
        self.has_file(&["c", "cc", "cpp", "cxx", "C"])
    }

    pub fn seems_to_link(&self) -> bool {
        (self.has_source() || self.has_file(&["o", "a"]))
            && !self.has(&["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"])
    }

    /// `runtime` is the folder of the libraries to link, if any. `added` follows the user's options.
    pub fn for_clang(
        &self,
        own_folder: &Path,
        runtime: Option<&Path>,
        mut added: Vec<OsString>,
    ) -> Vec<OsString> {
        // Whether the clang's own name ends in `++` is of no account.
        let mode = if self.language == Language::Cxx { "g++" } else { "gcc" };
        let mut all: Vec<OsString> = vec![format!("--driver-mode={mode}").into()];
        let version = if self.is_cilk_plus { "-D__cilk=200" } else { "-D__cilk=301" };
        let mut defaults = vec![version.into()];
        // Parallel strands would lose each other's counts.
        let counts = self.has(&["-fcoverage-mapping", "--coverage", "-coverage", "-fprofile-arcs"]);
        defaults.extend(counts.then(|| "-fprofile-update=atomic".into()));
        all.extend(quietly(defaults));
        let is_checked = self.steps == Steps::Checked;
        if is_checked {
            all.extend(quietly(races::first_options(own_folder, runtime)));
        }
        all.extend(self.words.iter().cloned());
        // It would take our next word for its value, where clang should refuse it.
        if options::read(&self.words).any(|it| it.lacks_value) {
            return all;
        }
        added.extend(["-isystem".into(), own_folder.join("include").into()]);
        added.extend(self.tool.into_iter().flat_map(Tool::for_clang).map(OsString::from));
        added.extend(is_checked.then(|| races::LAST_OPTION.into()));
        added.extend(runtime.into_iter().flat_map(|it| self.libraries(it)));
        all.extend(quietly(added));
        all
    }

    /// A program with no Cilk in it gets none of them.
    fn libraries(&self, folder: &Path) -> Vec<OsString> {
        let mut words: Vec<OsString> = vec!["-L".into(), folder.into()];
        if self.has_run_path && !self.has_static_runtime && !self.has(&["-static", "-static-pie"]) {
            words.extend([
                "-Wl,--enable-new-dtags,-rpath".into(),
                "-Xlinker".into(),
                folder.into(),
            ]);
        }
        words.push("-Wl,--push-state".into());
        words.extend(self.has_static_runtime.then(|| "-Wl,-Bstatic".into()));
        // It works by its constructor, so nothing need refer to it.
        let pedigrees =
            "-Wl,--no-as-needed,--whole-archive,-lopencilk-pedigrees,--no-whole-archive";
        words.extend(self.has_pedigrees.then(|| pedigrees.into()));
        words.push("-Wl,--as-needed".into());
        // lld wants the C++ library for this one, needed or not.
        let has_cxx = self.language == Language::Cxx || self.has(&["-lstdc++", "-lc++"]);
        let personality = match self.has(&["-static-libstdc++"]) {
            // The program may hide that library from a shared one.
            true => "-l:libopencilk-personality-cpp.a",
            false => "-lopencilk-personality-cpp",
        };
        words.extend(has_cxx.then(|| personality.into()));
        words.push("-Wl,-lopencilk-personality-c,-lopencilk,--pop-state".into());
        words
    }
}

/// clang does not warn if these are of no use to its jobs.
fn quietly(words: Vec<OsString>) -> Vec<OsString> {
    let (start, end) = ("--start-no-unused-arguments", "--end-no-unused-arguments");
    [vec![start.into()], words, vec![end.into()]].concat()
}

fn steps_named(name: &str) -> Result<Steps> {
    Ok(match name.trim().to_lowercase().as_str() {
        "caracal" => Steps::Caracal,
        "opencilk" | "opencilk-2.1" => Steps::OpenCilk(21),
        "opencilk-3" | "opencilk-3.0" => Steps::OpenCilk(30),
        _ => bail!(
            "-fcaracal-steps cannot be '{name}'; choose caracal, opencilk-2.1 or opencilk-3.0"
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::OsStr;

    fn parsed(line: &str) -> Result<Arguments> {
        Arguments::parse(Language::C, line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn the_libraries_follow_the_files() {
        let lib = Path::new("/lib");
        let words = parsed("-fopencilk -- -a.c").unwrap().for_clang(lib, Some(lib), vec![]);
        let line = words.join(OsStr::new(" ")).into_string().unwrap();
        let (before, after) = line.split_once(" ./-a.c ").unwrap();
        assert!(!before.contains("opencilk") && after.contains("-lopencilk,"), "{line}");
    }

    #[test]
    fn a_tool_that_is_not_served_is_refused() {
        assert!(
            ["-fsanitize=address,cilk", "-fcilktool=x", "-fcaracal-steps=2"]
                .iter()
                .all(|it| parsed(it).is_err())
        );
    }
}
