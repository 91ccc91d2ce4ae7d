//! How `caracal scale --predict` runs a measured program, and when it trusts the figures.

use super::BUSY;
use super::work_span::with_corners;
use crate::checks::shell::Output;
use crate::checks::support::checks;

#[track_caller]
fn parallelism_is_near(rows: &Output, expected: f64) {
    let found: f64 = rows.find(r"^(?:[^,\n]*,){3}([^,]*).*\z").text().parse().unwrap();
    rows.check(
        0.9 * expected < found && found < 1.1 * expected,
        format!("it is not near {expected}"),
    );
}

fn figures(work: &str, span: &str, parallelism: &str) -> String {
    format!("work{work:>26} s\nspan{span:>26} s\nparallelism           {parallelism}\n")
}

fn blocked_time_counts_and_other_load_does_not() {
    let sh = with_corners().with_first_processor();
    parallelism_is_near(&sh.run("./corners blocks"), 8.0);
    let measure = "caracal scale --predict --repeat 5 ./real sixteen";
    sh.run(format!("{BUSY} CILKSCALE_OUT=real.csv taskset -c $first {measure}"));
    parallelism_is_near(&sh.read("real.csv"), 16.0);
}

fn repeats_remove_a_delay_that_moves_as_long_as_the_tasks_are_the_same() {
    let counted = "echo run >>runs; n=$(wc -l <runs); WHICH=$n COUNT=$(($1)) ./corners interrupted";
    let sh = with_corners().export("counted", counted);
    sh.run(r#"caracal scale --predict --repeat 1 sh -c "$counted" - 20"#)
        .says(figures("0.028000", "0.009000", "at least 3.11"))
        .says("not settled in 1 run;");
    sh.run(r#"rm runs; caracal scale --predict sh -c "$counted" - 20"#)
        .says(figures("0.020000", "0.001000", "20.00"))
        .never_says("note:");
    sh.read("runs").has_lines(5);
    sh.run(r#"caracal scale --predict sh -c "$counted" - 'n * 7'"#)
        .says("parallelism           at least")
        .says("some of the run was timed only once");
}

fn the_loaders_work_is_not_in_every_run() {
    let sh = with_corners();
    sh.run(r#"caracal scale --predict --repeat 2 sh -c 'echo "bound: $LD_BIND_NOW" >>log; ./corners exits'"#);
    sh.read("log").says_only("bound: \nbound: 1");
}

fn a_program_that_is_slow_or_cannot_be_repeated_gets_a_lower_bound() {
    let sh = with_corners();
    sh.run("caracal scale --predict ./corners blocks")
        .says("parallelism           at least 8.00")
        .says("not settled in 1 run;");
    sh.run("caracal scale --predict sh -c 'mkdir once && ./corners sixteen'")
        .says("parallelism           at least 16.00")
        .says("a later run failed");
    sh.run("caracal scale --predict sh -c 'mkdir warm && t=9 || t=1; echo $t | ./corners reads'")
        .says("work                  0.036000 s")
        .says("its runs do different amounts of work");
}

fn every_run_gets_the_input() {
    let sh = with_corners();
    sh.write("input", "3\n");
    for source in ["<input", "< <(cat input)", "< <(yes 3)"] {
        sh.run(format!("caracal scale --predict ./corners reads {source}"))
            .says(figures("0.012000", "0.003000", "4.00"));
    }
}

fn a_script_may_run_several_programs() {
    let sh = with_corners();
    sh.run("caracal scale --predict sh -c 'echo 2 | ./corners reads; echo 3 | ./corners reads'")
        .says("work                  0.012000 s");
    sh.run("caracal scale --predict sh -c './corners tags; ./corners threads'")
        .says("parallelism           at least 9.00")
        .says("note: 2 threads spawned")
        .says("note: of 2 measured processes");
}

fn one_run_is_measured_and_those_that_are_timed_run_as_usual() {
    let sh = with_corners();
    let options = "--predict --repeat 1 -j 2 --rounds 1 --svg plot.svg";
    sh.run(format!("caracal scale {options} sh -c './real exits >>log # <&>'"))
        .says("speed-up  efficiency");
    sh.read("log").has_lines(2);
    sh.read("plot.svg")
        .says(">at most: the parallelism is 1.0 or more</text>")
        .says(">256</text>")
        .says("# &lt;&amp;&gt;</text>");
}

checks! {
    "command/predict":
    blocked_time_counts_and_other_load_does_not,
    repeats_remove_a_delay_that_moves_as_long_as_the_tasks_are_the_same,
    the_loaders_work_is_not_in_every_run,
    a_program_that_is_slow_or_cannot_be_repeated_gets_a_lower_bound,
    every_run_gets_the_input,
    a_script_may_run_several_programs,
    one_run_is_measured_and_those_that_are_timed_run_as_usual,
}
