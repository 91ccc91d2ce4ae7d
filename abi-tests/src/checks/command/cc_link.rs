//! What `caracal cc` links, and what debuggers, sanitizers and `caracal inspect` make of it.

use super::cc_shell;
use crate::checks::shell::Shell;
use crate::checks::support::checks;

const SANITIZED: &str = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all";

/// It has `main.o` and `sum.o`.
fn shell() -> Shell {
    let sh = cc_shell("clang-16");
    sh.quietly("caracal cc -O2 -fPIC -c main.c sum.c");
    sh
}

fn a_serial_program_can_use_a_shared_library() {
    let sh = shell();
    sh.quietly("caracal cc -shared sum.o -o libsum.so");
    sh.quietly(r#"gcc -c -include cilk/cilk_stub.h -I"$lib/include" main.c -o serial.o"#);
    sh.quietly(r#"gcc serial.o -L. -lsum -Wl,-rpath,"$PWD""#);
    sh.works("./a.out");
    sh.run("caracal inspect --json libsum.so")
        .holds(r#"map([.release, .runtime, .uses]) == [["recompiled", "shared", ["reducers"]]]"#);
}

fn the_runtime_can_be_static() {
    let sh = shell();
    for option in ["-static", "-static-pie", "-static-libopencilk"] {
        sh.quietly(format!("caracal cc -fuse-ld=lld {option} main.o sum.o"));
        sh.works("./a.out");
        sh.run("readelf -d a.out").never_says("opencilk");
    }
}

fn the_cxx_library_can_be_shared_static_or_hidden() {
    let sh = shell();
    sh.quietly("caracal c++ -O2 -c thrower.cpp");
    sh.quietly("caracal c++ -static thrower.o sum.o -o static");
    sh.works("./static");
    sh.quietly("caracal c++ -static-libstdc++ -Wl,--exclude-libs,ALL thrower.o sum.o -o hidden");
    sh.works("./hidden");
    sh.quietly("caracal c++ thrower.o sum.o -o thrower");
    sh.run("caracal inspect --json thrower static").holds(
        r#"map([.release, .runtime, .uses]) ==
           [["recompiled", "shared", ["exceptions", "reducers"]], [null, "static-caracal", []]]"#,
    );
    sh.run("caracal inspect thrower").says("built by  caracal cc");
}

fn a_partial_link_can_take_pedigrees() {
    let sh = shell();
    sh.quietly("caracal cc -r main.o sum.o -o both.o");
    sh.quietly("caracal cc both.o -lopencilk-pedigrees");
    sh.works("./a.out");
    sh.run("readelf -d a.out").says("libopencilk-pedigrees.so.1");
}

fn a_program_with_no_cilk_needs_no_runtime() {
    let sh = cc_shell("clang-16");
    sh.quietly("caracal cc -x c - <<<'int main(void) { return 0; }'");
    sh.run("readelf -d a.out").never_says("libopencilk");
    sh.ends(3, "caracal inspect a.out");
}

fn with_link_time_optimisation() {
    let sh = cc_shell("clang-16");
    for (kind, linker) in [("-flto", ""), ("-flto=thin", "-fuse-ld=lld")] {
        sh.quietly(format!("caracal cc -O2 {kind} -c sum.c -o bitcode.o"));
        sh.run("llvm-bcanalyzer-16 bitcode.o");
        sh.quietly(format!("caracal c++ -O2 {kind} {linker} thrower.cpp bitcode.o"));
        sh.works("./a.out");
    }
}

fn sanitizers_name_the_users_lines() {
    let sh = cc_shell("clang-16");
    sh.quietly(format!("caracal cc -g {SANITIZED} faulty.c"));
    sh.quietly("./a.out");
    let report = sh.ends(1, "./a.out bounds");
    report
        .says("heap-buffer-overflow")
        .says("faulty.c:14:")
        .find(r"#0 .* in at_fault .*faulty\.c:6:");
    sh.ends(1, "./a.out overflow").says("faulty.c:6:24: runtime error: signed integer overflow");
}

fn sanitizers_are_quiet_on_exceptions() {
    let sh = shell();
    sh.quietly(format!("caracal c++ {SANITIZED} thrower.cpp sum.o"));
    sh.works("./a.out");
}

fn gdb_sees_the_users_source_and_the_build_repeats() {
    let sh = cc_shell("clang-16");
    sh.quietly("mkdir temporary; TMPDIR=$PWD/temporary caracal cc -g faulty.c -o debugged");
    sh.run(
        "gdb -nx -batch -ex 'break faulty.c:13' -ex run -ex 'print mistake' -ex 'print turn < 2' \
         -ex delete -ex 'break at_fault' -ex continue -ex backtrace -ex 'info line main' \
         -ex 'info source' ./debugged",
    )
    .says("int index = mistake == 'b' ? 4 : 0;")
    .says("$1 = 0\n$2 = 1")
    .says(r#"Line 9 of "faulty.c""#)
    .never_says(sh.path("temporary").to_string_lossy())
    .find(r"#0  at_fault \(four=.*faulty\.c:6\n#1 .*faulty\.c:14");
    sh.quietly("caracal cc -g faulty.c -o again; cmp debugged again");
}

fn a_task_is_named_as_one_and_has_only_the_users_variables() {
    for (clang, level) in [("clang-16", "-O1"), ("clang-19", "-O0")] {
        let sh = cc_shell(clang).export("CILK_NWORKERS", "1").export("CARACAL_SPAWN", "eager");
        sh.quietly(format!("caracal c++ -g {level} debugged.cpp"));
        let frames = sh.run("gdb -nx -batch -ex 'break stop' -ex run -ex 'backtrace full' ./a.out");
        frames.find(r"^#1 .*cilk_spawn in space::walker::walk.* at debugged.cpp:12");
        let in_loop =
            frames.find(r"^#\d+ +(?:0x\w+ in )?cilk_for in space::walker::walk.*\n((?: .*\n)*)");
        in_loop.says("twice = ").check(in_loop.text().matches("turn = ").count() == 1, "one turn");
        frames.find(r"^ +sum = 0$");
        let ours = regex_lite::Regex::new("__caracal|<caracal>").unwrap();
        frames.check(!ours.is_match(frames.text()), "it should show nothing of ours");
        // As perf demangles.
        sh.run("nm a.out | c++filt -p").says("space::walker::walk(int)::cilk_for");
    }
}

fn synched_is_refused_where_it_has_no_answer() {
    let sh = cc_shell("clang-19");
    sh.quietly("echo 'int ask(void) { return __cilkrts_synched(); }' > ask.c");
    let header = "-include cilk/cilk_undocumented.h";
    sh.ends(1, format!("caracal cc -c {header} ask.c"))
        .says("__cilkrts_synched")
        .says("beside the cilk_spawn");
    sh.quietly(format!("caracal cc -c -include cilk/cilk_stub.h {header} ask.c"));
}

checks! {
    "command/cc_link":
    a_serial_program_can_use_a_shared_library,
    the_runtime_can_be_static,
    the_cxx_library_can_be_shared_static_or_hidden,
    a_partial_link_can_take_pedigrees,
    a_program_with_no_cilk_needs_no_runtime,
    with_link_time_optimisation,
    sanitizers_name_the_users_lines,
    sanitizers_are_quiet_on_exceptions,
    gdb_sees_the_users_source_and_the_build_repeats,
    a_task_is_named_as_one_and_has_only_the_users_variables,
    synched_is_refused_where_it_has_no_answer,
}
