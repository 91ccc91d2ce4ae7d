//! `caracal cc` says what clang says, and names what it refuses.

use super::{cc_shell, only_for_x86_64};
use crate::checks::support::checks;

/// Clang itself, on the serial elision.
const SERIAL: &str = r#"clang-19 -isystem "$lib/include" -D__cilk -D_Cilk_{spawn,scope}= \
    -D_Cilk_sync='(void)0' -D_Cilk_for=for"#;

fn dependencies_are_clangs() {
    let sh = cc_shell("clang-19");
    for options in ["-MD", "-MMD -MP -MT other -MF main.d", "-Wp,-MD,main.d", "-MM -MF main.d"] {
        let expected = sh.run(format!("{SERIAL} {options} -c main.c &>log; cat main.d; rm main.d"));
        sh.run(format!("caracal cc {options} -c main.c"));
        sh.read("main.d").says_only(expected.text());
    }
}

fn messages_and_status_are_clangs_and_no_stale_object_is_left() {
    let sh = cc_shell("clang-19");
    for (status, options) in [
        (0, "-Wall -Wextra"),
        (0, "-w -Werror -std=c99 -pedantic-errors"),
        (1, "-Wall -Werror"),
        (1, "-DBROKEN"),
        (1, "-DLOST -Wall"),
    ] {
        sh.ends(status, format!("{SERIAL} {options} -c warned.c &>expected"));
        sh.write("warned.o", "");
        sh.ends(status, format!("caracal cc {options} -c warned.c &>said"));
        sh.quietly("diff expected said");
        if status == 0 { sh.has("warned.o") } else { sh.lacks("warned.o") }
    }
}

fn an_error_leaves_no_debugging_information_and_stops_no_other_file() {
    let sh = cc_shell("clang-19");
    sh.ends(1, "caracal cc -g -gsplit-dwarf -Wall -Werror -c warned.c");
    sh.lacks("warned.dwo");
    sh.ends(1, "caracal cc -c warned.c -DBROKEN plain.c");
    sh.has("plain.o");
}

fn mistakes_in_the_command_are_named() {
    let sh = cc_shell("clang-19");
    sh.quietly("caracal cc -c main.c; mkdir resources");
    sh.ends(1, "caracal cc main.o").says("undefined reference to `sum_of_squares'");
    sh.ends(1, "caracal cc absent.c").says("no such file or directory: 'absent.c'");
    sh.ends(1, "caracal cc -o nothing").says("no input files");
    sh.ends(1, "caracal cc -fno-such-thing main.c").says("unknown argument: '-fno-such-thing'");
    for other in ["-fsanitize=address", "-static", "-fcilktool=cilkscale"] {
        let name = other.trim_end_matches("=cilkscale");
        sh.ends(2, format!("caracal cc -fsanitize=cilk {other} main.c"))
            .says("cannot go with")
            .says(name);
    }
    sh.quietly("caracal cc -fsanitize=cilk -c plain.c");
    sh.ends(2, "caracal cc plain.o").says("plain.o was compiled with -fsanitize=cilk");
    sh.ends(2, r#"caracal cc -fsanitize=thread -resource-dir "$PWD/resources" plain.c"#)
        .says("install its libclang-rt package");
}

fn it_answers_questions_as_clang_does() {
    let sh = cc_shell("clang-19");
    sh.run("caracal cc -### main.c").says("-lopencilk");
    sh.run("caracal cc --version").says("clang version 19");
    sh.run("caracal c++ --help").says("-fcaracal-runtime=").says("-fsyntax-only");
}

/// They still take the header if no keyword is used, or if all are defined.
fn other_compilers_point_here() {
    let sh = cc_shell("clang-19");
    for compiler in ["gcc", "g++ -x c++", "clang-16"] {
        let check = format!(r#"{compiler} -isystem "$lib/include" -fsyntax-only"#);
        sh.ends(1, format!("{check} sum.c")).find(".*error.*").says("sum.h:21:").says("caracal cc");
        sh.quietly(format!("{check} -include cilk/cilk.h plain.c"));
        sh.quietly(format!("{check} -include cilk/cilk_stub.h sum.c"));
        sh.quietly(format!("{check} -D_Cilk_spawn= -D_Cilk_sync= main.c"));
    }
}

fn options_that_cannot_work_are_refused_only_with_cilk() {
    only_for_x86_64();
    let sh = cc_shell("clang-19");
    for option in [
        "-fsanitize=safe-stack",
        "-fsanitize=memory",
        "-fsplit-stack",
        "-fsjlj-exceptions",
        "-ftapir=cuda",
    ] {
        sh.ends(1, format!("caracal cc {option} -c hoisted.c"))
            .says(format!("hoisted.c:6: error: {option} is not supported"));
        sh.quietly(format!("caracal cc {option} -c plain.c"));
    }
    let copying = "caracal c++ -fno-elide-constructors -fsyntax-only -x c++";
    sh.write("spawn.cpp", "void f() { cilk_spawn f(); }");
    sh.ends(1, format!("{copying} -std=gnu++14 spawn.cpp"))
        .says("spawn.cpp:1: error: -fno-elide-constructors is not supported");
    sh.quietly(format!("{copying} -std=c++17 spawn.cpp"));
    sh.quietly(format!(
        "{copying} -std=c++14 - <<<'void f() {{ cilk_for (int i = 0; i < 9; i++) f(); }}'"
    ));
    sh.ends(1, "caracal cc -m32 -c hoisted.c").says("Cilk is not supported on i386");
}

fn a_module_unit_may_not_have_cilk() {
    let sh = cc_shell("clang-19");
    sh.write("unit.cppm", "export module m;\nexport void f(void (*g)()) { SPAWN g(); }\n");
    sh.quietly("caracal c++ -std=c++20 -DSPAWN= -c unit.cppm");
    for language in ["c++", "c++-module"] {
        sh.ends(1, format!("caracal c++ -std=c++20 -DSPAWN=cilk_spawn -c -x {language} unit.cppm"))
            .says("unit.cppm:2: error: Cilk is not supported in a module unit");
    }
}

fn cxx_98_has_keywords_but_no_reducers() {
    let sh = cc_shell("clang-19");
    sh.quietly("caracal c++ -std=c++98 $warnings old.cpp -o old");
    sh.quietly("./old");
    sh.ends(1, "caracal c++ -std=gnu++03 -x c++ -c hoisted.c")
        .says("hoisted.c:6: error: a reducer is not supported before C++11");
}

checks! {
    "command/cc_messages":
    dependencies_are_clangs,
    messages_and_status_are_clangs_and_no_stale_object_is_left,
    an_error_leaves_no_debugging_information_and_stops_no_other_file,
    mistakes_in_the_command_are_named,
    it_answers_questions_as_clang_does,
    other_compilers_point_here,
    options_that_cannot_work_are_refused_only_with_cilk,
    a_module_unit_may_not_have_cilk,
    cxx_98_has_keywords_but_no_reducers,
}
