//! `caracal cc` takes clang's options as clang does, and OpenCilk's too.

use super::cc_shell;
use crate::checks::shell::Shell;
use crate::checks::support::{checks, skip};

/// `spawns.c` has a keyword and `serial.c` has none. Each has an unused variable.
fn shell(clang: &str) -> Shell {
    let sh = cc_shell(clang);
    sh.write(
        "spawns.c",
        "struct s { int m; };\nvoid f(struct s it) { int unused; cilk_spawn f(it); }\n",
    );
    sh.write("serial.c", "struct s { int m; };\nvoid f(struct s it) { int unused; f(it); }\n");
    sh
}

fn a_response_file_is_split_as_clang_splits_it() {
    let sh = shell("clang-19");
    sh.write("text.c", "A B C D E\n");
    sh.write(
        "odd",
        "'-DA=\"a\\\\nb\"' -I #x\t-DB=b\\ \\c \"\" -D\"C=1\\\"2\\\"\"'3'\r\n@wide -DE='e  f",
    );
    sh.quietly("echo -DD=wide | iconv -t UTF-16 >wide");
    let expected = sh.run("clang-19 -E -P @odd text.c");
    sh.run("caracal cc -E -P @odd text.c").says_only(expected.says("wide e f").text());
}

fn a_value_is_not_an_option_and_cannot_be_left_out() {
    let sh = shell("clang-16");
    sh.quietly("caracal cc -c serial.c -o -fopencilk -MD -MT -v -MF --");
    sh.has("-fopencilk");
    sh.read("./--").says("-v: serial.c");
    sh.ends(1, "caracal cc serial.c -o").says("argument to '-o' is missing");
}

fn opencilks_options_are_taken() {
    let sh = shell("clang-19");
    sh.quietly(
        "caracal cc -Werror -c spawns.c -fno-stripmine -frhino -Xclang -fopencilk -Wno-source-uses-cilkplus \
         -mllvm -csi-instrument-basic-blocks=0 -l cilkrts",
    );
    let macros = "caracal cc -dM -E -x c /dev/null";
    sh.run(format!("{macros} -fopencilk-enable-pedigrees")).says("#define __cilk_pedigrees__ 1");
    sh.run(macros).never_says("__cilk_pedigrees__");
}

