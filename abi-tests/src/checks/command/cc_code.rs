//! The code that `caracal cc` makes, and what it leaves alone.

use super::{cc_shell, only_for_x86_64};
use crate::checks::shell::Output;
use crate::checks::support::checks;

/// The first function of this IR whose name matches.
#[track_caller]
fn function(module: &Output, name: &str) -> Output {
    module.find(format!(r"^define .*{name}(?s:.*?)^\}}"))
}

fn each_loop_with_a_reducer_is_vectorised() {
    for (clang, options) in [("16", "-O2 -xc++"), ("19", "-O3")] {
        let module =
            cc_shell(clang).run(format!("caracal cc {options} -S -emit-llvm -o - vectorised.c"));
        let names = "sum bytes count maximum helper several rows global member copy";
        for name in names.split(' ').chain(options.contains("c++").then_some("lambda")) {
            function(&module, &format!(r"@{name}\.cilk_for\.")).says("vector.body");
        }
        for name in ["narrowed", "tests"] {
            function(&module, &format!(r"@{name}\.cilk_for\.")).says("add <4 x i32>");
        }
        function(&module, r"@wide\.cilk_for\.").says("add <2 x i64>");
        // A light inner loop is in the outer one's piece, for before its first long row and for after.
        let grid = function(&module, r"@grid\.cilk_for\.\d+\(");
        grid.check(grid.text().matches("\nvector.body").count() >= 2, "there is no second copy");
    }
}

fn a_call_of_the_maths_library_keeps_no_lookup_in_its_loop() {
    let module =
        cc_shell("19").run("caracal cc -O2 -fno-unroll-loops -S -emit-llvm -o - vectorised.c");
    let piece = function(&module, r"@roots\.cilk_for\.");
    // One form of the body looks the view up until it has one, and the other never does.
    let count = |text| piece.text().matches(text).count();
    piece.check((count("@sqrt("), count("_view(")) == (2, 1), "the view is not held");
}

fn a_scalar_loop_is_unrolled_as_its_elision_is() {
    only_for_x86_64();
    let sh = cc_shell("clang-19");
    sh.write(
        "scalar.c",
        "static void zero(void *view) { *(double *)view = 0; }
        static void add(void *left, void *right) { *(double *)left += *(double *)right; }
        double cilk_reducer(zero, add) total;
        double sum(const double *a, long n) {
            double cilk_reducer(zero, add) own = 0;
            cilk_for (long i = 0; i < n; i++) own += a[i];
            return own;
        }
        void rare(const int *a, long n) { cilk_for (long i = 0; i < n; i++) if (a[i] == 77) total++; }",
    );
    for language in ["c", "c++"] {
        let module = sh.run(format!("caracal cc -O2 -x{language} -S -emit-llvm -o - scalar.c"));
        let count = |name, text| function(&module, name).text().matches(text).count();
        module.check(count(r"sum\w*\.cilk_for\.", "fadd double") >= 8, "the sum is unrolled less");
        module.check(count(r"rare\w*\.cilk_for\.", "_view(") >= 2, "the search is not unrolled");
    }
}

fn a_small_function_with_a_loop_is_inlined_as_its_elision_is() {
    let sh = cc_shell("clang-19");
    sh.write(
        "small.c",
        "static void scale(long *row, long length) {
            if (length < 1000)
                for (long i = 0; i < length && row[i]; i++) row[i] *= 3;
            else
                cilk_for (long i = 0; i < length; i++) row[i] *= 3;
        }
        void both(long *a, long *b, long length) { scale(a, length), scale(b, length); }",
    );
    let module = sh.run("caracal cc -O3 -S -emit-llvm -o - small.c");
    let is_called = module.text().lines().any(|it| it.contains("call ") && it.contains("@scale("));
    module.says("@both(").check(!is_called, "scale is still called");
}

