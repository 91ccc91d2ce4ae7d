//! `caracal inspect --parallel`, on programs whose answers are known.

use super::only_for_x86_64;
use crate::checks::shell::{Output, Shell};
use crate::checks::support::checks;

const EITHER: &str = "(no|yes)";

fn shell() -> Shell {
    if !cfg!(target_arch = "x86_64") {
        Shell::new()
            .ends(2, r#"caracal inspect --parallel "$caracal""#)
            .says("reads x86-64 code only");
    }
    only_for_x86_64();
    Shell::with("command")
}

#[track_caller]
fn analyse(sh: &Shell, status: i32, file: &str) -> Output {
    sh.ends(status, format!("caracal inspect --parallel --json {file}"))
}

/// Each row has a function, and patterns for whether it saves, is parallel, can run on two threads
/// and repeats.
#[track_caller]
fn answers(report: &Output, rows: &str) {
    let found = report
        .jq(r#".[0].functions[] | [.name, .saves, .parallel, .two_threads, .repeats] | join(" ")"#);
    for row in rows.split('\n') {
        found.find(format!("^{}$", Vec::from_iter(row.split_whitespace()).join(" ")));
    }
}

#[track_caller]
fn warns_of(report: &Output, functions: &str) {
    report.jq(r#"[.[0].warnings[].function] | sort | join(" ")"#).says_only(functions);
}

/// Checks a build of `answers.c`. The patterns say whether a child and a continuation may seem to
/// repeat: recompiled code calls a child from two places, and its scope is a loop until optimised.
fn check_answers(sh: &Shell, file: &str, child: &str, continuation: &str) {
    let report = analyse(sh, 1, file);
    report.holds(".[0] | .spawns and (.threads | not)");
    let rows = format!(
        "main             callee no  no  no
         before           no     no  no  no
         spawner          itself no  yes no
         in_child         no     yes {child} {child}
         deep_in_child    no     yes {child} {child}
         in_continuation  no     yes {continuation} {continuation}
         if_even          no     yes {continuation} {continuation}
         between_syncs    no     no  {continuation} {continuation}
         in_spawned_loop  no     yes yes yes
         after            no     no  no  no
         in_serial_loop   no     no  no  yes
         first_caller     no     no  no  no
         from_two_callers no     no  no  yes
         recursive        no     no  no  yes
         in_a_case        no     no  no  yes"
    );
    answers(&report, &rows);
    warns_of(&report, "rand strtok");
    report.holds(
        r#".[0].warnings | all(.direct and .path[0] == "spawner")
           and any(.path[-3:] == ["in_child", "deep_in_child", "rand"])
           and any(.origin == "continuation" and .path[1:] == ["in_continuation", "strtok"])"#,
    );
    sh.run(format!("strip {file}"));
    warns_of(analyse(sh, 1, file).says("functions without a symbol"), "rand strtok");
}

/// Names a program after how it was built, so that a failure says.
fn named(build: &str) -> String {
    format!("by-{}", build.replace(' ', ""))
}

fn unchanged_binaries() {
    let sh = shell();
    for (release, options) in [
        (20, "-O2"),
        (21, "-O2"),
        (30, "-O0"),
        (30, "-O3 -fno-pic -no-pie"),
        (21, "-O1 -fno-plt -fuse-ld=lld"),
    ] {
        let file = named(&format!("{release}{options}"));
        sh.lowered(release, &format!("{options} answers.c -o {file}"));
        check_answers(&sh, &file, "no", "no");
    }
}

fn programs_with_the_c_header() {
    let sh = shell();
    for compiler in
        ["gcc -O2 -fcf-protection", "gcc -O0", "clang-19 -O2 -fno-pic -no-pie", "clang-16 -O0"]
    {
        let file = named(compiler);
        sh.recompiled(format!("{compiler} $warnings answers.c -o {file}"));
        check_answers(&sh, &file, "yes", EITHER);
    }
}

fn programs_with_keywords() {
    let sh = shell();
    for (clang, options) in [(19, "-O2"), (16, "-O0"), (16, "-O2 -fexceptions")] {
        let file = named(&format!("{clang}{options}"));
        sh.run(format!("CARACAL_CLANG=clang-{clang} caracal cc {options} answers.c -o {file}"));
        check_answers(&sh, &file, EITHER, EITHER);
    }
}

fn code_after_a_scope_is_serial() {
    let sh = shell();
    sh.write(
        "after.c",
        "#include <caracal/parallel.h>
         #include <stdlib.h>
         CARACAL_TASK(child) {}
         int main(void) { CARACAL_SCOPE { CARACAL_SPAWN(child); } return rand(); }",
    );
    for compiler in ["gcc", "clang-16"] {
        sh.recompiled(format!("{compiler} after.c"));
        sh.run("caracal inspect --parallel a.out");
    }
}

fn anything_that_a_library_exports_may_be_called_again() {
    let sh = shell();
    sh.lowered(30, "answers.c -shared -fPIC -o library.so");
    let report = analyse(&sh, 1, "library.so");
    warns_of(&report, "rand strtok");
    answers(&report, "before no no no yes");
}

fn a_static_programs_libc_is_read_if_it_has_symbols() {
    let sh = shell();
    sh.lowered(21, "answers.c -static -o static");
    analyse(&sh, 1, "static")
        .holds(r#"[.[0].warnings[] | select(.direct).function] | sort == ["rand", "strtok"]"#);
    sh.run("strip static");
    analyse(&sh, 0, "static").holds(r#".[0].unseen[0].reason == "no-symbols""#);
}

fn scopes_of_the_cxx_header_have_the_users_names() {
    let sh = shell();
    for compiler in ["g++", "clang-16 --driver-mode=g++"] {
        sh.recompiled(format!("{compiler} -std=c++17 -O2 $warnings scopes.cpp"));
        let report = analyse(&sh, 1, "a.out");
        warns_of(&report, "rand");
        answers(&report, r"game::retried\(\) no no no yes");
        sh.ends(1, "caracal inspect --parallel a.out")
            .says("warning: rand is reached from parallel code")
            .says("spawn: ")
            .says("in main -> game::roll(int) -> rand")
            .says("scope in main")
            .never_says("caracal::");
    }
}

fn loops_of_the_cxx_header_have_the_users_names() {
    let sh = shell();
    sh.write(
        "loop.cpp",
        "#include <caracal/parallel.hpp>
         volatile int sink;
         int main() { caracal::parallel_for(0, sink, [](int i) { sink = i; }); }",
    );
    sh.recompiled("g++ -std=c++17 -O1 loop.cpp");
    sh.run("caracal inspect --parallel a.out")
        .says("\nno warning: ")
        .says("yes      parallel_for in main");
}

/// Builds `unseen.cpp` with these flags.
fn unseen(flags: &str) -> Shell {
    let sh = shell();
    sh.run("gcc -shared -x c - -o libother.so <<<'int from_a_library(int i) { return i; }'");
    sh.run(format!("caracal c++ $warnings unseen.cpp -L. -lother {flags}"));
    sh
}

fn warnings_lead_and_the_users_parallel_functions_come_next() {
    let sh = unseen("-O0 -DSERIAL='std::rand()' -D'CALL(i)=std::rand() + i'");
    let report = sh.ends(1, "caracal inspect --parallel a.out");
    report.never_says("not seen").never_says("  std::").never_says("frame_dummy");
    let play = "game::play(std::vector<int, std::allocator<int> >&)";
    report.line(2).says("warning: rand is reached");
    report
        .line(3)
        .says_only(format!("  loop: {play} -> cilk_for in {play} -> game::roll(int) -> rand"));
    let sixth_and_seventh = report.find(r"\A(?:.*\n){5}(.*\n.*)");
    sixth_and_seventh.says("yes      cilk_for in game::play").says("yes      game::roll(int)");
}

fn a_serial_call_gets_no_warning() {
    let sh = unseen(r#"-O2 -DSERIAL='std::rand()' -D'CALL(i)=std::atoi("1") + i'"#);
    sh.run("caracal inspect --parallel a.out").says("\nno warning: ");
}

fn calls_that_cannot_be_followed_are_listed() {
    let sh = unseen("-O2 -DSERIAL=0 -D'CALL(i)=i ? from_a_library(i) : pointer(i)'");
    sh.run("caracal inspect --parallel a.out")
        .says("\nincomplete: ")
        .says("inspect those\n  from_a_library\n");
    analyse(&sh, 0, "a.out").holds(
        r#".[0].unseen == [{reason: "library", functions: ["from_a_library"]},
                           {reason: "pointer", functions: ["game::roll(int)"]}]"#,
    );
}

fn posix_threads_are_parallel() {
    let sh = shell();
    for options in ["-O2", "-O0 -fno-pie -no-pie"] {
        let file = named(options);
        sh.run(format!("gcc {options} $warnings threads.c -o {file}"));
        let report = analyse(&sh, 1, &file);
        report.holds(".[0] | .threads and (.spawns | not)");
        answers(
            &report,
            "serial      no no    no    no
             lone_thread no yes   no    no
             pool_thread no yes   yes   yes
             by_pointer  no maybe maybe maybe",
        );
        report.holds(
            r#".[0].warnings | map([.direct, .origin, .path]) == [
               [true, "thread", ["main", "pool_thread", "rand"]],
               [false, "thread", ["main", "pool_thread", "(indirect call)", "by_pointer", "drand48"]]]"#,
        );
        report.says("are assumed to reach every function whose address is taken");
    }
    sh.run("gcc -DSERIAL threads.c; caracal inspect --parallel a.out")
        .says("uses neither spawns nor threads");
}

fn cxx_threads_and_openmp_are_parallel() {
    let sh = shell();
    for compiler in ["g++ -DSTD_THREAD", "g++ -DOPENMP", "clang-16 -DOPENMP"] {
        let file = named(compiler);
        sh.run(format!("{compiler} -O2 -fopenmp $warnings other_threads.cpp -lstdc++ -o {file}"));
        warns_of(analyse(&sh, 1, &file).holds(".[0].threads"), "rand");
    }
}

checks! {
    "command/parallel":
    unchanged_binaries,
    programs_with_the_c_header,
    programs_with_keywords,
    code_after_a_scope_is_serial,
    anything_that_a_library_exports_may_be_called_again,
    a_static_programs_libc_is_read_if_it_has_symbols,
    scopes_of_the_cxx_header_have_the_users_names,
    loops_of_the_cxx_header_have_the_users_names,
    warnings_lead_and_the_users_parallel_functions_come_next,
    a_serial_call_gets_no_warning,
    calls_that_cannot_be_followed_are_listed,
    posix_threads_are_parallel,
    cxx_threads_and_openmp_are_parallel,
}
