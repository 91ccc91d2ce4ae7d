//! Takes OpenCilk's options and ours out of a command line, and adds what they stand for.

use super::tool::Tool;
use crate::source::lexer::Language;
use anyhow::{Context, Result, bail, ensure};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Whose inline steps the program gets.
#[derive(Clone, Copy, PartialEq, Hash, Debug)]
pub enum Steps {
    Caracal,
    /// With the release, as 21 or 30.
    OpenCilk(u8),
    /// Caracal's, with every spawn hidden and no loop split.
    Serial,
}

pub struct Arguments {
    language: Language,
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
        let mut own = Arguments {
            language,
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
        let mut words = expand_response_files(given, 0)?.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            match text.split_once('=').unwrap_or((&text, "")) {
                ("-fopencilk" | "-lcilkrts" | "-shared-libopencilk", _) => {}
                ("-ftapir", name) => tapir_target = name.trim().to_lowercase(),
                ("--opencilk-resource-dir" | "--opencilk-abi-bitcode", _) => {}
                // Only files follow, and we have options to add after them.
                ("--", "") => own.words.extend(words.by_ref().map(|it| match it.as_bytes() {
                    [b'-', _, ..] => Path::new(".").join(it).into(),
                    _ => it,
                })),
                ("-fcilkplus", "") => own.is_cilk_plus = true,
                ("-fopencilk-enable-pedigrees" | "-lopencilk-pedigrees", "") => {
                    own.has_pedigrees = true
                }
                ("-static-libopencilk", "") => own.has_static_runtime = true,
                ("-fno-rtlib-add-rpath", "") => own.has_run_path = false,
                ("-fcaracal-steps", value) => own.steps = steps_named(value)?,
                ("-fcaracal-runtime", _) => {
                    let folder =
                        word.as_bytes().splitn(2, |&c| c == b'=').nth(1).unwrap_or_default();
                    let folder = Path::new(OsStr::from_bytes(folder));
                    ensure!(folder.is_dir(), "{text} must name the folder that holds libopencilk");
                    own.runtime = Some(std::path::absolute(folder)?);
                }
                ("-fcilktool", name) => own.tool = Some(Tool::named(name)?),
                ("-fcsi", _) => {
                    bail!("{text} needs OpenCilk's compiler; leave it out")
                }
                ("-fsanitize", list) if list.split(',').any(|it| it == "cilk") => {
                    bail!(
                        "-fsanitize=cilk needs OpenCilk's compiler; find races with -fsanitize=thread"
                    )
                }
                _ => own.words.push(word),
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
        Ok(own)
    }

    pub fn has(&self, options: &[&str]) -> bool {
        self.words.iter().any(|word| options.iter().any(|it| word == it))
    }

    fn has_file(&self, extensions: &[&str]) -> bool {
        let files = self.words.iter().filter_map(|it| Path::new(it).extension()?.to_str());
        files.into_iter().any(|it| extensions.contains(&it))
    }

    /// A guess, as is the next.
    pub fn has_source(&self) -> bool {
        self.has_file(&["c", "cc", "cpp", "cxx", "C"])
    }

    pub fn seems_to_link(&self) -> bool {
        (self.has_source() || self.has_file(&["o", "a"]))
            && !self.has(&["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"])
    }

    /// `runtime` is the folder of the libraries to link, if any.
    pub fn for_clang(&self, own_folder: &Path, runtime: Option<&Path>) -> Vec<OsString> {
        // Whether the clang's own name ends in `++` is of no account.
        let mode = if self.language == Language::Cxx { "g++" } else { "gcc" };
        let mut all: Vec<OsString> = vec![format!("--driver-mode={mode}").into()];
        let version = if self.is_cilk_plus { "-D__cilk=200" } else { "-D__cilk=301" };
        let quietly = |words: Vec<OsString>| {
            [
                vec!["--start-no-unused-arguments".into()],
                words,
                vec!["--end-no-unused-arguments".into()],
            ]
            .concat()
        };
        all.extend(quietly(vec![version.into()]));
        all.extend(self.words.iter().cloned());
        let mut added = vec!["-isystem".into(), own_folder.join("include").into()];
        added.extend(self.tool.into_iter().flat_map(Tool::for_clang).map(OsString::from));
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

/// As in clang, `@name` stays as it is if there is no such file.
fn expand_response_files(words: Vec<OsString>, depth: usize) -> Result<Vec<OsString>> {
    ensure!(depth < 64, "response files include each other without end; remove the loop");
    let mut all = vec![];
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let Some(text) = path.and_then(|it| fs::read(it).ok()) else {
            all.push(word);
            continue;
        };
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let text = Vec::from_iter(text.iter().copied().filter(|&c| c != b'\r'));
        let inner = shlex::bytes::split(&text)
            .with_context(|| format!("{} has a quote that is never closed", word.display()))?;
        all.extend(expand_response_files(
            inner.into_iter().map(OsString::from_vec).collect(),
            depth + 1,
        )?);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Arguments> {
        Arguments::parse(Language::C, line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn the_libraries_follow_the_files() {
        let lib = Path::new("/lib");
        let words = parsed("-fopencilk -- -a.c").unwrap().for_clang(lib, Some(lib));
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
