//! Each release's LLVM reads our bitcode, and finds in it what that release's compiler looks for.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use caracal_abi_tests::{Compiler, Release, Stock, suite_dir};
use regex_lite::Regex;

use super::shell::Output;
use super::support::{Check, build_dir, needed, run, target};

pub fn checks() -> Vec<Check> {
    let check = |release| Check::new(format!("headers/bitcode:{release}"), move || check(release));
    Vec::from_iter(Release::RECOMPILABLE.map(|it| Check { can_be_emulated: true, ..check(it) }))
}

/// Skips the check unless `make` has built this release's bitcode.
pub fn file(release: Release) -> PathBuf {
    let arch = target().arch.as_deref().unwrap_or(std::env::consts::ARCH);
    let file = format!("opencilk-{release}/lib/{arch}-unknown-linux-gnu/libopencilk-abi.bc");
    needed(build_dir().join(file), "resources")
}

fn check(release: Release) {
    let llvm = release.clang().trim_start_matches("clang-");
    let mut opt = Command::new(format!("opt-{llvm}"));
    let module = run(opt.args(["-S", "-passes=verify"]).arg(file(release))).stdout;
    assert_eq!(defined(&module), wanted(release), "its functions are not the compiler's");
    assert_no_data_is_used(&module);
    let module = Output::new("opt -S libopencilk-abi.bc", &module);
    let function = |name| module.find(format!(r"^define .*@{name}\((?s:.*?)^\}}"));

    // Without the frame's type, the compiler would make frames of 8 bytes.
    module.says("\n%struct.__cilkrts_stack_frame = type { %struct.caracal_frame,");
    module.find("^@__cilkrts_stack_frame_align = .*, align (8|16)$");

    // Nothing else protects a spawning function's spill slots.
    let attributes = function("__cilk_prepare_spawn").find(r"call .*@second_return\(\) (#\d+)");
    module.find(format!("^attributes {} = .* returns_twice", attributes.text()));

    // In a sync the compiler lets one callee throw by name, and with it any that has no name.
    function("__cilk_sync").says("call void @__cilkrts_check_exception_raise(").never_says(" asm ");

    // The headers' frame must not take the name by which the compiler looks for the bitcode's.
    let stock = Stock::native(Compiler::parse(&format!("clang{llvm}")).unwrap());
    let mut clang = stock.front_end(&suite_dir().join("cases/headers/no_spawn.c"), &[]);
    let module = run(clang.args(["-S", "-emit-llvm", "-o", "-"])).stdout;
    assert!(module.contains("\n%struct.caracal_frame"));
    assert!(!module.contains("\n%struct.__cilkrts_stack_frame"));
}

fn wanted(release: Release) -> Vec<String> {
    let list = fs::read_to_string(suite_dir().join("bitcode.txt")).unwrap();
    let lines = list.lines().map(|line| line.strip_prefix(&format!("{release} ")).unwrap_or(line));
    sorted(lines.filter(|line| line.starts_with(char::is_alphabetic)).map(String::from))
}

/// Each external definition, without its attributes and parameter names.
fn defined(module: &str) -> Vec<String> {
    let definition = Regex::new(r"(?m)^define( .*\)) [^()\n]*\{$").unwrap();
    let extras = r" (%\d+|range\([^)]*\)|noundef|nocapture|readnone|readonly|writeonly|zeroext)";
    let extras = Regex::new(extras).unwrap();
    let all =
        definition.captures_iter(module).map(|it| extras.replace_all(&it[1], "").trim().into());
    sorted(all.filter(|it: &String| !it.starts_with("internal ")))
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines = Vec::from_iter(lines);
    lines.sort();
    lines
}

/// The compiler drops every definition of data, so nothing may refer to one.
fn assert_no_data_is_used(module: &str) {
    let names = Regex::new(r"@[\w.$]+").unwrap();
    for line in module.lines().filter(|it| it.starts_with('@') && !it.contains(" = external ")) {
        let (name, _) = line.split_once(" = ").unwrap();
        let mentions = names.find_iter(module).filter(|it| it.as_str() == name).count();
        assert_eq!(mentions, 1, "{name} is the bitcode's own data, and is used");
    }
}
