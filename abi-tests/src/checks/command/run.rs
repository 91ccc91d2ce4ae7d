//! `caracal run`.

use std::fs;

use caracal_abi_tests::project_dir;

use crate::checks::shell::{Output, Shell};
use crate::checks::support::checks;

/// It has `echo`, which prints its number of workers and its arguments.
fn shell() -> Shell {
    let sh = Shell::with("command");
    sh.lowered(21, "echo.c -o echo");
    sh
}

/// Builds `rpath`, a program whose RPATH leads to another runtime, in `original`.
fn build_with_an_rpath(sh: &Shell) {
    sh.decoy_in("original");
    sh.recompiled("gcc $warnings api_only.c -o rpath -Wl,--disable-new-dtags,-rpath,$PWD/original");
}

fn everything_after_the_programs_name_is_its_own() {
    let sh = shell();
    sh.ends(127, "./echo");
    sh.run(r"caracal run -j 3 ./echo -j 5 --help '' 'a b' -- '$x' $'\xff' | cat -v")
        .says_only("3[-j][5][--help][][a b][--][$x][M-^?]");
    sh.run("caracal run -j 3 ./echo -- -h").says_only("3[--][-h]");
    sh.run("PATH=$PWD:$PATH CILK_NWORKERS=5 caracal run -- echo").says_only("5");
}