fn an_entry_for_a_database_can_be_run_again() {
    let sh = shell("clang-19");
    sh.quietly(
        "caracal cc -fopencilk -DX='\"a b\"' -c serial.c spawns.c -MJ entries; mv spawns.o first.o",
    );
    sh.run("sed 's/,$//' entries | jq -s . | tee all")
        .holds(r#"map([.file, .output]) == [["serial.c", "serial.o"], ["spawns.c", "spawns.o"]]"#);
    sh.quietly(r#"rm entries; eval "$(jq -r '.[1].arguments | @sh' all)"; cmp first.o spawns.o"#);
    sh.lacks("entries");
}

fn reports_are_of_the_users_own_text() {
    for (clang, file) in [("clang-16", "serial.c"), ("clang-19", "spawns.c")] {
        let sh = shell(clang).export("file", file);
        sh.run("caracal cc -Wall -c $file --serialize-diagnostics saved").says("unused variable");
        sh.quietly("grep -q \"unused variable 'unused'\" saved");
        sh.run("caracal cc -fsyntax-only -Xclang -ast-dump $file")
            .says("CallExpr")
            .never_says("__caracal");
        sh.run("caracal cc -c -Xclang -fdump-record-layouts-complete $file").says("struct s");
        sh.quietly("caracal cc --analyze -dM $file");
    }
}

fn a_sanitized_build_repeats_in_another_folder() {
    let sh = cc_shell("clang-19");
    for sanitizers in ["address,undefined", "thread"] {
        let compile = format!(
            r#"caracal cc -O1 -g -fsanitize={sanitizers} -ffile-prefix-map="$PWD"=. -c sum.c"#
        );
        sh.quietly(format!(
            "{compile}; mkdir -p other; cp sum.[ch] other; cd other; {compile}; cmp sum.o ../sum.o"
        ));
    }
}

fn coverage_counts_the_users_lines() {
    let sh = cc_shell("clang-16");
    sh.quietly("caracal cc -O1 -fprofile-instr-generate -fcoverage-mapping covered.c; ./a.out");
    sh.quietly("llvm-profdata-16 merge default.profraw -o merged");
    let report = sh.run("llvm-cov-16 export -format=lcov a.out -instr-profile merged covered.c");
    for (line, text) in (1..).zip(sh.read("covered.c").text().lines()) {
        if let Some((_, count)) = text.split_once(" // ") {
            report.says(format!("\nDA:{line},{count}\n"));
        }
    }
    // There is no function of ours, no branch at the head of a loop, and no count for an empty line.
    report
        .says("\nFNF:4\n")
        .says("\nBRDA:26,0,1,6000\n")
        .never_says("BRDA:25,")
        .never_says("\nDA:16,");
}

fn ccache_tells_one_clang_from_another() {
    let sh = shell("");
    let cache = sh.path("ccache");
    let sh = sh.export("CCACHE_DIR", cache);
    // It would distrust files that are new.
    let sh = sh.export("CCACHE_SLOPPINESS", "include_file_ctime,include_file_mtime");
    for version in [16, 19, 16] {
        sh.quietly(format!("CARACAL_CLANG={version} ccache caracal-cc -Werror -MMD -c spawns.c"));
        sh.run("readelf -p .comment spawns.o").says(format!("clang version {version}"));
    }
    sh.run("ccache --print-stats").find(r"^preprocessed_cache_hit\s+1$");
}

fn a_failure_to_write_is_not_blamed_on_clang() {
    let sh = shell("clang-19").with_cold_cache();
    sh.ends(2, "ulimit -f 4; caracal cc -c spawns.c").says("cannot write").never_says("self-test");
    sh.ends(2, "caracal cc -S serial.c -o - >/dev/full")
        .says("cannot write to the standard output");
    sh.write("long.c", "int x;\n".repeat(100_000));
    sh.ends(74, "mkdir tmp; TMPDIR=$PWD/tmp caracal cc -E long.c | true");
    sh.quietly("ls -A tmp");
}

fn the_temporary_folder_may_forbid_running() {
    let sh = shell("clang-19").with_cold_cache();
    if sh.run("unshare -rm echo can || true").text() != "can" {
        skip("cannot have a mount namespace");
    }
    let within = |line: &str| {
        format!(
            "mkdir -p tmp; TMPDIR=$PWD/tmp unshare -rm sh -c 'mount -t tmpfs -o noexec none tmp && {line}'"
        )
    };
    sh.ends(2, within("XDG_CACHE_HOME=$TMPDIR caracal cc -c spawns.c"))
        .says("set TMPDIR to a folder that allows it")
        .never_says("self-test");
    sh.quietly(within("caracal cc -c spawns.c"));
}

fn array_notation_is_refused_by_name() {
    let sh = shell("clang-19");
    sh.write("sections.c", "void f(int *a) {\n    a[0:4] = 1;\n}\n");
    sh.ends(1, "caracal cc -fcilkplus -c sections.c")
        .says("sections.c:2: error: Cilk Plus's array notation is not supported");
}

checks! {
    "command/cc_options":
    a_response_file_is_split_as_clang_splits_it,
    a_value_is_not_an_option_and_cannot_be_left_out,
    opencilks_options_are_taken,
    an_entry_for_a_database_can_be_run_again,
    reports_are_of_the_users_own_text,
    a_sanitized_build_repeats_in_another_folder,
    coverage_counts_the_users_lines,
    ccache_tells_one_clang_from_another,
    a_failure_to_write_is_not_blamed_on_clang,
    the_temporary_folder_may_forbid_running,
    array_notation_is_refused_by_name,
}
