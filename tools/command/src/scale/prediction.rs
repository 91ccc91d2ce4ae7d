//! `--predict`: what a measured run says of a program's speed-up. src/tools/work_span writes the report.

use crate::report::printable;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Names a file for the report. `off` makes a program that was built for measuring run as usual.
pub const VARIABLE: &str = "CARACAL_WORK_SPAN";
/// Names a folder in which repeated runs keep the least time of each stretch of code.
pub const RUNS_VARIABLE: &str = "CARACAL_WORK_SPAN_RUNS";
/// The bounds go this far. include/caracal/detail/measure.h cuts loops for as many workers.
pub const MOST_WORKERS: usize = 256;

/// Sites are listed until they cover this much of the span.
const COVERED: f64 = 0.95;
const MOST_ROWS: usize = 12;
/// Nanoseconds of work for each spawn, below which reading the clock distorts it.
const TRUSTED_GRAIN: f64 = 500.0;

/// In nanoseconds.
#[derive(Clone, Copy, Deserialize)]
pub struct Figures {
    work: f64,
    span: f64,
    burdened_span: f64,
}

impl Figures {
    fn over(&self, span: f64) -> f64 {
        self.work.max(1.0) / span.max(1.0)
    }

    /// The work.
    pub fn seconds(&self) -> f64 {
        self.work / 1e9
    }

    pub fn parallelism(&self) -> f64 {
        self.over(self.span)
    }

    /// No schedule beats the work's share of each worker, or the span.
    pub fn at_most(&self, workers: usize) -> f64 {
        self.parallelism().min(workers as f64)
    }

    /// A greedy schedule does this well, even if every continuation is stolen.
    pub fn at_least(&self, workers: usize) -> f64 {
        let share = 1.0 / workers as f64;
        self.over(share * self.work + (1.0 - share) * self.burdened_span)
    }
}

#[derive(Deserialize)]
struct Site {
    file: String,
    line: usize,
    role: String,
    times: u64,
    work: f64,
    span: f64,
}

/// What the program has passed to `wsp_dump`.
#[derive(Deserialize)]
struct Part {
    tag: String,
    figures: Figures,
}

#[derive(Deserialize)]
pub struct Prediction {
    pub figures: Figures,
    spawns: u64,
    threads: usize,
    sites: Vec<Site>,
    parts: Vec<Part>,
    /// Whether every stretch has been held against the same one of any earlier runs.
    pub is_compared: bool,
    #[serde(skip)]
    processes: usize,
    /// Why the parallelism may be higher than this.
    #[serde(skip)]
    pub doubt: Option<String>,
}

impl Prediction {
    /// Of several processes, this takes the one with the most work.
    pub fn read(report: &Path, program: &str) -> Result<Prediction> {
        let text = fs::read_to_string(report)?;
        let all = text.lines().map(serde_json::from_str).collect::<Result<Vec<Prediction>, _>>();
        let all = all
            .context("cannot read the measurements; use the runtime that came with this command")?;
        let processes = all.len();
        let largest = all.into_iter().max_by(|a, b| a.figures.work.total_cmp(&b.figures.work));
        let largest = largest.with_context(|| {
            format!(
                "{program} reported no work and span; build it with `caracal cc -fcilktool=cilkscale`, or \
                 with the headers and -DCARACAL_CILKSCALE, and let it end by `exit` or a return from `main`"
            )
        })?;
        Ok(Prediction { processes, ..largest })
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let figures = &self.figures;
        let bound = if self.doubt.is_some() { "at least " } else { "" };
        writeln!(out, "work                  {:.6} s", figures.seconds())?;
        writeln!(out, "span                  {:.6} s", figures.span / 1e9)?;
        writeln!(out, "parallelism           {bound}{:.2}", figures.parallelism())?;
        writeln!(out, "burdened parallelism  {bound}{:.2}", figures.over(figures.burdened_span))?;
        writeln!(out, "spawns                {}", self.spawns)?;

        let counts = || (1..=MOST_WORKERS.ilog2()).map(|power| 1usize << power);
        let row = |cell: &dyn Fn(usize) -> String| {
            String::from_iter(counts().map(|n| format!("{:>7}", cell(n))))
        };
        writeln!(out, "\nworkers          {}", row(&|n| n.to_string()))?;
        writeln!(out, "speed-up at most {}", row(&|n| format!("{:.1}", figures.at_most(n))))?;
        writeln!(out, "and at least     {}", row(&|n| format!("{:.1}", figures.at_least(n))))?;

        self.write_sites(out)?;
        self.write_parts(out)?;
        self.notes().iter().try_for_each(|note| writeln!(out, "note: {note}"))
    }

