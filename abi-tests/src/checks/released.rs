//! What worked with each release still works. A binary with an earlier version of the inline steps
//! fails to load instead. The paths in `old/` are the release's own.

use std::path::Path;

use caracal_abi_tests::{Release, Steps, Toolchain, Unit, quote, suite_dir};
use regex_lite::Regex;

use super::command::tutorial;
use super::guard;
use super::headers::EXAMPLES;
use super::shell::Shell;
use super::support::{Check, skip};

type Body = fn(&Shell);

const BODIES: [(&str, Body); 6] = [
    ("all_cases", all_cases),
    ("its_tutorial", its_tutorial),
    ("some_cases", some_cases),
    ("examples", examples),
    ("binaries_by_its_headers", binaries_by_its_headers),
    ("binaries_by_its_bitcode", binaries_by_its_bitcode),
];

pub fn checks(commits: &[String]) -> impl Iterator<Item = Check> {
    commits.iter().flat_map(|commit| {
        BODIES.map(|(name, body)| {
            let commit = commit.clone();
            Check::new(format!("released/{commit:.7}:{name}"), move || body(&checkout(&commit)))
        })
    })
}

/// It has the release in `old/`, and `$runner` runs this program on today's library.
fn checkout(commit: &str) -> Shell {
    let mut sh = Shell::new()
        .export("commit", commit)
        .export("runner", format!("/proc/{}/exe", std::process::id()));
    sh.time_out *= 3;
    let kind = sh.run(r#"git -C "$root" cat-file -t "$commit" || true"#);
    if kind.text() != "commit" {
        skip("it needs a git clone whose history has that commit");
    }
    sh.run(r#"mkdir old; git -C "$root" archive "$commit" | tar -xC old"#);
    sh
}

/// Runs the release's own cases, with its own helpers, on today's headers and compiler.
fn cases(sh: &Shell, arguments: &str) {
    sh.run("for area in old/abi-tests/cases/*/; do cp old/abi-tests/support/*.h $area; done");
    let runner =
        r#""$runner" --build "$build" --runtime "$lib" --cases "$PWD/old/abi-tests/cases""#;
    sh.run(format!("{runner} {arguments}")).find(r"^[1-9]\d* passed, 0 failed");
}

/// With the changelog's upgrade step for finding races, whose reports look different.
fn its_tutorial(sh: &Shell) {
    let page = sh.read("old/docs/tutorial.md").text().replace("=thread", "=cilk");
    let report = Regex::new("(?s)WARNING: ThreadSanitizer.*?\nstatus").unwrap();
    tutorial::follow(&report.replace(&page, "status"));
}

fn some_cases(sh: &Shell) {
    cases(sh, "--compiler gcc-O1,cc19-O1 headers/pedigrees language/loops:");
}

/// `headers/mixed` and `headers/paced` use private names, what was refused may now be accepted, and one
/// case needs a scope to change thread in a program with thread-locals, which is now prevented.
fn all_cases(sh: &Shell) {
    let except = "--except headers/mixed,headers/paced:,refused,a_lookup_after_a_pure_function";
    cases(sh, &format!("--compiler gcc-O2,clang19-O2,cc19-O2 {except} headers/ language/"));
}

/// Runs `a.out` with hidden spawns, and with eager ones.
fn run_example(sh: &Shell, size: &str) {
    let argument = if size.is_empty() { "old/LICENSE" } else { size };
    for setting in ["", "CARACAL_SPAWN=eager"] {
        sh.run(format!(r#"LD_LIBRARY_PATH="$lib" CILK_NWORKERS=4 {setting} ./a.out {argument}"#));
    }
}

fn examples(sh: &Shell) {
    for (name, size) in EXAMPLES {
        let source = format!("-O2 $warnings old/c-examples/{name}.c");
        if name.starts_with("cilk_") {
            sh.run(format!("caracal cc {source}"));
        } else {
            sh.recompiled(format!("gcc -include cilk/cilk_stub.h {source}"));
        }
        run_example(sh, size);
    }
}

fn has_todays_steps(sh: &Shell) -> bool {
    sh.read("old/abi-tests/exports.txt").text().contains(&guard::name())
}

/// Makes `a.out`. Its `main` is in a shared object, whose link leaves missing names to the loader.
fn link_as_it_was(sh: &Shell, object: &Path) {
    sh.recompiled(format!("gcc -shared {} -o old.so", quote(object)));
    sh.run(r#"gcc "$PWD/old.so" -Wl,--allow-shlib-undefined,-rpath-link,"$lib""#);
}

fn binaries_by_its_headers(sh: &Shell) {
    for (name, size) in EXAMPLES.into_iter().filter(|it| ["fib", "histogram"].contains(&it.0)) {
        sh.run(format!("gcc -O2 -fPIC -Iold/include -c old/c-examples/{name}.c -o old.o"));
        link_as_it_was(sh, "old.o".as_ref());
        match has_todays_steps(sh) {
            true => run_example(sh, size),
            false => guard::assert_fails_to_load(&sh.path("a.out"), guard::PREFIX),
        }
    }
}

fn binaries_by_its_bitcode(sh: &Shell) {
    sh.run(
        "make -sC old -f tools/mk/resources.mk BUILD=build \
         build/opencilk-{2.1,3.0}/lib/$(uname -m)-unknown-linux-gnu/libopencilk-abi.bc",
    );
    if has_todays_steps(sh) {
        let sample = "spawn/basics steal/joins reducer/order pedigree/values exception/who_throws";
        return cases(sh, &format!("--abi-bitcode old/build {sample}"));
    }
    for release in Release::RECOMPILABLE {
        let toolchain =
            Toolchain::new(release, &Steps::Bitcode(sh.path("old/build")), None).unwrap();
        let source = suite_dir().join("programs/command/echo.c");
        let unit = Unit { flags: vec!["-fPIC".into()], ..Unit::new(source, 2) };
        link_as_it_was(sh, &toolchain.compile(&unit).unwrap());
        guard::assert_fails_to_load(&sh.path("a.out"), guard::PREFIX);
    }
}
