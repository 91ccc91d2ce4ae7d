//! What programs that are built to measure work and span report. They run on a clock of their own.

use crate::checks::shell::{Output, Shell};
use crate::checks::support::checks;

const HEADING: &str =
    "tag,work (seconds),span (seconds),parallelism,burdened_span (seconds),burdened_parallelism";

/// It has `clock.o`. With more workers, a program would say that it uses only one.
fn shell() -> Shell {
    let sh = Shell::with("work_span").export("CILK_NWORKERS", "1");
    sh.run("gcc $warnings -c clock.c");
    sh
}

fn with_headers(sh: &Shell, line: &str) {
    sh.recompiled(format!(r#"{line} $warnings -Wl,-rpath,"$lib""#));
}

/// It has `corners`, and `real`, which is the same program on the real clock.
pub fn with_corners() -> Shell {
    let sh = shell();
    sh.run(r#"gcc -O1 -DCARACAL_CILKSCALE -c corners.c $warnings -I"$root/include""#);
    with_headers(&sh, "gcc corners.o clock.o -o corners");
    with_headers(&sh, "gcc corners.o -DREAL clock.c -o real");
    sh
}

/// The tag, work and span of each row, on one line.
#[track_caller]
fn first_fields(output: &Output) -> Output {
    let rows =
        output.text().lines().skip(1).map(|row| Vec::from_iter(row.split(',').take(3)).join(","));
    Output::new("the first fields", &Vec::from_iter(rows).join(" "))
}

/// The line of `source` that has the comment `mark` must have this share of the span.
#[track_caller]
fn site(sh: &Shell, prediction: &Output, share: &str, kind: &str, source: &str, mark: &str) {
    let line = sh.read(source).text().lines().position(|it| it.contains(mark)).unwrap() + 1;
    prediction.find(format!("^ *{share}% .* the {kind} {source}:{line}: "));
}

/// `a.out` must measure what `parts.h` lists. Returns what `--predict` prints.
fn has_common_parts(sh: &Shell, source: &str, settings: &str) -> Output {
    let rows = sh.run(format!("{settings} ./a.out 2>/dev/null"));
    rows.line(1).says_only(HEADING);
    rows.says("\nchildren,0.013,0.008,1.625,0.008,1.625\ncontinuation,0.005,0.004,1.25,0.00400625,1.24805\n");
    first_fields(&rows)
        .says("loop,0.104,0.005 coarse_loop,0.064,0.016 tree,0.127,0.007 ,0.315,0.042");
    let prediction = sh.run(format!("{settings} caracal scale --predict ./a.out"));
    prediction
        .says("work                  0.315000 s\nspan                  0.042000 s\n")
        .says("span                  0.042000 s\nparallelism           7.50\n")
        .never_says("off the span")
        .never_says("note:");
    site(sh, &prediction, "19.0", "child of", source, "longest child");
    site(sh, &prediction, "11.9", "loop at", source, "uneven loop");
    site(sh, &prediction, "7.1", "continuation of", source, "longest continuation");
    prediction
}

fn with_the_c_header() {
    let sh = shell();
    for compiler in ["gcc -O2", "clang-16 -O0"] {
        with_headers(&sh, &format!("{compiler} -DCARACAL_CILKSCALE header.c clock.o"));
        has_common_parts(&sh, "header.c", "")
            .says("speed-up at most     2.0    4.0    7.5    7.5    7.5    7.5    7.5    7.5\n")
            .says("and at least         1.8    2.9    4.1    5.3    6.2    6.8    7.1    7.3\n")
            .says("   0.104000    0.005000        20.80  loop");
    }
    has_common_parts(&sh, "header.c", "CARACAL_SPAWN=eager CILK_NWORKERS=4");
    sh.run("caracal inspect a.out").says("Cilkscale");
}

fn with_the_cxx_header() {
    let sh = shell();
    for compiler in ["g++ -O0", "clang++-19 -O1"] {
        with_headers(&sh, &format!("{compiler} -std=c++17 -DCARACAL_CILKSCALE header.cpp clock.o"));
        let prediction = has_common_parts(&sh, "header.cpp", "");
        site(&sh, &prediction, "14.3", "invoke at", "header.cpp", "invoked tree");
        sh.run("./a.out throws")
            .says("\nthrows,0.009,0.008,")
            .says("\n0.054, 0.032, 1.6875, 0.032");
    }
}

fn with_keywords_in_c() {
    let sh = shell();
    let flags = "$warnings -fcilktool=cilkscale clock.o";
    sh.run(format!("caracal cc -O2 {flags} header.c"));
    has_common_parts(&sh, "header.c", "");
    sh.run(format!(
        "CARACAL_CLANG=clang-16 caracal cc -O0 {flags} keywords.c -fopencilk-enable-pedigrees"
    ));
    has_common_parts(&sh, "keywords.c", "");
}

fn with_keywords_in_cxx() {
    let sh = shell();
    sh.run("caracal c++ -O2 $warnings -fcilktool=cilkscale clock.o -x c++ keywords.c");
    has_common_parts(&sh, "keywords.c", "CILK_NWORKERS=1");
    sh.run("./a.out throws").says("\nthrows,0.018,0.016,");
}

fn the_benchmark_tool_gives_wall_clock_time() {
    let sh = shell();
    sh.run("caracal cc -fcilktool=cilkscale-benchmark keywords.c clock.o");
    sh.run("CILK_NWORKERS=1 FREE_SET_UP=1 ./a.out")
        .says("tag,time (seconds)\nchildren,0.013\ncontinuation,0.005\n");
}

fn a_file_needs_no_header_to_be_measured() {
    let sh = shell();
    sh.write("serial.c", "void spend(long); int main(void) { spend(7); return 0; }\n");
    sh.run("caracal cc -std=c89 -pedantic $warnings -fcilktool=cilkscale -static-libopencilk serial.c clock.o");
    sh.run("caracal scale --predict ./a.out")
        .says(" 100.0%   100.0%          1  serial code")
        .says("note: no spawn was measured");
}

fn without_the_flag_nothing_is_left_and_the_command_names_the_flag() {
    let sh = shell();
    with_headers(&sh, "gcc -O2 header.c clock.o");
    sh.run("nm a.out").never_says("measur");
    sh.ends(2, "caracal scale --predict ./a.out")
        .says("fcilktool=cilkscale`, or with the headers and -DCARACAL_CILKSCALE");
    sh.ends(2, "caracal cc -fcilktool=cilkscale-instructions clock.c")
        .says("use -fcilktool=cilkscale");
    sh.ends(2, "caracal cc -fcilktool=cilkscale -fcaracal-steps=opencilk clock.c")
        .says("leave -fcaracal-steps out");
    sh.ends(1, "caracal cc -DCARACAL_CILKSCALE -c header.c").says("use -fcilktool=cilkscale");
}

fn workers_threads_and_exits_are_measured() {
    let sh = with_corners();
    first_fields(&sh.run("./corners workers")).says_only(",2.048,0.001");
    first_fields(&sh.run("./corners threads")).says_only(",0.027,0.003");
    first_fields(&sh.run("./corners exits")).says_only(",0.006,0.006");
}

fn the_sites_shares_add_up() {
    let sh = with_corners();
    sh.run("CARACAL_WORK_SPAN=report.json ./corners random");
    sh.read("report.json")
        .holds(".spawns > 1000")
        .holds("([.sites[].span] | add) == .figures.span")
        .holds("([.sites[].work] | add) == .figures.work");
}

fn a_process_that_a_measured_one_starts_forks_or_becomes_has_its_own_file() {
    let sh = with_corners();
    sh.run("CILKSCALE_OUT=rows.csv ./corners family").says("caracal: another process has");
    sh.run("cut -d, -f1 rows.csv").says_only("tag\nbefore\nafter");
    sh.run("cut -d, -f1 rows.csv.* | sort").says_only("\n\nforked\ntag\ntag\ntag");
    sh.write("log.txt", "kept\n");
    sh.run("CILKSCALE_OUT=/dev/stdout ./corners exits >>log.txt");
    sh.read("log.txt").line(1).says_only("kept");

    // So has each trace of a script's programs, even if an earlier run has left the first.
    for _ in 0..2 {
        sh.run(
            "rm -f trace.json.*; caracal run --trace trace.json sh -c './real exits; ./real exits'",
        );
        sh.run("grep -l traceEvents trace.json*").has_lines(2);
    }
}

/// The child of a fork adds no row.
fn a_tag_stays_one_field_and_rows_keep_their_place_in_the_output() {
    let sh = with_corners();
    let figures = "0.001,0.001,1,0.001,1";
    let rows = format!("{HEADING}\n\"a,\"\"b\"\"\x1b\",{figures}\n,{figures}");
    sh.run("./corners tags").says_only(format!("first\n{rows}"));
    sh.write("out file.csv", "earlier\n");
    sh.run(r#"CILKSCALE_OUT=$' "out file.csv"\r' ./corners tags"#).never_says("tag");
    sh.read("out file.csv").says_only(&rows);
    sh.run("CILKSCALE_OUT=missing/out.csv ./corners tags")
        .says(r#"caracal: cannot write "missing/out.csv", which CILKSCALE_OUT names"#)
        .says(&rows);
    sh.run("caracal scale --predict ./corners tags").says(r#"  a,"b"\u{1b}"#);
}

fn it_says_why_it_has_one_worker() {
    with_corners()
        .run("CILK_NWORKERS=4 caracal run --stats ./corners workers")
        .says("caracal: this program is built to measure work and span, so it runs on one worker\n")
        .says("limited by having one worker: this program is built to measure")
        .never_says("CILK_NWORKERS");
}

checks! {
    "command/work_span":
    it_says_why_it_has_one_worker,
    with_the_c_header,
    with_the_cxx_header,
    with_keywords_in_c,
    with_keywords_in_cxx,
    the_benchmark_tool_gives_wall_clock_time,
    a_file_needs_no_header_to_be_measured,
    without_the_flag_nothing_is_left_and_the_command_names_the_flag,
    workers_threads_and_exits_are_measured,
    the_sites_shares_add_up,
    a_process_that_a_measured_one_starts_forks_or_becomes_has_its_own_file,
    a_tag_stays_one_field_and_rows_keep_their_place_in_the_output,
}
