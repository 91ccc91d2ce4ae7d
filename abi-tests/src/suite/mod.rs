//! Builds and runs cases against one runtime.

mod run;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::case::{Case, Part, Source};
use crate::matrix::{Selection, Variant};
use crate::{Link, Loading, Release, Runtime, Stdlib, Steps, Toolchain, Unit};
use run::{Run, Skipped};

pub struct Suite {
    pub runtime: Runtime,
    /// One for each release to test.
    pub toolchains: Vec<Toolchain>,
    pub steps: Steps,
    /// The architecture to emulate, if not this machine's.
    pub arch: Option<String>,
    pub selection: Selection,
    /// Whether to run the cases that are beyond upstream on a runtime that is not Caracal.
    pub beyond_upstream: bool,
}

#[derive(Debug)]
pub enum Verdict {
    Passed {
        runs: usize,
    },
    /// `options` narrow the matrix to the first run that failed.
    Failed {
        options: String,
        report: String,
    },
    Skipped {
        reason: String,
    },
}

/// What one build of a source file gives.
#[derive(Default)]
struct Built {
    program: PathBuf,
    part: Option<PathBuf>,
}

impl Suite {
    pub fn judge(&self, source: &Source, case: &Case) -> Verdict {
        if let Err(reason) = self.applies(source, case) {
            return Verdict::Skipped { reason: reason.to_string() };
        }
        let served: Vec<Release> = self.toolchains.iter().map(Toolchain::release).collect();
        // Recompiled code may hide a continuation from thieves unless it is told not to.
        let eagerness: &[bool] = match self.steps {
            Steps::Bitcode(_) if case.forces_steals => &[true],
            Steps::Bitcode(_) => &[false, true],
            _ => &[false],
        };
        let mut runs = 0;
        let mut nothing_ran = "not in this part of the matrix";
        for (nth, variant) in self.selection.variants(source, &served).into_iter().enumerate() {
            for (workers, loading) in self.selection.runs(source, case, nth) {
                // With more than one idle worker, upstream can put them all to sleep while a
                // continuation waits. Cilk allows that, but a forced steal then never happens.
                if case.forces_steals && workers != Some(2) && !self.goes_beyond_upstream() {
                    nothing_ran = "beyond upstream: it forces steals among more than 2 workers";
                    continue;
                }
                let run = Run { suite: self, source, case, variant, workers, loading };
                let result = self.build(source, variant, loading).and_then(|built| {
                    eagerness.iter().try_for_each(|&eager| run.check(&built, eager))
                });
                if let Err(error) = result {
                    return match error.downcast() {
                        Ok(Skipped(reason)) => Verdict::Skipped { reason },
                        Err(error) => {
                            Verdict::Failed { options: run.options(), report: format!("{error:#}") }
                        }
                    };
                }
                runs += eagerness.len();
            }
        }
        match runs {
            0 => Verdict::Skipped { reason: nothing_ran.into() },
            _ => Verdict::Passed { runs },
        }
    }

    fn goes_beyond_upstream(&self) -> bool {
        self.beyond_upstream || self.runtime.is_caracal()
    }

    fn applies(&self, source: &Source, case: &Case) -> Result<()> {
        let build = &source.build;
        if let Some(reason) = &case.beyond_upstream {
            ensure!(self.goes_beyond_upstream(), "beyond upstream: {reason}");
        }
        if let Some(arch) = &build.arch {
            let target = self.arch.as_deref().unwrap_or(std::env::consts::ARCH);
            ensure!(arch == target, "only for {arch}");
        }
        if self.arch.is_some() {
            if let Some(reason) = &case.native_only {
                anyhow::bail!("native only: {reason}");
            }
            let native = !case.command.is_empty() || !case.preload.is_empty();
            ensure!(!native && case.limits.is_empty(), "cannot be emulated");
        }
        let frozen = matches!(self.steps, Steps::Frozen);
        ensure!(frozen || !build.frozen_only, "only for the frozen steps");
        let by_hand = !matches!(self.steps, Steps::Compiler(_));
        ensure!(by_hand || !build.hand_lowered_only, "has no form in the real keywords");

        let archives = build.loadings.contains(&Loading::Static);
        ensure!(!archives || self.runtime.archive().is_some(), "the runtime has no libopencilk.a");
        let personality = Link::personality(source.is_cxx().then_some(Stdlib::Gnu));
        let unwinds = source.is_cxx() || build.exceptions;
        for (name, needed) in [(personality, unwinds), ("pedigrees", build.pedigrees)] {
            let found = self.runtime.companion(name, archives).is_some();
            ensure!(found || !needed, "the runtime has no libopencilk-{name}: see --companions");
        }
        Ok(())
    }

    fn build(&self, source: &Source, variant: Variant, loading: Loading) -> Result<Built> {
        let build = &source.build;
        let toolchain = self.toolchains.iter().find(|t| t.release() == variant.release);
        let toolchain = toolchain.expect("variants are of served releases");
        let make = |cflags: &[&str], ldflags: &[&str], more: Option<PathBuf>, runtime| {
            let with = |own: &[String], extra: &[&str]| {
                own.iter()
                    .map(|flag| expand_folders(flag, source))
                    .chain(extra.iter().map(|&f| f.into()))
                    .collect()
            };
            let mut unit = Unit::new(&source.path, variant.opt_level);
            unit.exceptions = build.exceptions;
            unit.flags = with(&build.cflags, cflags);
            unit.flags.extend(variant.stdlib.map(|stdlib| stdlib.flag().into()));
            toolchain.link(&Link {
                inputs: [toolchain.compile(&unit)?].into_iter().chain(more).collect(),
                runtime,
                stdlib: variant.stdlib,
                pedigrees: build.pedigrees,
                archives: loading == Loading::Static,
                flags: with(&build.ldflags, ldflags),
            })
        };

        let mut built = Built::default();
        let runtime = Some(&self.runtime);
        if build.part.is_some() {
            built.part = Some(make(&["-fPIC", "-DCASE_PART"], &["-shared"], None, runtime)?);
        }
        if build.part != Some(Part::Only) {
            let part = built.part.clone().filter(|_| build.part == Some(Part::Linked));
            built.program = make(&[], &[], part, runtime.filter(|_| !build.without_runtime))?;
        }
        Ok(built)
    }
}

/// Fills in the placeholders that a directive can use before anything is built.
fn expand_folders(word: &str, source: &Source) -> String {
    let folder = source.path.parent().expect("a case is in an area");
    word.replace("{dir}", &folder.to_string_lossy())
        .replace("{project}", &crate::project_dir().to_string_lossy())
}
