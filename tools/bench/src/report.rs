//! The results as tables, as JSON and as a chart.

use caracal_timing::chart::{self, Bar};
use caracal_timing::{Summary, geometric_mean};
use serde_json::{Value, json};

use crate::plan::NO_SLOWER;
use crate::row::{Contender, Metric, Outcome, Sample, Section, Setup, Target, Timing, Verdict};

const COLUMNS: [&str; 13] = [
    "Case",
    "Workers",
    "Ours",
    "Against",
    "Ratio",
    "Spread",
    "Target",
    "Met",
    "Our cost",
    "Their cost",
    "Per",
    "CPU, ours / theirs",
    "Peak MiB",
];

pub struct Report {
    /// The machine, the runtimes and the effort, in a sentence or two.
    pub method: String,
    /// In order of section.
    pub outcomes: Vec<Outcome>,
}

impl Report {
    pub fn tables(&self, markdown: bool) -> String {
        let mut text = format!(
            "{}\nA ratio is their cost over ours, the median of the rounds; \
             the spread is their middle half.\n",
            self.method
        );
        for outcomes in (self.outcomes).chunk_by(|a, b| a.row.section == b.row.section) {
            let section = outcomes[0].row.section;
            let mark = if markdown { "### " } else { "" };
            let rows = Vec::from_iter(outcomes.iter().map(cells));
            text += &format!("\n{mark}{}\n\n", section.words().1);
            text += &table(rows, markdown);
            if let Some((least, mean)) = section.least_mean().zip(self.mean(section)) {
                let verdict = if mean > least { "met" } else { "MISSED" };
                text +=
                    &format!("\nGeometric mean: {mean:.3} (target above {least:.2}: {verdict})\n");
            }
        }
        let verdicts = Vec::from_iter(self.outcomes.iter().filter_map(Outcome::verdict));
        let count = |verdict| verdicts.iter().filter(|&&other| other == verdict).count();
        text + &format!(
            "\nTargets: {} met, {} missed within the spread (close), {} missed.\n",
            count(Verdict::Met),
            count(Verdict::Close),
            count(Verdict::Missed)
        )
    }

    pub fn json(&self) -> Value {
        let side = |setup: Setup, samples: &[Sample]| {
            json!({
                "contender": setup.contender.name(),
                "command": setup.workload.command,
                "time": Metric::Time.of(samples),
                "latency": Metric::Latency.of(samples),
                "cpu": Metric::Cpu.of(samples),
                "memory": Metric::Memory.of(samples),
            })
        };
        let row = |outcome: &Outcome| {
            let (row, ratio) = (outcome.row, outcome.ratio());
            json!({
                           "name": row.name(),
                           "title": row.ours.workload.title,
                           "per": row.ours.workload.item,
                           "workers": row.ours.workers,
                           "metric": row.metric.name(),
                           "ratio": ratio.map(|r| json!({"median": r.median, "low": r.low, "high": r.high})),
                           "target": match row.target {
                               Target::None => Value::Null,
                               Target::Ratio(least) => json!({"least_ratio": least}),
                               Target::Seconds(most) => json!({"most_seconds": most}),
            Target::Bytes(times, more) => json!({"most_times": times, "more_bytes": more}),
                           },
                           "met": outcome.verdict().map(|verdict| verdict == Verdict::Met),
                           "ours": side(row.ours, &outcome.ours),
                           "baseline": side(row.baseline, &outcome.baseline),
                       })
        };
        json!({
            "method": self.method,
            "kernel_geometric_mean": self.mean(Section::Kernels),
            "rows": Vec::from_iter(self.outcomes.iter().map(row)),
        })
    }

