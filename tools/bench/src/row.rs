//! The nouns of the benchmark. A *row* compares one *metric* of two *setups*, and a setup is a
//! *workload* run by a *contender* on some number of workers.

use caracal_timing::Summary;

/// A form of the programs, together with the runtime under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contender {
    /// The frozen lowering, on the reference runtime.
    Reference,
    /// The same binary, on Caracal.
    DropIn,
    /// Recompiled with `caracal/parallel.h`.
    Header,
    /// The same binary, with `CARACAL_SPAWN=eager`.
    HeaderEager,
    HeaderGcc,
    /// In C++, which has only fib and the lambdas.
    HeaderCxx,
    HeaderGxx,
    /// The same two binaries, running the lambdas' loops as ordinary ones.
    SerialCxx,
    SerialGxx,
    KeywordsCxx,
    /// Recompiled with Caracal's `libopencilk-abi.bc`.
    Bitcode,
    /// The same binary, with `CARACAL_SPAWN=eager`.
    BitcodeEager,
    /// Compiled from keywords by `caracal cc`.
    Keywords,
    /// The same, with `-fsanitize=cilk`.
    Checked,
    /// An application on the scheduler that it brings with it.
    Own,
    Serial,
    Tbb,
    /// LLVM's libomp.
    OpenMp,
    Gomp,
    Parlay,
    Rayon,
    Chili,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::DropIn => "drop-in",
            Self::Header => "header",
            Self::HeaderEager => "header-eager",
            Self::HeaderGcc => "header-gcc",
            Self::HeaderCxx => "header-clang++",
            Self::HeaderGxx => "header-g++",
            Self::SerialCxx => "serial-clang++",
            Self::SerialGxx => "serial-g++",
            Self::KeywordsCxx => "c++",
            Self::Gomp => "gomp",
            Self::Parlay => "parlay",
            Self::Bitcode => "bitcode",
            Self::BitcodeEager => "bitcode-eager",
            Self::Keywords => "cc",
            Self::Checked => "checked",
            Self::Own => "own",
            Self::Serial => "serial",
            Self::Tbb => "tbb",
            Self::OpenMp => "openmp",
            Self::Rayon => "rayon",
            Self::Chili => "chili",
        }
    }
}

/// How a workload is run and timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It repeats its step for this many times the usual period, and times itself.
    Steps(u32),
    /// It takes one step, and the whole process is timed.
    Process,
    /// It is a program that the user named, and the whole process is timed.
    Given,
    /// The same, but the user named its source, which each contender builds.
    Application,
    /// That build is what is timed.
    Compiling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    /// What the figures are per.
    pub item: &'static str,
    /// The `WORKLOAD` in `programs/` and its arguments.
    pub command: &'static str,
    /// The same for `--check`.
    pub tiny: &'static str,
    pub timing: Timing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub workload: Workload,
    pub contender: Contender,
    pub workers: u32,
}

/// One run. Times are seconds per item.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub mean: f64,
    /// Of the steps, where the program reports it.
    pub median: f64,
    pub cpu: f64,
    pub peak_bytes: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Time,
    Latency,
    Cpu,
    Memory,
}

impl Metric {
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Latency => "latency",
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }

    pub fn of(self, samples: &[Sample]) -> Vec<f64> {
        let pick = |sample: &Sample| match self {
            Self::Time => sample.mean,
            Self::Latency => sample.median,
            Self::Cpu => sample.cpu,
            Self::Memory => sample.peak_bytes,
        };
        samples.iter().map(pick).collect()
    }

    pub fn summary(self, samples: &[Sample]) -> Summary {
        Summary::of(self.of(samples)).expect("there is at least one round")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    None,
    /// The baseline's cost over ours is at least this.
    Ratio(f64),
    /// Our own figure is at most this many seconds.
    Seconds(f64),
    /// Our memory is at most this many times the baseline's, and this many bytes more.
    Bytes(f64, f64),
}

/// A table of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Applications,
    Elision,
    OwnScheduler,
    Compiling,
    CheckedTime,
    CheckedMemory,
    Kernels,
    Overheads,
    Stretches,
    Footprint,
    Growth,
    Recompiled,
    Gain,
    Peers,
    Loops,
    Hiding,
}

impl Section {
    /// The target for the geometric mean of its ratios.
    pub fn least_mean(self) -> Option<f64> {
        match self {
            Self::Applications => Some(1.15),
            Self::Elision => Some(1.0 / 1.05),
            Self::OwnScheduler | Self::Kernels => Some(1.0),
            Self::Compiling => Some(1.0 / 1.5),
            Self::CheckedTime => Some(1.0 / 8.0),
            _ => None,
        }
    }

