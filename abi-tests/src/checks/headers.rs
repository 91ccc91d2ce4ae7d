//! The examples, the version of the headers' steps, their lookups in loops, and the bitcode.

use std::path::PathBuf;
use std::process::Command;

use caracal_abi_tests::{Compiler, Release, Stock, project_dir, suite_dir};

use super::support::{Check, attempt, build_dir, command, needed, run, stock_build, target};

const EXAMPLES: [(&str, &str); 7] = [
    ("cilk_fib", "27"),
    ("cilk_quicksort", "300000"),
    ("fib", "27"),
    ("nqueens", "10"),
    ("mergesort", "300000"),
    ("histogram", ""),
    ("primes", "50000"),
];

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for (name, size) in EXAMPLES {
        checks.push(Check::new(format!("headers/example:{name}"), move || example(name, size)));
    }
    for only in ["SPAWNS", "VIEWS"] {
        checks.push(Check::new(format!("headers/version:{only}"), move || version(only)));
    }
    for release in Release::RECOMPILABLE {
        checks.push(Check::new(format!("headers/bitcode:{release}"), move || bitcode(release)));
    }
    checks.iter_mut().for_each(|check| check.can_be_emulated = true);
    checks.push(Check::new("headers/a_lookup_leaves_its_loop", a_lookup_leaves_its_loop));
    checks
}

/// Each example also goes through `caracal cc`, to which the C header gives the real keywords.
fn example(name: &str, size: &str) {
    let source = project_dir().join(format!("c-examples/{name}.c"));
    let argument = if size.is_empty() { target().runtime.library() } else { size.as_ref() };
    let program = stock_build("gcc", &source, "-O2 -include cilk/cilk_stub.h");
    run(command(&program).arg(argument).env("CILK_NWORKERS", "1"));
    run(command(&program).arg(argument).env("CILK_NWORKERS", "4"));
    run(command(&program).arg(argument).envs([("CILK_NWORKERS", "4"), ("CARACAL_SPAWN", "eager")]));
    for compiler in ["gcc-tsan", "clang16-tsan"] {
        run(command(stock_build(compiler, &source, "-include cilk/cilk_stub.h"))
            .arg(argument)
            .env("CILK_NWORKERS", "4"));
    }
    run(command(stock_build("cc19", &source, "-O2")).arg(argument).env("CILK_NWORKERS", "4"));
}

/// Code for the next version of the steps is today's with the version's symbol renamed.
fn version(only: &str) {
    let dir = tempfile::tempdir().unwrap();
    let (part, program) = (dir.path().join("part.so"), dir.path().join("program"));
    let build_part = |more: &str| {
        let flags = format!("-O2 -fPIC -shared -DONLY_{only} {more}");
        let built = stock_build("gcc", &suite_dir().join("programs/versioned.c"), &flags);
        std::fs::copy(built, &part).unwrap();
    };
    build_part("");
    let mut link = target().stock(Compiler::parse("gcc").unwrap()).front_end(&part, &[]);
    let folder = target().runtime.library().with_file_name("");
    run(link.args(["-Xlinker", "-rpath-link", "-Xlinker"]).arg(folder).arg("-o").arg(&program));
    run(&mut command(&program));
    build_part("-Dcaracal_v3_hide_from=caracal_v4_hide_from");
    let refusal = attempt(&mut command(&program)).stderr;
    assert!(refusal.contains("undefined symbol: caracal_v4_hide_from"), "{refusal}");
}

fn a_lookup_leaves_its_loop() {
    let source = suite_dir().join("programs/summed.c");
    for (compiler, flags, must_leave) in [
        ("gcc", "-O3", true),
        ("gcc", "-O2 -ftree-vectorize", true),
        ("gcc", "-O3 -DCARACAL_INLINE_LOOKUPS=1", false),
        ("clang16", "-O3", true),
        ("clang19", "-O3", true),
        ("clang16", "-O2 -DCARACAL_INLINE_LOOKUPS=0", true),
        ("clang19", "-O2 -DCARACAL_INLINE_LOOKUPS=0", true),
    ] {
        run(command(stock_build(compiler, &source, flags)).env("CILK_NWORKERS", "4"));
        let (ask, says) = match compiler {
            "gcc" => ("-fopt-info-vec", "loop vectorized"),
            _ => ("-Rpass=loop-vectorize", "vectorized loop"),
        };
        let mut build = Stock::native(Compiler::parse(compiler).unwrap()).front_end(&source, &[]);
        let report = run(build.args(flags.split(' ')).args([ask, "-S", "-o", "-"])).stderr;
        assert!(!must_leave || report.contains(says), "{compiler} {flags}: {report}");
    }
}

fn bitcode(release: Release) {
    let llvm = release.clang().trim_start_matches("clang-");
    let arch = target().arch.as_deref().unwrap_or(std::env::consts::ARCH);
    let file = format!("opencilk-{release}/lib/{arch}-unknown-linux-gnu/libopencilk-abi.bc");
    let file: PathBuf = needed(build_dir().join(file), "resources");
    let mut script = Command::new(suite_dir().join("scripts/bitcode.sh"));
    run(script.arg(release.to_string()).arg(llvm).arg(file));

    // The headers' frame must not take the name by which the compiler looks for the bitcode's.
    let stock = Stock::native(Compiler::parse(&format!("clang{llvm}")).unwrap());
    let mut clang = stock.front_end(&suite_dir().join("cases/headers/no_spawn.c"), &[]);
    let module = run(clang.args(["-S", "-emit-llvm", "-o", "-"])).stdout;
    assert!(module.contains("\n%struct.caracal_frame"));
    assert!(!module.contains("\n%struct.__cilkrts_stack_frame"));
}
