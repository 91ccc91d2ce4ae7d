//! `caracal c++` parses the first system headers of a file with reducers once, to the same effect.

use super::cc_shell;
use crate::checks::shell::Shell;
use crate::checks::support::checks;

/// `library.h` is a system header, which `preamble.cpp` includes after the standard ones.
fn shell(clang: &str, library: &str) -> Shell {
    let sh = cc_shell(clang).export("CARACAL_STAGES", "kept");
    sh.write("system/library.h", library);
    sh
}

const COMPILE: &str = "caracal c++ -isystem system preamble.cpp";

/// A failure with it is hidden by a second try, which libclang would time too.
fn each_clang_uses_it_at_the_first_try() {
    for clang in ["clang-16", "clang-19"] {
        let sh = shell(clang, "");
        sh.run(format!("LIBCLANG_TIMING=1 {COMPILE} $warnings -pedantic -ffast-math")).has_lines(1);
        sh.run("grep -c basic_string kept/*/preamble.i");
        sh.run("./a.out").says_only("4950");
    }
}

fn warnings_are_clangs() {
    let sh = shell("clang-19", "");
    let serial = r#"clang++-19 -isystem "$lib/include" -isystem system -D__cilk -D_Cilk_for=for \
        '-D_Hyperobject(...)=' preamble.cpp"#;
    // Only the user's own text has the tab, and only the serial program compares two integers.
    for (option, warning) in [("-Wall", "misleading indentation"), ("-Wextra", "different signs")] {
        let options = format!("-DWARNED {option} -fsyntax-only");
        let expected = sh.run(format!("{serial} {options}"));
        sh.run(format!("{COMPILE} {options}")).says_only(expected.says(warning).text());
    }
}

fn a_librarys_pragma_lasts() {
    let sh = shell("clang-19", "#pragma GCC visibility push(hidden)\n");
    sh.run(format!("{COMPILE} -S -emit-llvm -o - | grep '^define.*@main'")).says("hidden");
}

fn a_librarys_template_sees_the_users_declarations() {
    let library = "struct Part;
        inline void show(void *) {}
        template <class T> void show_any(T *part) { show(part); }
        inline void finish(Part *part) { show_any(part); }";
    let sh = shell("clang-19", library);
    sh.run(format!("{COMPILE} -DHAS_PART && ./a.out")).says_only("a part\n4950");
}

checks! {
    "command/cc_preamble":
    each_clang_uses_it_at_the_first_try,
    warnings_are_clangs,
    a_librarys_pragma_lasts,
    a_librarys_template_sees_the_users_declarations,
}