    /// Every two-worker row of the applications, the kernels and the overheads, wins and losses alike,
    /// and the recompiled rows that have targets. Then the worst loss of each case among the other rows,
    /// where a loss is a whole spread below level.
    pub fn chart(&self) -> String {
        let (mut bars, mut losses) = (vec![], Vec::<(_, Bar)>::new());
        for (outcome, ratio) in self.outcomes.iter().filter_map(|it| Some((it, it.ratio()?))) {
            let (row, title) = (outcome.row, title(outcome));
            let note = match (row.section, row.ours.contender, row.target) {
                (Section::Growth | Section::Gain | Section::Compiling, ..) => continue,
                _ if row.ours.workers != 2 => None,
                (Section::Overheads | Section::Kernels, ..) => Some(""),
                (Section::Applications, ..) => Some("From source: "),
                (Section::Recompiled, Contender::Header, Target::Ratio(_)) => Some("Recompiled: "),
                _ => None,
            };
            if let Some(note) = note {
                bars.push(Bar { label: format!("{note}{title}"), ratio });
            } else if ratio.high < NO_SLOWER && row.baseline.contender != Contender::Header {
                let label = match row.baseline.contender {
                    _ if row.section == Section::Recompiled => format!("Recompiled: {title}"),
                    Contender::Reference => title.clone(),
                    other => format!("{title}, against {}", other.name()),
                };
                let label = match row.ours.workers {
                    2 => label,
                    workers => format!("{label}, on {workers}"),
                };
                losses.push((title, Bar { label, ratio }));
            }
        }
        losses.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.ratio.median.total_cmp(&b.1.ratio.median)));
        losses.dedup_by(|a, b| a.0 == b.0);
        bars.extend(losses.into_iter().map(|it| it.1));
        chart::ratios("OpenCilk's cost, or the named rival's, over Caracal's, on 2 workers", &bars)
    }

    fn mean(&self, section: Section) -> Option<f64> {
        let outcomes = (self.outcomes.iter()).filter(|o| o.row.section == section);
        let ratios = outcomes.filter_map(Outcome::ratio).map(|ratio| ratio.median);
        geometric_mean(&Vec::from_iter(ratios))
    }
}

fn title(outcome: &Outcome) -> String {
    let note = match outcome.row.metric {
        Metric::Time => "",
        Metric::Latency => ": latency",
        Metric::Cpu => ": CPU time",
        Metric::Memory => ": memory",
    };
    format!("{}{note}", outcome.row.ours.workload.title)
}

fn cells(outcome: &Outcome) -> [String; COLUMNS.len()] {
    let (row, ratio) = (outcome.row, outcome.ratio());
    let both =
        |metric: Metric| [&outcome.ours, &outcome.baseline].map(|s| metric.summary(s).median);
    let mib = |bytes: f64| digits(bytes / f64::from(1 << 20));
    let ([ours, theirs], per) = match row.metric {
        Metric::Memory => (both(row.metric).map(|bytes| mib(bytes) + " MiB"), "process"),
        _ => (both(row.metric).map(time), row.ours.workload.item),
    };
    let spread = |Summary { low, high, .. }| format!("{}–{}", digits(low), digits(high));
    [
        title(outcome),
        row.ours.workers.to_string(),
        row.ours.contender.name().into(),
        match row.section {
            Section::Growth => "a tenth".into(),
            _ => row.baseline.contender.name().into(),
        },
        ratio.map(|ratio| digits(ratio.median)).unwrap_or_default(),
        ratio.map(spread).unwrap_or_default(),
        match row.target {
            Target::None => String::new(),
            Target::Ratio(least) => format!("≥ {}", digits(least)),
            Target::Seconds(most) => format!("≤ {}", time(most)),
            Target::Bytes(times, more) => format!("≤ {times}× + {} MB", more / 1e6),
        },
        String::from(outcome.verdict().map_or("", |verdict| match verdict {
            Verdict::Met => "yes",
            Verdict::Close => "close",
            Verdict::Missed => "NO",
        })),
        ours,
        theirs,
        per.into(),
        both(Metric::Cpu).map(time).join(" / "),
        match row.ours.workload.timing {
            // It would be this process's own size, which the kernel carries across exec.
            Timing::Given | Timing::Application | Timing::Compiling => String::new(),
            _ => both(Metric::Memory).map(mib).join(" / "),
        },
    ]
}

