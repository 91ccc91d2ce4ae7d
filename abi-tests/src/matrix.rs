//! Chooses the builds and the runs of a case: all of them, or a few that cover every value.

use crate::case::{Case, Source, Workers};
use crate::{Compiler, Loading, Release, Stdlib};

const OPT_LEVELS: [u8; 4] = [0, 2, 1, 3];
const LOADINGS: [Loading; 2] = [Loading::Linked, Loading::Preloaded];
const WORKERS: [Workers; 3] = [Some(1), Some(2), Some(8)];
const WORKERS_FOR_STEALS: [Workers; 3] = [Some(2), Some(3), Some(8)];

/// The part of the matrix to run. An empty list restricts nothing.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Selection {
    /// Run the whole cross product instead of a selection that covers it
    #[arg(long)]
    pub full: bool,
    /// Build each file just once, with one of its compilers or releases.
    /// The deque's models then have at most two preemptions
    #[arg(long, conflicts_with = "full")]
    pub one_build: bool,
    /// Only this release's lowering
    #[arg(long, value_delimiter = ',')]
    pub release: Vec<Release>,
    /// Only this optimisation level
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u8).range(0..=3))]
    pub opt: Vec<u8>,
    /// Only this stock compiler and its options, such as gcc-O2
    #[arg(long, value_delimiter = ',', value_parser = Compiler::parse)]
    pub compiler: Vec<Compiler>,
    /// Only this C++ library
    #[arg(long, value_delimiter = ',')]
    pub stdlib: Vec<Stdlib>,
    /// Only this number of workers, or `default`
    #[arg(long, value_delimiter = ',', value_parser = crate::case::parse_workers)]
    pub workers: Vec<Workers>,
    /// Only this way of loading the runtime
    #[arg(long, value_delimiter = ',')]
    pub loading: Vec<Loading>,
}

/// One build of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub release: Release,
    pub opt_level: u8,
    /// `None` for C.
    pub stdlib: Option<Stdlib>,
    /// For a file that uses the headers. It decides the optimisation and the C++ library.
    pub compiler: Option<Compiler>,
}

impl Selection {
    /// By default, one build for each release and one for each further C++ library. The file's
    /// name picks the first optimisation level, or the one build, so that each area as a whole meets all.
    pub fn variants(&self, source: &Source, case: &Case, served: &[Release]) -> Vec<Variant> {
        let mut releases = narrow(&[], &self.release, served);
        releases.retain(|release| served.contains(release));
        let name = source.path.file_name().unwrap_or_default().as_encoded_bytes();
        let mut turn: usize = name.iter().map(|&byte| usize::from(byte)).sum();
        if !source.build.compilers.is_empty() {
            if source.build.with_lowered.is_empty() {
                releases.truncate(1);
            } else {
                releases.retain(|release| Release::RECOMPILABLE.contains(release));
            }
            let compilers = narrow(&source.build.compilers, &self.compiler, &[]);
            let compilers = if self.one_build { self.pick(&compilers, turn) } else { &compilers };
            let each = |compiler| {
                releases.iter().map(move |&release| Variant {
                    release,
                    opt_level: 0,
                    stdlib: None,
                    compiler,
                })
            };
            return compilers.iter().copied().map(Some).flat_map(each).collect();
        }
        let levels = narrow(&source.build.opt_levels, &self.opt, &OPT_LEVELS);
        let stdlibs = match source.is_cxx() {
            true => Vec::from_iter(
                narrow(&source.build.stdlibs, &self.stdlib, &[Stdlib::Gnu]).into_iter().map(Some),
            ),
            false => vec![None],
        };
        let mut variants = Vec::new();
        for stdlib in stdlibs {
            // Debian installs one libc++ at a time, so it is used with the older clang.
            let usable = |r: &&Release| stdlib != Some(Stdlib::Llvm) || **r != Release::V30;
            for &release in releases.iter().filter(usable) {
                turn += 1;
                let chosen = self.pick(&levels, turn).iter();
                variants.extend(chosen.map(|&opt_level| Variant {
                    release,
                    opt_level,
                    stdlib,
                    compiler: None,
                }));
            }
        }
        if self.one_build {
            variants.retain(|it| case.releases.is_empty() || case.releases.contains(&it.release));
            return self.pick(&variants, turn).to_vec();
        }
        variants
    }

    /// The runs of the `nth` build: by default each worker count once, loaded each way in turn.
    pub fn runs(&self, source: &Source, case: &Case, nth: usize) -> Vec<(Workers, Loading)> {
        if !case.compile_only.is_empty() {
            return vec![(None, Loading::Linked)];
        }
        let usual = if case.forces_steals { WORKERS_FOR_STEALS } else { WORKERS };
        let mut workers = narrow(&case.workers, &self.workers, &usual);
        workers.retain(|&count| !(case.forces_steals && count == Some(1)));
        let loadings = self.loadings(source);
        let mut runs = Vec::new();
        for (turn, &count) in workers.iter().enumerate() {
            let all = workers.len() < loadings.len();
            let chosen = if all { &loadings } else { self.pick(&loadings, nth + turn) };
            runs.extend(chosen.iter().map(|&loading| (count, loading)));
        }
        runs
    }

    fn loadings(&self, source: &Source) -> Vec<Loading> {
        let declared = match &source.build.loadings[..] {
            [] if source.build.compilers.is_empty() => &LOADINGS[..],
            [] => &[Loading::Linked],
            declared => declared,
        };
        narrow(declared, &self.loading, &[])
    }

    fn pick<'a, T>(&self, values: &'a [T], turn: usize) -> &'a [T] {
        match self.full || values.is_empty() {
            true => values,
            false => std::slice::from_ref(&values[turn % values.len()]),
        }
    }
}

/// What a case declares, less what the user excludes. Where it declares nothing, the user's
/// choice replaces the usual values.
fn narrow<T: Copy + PartialEq>(declared: &[T], chosen: &[T], usual: &[T]) -> Vec<T> {
    match (declared, chosen) {
        ([], []) => usual.to_vec(),
        ([], only) | (only, []) => only.to_vec(),
        _ => declared.iter().filter(|value| chosen.contains(value)).copied().collect(),
    }
}
