//! Builds and runs cases against one runtime.

mod build;
mod run;
mod target;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Result, ensure};

use crate::case::{Case, Source};
use crate::matrix::{Selection, Variant};
use crate::{Link, Loading, Release, Stdlib, Steps, Toolchain};
use build::Built;
use run::Run;
pub use run::Skipped;
pub use target::Target;

pub struct Suite {
    pub target: Target,
    /// One for each release to test.
    pub toolchains: Vec<Toolchain>,
    pub steps: Steps,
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

/// The programs made so far from one source file.
#[derive(Default)]
pub struct Builds(HashMap<(Variant, Loading), Built>);

impl Suite {
    pub fn judge(&self, source: &Source, case: &Case, builds: &mut Builds) -> Verdict {
        if let Err(reason) = self.applies(source, case) {
            return Verdict::Skipped { reason: reason.to_string() };
        }
        let served: Vec<Release> = self.toolchains.iter().map(Toolchain::release).collect();
        // Recompiled code may hide a continuation from thieves unless it is told not to.
        let hides = !matches!(self.steps, Steps::Frozen) || !source.build.compilers.is_empty();
        let eagerness: &[bool] = match hides && case.compile_only.is_empty() {
            true if case.forces_steals => &[true],
            true => &[false, true],
            false => &[false],
        };
        let mut runs = 0;
        let mut nothing_ran = String::from("not in this part of the matrix");
        for (nth, variant) in self.selection.variants(source, case, &served).into_iter().enumerate()
        {
            if !case.releases.is_empty() && !case.releases.contains(&variant.release) {
                continue;
            }
            if let (Release::V20, Some(reason), false) =
                (variant.release, &case.beyond_upstream_2_0, self.goes_beyond_upstream())
            {
                nothing_ran = format!("beyond upstream 2.0: {reason}");
                continue;
            }
            for (workers, loading) in self.selection.runs(source, case, nth) {
                // With more than one idle worker, upstream can put them all to sleep while a
                // continuation waits. Cilk allows that, but a forced steal then never happens.
                if case.forces_steals && workers != Some(2) && !self.goes_beyond_upstream() {
                    nothing_ran =
                        "beyond upstream: it forces steals among more than 2 workers".into();
                    continue;
                }
                let run = Run { target: &self.target, source, case, variant, workers, loading };
                let result = match variant.compiler {
                    Some(compiler) if !case.compile_only.is_empty() => run.compile(compiler),
                    _ => self.build(&run, builds).and_then(|built| {
                        eagerness.iter().try_for_each(|&eager| run.check(built, eager))
                    }),
                };
                match result.map_err(|error| error.downcast()) {
                    Ok(()) => runs += eagerness.len(),
                    Err(Ok(Skipped(reason))) => nothing_ran = reason,
                    Err(Err(error)) => {
                        return Verdict::Failed {
                            options: run.options(),
                            report: format!("{error:#}"),
                        };
                    }
                }
            }
        }
        match runs {
            0 => Verdict::Skipped { reason: nothing_ran },
            _ => Verdict::Passed { runs },
        }
    }

    /// Fails with the reason to skip the cases that are not about conformance.
    pub fn tests_caracal(&self) -> Result<()> {
        ensure!(self.target.runtime.is_caracal(), "only for Caracal");
        ensure!(matches!(self.steps, Steps::Frozen), "only for the frozen steps");
        Ok(())
    }

    fn goes_beyond_upstream(&self) -> bool {
        self.beyond_upstream || self.target.runtime.is_caracal()
    }

    fn applies(&self, source: &Source, case: &Case) -> Result<()> {
        let build = &source.build;
        if build.caracal_only {
            self.tests_caracal()?;
        }
        if let Some(reason) = &case.beyond_upstream {
            ensure!(self.goes_beyond_upstream(), "beyond upstream: {reason}");
        }
        if let Some(arch) = &build.arch {
            let target = self.target.arch.as_deref().unwrap_or(std::env::consts::ARCH);
            ensure!(arch == target, "only for {arch}");
        }
        if self.target.arch.is_some() {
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
        ensure!(
            !archives || self.target.runtime.archive().is_some(),
            "the runtime has no libopencilk.a"
        );
        let personality = Link::personality(source.is_cxx().then_some(Stdlib::Gnu));
        let unwinds = (source.is_cxx() || build.exceptions) && build.compilers.is_empty();
        for (name, needed) in [(personality, unwinds), ("pedigrees", build.pedigrees)] {
            let found = self.target.runtime.companion(name, archives).is_some();
            ensure!(found || !needed, "the runtime has no libopencilk-{name}: see --companions");
        }
        Ok(())
    }

    fn build<'a>(&self, run: &Run, builds: &'a mut Builds) -> Result<&'a Built> {
        let Run { source, variant, loading, .. } = *run;
        let place = match builds.0.entry((variant, loading)) {
            Entry::Occupied(built) => return Ok(built.into_mut()),
            Entry::Vacant(place) => place,
        };
        let toolchain = self.toolchains.iter().find(|t| t.release() == variant.release);
        let toolchain = toolchain.expect("variants are of served releases");
        let runtime = &self.target.runtime;
        Ok(place.insert(match variant.compiler {
            Some(it) => build::with_headers(source, self.target.stock(it), toolchain, runtime)?,
            None => build::lowered(source, variant, loading, toolchain, &self.target)?,
        }))
    }
}