/// As typed at the top of a checkout: with no OpenCilk, and against an RPATH.
fn the_readmes_preload_line_works() {
    let readme = fs::read_to_string(project_dir().join("README.md")).unwrap();
    let line = Output::new("cat README.md", &readme).find(r"^.*LD_PRELOAD=.* \./program$");
    let sh = Shell::with("command").export("line", line.text());
    sh.decoy_in("original");
    sh.quietly(r#"cp "$lib/libopencilk-personality-c.so.1" original"#);
    sh.quietly(r#"mkdir 'a checkout'; ln -s "$build" 'a checkout/build'"#);
    for (path, failure) in [
        ("--enable-new-dtags,-rpath,$PWD/nowhere", "personality-c.so.1: cannot open"),
        ("--disable-new-dtags,-rpath,$PWD/original", "undefined symbol"),
    ] {
        sh.lowered(21, &format!("echo.c -o 'a checkout/program' -Wl,--no-as-needed,{path}"));
        sh.ends(127, "'a checkout/program'").says(failure);
        sh.run(r#"cd 'a checkout'; CILK_NWORKERS=3 sh -c "$line""#).says("caracal: ").says("\n3");
    }
}

fn the_process_its_status_and_its_signals_are_the_programs() {
    let sh = Shell::new();
    let numbers = sh.run("echo $$; exec caracal run sh -c 'echo $$'");
    numbers.has_lines(2).line(2).says_only(numbers.line(1).text());
    sh.ends(42, "caracal run sh -c 'exit 42'");
    sh.run("caracal run sh -c 'kill -USR1 $$' || kill -l $?").says("USR1");
    let masks = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
    for signals in ["--default-signal", "--ignore-signal=PIPE", "--block-signal=USR2"] {
        let expected = sh.run(format!("env {signals} {masks}"));
        sh.run(format!("env {signals} caracal run {masks}")).says_only(expected.text());
    }
}

fn an_interpreter_or_a_script_passes_the_runtime_on() {
    let sh = shell();
    sh.lowered(30, "echo.c -shared -fPIC -o module.so");
    sh.run("gcc $warnings interpreter.c -o interpreter");
    sh.run("caracal run -j 2 ./interpreter ./module.so x").says_only("2[x]");
    sh.run("caracal run -j 2 sh -c 'LD_PRELOAD=libm.so.6 ./echo'").says_only("2");
    build_with_an_rpath(&sh);
    sh.ends(99, "./rpath");
    sh.run("caracal run sh -c 'LD_LIBRARY_PATH=$PWD/original ./rpath'");
}

fn the_users_own_variables_are_kept() {
    let sh = Shell::with("command");
    let lib = sh.run(r#"echo "$lib""#);
    let lib = lib.text();
    let mine = "LD_PRELOAD='libm.so.6 libdl.so.2' LD_LIBRARY_PATH=/mine";
    sh.run(format!("{mine} caracal run printenv LD_PRELOAD LD_LIBRARY_PATH"))
        .says_only(format!("libm.so.6:libdl.so.2:{lib}/caracal-preload.so\n{lib}:/mine"));
    sh.run("LD_LIBRARY_PATH= caracal run printenv LD_LIBRARY_PATH").says_only(lib);
}

fn address_sanitizer_still_loads_first() {
    let sh = Shell::with("command");
    sh.recompiled("gcc -fsanitize=address api_only.c");
    sh.run("ASAN_OPTIONS=detect_leaks=0 caracal run ./a.out");
}

fn the_command_finds_its_runtime_or_says_why_not() {
    let sh = Shell::with("command");
    build_with_an_rpath(&sh);
    sh.quietly(
        r#"mkdir -p 'a b'/{bin,lib}; cp "$caracal" 'a b/bin'; cp -a "$lib" 'a b/lib/caracal'"#,
    );
    sh.quietly("ln -s 'a b/bin/caracal' link; ./link run ./rpath");
    sh.ends(2, "mv 'a b' a:b; a:b/bin/caracal run true").says("colon");
    sh.quietly("mkdir -p stray/{bin,lib}; mv a:b/bin/caracal stray/bin; cp original/* stray/lib");
    sh.ends(2, "stray/bin/caracal run true").says("the runtime is not in");
}

fn settings_mean_what_they_mean_to_the_library() {
    let sh = shell();
    sh.run(r#"CARACAL_VERBOSE=1 caracal run -j $' 0x10\r' --stack '"1.5 MiB"' ./echo"#)
        .says("CILK_NWORKERS=16 CILK_STACKSIZE=1536K");
    sh.run("caracal run -j 0 --stack 0 ./echo").says_only(sh.run("caracal run ./echo").text());
}

fn settings_have_the_librarys_limits() {
    let sh = Shell::with("command");
    sh.lowered(30, "echo.c -shared -fPIC -o module.so");
    let load = "env LD_PRELOAD=$PWD/module.so";
    for (option, variable, good, bad) in [
        ("-j", "CILK_NWORKERS", "4096", "4097"),
        ("-j", "CILK_NWORKERS", "4", "four"),
        ("--stack", "CILK_STACKSIZE", "16K", "16383"),
        ("--stack", "CILK_STACKSIZE", "64G", "68719476737"),
    ] {
        sh.quietly(format!("caracal run {option} {good} {load} true"));
        sh.ends(2, format!("caracal run {option} {bad} true"))
            .says(format!("invalid value '{bad}'"));
        sh.run(format!("caracal run {load} {variable}={bad} true || true"))
            .says(format!("caracal: {variable}"));
    }
}

fn reports_survive_a_change_of_folder() {
    let sh = shell();
    sh.run("mkdir below; caracal run --stats --trace 'a trace.json' sh -c 'cd below; ../echo'")
        .says("steals");
    sh.read("a trace.json").holds("length > 0");
}

fn a_program_that_cannot_be_helped_or_started_is_explained() {
    let sh = Shell::with("command");
    sh.lowered(21, "echo.c -static -s -o static");
    sh.run("caracal run ./static").says("linked in statically, so preloading does nothing");
    sh.run("caracal run caracal --version").has_lines(1);
    sh.ends(127, "caracal run ./missing").says("cannot run ./missing");
    sh.ends(127, "caracal run static").says("put ./ before it");
    sh.ends(126, "caracal run ./echo.c");
}

checks! {
    "command/run":
    everything_after_the_programs_name_is_its_own,
    the_readmes_preload_line_works,
    the_process_its_status_and_its_signals_are_the_programs,
    an_interpreter_or_a_script_passes_the_runtime_on,
    the_users_own_variables_are_kept,
    address_sanitizer_still_loads_first,
    the_command_finds_its_runtime_or_says_why_not,
    settings_mean_what_they_mean_to_the_library,
    settings_have_the_librarys_limits,
    reports_survive_a_change_of_folder,
    a_program_that_cannot_be_helped_or_started_is_explained,
}
