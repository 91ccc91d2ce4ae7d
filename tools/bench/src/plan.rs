//! Every row of the benchmark, with its target.

use crate::row::Contender::{self, *};
use crate::row::Metric::{self, *};
use crate::row::Section::{self, *};
use crate::row::Target::{self, Ratio, Seconds};
use crate::row::{Row, Setup, Timing, Workload};
use crate::workloads::*;

/// With 2% for noise.
pub const NO_SLOWER: f64 = 0.98;
const LEVEL: Target = Ratio(NO_SLOWER);
/// "Within 1.2 times".
const NEAR: Target = Ratio(1.0 / 1.2);

const COMPARED: [Workload; 6] = [FIB, QUEENS, TREE, SUM_15, SUM_20, SUM_25];
const OTHER_KERNELS: [Workload; 4] = [SORT, MATMUL, STENCIL, BFS];

/// `given` are the programs that the user named, and `sources` the applications.
pub fn rows(given: &[Workload], sources: &[Workload]) -> Vec<Row> {
    let mut plan = Plan(Vec::new());
    sources.iter().for_each(|&it| plan.application(it));
    plan.overheads();
    plan.stretches();
    plan.kernels(given);
    plan.loops();
    plan.footprint();
    plan.growth();
    plan.recompiled_reducers();
    plan.hiding();
    plan.0
}

struct Plan(Vec<Row>);

impl Plan {
    fn add(
        &mut self,
        section: Section,
        (workload, workers): (Workload, u32),
        [ours, baseline]: [Contender; 2],
        metric: Metric,
        target: Target,
    ) -> &mut Row {
        let [ours, baseline] =
            [ours, baseline].map(|contender| Setup { workload, contender, workers });
        self.0.push(Row { section, baseline, ours, metric, target });
        self.0.last_mut().expect("one was just added")
    }

    fn application(&mut self, workload: Workload) {
        self.add(Elision, (workload, 1), [Keywords, Serial], Time, Target::None);
        for case in [(workload, 1), (workload, 2)] {
            self.add(Applications, case, [Keywords, Reference], Time, LEVEL);
        }
        if workload.command.contains(crate::application::PARLAY) {
            self.add(OwnScheduler, (workload, 2), [Keywords, Own], Time, Target::None);
        }
        self.add(CheckedTime, (workload, 1), [Checked, Keywords], Time, Target::None);
        self.add(
            CheckedMemory,
            (workload, 1),
            [Checked, Keywords],
            Memory,
            Target::Bytes(6.0, 20e6),
        );
        let build = Workload { timing: Timing::Compiling, ..workload };
        self.add(Compiling, (build, 1), [Keywords, Serial], Time, Target::None);
    }

    fn stretches(&mut self) {
        for workload in stretches() {
            self.add(Stretches, (workload, 2), [DropIn, Reference], Time, LEVEL);
        }
    }

    fn overheads(&mut self) {
        for (case, metric, least) in [
            ((EMPTY, 1), Time, 20.0),
            ((EMPTY, 2), Time, 6.0),
            ((BACK_TO_BACK, 2), Time, 1.15),
            ((BACK_TO_BACK, 8), Time, 4.0),
            ((TINY_REGIONS, 2), Latency, 2.0),
            ((TINY_REGIONS, 2), Cpu, 2.0),
            ((SPACED_LOOPS, 2), Latency, 1.0),
            ((SPAWN_LOOP, 2), Time, 1.1),
            ((SPAWN_LOOP, 8), Time, 1.4),
            ((UPDATES_16, 2), Time, 1.6),
            ((UPDATES_1024, 2), Time, 1.4),
            ((VIEWS, 2), Time, 8.0),
            ((LOCALS, 2), Time, 1.5),
            ((SLEEPER, 2), Cpu, 12.0),
            ((SLEEPER, 8), Cpu, 25.0),
        ] {
            self.add(Overheads, case, [DropIn, Reference], metric, Ratio(least));
        }
    }

    fn kernels(&mut self, given: &[Workload]) {
        for case in given.iter().flat_map(|&program| [(program, 1), (program, 2)]) {
            self.add(Kernels, case, [DropIn, Reference], Time, LEVEL);
        }
        for kernel in COMPARED.into_iter().chain(OTHER_KERNELS) {
            for case in [(kernel, 1), (kernel, 2)] {
                self.add(Kernels, case, [DropIn, Reference], Time, LEVEL);
                for ours in [Header, Bitcode, Keywords] {
                    self.add(Gain, case, [ours, DropIn], Time, LEVEL);
                }
                if kernel == FIB {
                    self.recompiled_fib(case);
                } else {
                    self.add(Recompiled, case, [Header, Reference], Time, Target::None);
                }
                if COMPARED.contains(&kernel) {
                    self.peers(case);
                }
            }
        }
    }

