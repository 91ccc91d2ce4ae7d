//! The examples, and the headers' lookups in loops.

use caracal_abi_tests::{Compiler, Stock, project_dir, suite_dir};

use super::support::{Check, command, run, stock_build, target};

pub const EXAMPLES: [(&str, &str); 7] = [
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
    checks.iter_mut().for_each(|check| check.can_be_emulated = true);
    checks.push(Check::new("headers/a_lookup_leaves_its_loop", a_lookup_leaves_its_loop));
    checks.push(Check::new("headers/captures_stay_in_registers", captures_stay_in_registers));
    checks.push(Check::new("headers/gcc_optimises_a_nested_loop", gcc_optimises_a_nested_loop));
    checks.push(Check::new("headers/what_ties_scopes", what_ties_scopes));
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

fn a_lookup_leaves_its_loop() {
    let source = suite_dir().join("programs/summed.c");
    for (compiler, flags, must_leave) in [
        ("gcc", "-O3", true),
        ("gcc", "-O2 -ftree-vectorize", true),
        ("gcc", "-O3 -DCARACAL_INLINE_LOOKUPS=1", false),
        ("clang16", "-O2", true),
        ("clang19", "-O2", true),
        ("clang19", "-O3", true),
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

/// The program has no thread-local of its own.
fn what_ties_scopes() {
    let source = suite_dir().join("programs/tied.c");
    let library = stock_build("gcc", &source, "-DLIBRARY -fPIC -shared");
    for (used, flags, is_tied) in [
        ("errno", "-O2", "0"),
        ("pthread_self()", "-O2", "1"),
        ("&imported", "-O2", "1"),
        ("&imported", "-O2 -fPIC", "1"),
    ] {
        let flags = format!("{flags} -DUSE={used} -Wl,--no-as-needed {}", library.display());
        let printed = run(&mut command(stock_build("gcc", &source, &flags))).stdout;
        assert_eq!(printed.trim(), is_tied, "{flags}");
    }
}

/// A loop that reads its captures again after each store cannot be vectorised.
fn captures_stay_in_registers() {
    let source = suite_dir().join("programs/captured.cpp");
    for compiler in ["clang16", "clang19"] {
        let mut build = Stock::native(Compiler::parse(compiler).unwrap()).front_end(&source, &[]);
        let report = run(build.args(["-O2", "-Rpass=loop-vectorize", "-S", "-o", "-"])).stderr;
        assert!(report.contains("vectorized loop"), "{compiler}: {report}");
    }
}

/// The inner loop is there twice: as a piece, and as the serial loop of a lone worker.
fn gcc_optimises_a_nested_loop() {
    let source = suite_dir().join("programs/nested.cpp");
    let mut build = Stock::native(Compiler::parse("gcc").unwrap()).front_end(&source, &[]);
    let report = run(build.args(["-O2", "-fopt-info-loop", "-S", "-o", "-"])).stderr;
    assert!(report.matches("loop unrolled").count() >= 2, "{report}");
}
