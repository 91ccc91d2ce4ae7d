//! Whether a file will run on Caracal here, and how to say so.

use super::loading::Loading;
use crate::elf::Binary;
use crate::facts::{Facts, Linkage};
use crate::report::{NO_CILK, Report, printable};
use crate::runtime::Runtime;
use anyhow::Result;
use caracal_common::release::{MIXING_REMEDY, REMEDY, Release};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct Verdict {
    facts: Facts,
    /// The libraries with Cilk code that it loads.
    libraries: Vec<(PathBuf, Facts)>,
    problems: Vec<Problem>,
}

struct Problem {
    cause: String,
    remedy: &'static str,
}

const REBUILD: &str = "rebuild it from source with OpenCilk 2.1 or 3.0";

impl Verdict {
    pub fn of(path: &Path, runtime: &Runtime) -> Result<Verdict> {
        let binary = Binary::open(path)?;
        let elf = binary.parse()?;
        let mut loading = Loading::of(path, &elf, runtime);
        let mut libraries = std::mem::take(&mut loading.libraries);
        libraries.retain(|(_, facts)| facts.linkage != Linkage::None);
        let mut verdict = Verdict { facts: Facts::of(&elf), libraries, problems: Vec::new() };
        if !verdict.has_cilk() {
            return Ok(verdict);
        }

        let problems = &mut verdict.problems;
        problems.extend(code_problem("it", &verdict.facts, &loading));
        for (path, facts) in &verdict.libraries {
            problems.extend(code_problem(&path.to_string_lossy(), facts, &loading));
        }
        let files = verdict.libraries.iter().map(|(path, facts)| (&**path, facts));
        problems.extend(mixing_problem([(path, &verdict.facts)].into_iter().chain(files)));
        problems.extend(elf.interpreter.filter(|it| !Path::new(it).exists()).map(|loader| {
            Problem {
                cause: format!("its loader, {loader}, is not on this machine"),
                remedy: "rebuild it here",
            }
        }));
        // Installing Intel's runtime would not bring the program any closer to ours.
        let missing = loading.missing_libraries.iter().filter(|it| !it.starts_with("libcilkrts"));
        problems.extend(missing.map(|library| Problem {
            cause: format!("it needs {library}, which the loader will not find"),
            remedy: "install that library, or add its folder to LD_LIBRARY_PATH",
        }));
        problems.extend(loading.missing_versions.iter().map(|(library, versions)| Problem {
            cause: format!("it needs a newer {library}, with {}", listed(versions)),
            remedy: "rebuild it here, or run it on a newer system",
        }));
        Ok(verdict)
    }

    fn has_cilk(&self) -> bool {
        let is_runtime = matches!(self.facts.linkage, Linkage::Runtime { .. });
        !is_runtime && (self.facts.linkage != Linkage::None || !self.libraries.is_empty())
    }

    fn uses(&self) -> BTreeSet<&'static str> {
        let all = self.libraries.iter().map(|(_, facts)| facts).chain([&self.facts]);
        all.flat_map(|facts| &facts.uses).copied().collect()
    }
}

/// Why the Cilk code in one file cannot run on Caracal.
fn code_problem(subject: &str, facts: &Facts, loading: &Loading) -> Option<Problem> {
    let is_lacking = |name: &&String| !loading.exports.contains(*name);
    let (cause, remedy) = match (facts.linkage, facts.release) {
        (Linkage::CilkPlus, _) => {
            ("was built for Intel Cilk Plus, whose runtime has another interface".into(), REBUILD)
        }
        (_, Some(release)) if !release.is_supported() => {
            (format!("was built by {}, which has another layout", release.name()), REMEDY)
        }
        (Linkage::Static { is_caracal: false }, _) => (
            "has its runtime linked in statically, so preloading does nothing".into(),
            "relink it without -static-libopencilk, or against Caracal's libopencilk.a",
        ),
        // A library that is missing may be the one that defines the name.
        (Linkage::Shared, _) if loading.missing_libraries.is_empty() => {
            let name = facts.imports.iter().find(is_lacking)?;
            // A library may count on its program for a companion.
            if name.contains("personality") || name.contains("dpr") || name.contains("pedigree") {
                return None;
            }
            (format!("needs {name}, which this version of Caracal does not have"), REBUILD)
        }
        _ => return None,
    };
    Some(Problem { cause: format!("{subject} {cause}"), remedy })
}

