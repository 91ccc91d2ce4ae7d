//! How `caracal cc` chooses its clang and its target's runtime, and what it says if it has none.

use super::{cc_shell, only_for_x86_64};
use crate::checks::shell::{Output, Shell};
use crate::checks::support::{build_dir, checks, needed};

/// What it learns of these cases' clangs is of no use afterwards. `$real` is clang 16's path.
fn shell() -> Shell {
    let sh = cc_shell("").with_cold_cache();
    let real = sh.run("command -v clang-16");
    sh.export("real", real.text())
}

/// The last line that it prints when it cannot compile with this setting.
#[track_caller]
fn refusal(sh: &Shell, setting: &str) -> Output {
    let output = sh.ends(2, format!(r#"{setting} "$caracal" cc -c main.c"#));
    let message = output.find(r"^caracal: .*\z");
    message.says("apt install clang-19");
    sh.lacks("main.o");
    message
}

fn a_clang_can_be_named_in_many_ways() {
    let sh = shell();
    sh.quietly(r#"mkdir -p home/llvm/bin; ln -s "$real" home/llvm/bin/clang"#);
    for name in [
        "clang-16",
        "16",
        r"$' clang-16\r'",
        r#"'"clang-16"'"#,
        "Clang-16",
        "'clang 16'",
        "clang++-16",
        "$real",
        "'~/llvm/bin/clang'",
        "'~/llvm/bin/'",
        "$PWD/home/llvm",
    ] {
        let compile = "caracal cc -E -P sum.h -include <(echo __clang_major__)";
        let text = sh.run(format!("HOME=$PWD/home CARACAL_CLANG={name} {compile}"));
        text.never_says(r#"extern "C""#).line(1).says_only("16");
    }
    sh.run("CARACAL_CLANG= caracal cc --version").says("clang version");
}

fn what_is_not_a_clang_is_refused() {
    let sh = shell();
    refusal(&sh, "PATH=/nowhere").says("no clang on the PATH");
    refusal(&sh, "CARACAL_CLANG='ccache clang-99'").says("CARACAL_CLANG is 'ccache clang-99'");
    refusal(&sh, "CARACAL_CLANG=gcc").says("gcc is not clang");
    refusal(&sh, "CARACAL_CLANG=caracal-cc").says("caracal-cc is not clang");
}

fn an_old_clang_is_passed_over() {
    let sh = shell();
    sh.script("old/clang", "echo '#define __clang_major__ 14'");
    refusal(&sh, "PATH=$PWD/old").says(format!("{} is clang 14", sh.path("old/clang").display()));
    sh.quietly(r#"ln -s "$real" old/clang-16"#);
    sh.run(r#"PATH=$PWD/old "$caracal" cc --version"#).says("clang version 16");
}

fn a_clang_that_fails_the_self_test_is_refused_only_for_cilk() {
    let sh = shell();
    sh.script("bad/clang", r#"exec "$real" -D__atomic_store_n'(...)=__builtin_trap()' "$@""#);
    refusal(&sh, "CARACAL_CLANG=bad/clang").says("bad/clang fails the self-test");
    sh.quietly("CARACAL_CLANG=bad/clang caracal cc -c -x c /dev/null -o empty.o");
}

fn the_self_test_runs_once_or_once_a_command_if_nothing_can_be_kept() {
    let sh = shell();
    let count = sh.path("count");
    let sh = sh.export("CARACAL_CLANG", "counted/clang").export("count", count);
    let counting = r#"[[ $* != *-###*self_test.c* ]] || echo tested >>"$count"; exec "$real" "$@""#;
    sh.script("counted/clang", counting);
    // Even root cannot write there.
    sh.quietly("env -u XDG_CACHE_HOME HOME=/dev/null caracal cc main.c sum.c -o homeless");
    sh.works("./homeless");
    sh.quietly("caracal cc -c main.c");
    sh.quietly("caracal cc -c sum.c");
    sh.read("count").has_lines(2);
}

fn a_damaged_cache_is_made_again() {
    let sh = cc_shell("clang-19").with_cold_cache();
    sh.quietly("caracal cc -c main.c sum.c");
    sh.quietly("truncate -s 40 cache/caracal/*");
    sh.quietly("caracal cc -c main.c");
}

fn a_wrapper_may_change_its_clang() {
    let sh = shell();
    sh.script("wrapper", r#"exec "$BEHIND" "$@""#);
    sh.quietly("BEHIND=clang-19 CARACAL_CLANG=./wrapper caracal cc -c sum.c");
    sh.quietly("BEHIND=clang-16 CARACAL_CLANG=./wrapper caracal cc -c sum.c");
}

/// The self-test does not need it either, and only the clang's own will do.
fn only_a_reducer_needs_libclang() {
    let sh = cc_shell("clang-19").with_cold_cache();
    sh.write("spawns.c", "void f(void) { cilk_spawn f(); }\n");
    sh.quietly("CARACAL_LIBCLANG=absent.so caracal cc -c spawns.c");
    for library in ["absent.so", "libclang-16.so.1"] {
        sh.ends(1, format!("CARACAL_LIBCLANG={library} caracal cc -c hoisted.c"))
            .says("hoisted.c:6: error: a reducer needs libclang 19")
            .says("apt install libclang1-19");
    }
}

fn it_cross_compiles_if_it_has_the_targets_runtime() {
    only_for_x86_64();
    needed(build_dir().join("lib/aarch64-linux-gnu"), "libs-aarch64");
    let sh = cc_shell("clang-16").export("target", "--target=aarch64-linux-gnu");
    let emulated = |program| sh.works(format!(r#""$root/abi-tests/qemu-aarch64" {program}"#));
    sh.quietly("caracal cc $target -O2 -c main.c sum.c");
    sh.quietly("caracal c++ $target -O2 thrower.cpp sum.o -o thrower");
    emulated("./thrower");
    sh.quietly("caracal cc $target -static main.o sum.o -o main");
    emulated("./main");

    sh.quietly(r#"mkdir -p native/{bin,lib}; cp "$caracal" native/bin"#);
    sh.quietly(r#"cp -P "$lib"/{libopencilk*,caracal-preload.so} native/lib"#);
    sh.ends(2, "native/bin/caracal cc $target main.o sum.o").says("make libs-aarch64");
    sh.quietly("native/bin/caracal cc $target -x c - <<<'int main(void) { return 0; }'");
    sh.quietly(
        r#"native/bin/caracal cc $target -fcaracal-runtime="$build/aarch64/lib" {main,sum}.o"#,
    );
    emulated("./a.out");
}

checks! {
    "command/cc_clang":
    a_clang_can_be_named_in_many_ways,
    what_is_not_a_clang_is_refused,
    an_old_clang_is_passed_over,
    a_clang_that_fails_the_self_test_is_refused_only_for_cilk,
    the_self_test_runs_once_or_once_a_command_if_nothing_can_be_kept,
    a_damaged_cache_is_made_again,
    a_wrapper_may_change_its_clang,
    only_a_reducer_needs_libclang,
    it_cross_compiles_if_it_has_the_targets_runtime,
}
