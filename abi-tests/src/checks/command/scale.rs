//! `caracal scale`. Nothing here depends on how fast the machine is.

use super::BUSY;
use crate::checks::shell::Shell;
use crate::checks::support::checks;

/// The command has no `main` for Rust's tests to replace, so these files are compiled alone.
fn unit() {
    let sh = Shell::new();
    for (name, count) in [("cores", 1), ("load", 2)] {
        let source = format!(r#""$root/tools/command/src/scale/{name}.rs""#);
        sh.run(format!("rustc --edition 2024 -D warnings --test {source}; ./{name}"))
            .says(format!("{count} passed"));
    }
}

fn each_run_gets_its_workers_processors_and_runtime_and_rounds_alternate() {
    let note = r#"echo "$(./echo) $(nproc) ${LD_LIBRARY_PATH##*/}" >>log # <&>"#;
    let sh = Shell::with("command").export("note", note);
    sh.lowered(21, "echo.c -o echo");
    sh.run(r#"cp -a "$lib" other"#);
    sh.run(r#"caracal scale -j 2 --rounds 2 --reference other --svg plot.svg sh -c "$note""#)
        .says("[1/8] Caracal, 1 worker")
        .says("[5/8] reference, 2 workers")
        .says("reference/Caracal");
    let two = if sh.run("nproc").text() == "1" { 1 } else { 2 };
    let round = format!("1 1 lib\n1 1 other\n2 {two} lib\n2 {two} other");
    let back = Vec::from_iter(round.lines().rev()).join("\n");
    sh.read("log").says_only(format!("{round}\n{back}"));
    sh.read("plot.svg").says("&gt;&gt;log # &lt;&amp;&gt;</text>").says(">reference</text>");
}

/// With one round there is no median in between.
fn every_figure_follows_from_the_times() {
    let table = Shell::new().run(
        r#"cp -a "$lib" other; caracal scale -j 2 --rounds 1 --reference other/libopencilk.so.1 sh -c \
           'case $CILK_NWORKERS$LD_LIBRARY_PATH in 1*other) sleep .6;; 1*) sleep .4;; *) sleep .2;; esac'"#,
    );
    let rows = table.find(r"(?:^ +\d+ .*\n?)+");
    let numbers = |row: &str| -> Vec<f64> {
        row.replace('%', "").split_whitespace().map(|it| it.parse().unwrap_or(f64::NAN)).collect()
    };
    let rows = Vec::from_iter(rows.has_lines(2).text().lines().map(numbers));
    let near = |a: f64, b: f64| a < 1.02 * b + 0.01 && b < 1.02 * a + 0.01;
    let (ours_alone, theirs_alone) = (rows[0][1], rows[0][5]);
    table.check(ours_alone >= 0.4 && theirs_alone >= 0.6, "a time is shorter than its sleep");
    for (row, workers) in rows.iter().zip([1.0, 2.0]) {
        let (ours, theirs) = (row[1], row[5]);
        table
            .check(row[0] == workers, "the workers are wrong")
            .check(near(row[3], ours_alone / ours), "our speed-up is wrong")
            .check(near(row[4] / 100.0, row[3] / workers), "our efficiency is wrong")
            .check(near(row[7], theirs_alone / theirs), "the reference's speed-up is wrong")
            .check(near(row[9], theirs / ours), "the ratio is wrong");
    }
}

fn by_default_it_goes_as_far_as_the_mask_allows() {
    let sh = Shell::with("command").with_first_processor();
    sh.lowered(21, "echo.c -o echo");
    sh.run("taskset -c $first caracal scale ./echo").says("[3/3] Caracal, 1 worker");
}

fn other_load_is_reported() {
    let sh = Shell::new().with_first_processor();
    sh.run(format!("{BUSY} taskset -c $first caracal scale --rounds 1 sleep .5"))
        .says("caracal: other load took up to");
}

fn output_takes_neither_memory_nor_disk_and_a_failure_quotes_its_end() {
    let flood = "head -c 300M /dev/zero && yes | head -c 300M >&2 && echo last words >/dev/stderr";
    let output = Shell::new()
        .ends(2, format!("ulimit -f 1024 -d 65536; caracal scale sh -c '{flood}; exit 3'"));
    output.says("exit status: 3").says("y\nlast words");
    output.check(output.text().chars().count() < 17000, "it quoted too much");
}

/// It can still write during the next run.
fn a_child_that_a_run_leaves_behind_is_not_waited_for() {
    Shell::new().run(
        r#"mkfifo go wrote; caracal scale -j 1 --rounds 2 --timeout 60 sh -c 'if mkdir first
           then timeout 100 sh -c "read -r _ <go; echo late >&2; echo >wrote" &
           else echo >go; read -r _ <wrote; fi'"#,
    );
}

fn a_failure_stops_it_and_leaves_no_plot() {
    let sh = Shell::new();
    sh.decoy_in("original");
    sh.ends(2, "caracal scale --reference original --svg none.svg true")
        .says("reference, 1 worker: ended with exit status: 99");
    sh.lacks("none.svg");
    sh.ends(2, "caracal scale sh -c 'echo why >&2; exit 3'").says("why");
    sh.ends(2, "caracal scale --timeout 1 sleep 300").says("timed out");
}

fn a_bad_option_stops_it_before_any_run() {
    let sh = Shell::new();
    for (option, value) in
        [("--svg", "missing/plot.svg"), ("--reference", "missing"), ("--rounds", "0")]
    {
        sh.ends(2, format!("caracal scale {option} {value} touch ran")).says(value);
        sh.lacks("ran");
    }
}

checks! {
    "command/scale":
    unit,
    each_run_gets_its_workers_processors_and_runtime_and_rounds_alternate,
    every_figure_follows_from_the_times,
    by_default_it_goes_as_far_as_the_mask_allows,
    other_load_is_reported,
    output_takes_neither_memory_nor_disk_and_a_failure_quotes_its_end,
    a_child_that_a_run_leaves_behind_is_not_waited_for,
    a_failure_stops_it_and_leaves_no_plot,
    a_bad_option_stops_it_before_any_run,
}