    fn write_sites(&self, out: &mut impl Write) -> io::Result<()> {
        // A header's site is in many files, and a thread has its own list.
        let mut merged = BTreeMap::new();
        for site in &self.sites {
            let sums = merged.entry((&site.file, site.line, &site.role)).or_insert((0.0, 0.0, 0));
            *sums = (sums.0 + site.span, sums.1 + site.work, sums.2 + site.times);
        }
        let mut sites = Vec::from_iter(merged.into_iter().filter(|it| it.1.0 > 0.0));
        sites.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));

        writeln!(out, "\nof span  of work      times  spent in")?;
        let mut covered = 0.0;
        for ((file, line, role), (span, work, times)) in sites.into_iter().take(MOST_ROWS) {
            let (span, work) = (span / self.figures.span, work / self.figures.work);
            let what = match role.as_str() {
                "serial" => "serial code, outside every spawn and loop".into(),
                "child" | "continuation" => {
                    format!("the {role} of {file}:{line}{}", quote(file, line))
                }
                _ => format!("the {role} at {file}:{line}{}", quote(file, line)),
            };
            writeln!(
                out,
                "{:6.1}%{:8.1}%{times:11}  {}",
                100.0 * span,
                100.0 * work,
                printable(what)
            )?;
            covered += span;
            if covered >= COVERED {
                break;
            }
        }
        Ok(())
    }

    fn write_parts(&self, out: &mut impl Write) -> io::Result<()> {
        if !self.parts.is_empty() {
            writeln!(out, "\n       work        span  parallelism  tag")?;
        }
        for Part { tag, figures } in self.parts.iter().take(MOST_ROWS) {
            let (work, span, parallelism) =
                (figures.work / 1e9, figures.span / 1e9, figures.parallelism());
            writeln!(out, "{work:11.6}{span:12.6}{parallelism:13.2}  {}", printable(tag))?;
        }
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        let Prediction { figures, spawns, threads, processes, .. } = self;
        let doubt = self.doubt.as_ref().map(|why| {
            format!(
                "noise may have lowered the parallelism and the speed-ups, because {}",
                printable(why)
            )
        });
        let notes = [
            (
                *spawns == 0,
                "no spawn was measured; build every file that spawns with the flag".into(),
            ),
            (
                figures.work < TRUSTED_GRAIN * *spawns as f64,
                "the tasks are so short that measuring them adds to the work; spawn larger ones"
                    .into(),
            ),
            (
                *threads > 1,
                format!("{threads} threads spawned, and are taken to have run side by side"),
            ),
            (*processes > 1, format!("of {processes} measured processes, this had the most work")),
            (
                self.parts.len() > MOST_ROWS,
                "there are more tags; set CILKSCALE_OUT to get all".into(),
            ),
        ];
        doubt.into_iter().chain(notes.into_iter().filter(|it| it.0).map(|it| it.1)).collect()
    }
}

/// The start of that line, if the source is still there.
fn quote(file: &str, line: usize) -> String {
    let text = Path::new(file).is_file().then(|| fs::read(file).ok()).flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let words = text.lines().nth(line.wrapping_sub(1)).unwrap_or_default().split_whitespace();
    let words = Vec::from_iter(words).join(" ");
    if words.is_empty() { words } else { format!(": {words:.60}") }
}
