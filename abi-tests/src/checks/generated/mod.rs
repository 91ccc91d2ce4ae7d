//! Random programs in keyword source must print what their serial elisions do.
//!
//! `GENERATED_SEEDS=100..400` chooses other programs. A seed decides the language, the clang, the
//! level and the steps too. The source of one that fails stays in the build folder.

mod context;
mod loop_head;
mod program;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use caracal_abi_tests::{process, project_dir, suite_dir};

use super::support::{Check, attempt, build_dir, command, needed, statistic};

const USUAL_SEEDS: Range<u64> = 0..16;

pub fn checks() -> Vec<Check> {
    vec![Check::new("language/generated", || {
        let caracal = needed(build_dir().join("bin/caracal"), "cli");
        let folder = build_dir().join("generated");
        fs::create_dir_all(&folder).unwrap();
        let failures = seeds().filter_map(|seed| compare(&caracal, &folder, seed).err());
        let failures = Vec::from_iter(failures.map(|it| format!("{it:#}")));
        assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    })]
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("GENERATED_SEEDS") else { return USUAL_SEEDS };
    let ends = text.split_once("..").map(|(a, b)| (a.trim().parse(), b.trim().parse()));
    match ends {
        Some((Ok(start), Ok(end))) if start < end => start..end,
        _ => panic!("GENERATED_SEEDS is '{text}'; give a range such as 100..400"),
    }
}

fn compare(caracal: &Path, folder: &Path, seed: u64) -> Result<()> {
    let is_cxx = seed % 2 == 1;
    let level = format!("-O{}", seed / 2 % 4);
    let clang = ["clang-16", "clang-19"][(seed / 8 % 2) as usize];
    let steps = if seed % 5 == 4 { "opencilk-3.0" } else { "caracal" };
    let source = folder.join(format!("{seed}.{}", if is_cxx { "cpp" } else { "c" }));
    fs::write(&source, program::write(seed, is_cxx))?;

    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("program");
    let build = |compiler: &mut Command| {
        compiler.args(is_cxx.then_some("-std=c++17")).arg("-w").arg(&source);
        process::tool(compiler.arg("-I").arg(suite_dir().join("support")).arg("-o").arg(&program))
    };
    let mut serial = Command::new(clang);
    serial.args(is_cxx.then_some("--driver-mode=g++")).args(["-include", "cilk/cilk_stub.h"]);
    build(serial.arg("-I").arg(project_dir().join("include")))?;
    let expected = process::tool(&mut Command::new(&program))?;

    let mut compiler = Command::new(caracal);
    compiler.env("CARACAL_CLANG", clang).arg(if is_cxx { "c++" } else { "cc" });
    compiler
        .arg(level)
        .arg(format!("-fcaracal-steps={steps}"))
        .args((steps != "caracal").then_some("-DWITH_OPENCILK_STEPS"))
        .args((seed % 7 == 6).then_some("-g"));
    build(&mut compiler)?;

    let run = |workers: &str, forces_steals: bool| -> Result<()> {
        let mut run = command(&program);
        run.env("CILK_NWORKERS", workers);
        if forces_steals {
            run.arg("force").envs([("CARACAL_SPAWN", "eager"), ("CARACAL_STATS", "1")]);
        }
        let ran = attempt(&mut run).succeeded()?;
        ensure!(ran.stdout == expected, "printed {}instead of {expected}", ran.stdout);
        if forces_steals {
            let [forced, steals] = ["forced", "steals"].map(|it| statistic(&ran.stderr, it));
            ensure!(forced > 0.0 && steals >= forced, "{steals} steals, with {forced} forced");
        }
        Ok(())
    };
    for (workers, forces_steals) in [("1", false), ("4", false), ("2", true), ("4", true)] {
        run(workers, forces_steals).with_context(|| {
            let built = process::shell_line(&compiler);
            format!("{built}\non {workers} workers, steals forced: {forces_steals}")
        })?;
    }
    Ok(fs::remove_file(source)?)
}