    /// Its name and its heading.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Applications => {
                ("applications", "Applications, against OpenCilk's steps and runtime")
            }
            Self::Elision => ("elision", "Applications, against their serial elision"),
            Self::OwnScheduler => ("own", "Applications, against ParlayLib's scheduler"),
            Self::Compiling => {
                ("compiling", "Compiling applications, against clang on their elision")
            }
            Self::CheckedTime => ("races", "Applications checked for races, against a plain run"),
            Self::CheckedMemory => ("races-memory", "The memory of those runs"),
            Self::Overheads => ("overheads", "Unchanged binaries: the runtime's own costs"),
            Self::Stretches => {
                ("stretches", "Unchanged binaries: two tasks after a serial stretch")
            }
            Self::Kernels => ("kernels", "Unchanged binaries: kernels"),
            Self::Footprint => ("footprint", "Unchanged binaries: start-up, memory, idling"),
            Self::Growth => ("growth", "Unchanged binaries: one size against ten times it"),
            Self::Recompiled => ("recompiled", "Recompiled, against the reference"),
            Self::Gain => ("gain", "Recompiled, against unchanged binaries on Caracal"),
            Self::Peers => ("peers", "Recompiled, against other runtimes"),
            Self::Loops => ("loops", "Recompiled loops, against other runtimes"),
            Self::Hiding => ("hiding", "Hidden continuations, against eager spawns"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub section: Section,
    pub baseline: Setup,
    pub ours: Setup,
    pub metric: Metric,
    pub target: Target,
}

impl Row {
    /// What filters match, such as `kernels/fib/2w/drop-in:reference/time`.
    pub fn name(&self) -> String {
        format!(
            "{}/{}/{}w/{}:{}/{}",
            self.section.words().0,
            self.ours.workload.name,
            self.ours.workers,
            self.ours.contender.name(),
            self.baseline.contender.name(),
            self.metric.name()
        )
    }
}

/// A row with its samples, round by round.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub row: Row,
    pub baseline: Vec<Sample>,
    pub ours: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    /// The median misses the target, but the spread reaches it.
    Close,
    Missed,
}

impl Outcome {
    /// The baseline's cost over ours. `None` if either can be nothing at all.
    pub fn ratio(&self) -> Option<Summary> {
        let [baseline, ours] = [&self.baseline, &self.ours].map(|s| self.row.metric.of(s));
        let positive = baseline.iter().chain(&ours).all(|&cost| cost > 0.0);
        Summary::of_ratios(&baseline, &ours).filter(|_| positive)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let (met, close) = match self.row.target {
            Target::None => return None,
            Target::Ratio(least) => {
                let ratio = self.ratio()?;
                (ratio.median >= least, ratio.high >= least)
            }
            Target::Seconds(most) => {
                let ours = self.row.metric.summary(&self.ours);
                (ours.median <= most, ours.low <= most)
            }
            Target::Bytes(times, more) => {
                let [baseline, ours] =
                    [&self.baseline, &self.ours].map(|it| self.row.metric.summary(it));
                let most = times * baseline.median + more;
                (ours.median <= most, ours.low <= most)
            }
        };
        Some(match (met, close) {
            (true, _) => Verdict::Met,
            (false, true) => Verdict::Close,
            (false, false) => Verdict::Missed,
        })
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// The first row of the kernels, as if its rounds had taken these times.
    pub fn outcome(target: Target, baseline: &[f64], ours: &[f64]) -> Outcome {
        let sample = |&seconds: &f64| Sample {
            mean: seconds,
            median: seconds,
            cpu: 2.0 * seconds,
            peak_bytes: 3e6,
        };
        let mut rows = crate::plan::rows(&[], &[]).into_iter();
        let row = rows.find(|row| row.section == Section::Kernels).unwrap();
        Outcome {
            row: Row { target, ..row },
            baseline: baseline.iter().map(sample).collect(),
            ours: ours.iter().map(sample).collect(),
        }
    }

    #[test]
    fn a_ratio_is_judged_by_its_median_and_then_its_spread() {
        let verdict = |least| outcome(Target::Ratio(least), &[2.0, 4.0, 6.0], &[2.0; 3]).verdict();
        assert_eq!(verdict(2.0), Some(Verdict::Met));
        assert_eq!(verdict(2.4), Some(Verdict::Close));
        assert_eq!(verdict(2.6), Some(Verdict::Missed));
    }

    #[test]
    fn a_cost_of_nothing_has_a_verdict_but_no_ratio() {
        let idle = outcome(Target::Seconds(0.0), &[1.0], &[0.0]);
        assert_eq!((idle.ratio(), idle.verdict()), (None, Some(Verdict::Met)));
        let busy = outcome(Target::Seconds(0.0), &[1.0], &[1e-6]);
        assert_eq!(busy.verdict(), Some(Verdict::Missed));
    }
}