/// The first two files that each run alone, and cannot share a process.
fn mixing_problem<'a>(files: impl Iterator<Item = (&'a Path, &'a Facts)>) -> Option<Problem> {
    let mut built = files
        .filter_map(|(path, facts)| Some((path.display(), facts.release?)))
        .filter(|(_, release)| release.is_supported());
    let (first, its) = built.next()?;
    let (second, other) = built.find(|&(_, other)| !its.mixes_with(other))?;
    let (its, other) = (its.name(), other.name());
    Some(Problem {
        cause: format!(
            "{first} was built by {its} and {second} by {other}, and one process cannot hold both layouts"
        ),
        remedy: MIXING_REMEDY,
    })
}

fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The release's name in JSON, and for people.
fn release_of(facts: &Facts) -> (Option<&'static str>, &'static str) {
    let Some(release) = facts.release else {
        return match facts.linkage {
            Linkage::CilkPlus => (Some("cilk-plus"), "Intel Cilk Plus"),
            Linkage::Static { .. } => (None, "a release that its symbols do not show"),
            _ => (None, "any compiler: it has no spawning function of its own"),
        };
    };
    let key = match release {
        Release::V1 => "1.x",
        Release::V2_0 => "2.0",
        Release::V2_1 => "2.1",
        Release::V3_0 => "3.0",
        Release::V2_1Or3_0 => "2.1-or-3.0",
        Release::V4_0 => "4.0",
        Release::Recompiled => "recompiled",
    };
    (Some(key), release.name())
}

/// The linkage's name in JSON, and for people.
fn linkage_of(facts: &Facts) -> (&'static str, &'static str) {
    match facts.linkage {
        Linkage::None => ("none", "only through its libraries"),
        Linkage::Shared => ("shared", "shared, so it can be replaced"),
        Linkage::Static { is_caracal: true } => ("static-caracal", "Caracal, linked in statically"),
        Linkage::Static { is_caracal: false } => ("static", "linked in statically"),
        Linkage::Runtime { is_caracal: true } => ("is-caracal", "the Caracal runtime itself"),
        Linkage::Runtime { is_caracal: false } => ("is-opencilk", "OpenCilk's runtime itself"),
        Linkage::CilkPlus => ("cilk-plus", "Intel's libcilkrts"),
    }
}

impl Report for Verdict {
    fn status(&self) -> u8 {
        if self.has_cilk() { u8::from(!self.problems.is_empty()) } else { NO_CILK }
    }

    fn json(&self) -> Value {
        let libraries = self.libraries.iter().map(
            |(path, facts)| json!({"file": path.to_string_lossy(), "release": release_of(facts).0}),
        );
        let problems =
            self.problems.iter().map(|it| json!({"cause": it.cause, "remedy": it.remedy}));
        json!({
            "release": release_of(&self.facts).0,
            "compiler": self.facts.compiler,
            "runtime": linkage_of(&self.facts).0,
            "uses": Vec::from_iter(self.uses()),
            "cilk_libraries": Vec::from_iter(libraries),
            "runs_on_caracal": self.status() == 0,
            "problems": Vec::from_iter(problems),
        })
    }

    fn write(&self, name: &str, out: &mut dyn Write) -> io::Result<()> {
        let linkage = linkage_of(&self.facts).1;
        match self.facts.linkage {
            Linkage::Runtime { .. } => return writeln!(out, "{name}: {linkage}"),
            _ if !self.has_cilk() => {
                return writeln!(out, "{name}: no Cilk code, in it or in the libraries it links");
            }
            _ if self.problems.is_empty() => writeln!(out, "{name}: runs on Caracal")?,
            _ => writeln!(out, "{name}: will not run on Caracal here")?,
        }
        let mut row = |label: &str, text: &str| writeln!(out, "  {label:<9} {}", printable(text));
        let compiler = self.facts.compiler.as_ref().map(|it| format!(" ({it})"));
        row("built by", &format!("{}{}", release_of(&self.facts).1, compiler.unwrap_or_default()))?;
        row("runtime", linkage)?;
        match (self.uses(), self.facts.linkage) {
            (uses, _) if !uses.is_empty() => row("uses", &listed(uses))?,
            (_, Linkage::Static { .. } | Linkage::CilkPlus) => {}
            _ => row("uses", "no reducers, exceptions, pedigrees, Cilksan or Cilkscale")?,
        }
        for (path, facts) in &self.libraries {
            row("library", &format!("{}, built by {}", path.display(), release_of(facts).1))?;
        }
        for Problem { cause, remedy } in &self.problems {
            row("problem", cause)?;
            row("remedy", remedy)?;
        }
        Ok(())
    }
}
