//! `caracal inspect`.

use std::fs;

use crate::checks::shell::{Output, Shell};
use crate::checks::support::checks;

/// Links the libraries that follow, and finds them beside the program.
const BESIDE: &str = r#"-Wl,--no-as-needed,-rpath,'$ORIGIN',-rpath-link,"$lib" -L."#;

#[track_caller]
fn inspect(sh: &Shell, status: i32, files: &str) -> Output {
    sh.ends(status, format!("caracal inspect --json {files}"))
}

#[track_caller]
fn features(sh: &Shell, release: u8, arguments: &str) {
    sh.lowered(release, &format!("--driver-mode=g++ features.cpp {arguments}"));
}

/// It has `plain`, a program that uses no feature.
fn with_plain() -> Shell {
    let sh = Shell::with("command");
    features(&sh, 21, "-fno-exceptions -no-pie -fno-pic -o plain");
    sh
}

/// Builds a program of a release that the library refuses.
#[track_caller]
fn refused(sh: &Shell, release: &str, arguments: &str) {
    sh.run(format!(
        r#"gcc -I"$root/abi-tests/support" "$root/abi-tests/cases/refusal/opencilk_{release}.c" \
           {arguments} -L"$lib" -lopencilk"#
    ));
}

fn a_plain_program_has_every_field() {
    let sh = with_plain();
    inspect(&sh, 0, "plain").holds(
        r#". == [{file: "plain", release: "2.1", compiler: null, runtime: "shared", uses: [],
                  cilk_libraries: [], runs_on_caracal: true, problems: []}]"#,
    );
    inspect(&sh, 3, r#"plain /bin/sh "$lib/libopencilk.so.1""#)
        .holds(r#"map(.runtime) == ["shared", "none", "is-caracal"]"#);
}

fn features_are_found_even_if_stripped() {
    let sh = Shell::with("command");
    let all = "-DREDUCERS -DPEDIGREES -DEXCEPTIONS -DTOOLS -lopencilk-pedigrees";
    features(&sh, 30, &format!("{all} -o everything"));
    sh.run("caracal inspect everything")
        .says("everything: runs on Caracal")
        .says("OpenCilk 3.0")
        .says("Cilksan, Cilkscale, exceptions, pedigrees, reducers");
    features(&sh, 30, "-fno-exceptions -DREDUCERS -s -o stripped");
    inspect(&sh, 0, "stripped").holds(r#".[0] | .release == "3.0" and .uses == ["reducers"]"#);
}

fn recompiled_code_is_known() {
    let sh = Shell::new();
    sh.recompiled(r#"gcc "$root/c-examples/fib.c""#);
    inspect(&sh, 0, "a.out").holds(r#".[0].release == "recompiled""#);
}

fn without_a_loop_only_the_compilers_signature_tells_2_1_from_3_0() {
    let sh = Shell::with("command");
    sh.lowered(21, "echo.c -o unsigned");
    sh.write("comment", "clang version 19.1.7 (https://example.org/OpenCilk/opencilk-project)\0");
    sh.run("objcopy --update-section .comment=comment unsigned signed");
    inspect(&sh, 0, "unsigned signed")
        .holds(r#"map(.release) == ["2.1-or-3.0", "3.0"]"#)
        .holds(r#".[1].compiler == "clang version 19.1.7""#);
}

fn the_library_refuses_what_it_says_will_be_refused() {
    let sh = Shell::with("command");
    refused(&sh, "4_0", "-o new");
    refused(&sh, "1", "-shared -fPIC -o libold.so");
    sh.run(format!("gcc interpreter.c -o host {BESIDE} -lold"));
    inspect(&sh, 1, "new libold.so host")
        .holds(
            r#"map(.release) == ["4.0", "1.x", null] and .[2].cilk_libraries[0].release == "1.x""#,
        )
        .holds(r#"all(.problems[0].remedy | test("rebuild it with OpenCilk"))"#);
    sh.ends(1, "caracal run ./host").says("libold.so was built by OpenCilk 1.x");
}

fn release_2_0_is_known() {
    let sh = Shell::with("command");
    features(&sh, 20, "-fno-exceptions -DREDUCERS -o early");
    inspect(&sh, 0, "early")
        .holds(r#".[0] | .release == "2.0" and .runs_on_caracal and .uses == ["reducers"]"#);
    // Every iteration throws, so the optimiser drops the calls that leave a frame.
    features(&sh, 20, "-DEXCEPTIONS -o throws");
    inspect(&sh, 0, "throws").holds(r#".[0].release == "2.0""#);
}

fn release_2_0_does_not_run_beside_a_later_layout() {
    let sh = Shell::with("command");
    sh.lowered(20, "echo.c -shared -fPIC -o lib20.so");
    sh.lowered(30, "echo.c -shared -fPIC -o lib30.so");
    sh.run(format!("gcc interpreter.c -o both {BESIDE} -l30 -l20"));
    sh.lowered(20, &format!("echo.c -o mixed {BESIDE} -l30"));
    sh.lowered(20, &format!("echo.c -o alike {BESIDE} -l20"));
    let report = inspect(&sh, 1, "both mixed alike");
    report.holds("map(.problems | length) == [1, 1, 0]");
    let cause = |nth: u8| report.jq(&format!(".[{nth}].problems[0].cause"));
    cause(0).find("lib30.so was built by .*3.0 and .*lib20.so by OpenCilk 2.0");
    cause(1).find("mixed was built by OpenCilk 2.0 and .*lib30.so by");
    sh.ends(1, "caracal run ./both").says("lib20.so").says("lib30.so");
}

fn a_missing_or_old_library_is_named() {
    let sh = Shell::with("command");
    let library = |version: &str| {
        sh.write("hidden/versions", format!("{version} {{ *; }};"));
        sh.run(
            "gcc -shared -fPIC decoy.c -Wl,--version-script=hidden/versions -o hidden/libextra.so",
        );
    };
    library("NEW");
    sh.recompiled("gcc api_only.c -o needy -Lhidden -lextra -Wl,--no-as-needed");
    inspect(&sh, 1, "needy").says("needs libextra.so");
    let with_path = "LD_LIBRARY_PATH=hidden caracal inspect --json needy";
    sh.run(with_path);
    library("OLD");
    sh.ends(1, with_path).says("needs a newer libextra.so, with NEW");
}

fn a_missing_symbol_or_loader_is_named() {
    let sh = Shell::with("command");
    features(&sh, 30, "-DFUTURE -shared -fPIC -o future.so");
    inspect(&sh, 1, "future.so").says("needs __cilkrts_of_the_future");
    sh.lowered(21, "echo.c -Wl,--dynamic-linker=/no/loader -o elsewhere");
    inspect(&sh, 1, "elsewhere").says("its loader, /no/loader,");
}

fn cilk_plus_is_known() {
    let sh = Shell::with("command");
    sh.run("mkdir hidden; gcc -shared -fPIC decoy.c -Wl,-soname,libcilkrts.so.5 -o hidden/libcilkrts.so");
    sh.run("gcc api_only.c -Lhidden -lcilkrts");
    inspect(&sh, 1, "a.out")
        .holds(r#".[0] | .release == "cilk-plus" and (.problems | length == 1)"#);
}

/// If it is stripped, it is known by the variables that it reads.
fn a_static_runtime_is_known() {
    let sh = Shell::with("command");
    let names = r#"const char *names[] = {"CILK_NWORKERS", "CILK_DEQDEPTH"};"#;
    sh.write("runtime.c", format!("{names} void __cilkrts_sync(void) {{}}"));
    sh.run("gcc runtime.c decoy.c api_only.c -o static; strip static -o stripped");
    inspect(&sh, 1, "static stripped").holds(
        r#"length == 2 and all(.runtime == "static" and (.problems[0].remedy | test("relink")))"#,
    );
    sh.ends(99, "caracal run ./stripped").says("relink it without -static-libopencilk");
    sh.lowered(30, "echo.c -static -o ours");
    inspect(&sh, 0, "ours").holds(r#".[0].runtime == "static-caracal""#);
}

fn a_file_that_is_no_program_for_this_machine_gets_one_line() {
    let sh = with_plain();
    let plain = fs::read(sh.path("plain")).unwrap();
    let patched = |at: usize, byte: u8| [&plain[..at], &[byte], &plain[at + 1..]].concat();
    sh.write("empty", "");
    sh.write("script", "#!/bin/sh\n");
    sh.write("header", &plain[..40]);
    sh.write("half", &plain[..5000]);
    sh.write("risc-v", patched(18, 0xf3));
    sh.write("narrow", patched(4, 1));
    sh.run("mkfifo pipe; gcc -c decoy.c");
    for (file, cause) in [
        ("missing", "No such file"),
        (".", "not a regular file"),
        ("pipe", "not a regular file"),
        ("empty", "not an ELF"),
        ("decoy.c", "not an ELF"),
        ("script", "a script"),
        ("header", "truncated"),
        ("half", "truncated"),
        ("risc-v", "built for Riscv64"),
        ("narrow", "built for a 32-bit"),
        ("decoy.o", "an object file"),
    ] {
        for mode in ["--", "--parallel"] {
            let output = sh.ends(2, format!("caracal inspect {mode} {file}"));
            output.says(format!("caracal: {file}: {cause}")).has_lines(1);
        }
    }
    sh.ends(2, "caracal inspect --parallel risc-v").says("reads x86-64 code only");
}

fn a_bad_file_stops_no_other_and_an_odd_name_is_escaped() {
    let sh = with_plain().export("name", "\"odd\\\n\x1b[1m");
    refused(&sh, "4_0", "-o new");
    sh.run(r#"cp plain "$name"; head -c 5000 plain >half"#);
    inspect(&sh, 2, r#"half "$name" new"#)
        .holds(r#"(.[0].error | test("truncated")) and length == 3"#)
        .holds(r#".[1].file == "\"odd\\\n\u001b[1m""#);
    sh.run(r#"caracal inspect "$name""#).never_says("\x1b");
}

checks! {
    "command/inspect":
    a_plain_program_has_every_field,
    features_are_found_even_if_stripped,
    recompiled_code_is_known,
    without_a_loop_only_the_compilers_signature_tells_2_1_from_3_0,
    the_library_refuses_what_it_says_will_be_refused,
    release_2_0_is_known,
    release_2_0_does_not_run_beside_a_later_layout,
    a_missing_or_old_library_is_named,
    a_missing_symbol_or_loader_is_named,
    cilk_plus_is_known,
    a_static_runtime_is_known,
    a_file_that_is_no_program_for_this_machine_gets_one_line,
    a_bad_file_stops_no_other_and_an_odd_name_is_escaped,
}