fn a_descending_loop_passes_the_integer_sanitizer() {
    let sh = cc_shell("clang-19");
    sh.write(
        "down.cpp",
        "int main() {
            #pragma cilk grainsize 1
            cilk_for (int i = 4; i > -4; i--) {}
        }",
    );
    sh.quietly("caracal c++ -fsanitize=integer -fsanitize-trap=all down.cpp");
    sh.quietly("CILK_NWORKERS=2 ./a.out");
}

fn added_functions_take_no_name_of_the_users() {
    let sh = cc_shell("clang-19");
    sh.write(
        "names.c",
        "int f(int n) {
            static int start, task, exposed, hidden, body, piece;
            if (n < 2) return n;
            int x = cilk_spawn f(n - 1);
            cilk_for (int i = 0; i < n; i++) f(0);
            cilk_sync;
            return x + start++ + task++ + exposed++ + hidden++ + body++ + piece++;
        }",
    );
    sh.quietly("caracal cc -O2 -c names.c");
}

/// This holds for a hidden spawn, and for its parent's callees.
fn only_code_with_no_cleanup_is_inlined_into_a_spawning_function() {
    let sh = cc_shell("clang-19");
    sh.write(
        "cleanups.cpp",
        r#"extern "C" void work(), unlock(), small();
        struct Lock { ~Lock() { unlock(); } };
        struct Empty { ~Empty() {} };
        static void idle() { Empty empty; small(); }
        extern "C" void parent() { cilk_spawn { Lock lock; work(); } idle(); }"#,
    );
    let module = sh.run("caracal c++ -O2 -S -emit-llvm -o - cleanups.cpp");
    function(&module, r"@parent\(").says("@small(").never_says("@unlock(");
}

fn hardening_options_work() {
    only_for_x86_64();
    let sh = cc_shell("clang-19");
    for options in [
        "-fsanitize=kcfi -mspeculative-load-hardening",
        "-masm=intel -mlvi-hardening -fmodules -fmodules-cache-path=modules",
    ] {
        sh.quietly(format!("caracal cc -O2 {options} main.c sum.c"));
        sh.works("./a.out");
    }
}

fn the_serial_program_starts_no_thread() {
    let sh = cc_shell("clang-19");
    sh.write(
        "serial.c",
        r#"#include <sys/stat.h>
        static int has_company(void) {
            struct stat tasks;
            return stat("/proc/self/task", &tasks) || tasks.st_nlink != 3;
        }
        int main(void) {
            int found = cilk_spawn has_company();
            cilk_sync;
            cilk_for (int i = 0; i < 100; i++) found |= has_company();
            return found;
        }"#,
    );
    sh.quietly("caracal cc -O1 -ftapir=serial serial.c -o serial");
    sh.quietly("./serial");
}

/// Even then it does not need the runtime.
fn a_file_with_no_keyword_is_edited_only_if_it_uses_a_thread_local() {
    let sh = cc_shell("clang-19");
    sh.write("text.cpp", "#include <string>\nlong f(const std::string &s) { return BODY; }\n");
    sh.quietly("clang++-19 -O2 -DBODY='s.size()' -c text.cpp -o expected.o");
    sh.quietly("caracal c++ -O2 -DBODY='s.size()' -c text.cpp");
    sh.quietly("cmp expected.o text.o");
    sh.quietly("caracal c++ -O2 -DBODY='std::stoi(s)' -c text.cpp");
    sh.run("nm text.o").says("__errno_location.of.thread").never_says("cilk");
}

checks! {
    "command/cc_code":
    each_loop_with_a_reducer_is_vectorised,
    a_call_of_the_maths_library_keeps_no_lookup_in_its_loop,
    a_scalar_loop_is_unrolled_as_its_elision_is,
    a_small_function_with_a_loop_is_inlined_as_its_elision_is,
    a_descending_loop_passes_the_integer_sanitizer,
    added_functions_take_no_name_of_the_users,
    only_code_with_no_cleanup_is_inlined_into_a_spawning_function,
    hardening_options_work,
    the_serial_program_starts_no_thread,
    a_file_with_no_keyword_is_edited_only_if_it_uses_a_thread_local,
}
