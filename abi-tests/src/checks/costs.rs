//! Costs that can be counted on any machine. Times are the benchmark's business.

use super::support::{build, checks, command, run, skip, statistic};

fn regions_make_no_system_call_of_their_own() {
    let mut strace = command("strace");
    let calls =
        run(strace.arg(build("workload.c")).arg("many_regions").env("CILK_NWORKERS", "4")).stderr;
    // The caller's thread alone is traced. It starts up, and may wake a worker that has parked.
    assert!(calls.lines().count() < 1000, "{} calls for 100,000 regions", calls.lines().count());
}

/// Under strace a system call is far longer than any gap between two of these regions.
fn regions_that_follow_at_once_make_no_system_call_after_a_steal() {
    let mut strace = command("strace");
    strace.args(["-e", "rt_sigprocmask"]).arg(build("workload.c")).arg("stolen_regions");
    let calls = run(&mut strace).stderr.lines().count();
    assert!(calls < 300, "{calls} reads of the signal mask for 400 regions");
}

/// The instructions, and the atomic ones among them, that a scenario runs in those functions.
fn count(scenario: &str, workers: &str, functions: &[&str]) -> [f64; 2] {
    if !cfg!(target_arch = "x86_64") {
        skip("only for x86_64");
    }
    let mut valgrind = command("valgrind");
    valgrind.args(["--tool=callgrind", "--callgrind-out-file=/dev/null", "--collect-bus=yes"]);
    valgrind
        .arg("--fair-sched=yes")
        .args(functions.iter().map(|it| format!("--toggle-collect={it}")));
    let log =
        run(valgrind.arg(build("workload.c")).arg(scenario).env("CILK_NWORKERS", workers)).stderr;
    let counts = log.split_once("Collected :").unwrap_or_else(|| panic!("no counts in {log}")).1;
    let mut counts = counts.split_whitespace().map(|it| it.parse().unwrap());
    [(); 2].map(|()| counts.next().unwrap())
}

fn an_empty_region_takes_few_instructions_and_no_atomic_one() {
    let counts = count("many_regions", "1", &["__cilkrts_internal_*_cilkified_root"]);
    let [all, atomic] = counts.map(|it| it / 100_000.0);
    assert!((100.0..235.0).contains(&all) && atomic < 0.1, "{all} instructions, {atomic} atomic");
}

fn a_steal_and_its_join_take_few_instructions() {
    let counts = count("many_spawns", "2", &["*::steal::attempt*", "*::end::finish*"]);
    let [all, atomic] = counts.map(|it| it / 200.0);
    assert!((100.0..800.0).contains(&all) && atomic < 7.0, "{all} instructions, {atomic} atomic");
}

/// fib(n) has a span of about n spawns, and each step of 8 multiplies its work by 47.
fn steals_grow_with_workers_times_span_and_not_with_work() {
    for (workers, n) in [(2, 19), (2, 27), (2, 35), (8, 27), (8, 35)] {
        let mut fib = command(build("workload.c"));
        fib.arg("fib").env("N", n.to_string()).env("CILK_NWORKERS", workers.to_string());
        let steals = statistic(&run(fib.env("CARACAL_STATS", "1")).stderr, "steals");
        assert!(steals <= f64::from(4 * workers * n), "{steals} steals in fib({n}) on {workers}");
        assert!(steals > 0.0 || n < 35);
    }
}

checks! {
    "library/costs":
    regions_make_no_system_call_of_their_own,
    regions_that_follow_at_once_make_no_system_call_after_a_steal,
    an_empty_region_takes_few_instructions_and_no_atomic_one,
    a_steal_and_its_join_take_few_instructions,
    steals_grow_with_workers_times_span_and_not_with_work,
}