    fn recompiled_fib(&mut self, case: (Workload, u32)) {
        for (ours, least) in [
            (Header, 3.0),
            (Keywords, 3.0),
            (HeaderGcc, 3.0),
            (HeaderCxx, 3.0),
            (HeaderGxx, 3.0),
            (KeywordsCxx, 3.0),
            (Bitcode, 1.8),
            (HeaderEager, 1.15),
            (BitcodeEager, 1.15),
        ] {
            self.add(Recompiled, case, [ours, Reference], Time, Ratio(least));
        }
    }

    fn peers(&mut self, case: (Workload, u32)) {
        self.add(Peers, case, [Header, Serial], Time, Target::None);
        let target = if case.0 == FIB { Ratio(1.0) } else { LEVEL };
        for peer in [Tbb, OpenMp, Rayon, Chili] {
            self.add(Peers, case, [Header, peer], Time, target);
        }
        if case.0 == FIB {
            for ours in [HeaderGcc, HeaderCxx, HeaderGxx, Keywords, KeywordsCxx] {
                self.add(Peers, case, [ours, Chili], Time, target);
            }
            self.add(Peers, case, [Keywords, Header], Time, LEVEL);
        }
    }

    fn loops(&mut self) {
        for workload in loops() {
            for ours in [Header, Keywords] {
                self.add(Loops, (workload, 2), [ours, Serial], Time, Ratio(0.95));
                for peer in [Tbb, OpenMp, Gomp, Rayon, Parlay] {
                    self.add(Loops, (workload, 2), [ours, peer], Time, Ratio(0.97));
                }
            }
            self.add(Loops, (workload, 2), [HeaderGcc, Gomp], Time, Ratio(0.97));
        }
        for ours in [Header, Keywords] {
            self.add(Loops, (NEST, 2), [ours, Serial], Time, Ratio(0.95));
        }
        for ours in [Header, Keywords] {
            self.add(Loops, (NEST, 1), [ours, Serial], Time, Ratio(0.9));
        }
        for [workload, serial] in lambdas() {
            for sides in [[HeaderCxx, SerialCxx], [HeaderGxx, SerialGxx]] {
                let row = self.add(Loops, (workload, 1), sides, Time, Ratio(0.9));
                row.baseline.workload = serial;
            }
        }
        for workload in idioms() {
            self.add(Loops, (workload, 1), [Keywords, Serial], Time, Ratio(0.95));
            for peer in [Serial, Tbb, OpenMp, Gomp, Rayon, Parlay] {
                self.add(Loops, (workload, 2), [Keywords, peer], Time, Ratio(0.97));
            }
        }
        for workload in crowded() {
            self.add(Loops, (workload, 2), [Keywords, Serial], Time, Ratio(0.95));
        }
        for (workload, finest) in FINEST {
            for workers in [2, 16, 64] {
                let row = self.add(Hiding, (workload, workers), [Keywords; 2], Time, Ratio(0.95));
                row.baseline.workload.command = finest;
            }
        }
    }

    fn footprint(&mut self) {
        for (case, metric, target) in [
            ((START_UP, 2), Time, NEAR),
            ((START_UP, 8), Time, NEAR),
            ((START_UP, 2), Memory, NEAR),
            ((START_UP, 8), Memory, NEAR),
            ((FIB, 2), Memory, NEAR),
            ((TREE, 2), Memory, NEAR),
            ((SPAWN_LOOP, 8), Memory, NEAR),
            ((VIEWS, 2), Memory, NEAR),
            ((PICKUP, 2), Latency, Seconds(1e-3)),
            ((PARKED, 2), Time, Seconds(0.0)),
            ((PARKED, 8), Time, Seconds(0.0)),
        ] {
            self.add(Footprint, case, [DropIn, Reference], metric, target);
        }
    }

    /// These workloads keep no data, so the whole of their memory is held to the target.
    fn growth(&mut self) {
        for (workload, tenth) in TENTHS {
            for metric in [Time, Memory] {
                let row = self.add(Growth, (workload, 2), [DropIn, DropIn], metric, NEAR);
                row.baseline.workload.command = tenth;
            }
        }
    }

    fn recompiled_reducers(&mut self) {
        for workload in [UPDATES_1, UPDATES_16, UPDATES_1024] {
            for case in [(workload, 1), (workload, 2)] {
                for ours in [Header, Bitcode] {
                    self.add(Recompiled, case, [ours, Reference], Time, Ratio(3.0));
                }
            }
        }
    }

    fn hiding(&mut self) {
        for (workload, target) in
            [(TREE, Ratio(1.0 / 1.1)), (CLUMP, Target::None), (TRAP, Target::None)]
        {
            self.add(Hiding, (workload, 2), [Header, HeaderEager], Time, target);
        }
        for workload in [LONG_ITERATIONS, NESTED_LOOP, LIST] {
            for workers in [2, 16, 64] {
                self.add(Hiding, (workload, workers), [Header, HeaderEager], Time, Ratio(0.95));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn every_row_has_a_name_of_its_own() {
        let rows = super::rows(&[super::given(0, "a"), super::given(1, "a")], &[]);
        let names = BTreeSet::from_iter(rows.iter().map(|row| row.name()));
        assert_eq!(names.len(), rows.len());
    }
}
