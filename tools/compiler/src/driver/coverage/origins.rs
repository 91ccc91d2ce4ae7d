//! Finds the user's own tokens among the rewritten ones. Rewriting keeps each on its line, so a line is
//! compared with what the user wrote there.

use super::format::Point;
use crate::source::lexer::{Source, Token};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::ops::Range;

/// What a rewritten token stands for in the user's file.
#[derive(Clone, Copy)]
pub struct Origin {
    pub start: Point,
    pub end: Point,
    /// It is what a macro there expands to, and not the same token.
    pub is_macro: bool,
}

/// Where each token of `text` starts and ends.
pub fn extents(text: &[u8], source: &Source) -> Vec<Range<Point>> {
    let breaks = memchr::memchr_iter(b'\n', text).map(|it| it + 1);
    let starts = Vec::from_iter([0].into_iter().chain(breaks));
    let point = |at: usize| {
        let line = starts.partition_point(|&it| it <= at);
        (line as u64, (at - starts[line - 1] + 1) as u64)
    };
    let extent = |token: &Token| {
        let at = token.bytes.as_ptr().addr() - text.as_ptr().addr();
        point(at)..point(at + token.bytes.len())
    };
    source.tokens.iter().map(extent).collect()
}

/// For each token. One that we made has none, and nor has one whose file cannot be read.
pub fn of(rewritten: &Source) -> Vec<Option<Origin>> {
    let mut files: BTreeMap<usize, BTreeMap<u64, Vec<usize>>> = BTreeMap::new();
    for i in (0..rewritten.len()).filter(|&i| !rewritten.file(i).is_system) {
        let place = rewritten.place(i);
        files.entry(place.file).or_default().entry(place.line as u64).or_default().push(i);
    }
    let mut origins = vec![None; rewritten.len()];
    for (file, lines) in files {
        let path = rewritten.files[file].path();
        let is_file = fs::metadata(&path).is_ok_and(|it| it.is_file());
        let Some(text) = is_file.then(|| fs::read(path).ok()).flatten() else { continue };
        let written = Source::without_brackets(&text, rewritten.language);
        let extents = extents(&text, &written);
        for (line, tokens) in lines {
            let [from, to] = [line, line + 1].map(|it| extents.partition_point(|e| e.start.0 < it));
            let new = Vec::from_iter(tokens.iter().map(|&i| rewritten.tokens[i].bytes));
            let old = Vec::from_iter(written.tokens[from..to].iter().map(|it| it.bytes));
            let present = HashSet::<_>::from_iter(new.iter().copied());
            let is_macro = |j: usize| written.is_word(from + j) && !present.contains(old[j]);
            let mut pairs = vec![];
            pair(&new, &old, (0, 0), &mut pairs);

            let (mut new_from, mut old_from) = (0, 0);
            for (i, j) in pairs.into_iter().chain([(new.len(), old.len())]) {
                let origin = |j: usize, is_macro| {
                    let Range { start, end } = extents[from + j];
                    Origin { start, end, is_macro }
                };
                let expanded = (old_from..j).find(|&j| is_macro(j)).map(|j| origin(j, true));
                tokens[new_from..i].iter().for_each(|&it| origins[it] = expanded);
                if let Some(&token) = tokens.get(i) {
                    origins[token] = Some(origin(j, false));
                }
                (new_from, old_from) = (i + 1, j + 1);
            }
        }
    }
    origins
}

/// Pairs the longest run that the two share, and then likewise on each side of it. `at` is where they start.
fn pair(new: &[&[u8]], old: &[&[u8]], at: (usize, usize), pairs: &mut Vec<(usize, usize)>) {
    let (i, j, length) = if new == old { (0, 0, new.len()) } else { longest_run(new, old) };
    if length > 0 {
        pair(&new[..i], &old[..j], at, pairs);
        pairs.extend((0..length).map(|k| (at.0 + i + k, at.1 + j + k)));
        let (i, j) = (i + length, j + length);
        pair(&new[i..], &old[j..], (at.0 + i, at.1 + j), pairs);
    }
}

/// Its start in each, and its length.
fn longest_run(new: &[&[u8]], old: &[&[u8]]) -> (usize, usize, usize) {
    let mut places: HashMap<&[u8], Vec<usize>> = HashMap::new();
    old.iter().enumerate().for_each(|(j, it)| places.entry(it).or_default().push(j));
    // The length of the run that ends before each place in `old`.
    let (mut best, mut runs) = ((0, 0, 0), HashMap::new());
    for (i, token) in new.iter().enumerate() {
        let longer = |&j: &usize| (j + 1, runs.get(&j).unwrap_or(&0) + 1);
        let next = Vec::from_iter(places.get(token).into_iter().flatten().map(longer));
        for &(end, length) in &next {
            if length > best.2 {
                best = (i + 1 - length, end - length, length);
            }
        }
        runs = HashMap::from_iter(next);
    }
    best
}
