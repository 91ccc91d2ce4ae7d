//! `caracal cc` reads and writes the files that clang does, under any build system.

use super::cc_shell;
use crate::checks::support::checks;

fn it_compiles_and_links_in_separate_steps() {
    let sh = cc_shell("clang-19");
    sh.quietly("caracal cc -O2 $warnings -c main.c sum.c");
    sh.quietly("caracal-cc main.o sum.o");
    sh.works("./a.out").says_only("385 at main.c:7");
    sh.quietly("caracal cc -fsyntax-only sum.c");
}

fn each_output_can_be_the_next_input() {
    let sh = cc_shell("clang-19");
    sh.quietly("caracal cc -E sum.c -o sum.i");
    sh.quietly("caracal cc -S main.c");
    sh.quietly("caracal cc $warnings -pedantic main.s sum.i -o from-text");
    sh.works("./from-text");
    sh.quietly("caracal cc -S -emit-llvm main.c");
    sh.quietly("caracal cc -O2 -c sum.c; ar rcs libsum.a sum.o");
    sh.quietly("caracal cc -Wno-override-module main.ll -L. -lsum -o from-ir");
    sh.works("./from-ir");
    sh.quietly("caracal c++ -O1 thrower.cpp -x c plain.c -x none libsum.a -o mixed");
    sh.works("./mixed").says_only("385 at thrower.cpp:14");
}

fn preprocessing_keeps_the_keywords() {
    let sh = cc_shell("clang-19");
    sh.run("caracal cc -E -P main.c").says("long sum = _Cilk_spawn sum_of_squares(10);");
    sh.run("caracal cc -dM -E -x c /dev/null").says("#define __cilk 301");
}

fn temporary_files_can_be_saved() {
    let sh = cc_shell("clang-19");
    sh.quietly("mkdir temps; cd temps; caracal-c++ -O2 -save-temps ../thrower.cpp -x c ../sum.c");
    sh.works("temps/a.out");
    sh.has("temps/sum.i");
    sh.has("temps/thrower.s");
}

fn a_source_can_be_a_pipe_or_start_with_a_dash() {
    let sh = cc_shell("clang-19");
    sh.quietly("caracal cc -c sum.c");
    sh.quietly("caracal cc sum.o -x c - -o piped <main.c");
    sh.works("./piped").says_only("385 at <stdin>:7");
    sh.run("caracal cc -I. -x c <(cat main.c) -S -o -").says("sum_of_squares");
    sh.quietly("cp main.c ./-main.c; caracal cc -o dashed -- sum.o ./-main.c");
    sh.works("./dashed");
}

fn response_files_take_odd_names_and_more_than_a_command_line() {
    let sh = cc_shell("clang-19");
    let odd = r#"naïve "dir" $x/my 主.c"#;
    sh.write(odd, sh.read("main.c").text());
    sh.write("outer", format!("-g -fopencilk -I.\r\n'{odd}'\r\n@inner\r\n"));
    sh.write("inner", "sum.o -o \"the program\"\n");
    sh.quietly("caracal cc -c main.c sum.c");
    sh.quietly("caracal cc @outer");
    sh.works("'./the program'").says_only(format!("385 at {odd}:7"));

    let limit: usize = sh.run("getconf ARG_MAX").text().parse().unwrap();
    let long = format!("-L/absent/{}", "folder/".repeat(500));
    sh.write("many", format!("{long}\n").repeat(limit / long.len() + 1));
    sh.quietly("caracal cc main.o @many sum.o -o long");
    sh.works("./long");
}

fn names_and_text_need_not_be_utf_8() {
    let sh = cc_shell("clang-19");
    sh.write(
        "text",
        b"const char *f(void) { cilk_spawn f(); /* \xe9 */ return \"\xe9\" __FILE__; }\n",
    );
    sh.quietly(r"mv text $'caf\xe9.c'; caracal cc -w -g -c $'caf\xe9.c'");
    sh.quietly(r"LC_ALL=C grep -q $'\xe9caf\xe9.c' $'caf\xe9.o'");
}

fn a_precompiled_header_may_have_keywords() {
    let sh = cc_shell("clang-19");
    sh.quietly("caracal cc -c sum.c");
    sh.quietly("caracal cc sum.h -o sum.h.pch");
    sh.quietly("caracal cc $warnings -include sum.h main.c plain.c sum.o -o precompiled");
    sh.works("./precompiled");
}

fn no_temporary_file_is_left_even_by_an_interrupted_run() {
    let sh = cc_shell("clang-19").with_cold_cache();
    let temporary = sh.path("tmp");
    let sh = sh.export("TMPDIR", temporary);
    sh.quietly("mkdir tmp; mkfifo endless");
    sh.quietly("caracal cc -O2 main.c sum.c");
    sh.quietly("caracal cc -S -emit-llvm -x c - -o piped.ll <main.c");
    sh.run("caracal cc -E main.c");
    sh.ends(1, "caracal cc -c warned.c -DBROKEN plain.c");
    sh.ends(1, "caracal cc main.c");
    sh.ends(143, "caracal cc -c -x c endless & exec 3>endless; kill $!; wait $!");
    sh.quietly("ls -A tmp");
}

fn the_stages_of_each_file_get_a_folder_of_their_own() {
    let sh = cc_shell("clang-19");
    let mine = ["kept/steps.c", "kept/edited.ll"];
    mine.iter().for_each(|name| sh.write(name, "mine"));
    sh.quietly(r#"CARACAL_STAGES=kept XDG_CACHE_HOME="$PWD/cold" caracal cc -c main.c sum.c"#);
    sh.quietly("CARACAL_STAGES=kept caracal cc -c main.c");
    for name in mine {
        sh.read(name).says_only("mine");
    }
    sh.run("ls kept/{main,sum}.c.*/{rewritten.i,edited.ll}").has_lines(6);
}

/// The cache is cold, so several runs fill it at once.
fn under_make() {
    let sh = cc_shell("").with_cold_cache();
    sh.run("make -j3 CC='caracal cc' CXX='caracal c++'").never_says("warning");
    sh.works("./main");
    sh.works("./thrower");
    sh.run("make -q");
    sh.ends(1, "make -q -W sum.h main.o");
}

fn under_cmake() {
    let sh = cc_shell("");
    sh.run("CC='caracal cc' CXX=caracal-c++ cmake -S . -B cmake")
        .says("The C compiler identification is Clang")
        .says("Detecting CXX compiler ABI info - done");
    sh.run("cmake --build cmake").never_says("warning");
    sh.works("cmake/thrower");
    sh.works("cmake/main");
}

fn under_autoconf() {
    cc_shell("")
        .run("autoconf; ./configure CC='caracal cc' CFLAGS=-fopencilk")
        .says("whether we are cross compiling... no")
        .says("how to run the C preprocessor... caracal cc -E");
}

checks! {
    "command/cc_files":
    it_compiles_and_links_in_separate_steps,
    each_output_can_be_the_next_input,
    preprocessing_keeps_the_keywords,
    temporary_files_can_be_saved,
    a_source_can_be_a_pipe_or_start_with_a_dash,
    response_files_take_odd_names_and_more_than_a_command_line,
    names_and_text_need_not_be_utf_8,
    a_precompiled_header_may_have_keywords,
    no_temporary_file_is_left_even_by_an_interrupted_run,
    the_stages_of_each_file_get_a_folder_of_their_own,
    under_make,
    under_cmake,
    under_autoconf,
}
