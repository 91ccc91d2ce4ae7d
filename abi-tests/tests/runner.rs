//! The runner must fail what deserves to fail. These tests give it cases of their own, and a
//! library that has only the symbols by which a 2.1 runtime is recognised.

use std::fs;
use std::process::Command;

use caracal_abi_tests::Release;

const SONAME: &str = "-Wl,-soname,libopencilk.so.1";
/// Makes the library pass for Caracal.
const AS_CARACAL: &str = "-Wl,--defsym=caracal_version=cilkg_nproc";

/// Returns the runner's output and whether it succeeded.
fn run(link_flag: &str, cases: &[(&str, &str)]) -> (String, bool) {
    run_with(&[], link_flag, cases)
}

fn run_with(options: &[&str], link_flag: &str, cases: &[(&str, &str)]) -> (String, bool) {
    let dir = tempfile::tempdir().unwrap();
    let (source, area) = (dir.path().join("runtime.c"), dir.path().join("area"));
    fs::write(&source, "unsigned cilkg_nproc = 1; _Bool __cilkrts_need_to_cilkify;").unwrap();
    let mut clang = Command::new(Release::V21.clang());
    clang.args(["-shared", "-fPIC", link_flag]).arg(source);
    assert!(clang.arg("-o").arg(dir.path().join("libopencilk.so.1")).status().unwrap().success());
    fs::create_dir(&area).unwrap();
    for (name, text) in cases {
        fs::write(area.join(name), format!("//@ workers: 1\n{text}\n")).unwrap();
    }
    let mut runner = Command::new(env!("CARGO_BIN_EXE_abi-tests"));
    runner.env("CILK_STACKSIZE", "1").env("UNRELATED", "private");
    let output = runner.arg("--runtime").arg(dir.path()).arg("--cases").arg(dir.path());
    let output = output.args(options).output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), output.status.success())
}

const SCENARIOS: &str = r#"
#include "process.h"
//@ scenario: clean
//@ env: "WORDS=a $b"
//@ stdout: a $b
//@ beyond upstream 2.0: which is not this one
SCENARIO(clean) { CHECK(!getenv("CILK_STACKSIZE")); puts(getenv("WORDS")); }
//@ scenario: aborts_as_told
//@ signal: SIGABRT
SCENARIO(aborts_as_told) { abort(); }
//@ scenario: wrong_status
//@ status: 3
SCENARIO(wrong_status) { exit(4); }
//@ scenario: noisy
SCENARIO(noisy) { fputs("unasked", stderr); }
//@ scenario: silent
//@ stderr contains: caracal:
SCENARIO(silent) {}
//@ scenario: repeats
//@ stderr once: caracal:
SCENARIO(repeats) { fputs("caracal: a\ncaracal: b\n", stderr); }
//@ scenario: another_release
//@ releases: 3.0
SCENARIO(another_release) { abort(); }
//@ scenario: hangs
//@ timeout: 1
SCENARIO(hangs) { pause(); }
//@ scenario: better
//@ beyond upstream: some reason
SCENARIO(better) { abort(); }
//@ scenario: gives_up
SCENARIO(gives_up) { SKIP("needs a kettle"); }
SCENARIO_MAIN
"#;

#[test]
fn each_kind_of_failure_is_reported() {
    let (output, succeeded) = run(SONAME, &[("a.c", SCENARIOS), ("broken.c", "int main(")]);
    for expected in [
        "skipping release 3.0: the runtime does not export __cilkrts_nproc\n",
        "skipping release 2.0: the runtime does not export __cilkrts_internal_set_force_reduce\n",
        "FAILED   area/a:repeats\n    stderr repeats",
        "skipped  area/a:another_release (not in this part of the matrix)",
        "passed   area/a:clean",
        "passed   area/a:aborts_as_told",
        "FAILED   area/a:wrong_status\n    ended with exit status: 4",
        "FAILED   area/a:noisy\n    stderr is not \"\"\n    stderr: unasked",
        "FAILED   area/a:silent\n    stderr does not contain",
        "FAILED   area/a:hangs\n    timed out",
        "FAILED   area/broken\n",
        "skipped  area/a:better (beyond upstream: some reason)",
        "skipped  area/a:gives_up (needs a kettle)",
        "--workers 1 --loading linked area/a:hangs\n",
    ] {
        assert!(output.contains(expected), "no {expected:?} in:\n{output}");
    }
    assert!(output.ends_with("\n2 passed, 6 failed, 3 skipped\n"), "{output}");
    assert!(!output.contains("UNRELATED"), "a failure printed the environment");
    assert!(!succeeded);
}

#[test]
fn cases_for_caracal_alone_are_skipped_on_another_runtime() {
    let cases = [("a.c", "//@ caracal only\nint main("), ("b.c", "//@ headers\nint main(")];
    let (output, succeeded) = run(SONAME, &cases);
    assert!(output.contains("skipped  area/b (only for Caracal)"), "{output}");
    assert!(succeeded && output.ends_with("\n0 passed, 0 failed, 2 skipped\n"), "{output}");
}

#[test]
fn once_skips_are_listed_any_other_fails() {
    let case = "#include \"process.h\"\nint main(void) { SKIP(\"needs a kettle\"); }";
    let with = |reasons, release| {
        run_with(&["--expected-skips", reasons, "--release", release], SONAME, &[("a.c", case)])
    };
    let (output, succeeded) = with("needs a pot;needs a kettle", "2.1");
    assert!(succeeded && output.ends_with("\n0 passed, 0 failed, 1 skipped\n"), "{output}");
    let (output, succeeded) = with("needs a pot", "2.1");
    assert!(!succeeded && output.contains("skipped unexpectedly: needs a kettle"), "{output}");
    let (output, succeeded) = with("needs a kettle", "2.1,3.0");
    assert!(!succeeded, "a whole release was skipped: {output}");
}

const REFUSALS: &str = "//@ headers: gcc
//@ compile only: -fsyntax-only
//@ refused: a kettle
//@ scenario: ACCEPTED
//@ scenario: RIGHTLY
//@ scenario: WRONGLY
#if defined RIGHTLY
#error a kettle
#elif defined WRONGLY
int x = y; /* a kettle */
#endif";

#[test]
fn a_refusal_must_happen_and_for_its_own_reason() {
    let (output, _) = run(AS_CARACAL, &[("a.c", REFUSALS)]);
    for expected in [
        "FAILED   area/a:ACCEPTED\n    it compiles",
        "passed   area/a:RIGHTLY",
        "FAILED   area/a:WRONGLY\n    no error says",
    ] {
        assert!(output.contains(expected), "no {expected:?} in:\n{output}");
    }
}

#[test]
fn a_preload_that_lets_the_original_load_too_fails() {
    // The program asks for the original by its SONAME, which the second runtime lacks.
    let case = "//@ loading: preloaded\n#include <dlfcn.h>\n\
                int main(void) { return !dlopen(\"libopencilk.so.1\", RTLD_NOW); }";
    let (output, succeeded) = run(SONAME, &[("a.c", case)]);
    assert!(succeeded && output.ends_with("\n1 passed, 0 failed, 0 skipped\n"), "{output}");
    let (output, succeeded) = run("-Wl,--no-undefined", &[("a.c", case)]);
    assert!(!succeeded && output.contains("the decoy libopencilk.so.1 was loaded"), "{output}");
}
