//! Source-based coverage. clang maps each counter to a region of the text that it reads, whatever the line
//! markers say. This moves those regions from the rewritten text to the user's files, and drops ours.

mod format;
mod origins;

use super::job::Job;
use crate::source::lexer::{Language, Source};
use anyhow::{Context, Result};
use format::{Constant, Kind, Mapping, Point, Region};
use origins::Origin;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::env;
use std::ops::Range;

const RECORDS: &str = ", section \"__llvm_covfun\"";
const TABLE: &str = ", section \"__llvm_covmap\"";

/// `ir` is what the job made of `text`.
pub fn remap(ir: &str, text: &[u8], language: Language, job: &Job) -> Result<String> {
    let source = Source::new(text, language)?;
    let text =
        Text { extents: origins::extents(text, &source), origins: origins::of(&source), source };
    let files = text.source.files.iter().map(|it| it.path());
    let names = [folder(job)?].into_iter().chain(files).map(|it| with_prefix_mapped(job, it));
    let table = format::table_of_files(&Vec::from_iter(names));

    let edit = |line: &str| -> Result<String> {
        if !line.starts_with('@') || !line.contains(RECORDS) && !line.contains(TABLE) {
            return Ok(line.into());
        }
        let mut constant = Constant::read(line).context("a constant has another shape")?;
        if line.contains(TABLE) {
            constant.bytes = table.clone();
        } else if let Some(mapping) = text.moved(Mapping::read(&constant.bytes)?) {
            constant.bytes = mapping.bytes();
            constant.numbers[3] = format!("i64 {}", format::hash(&table));
        } else {
            // It is listed as used, so it must stay. llvm-cov reads only that section.
            return Ok(line.replace(RECORDS, ""));
        }
        Ok(constant.line())
    };
    let lines = ir.lines().map(|it| Ok(edit(it)? + "\n"));
    lines.collect::<Result<_>>().context("this clang's coverage is not supported; use --coverage")
}

fn values<'j>(job: &'j Job, option: &'j str) -> impl DoubleEndedIterator<Item = &'j str> {
    job.words.iter().filter_map(move |it| it.to_str()?.strip_prefix(option))
}

fn folder(job: &Job) -> Result<String> {
    let given = values(job, "-fcoverage-compilation-dir=").next_back();
    Ok(given.map_or(env::current_dir()?.to_string_lossy().into(), String::from))
}

fn with_prefix_mapped(job: &Job, path: String) -> String {
    let mut maps = values(job, "-fcoverage-prefix-map=").rev().filter_map(|it| it.split_once('='));
    maps.find_map(|(old, new)| Some([new, path.strip_prefix(old)?].concat())).unwrap_or(path)
}

/// The rewritten source, and for each of its tokens where it is and where it came from.
struct Text<'a> {
    source: Source<'a>,
    extents: Vec<Range<Point>>,
    origins: Vec<Option<Origin>>,
}

impl Text<'_> {
    fn tokens_in(&self, region: &Region) -> Range<usize> {
        let [from, to] =
            [region.start, region.end].map(|at| self.extents.partition_point(|it| it.start < at));
        from..to
    }

    fn is_ours(&self, i: usize) -> bool {
        self.source.at(i).starts_with("__caracal")
    }

    /// None if the function is ours.
    fn moved(&self, mapping: Mapping) -> Option<Mapping> {
        let body = mapping.regions.iter().find(|it| matches!(it.kind, Kind::Code(_)))?;
        let tokens = self.tokens_in(body);
        let name = self.source.partner(tokens.start.checked_sub(1)?).wrapping_sub(1);
        let file = self.source.place(tokens.start).file;
        let whole = self.moved_region(body, file, true).filter(|_| !self.is_ours(name))?;

        let inner = mapping.regions.iter().filter(|&it| it != body);
        let inner = inner.filter_map(|it| self.moved_region(it, file, false));
        let mut regions = Vec::from_iter([whole].into_iter().chain(inner));
        // llvm-cov would add up the counts of regions that have come to coincide. The innermost is last.
        let mut seen = HashSet::new();
        regions.reverse();
        regions.retain(|it| seen.insert((it.start, it.end, matches!(it.kind, Kind::Branch(..)))));

        let lines = tokens.filter(|&i| self.source.place(i).file == file);
        let lines = BTreeSet::from_iter(lines.map(|i| self.source.place(i).line as u64));
        let empty = (whole.start.0..whole.end.0).filter(|it| !lines.contains(it));
        regions.extend(empty.map(|it| Region {
            kind: Kind::Skipped,
            start: (it, 1),
            end: (it, 2),
        }));
        regions.sort_by_key(|it| (it.start, Reverse(it.end)));

        // A gap counts as the statement after it does. One that led only to code of ours has none.
        let code = regions.iter().filter(|it| matches!(it.kind, Kind::Code(_)));
        let next = HashMap::<_, _>::from_iter(code.map(|it| (it.start, it.kind)));
        regions.retain_mut(|it| match (&mut it.kind, next.get(&it.end)) {
            (Kind::Gap(counter), Some(&Kind::Code(of_next))) => {
                *counter = of_next;
                true
            }
            (kind, _) => !matches!(kind, Kind::Gap(_)),
        });
        Some(Mapping { file: file as u64 + 1, regions, ..mapping })
    }

    /// None if it has nothing that the user wrote in that file.
    fn moved_region(&self, region: &Region, file: usize, is_body: bool) -> Option<Region> {
        let origin = |i: usize| self.origins[i].filter(|_| self.source.place(i).file == file);
        let tokens = self.tokens_in(region);
        if let Kind::Gap(_) = region.kind {
            let before = (0..tokens.start).rev().find_map(origin)?;
            let after = (tokens.end..self.source.len()).find_map(origin)?;
            let gap = Region { start: before.end, end: after.start, ..*region };
            return (gap.start < gap.end).then_some(gap);
        }
        // Our code has brackets, and copies of what is in a loop's head, that may pass for the user's.
        let is_written =
            |i| !self.source.is_punctuator(i) && origin(i).is_some_and(|it| !it.is_macro);
        let is_users = match region.kind {
            Kind::Skipped => false,
            Kind::Branch(..) if self.is_ours(tokens.start) || self.is_ours(tokens.end - 1) => false,
            _ => {
                is_body
                    || tokens.clone().any(is_written)
                    || !tokens.clone().any(|i| self.is_ours(i))
            }
        };
        let origins = tokens.filter_map(origin).filter(|_| is_users);
        let (start, end) =
            (origins.clone().map(|it| it.start).min()?, origins.map(|it| it.end).max()?);
        Some(Region { start, end, ..*region })
    }
}