fn table(mut rows: Vec<[String; COLUMNS.len()]>, markdown: bool) -> String {
    rows.insert(0, COLUMNS.map(String::from));
    if markdown {
        rows.insert(1, COLUMNS.map(|_| "---".into()));
        let line = |row: &[String; COLUMNS.len()]| format!("| {} |\n", row.join(" | "));
        return rows.iter().map(line).collect();
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let line = |row: &[String; COLUMNS.len()]| {
        let pad = |(column, cell)| format!("{cell:0$}  ", width(column).unwrap_or(0));
        let padded: String = row.iter().enumerate().map(pad).collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}

/// About three significant digits.
fn digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let fitting = units.into_iter().find(|&(size, _)| seconds >= size);
    match fitting.unwrap_or((1e-9, "ns")) {
        _ if seconds == 0.0 => "0".into(),
        (size, unit) => format!("{} {unit}", digits(seconds / size)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::tests::outcome;

    fn report() -> Report {
        let mut outcomes = vec![
            outcome(Target::Ratio(0.98), &[8e-9], &[1e-9]),
            outcome(Target::Ratio(0.98), &[1.5e-3], &[3e-3]),
        ];
        outcomes[1].row.ours.workers = 2;
        let method = r#"A "quoted" \ path."#.into();
        Report { method, outcomes }
    }

    #[test]
    fn tables_give_the_figures_and_the_verdicts() {
        let text = report().tables(true);
        for expected in [
            "| 8.00 | 8.00–8.00 | ≥ 0.98 | yes | 1.00 ns | 8.00 ns | spawn | 2.00 ns / 16.0 ns |",
            "| 0.50 | 0.50–0.50 | ≥ 0.98 | NO | 3.00 ms | 1.50 ms |",
            "Geometric mean: 2.000 (target above 1.00: met)",
            "Targets: 1 met, 0 missed within the spread (close), 1 missed.",
        ] {
            assert!(text.contains(expected), "no {expected} in\n{text}");
        }
    }

    #[test]
    fn plain_columns_line_up() {
        let text = report().tables(false);
        let column = |word| {
            let before = text.lines().find_map(|line| line.split_once(word));
            before.unwrap().0.chars().count()
        };
        assert_eq!([column("yes"), column("NO")], [column("Met"); 2]);
    }

    #[test]
    fn json_keeps_text_and_samples() {
        let parsed: Value = serde_json::from_str(&report().json().to_string()).unwrap();
        assert_eq!(parsed["method"], report().method);
        assert_eq!(parsed["rows"][1]["ours"]["time"], json!([3e-3]));
        assert_eq!(parsed["rows"][1]["met"], false);
    }

    #[test]
    fn the_chart_shows_two_workers_even_when_they_lose() {
        let chart = report().chart();
        assert!(chart.contains(">0.50×<") && !chart.contains(">8.00×<"));
    }

    #[test]
    fn the_chart_shows_a_loss_on_one_worker() {
        let outcomes = vec![outcome(Target::None, &[0.7], &[1.0])];
        assert!(Report { method: String::new(), outcomes }.chart().contains(", on 1<"));
    }

    #[test]
    fn the_chart_has_the_worst_loss_to_any_rival() {
        let rivals = [(Contender::Tbb, 0.8), (Contender::Gomp, 0.7), (Contender::Rayon, 1.5)];
        let outcomes = rivals.map(|(rival, cost)| {
            let mut it = outcome(Target::None, &[cost], &[1.0]);
            (it.row.section, it.row.baseline.contender, it.row.ours.workers) =
                (Section::Loops, rival, 2);
            it
        });
        let chart = Report { method: String::new(), outcomes: outcomes.into() }.chart();
        assert!(chart.contains("against gomp") && chart.matches("against").count() == 1);
    }
}
