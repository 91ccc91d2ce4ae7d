//! Code with any other version of the inline steps fails to load.
//!
//! The library exports one name with a version in it, which is the guard. Code for another version is
//! imitated by changing that version in a finished program.

use std::fs;
use std::path::Path;
use std::process::Command;

use caracal_abi_tests::{Link, Release, Steps, Toolchain, Unit, suite_dir};
use object::{Object, ObjectSymbol};

use super::bitcode;
use super::support::{Check, attempt, build_dir, command, run, stock_build, target};

pub const PREFIX: &str = "caracal_v";

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for only in ["SPAWNS", "VIEWS"] {
        checks.push(Check::new(format!("headers/version:{only}"), move || from_source(only)));
    }
    checks.push(Check::new("headers/version:BITCODE", from_bitcode));
    checks.iter_mut().for_each(|check| check.can_be_emulated = true);
    checks
}

/// The guard's name.
pub fn name() -> String {
    let bytes = fs::read(target().runtime.library()).unwrap();
    let library = object::File::parse(&*bytes).unwrap();
    let names = library.dynamic_symbols().map(|symbol| symbol.name().unwrap());
    let has_version =
        |name: &&str| name.strip_prefix(PREFIX).is_some_and(|it| it.starts_with(char::is_numeric));
    let guards = Vec::from_iter(names.filter(has_version));
    assert_eq!(guards.len(), 1, "there should be one guard: {guards:?}");
    guards[0].into()
}

/// The program must not run any code of its own, because it lacks a name that starts with `missing`.
#[track_caller]
pub fn assert_fails_to_load(program: &Path, missing: &str) {
    let ended = attempt(&mut command(program));
    assert!(ended.stderr.contains(&format!("undefined symbol: {missing}")), "{ended:?}");
    assert_eq!((ended.status.code(), &*ended.stdout), (Some(127), ""));
}

fn assert_only_this_version_loads(program: &Path) {
    assert!(!run(&mut command(program)).stdout.is_empty());
    let (guard, original) = (name(), fs::read(program).unwrap());
    let version = guard.as_bytes()[PREFIX.len()];
    let folder = tempfile::tempdir().unwrap();
    let (draft, changed) = (folder.path().join("draft"), folder.path().join("changed"));
    for other in (b'1'..=version + 1).filter(|&it| it != version) {
        let mut bytes = original.clone();
        let names = original.windows(guard.len()).enumerate().filter(|it| it.1 == guard.as_bytes());
        names.for_each(|(at, _)| bytes[at + PREFIX.len()] = other);
        fs::write(&draft, bytes).unwrap();
        // Another thread's child may still have the draft open, and then it cannot be run.
        run(Command::new("install").args([&draft, &changed]));
        assert_fails_to_load(&changed, &format!("{PREFIX}{}_", char::from(other)));
    }
}

fn from_source(only: &str) {
    let source = suite_dir().join("programs/versioned.c");
    for compiler in ["gcc-O2", "clang16-O3", "cc19-O1"] {
        assert_only_this_version_loads(&stock_build(compiler, &source, &format!("-DONLY_{only}")));
    }
}

fn from_bitcode() {
    for release in Release::RECOMPILABLE {
        bitcode::file(release);
        let steps = Steps::Bitcode(build_dir().into());
        let toolchain = Toolchain::new(release, &steps, target().arch.as_deref()).unwrap();
        let unit = Unit::new(suite_dir().join("programs/command/echo.c"), 2);
        let link = Link::new(vec![toolchain.compile(&unit).unwrap()], &target().runtime);
        assert_only_this_version_loads(&toolchain.link(&link).unwrap());
    }
}
