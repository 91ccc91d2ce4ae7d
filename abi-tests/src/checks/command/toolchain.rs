//! The folder that looks like an OpenCilk install, and links with other names.

use super::cc_shell;
use crate::checks::shell::Shell;
use crate::checks::support::checks;

/// `$bin` is the toolchain's, and is first on the PATH.
fn shell(clang: &str) -> Shell {
    let sh = cc_shell(clang);
    let bin = format!("{}/bin", sh.run("caracal toolchain").text());
    let path = sh.run(format!(r#"echo "{bin}:$PATH""#));
    sh.export("bin", bin).export("PATH", path.text())
}

fn a_link_may_have_a_version_in_its_name() {
    let sh = shell("");
    for (name, is_cxx) in [
        ("clang-19", false),
        ("clang-6172", false),
        ("x86_64-linux-gnu-gcc-12", false),
        ("clang++-6106", true),
        ("clang++-16.0", true),
    ] {
        sh.quietly(format!(r#"ln -s "$caracal" {name}"#));
        let link = sh.run(format!("./{name} -fopencilk -### -x c main.c"));
        link.check(link.text().contains("-lstdc++") == is_cxx, "it has the wrong language");
    }
}

fn the_driver_never_takes_itself_for_clang() {
    let sh = shell("19");
    sh.run("clang-16 --version").says("clang version 19");
    sh.ends(2, r#"CARACAL_CLANG= PATH="$bin" clang -c main.c"#).says("no clang on the PATH");
    sh.ends(2, r#"CARACAL_CLANG="$bin/.." clang -c main.c"#).says("a link to Caracal");
}

fn a_tool_is_that_of_the_chosen_clang() {
    for version in ["16", "19"] {
        let sh = shell(version);
        sh.run("llvm-ranlib --version").says(format!("LLVM version {version}"));
        sh.run("ld.lld --version").says(format!("LLD {version}"));
    }
}

fn binutils_stand_in_where_llvm_is_not_installed() {
    let sh = shell("./alone/clang");
    sh.script("alone/clang", "echo '#define __clang_major__ 19'");
    sh.quietly(r#"ln -s "$(command -v ar)" alone"#);
    sh.run(r#"PATH="$bin:$PWD/alone" llvm-ar --version"#).says("GNU ar");
    sh.ends(2, r#"PATH="$bin:$PWD/alone" llvm-cov"#).says("apt install llvm-19");
}

/// Each block of docs/projects.md runs in a project of its own kind. The first sets the PATH.
fn the_manual_takes_a_project_through_each_build_system() {
    let sh = cc_shell("clang-16");
    let page = sh.run(r#"cat "$root/docs/projects.md""#);
    let blocks = page.text().split("```sh\n").skip(1).filter_map(|it| it.split("```").next());
    let [path, make, cmake, meson, editor, coverage] = Vec::from_iter(blocks)[..] else {
        panic!("a block would not be run");
    };
    sh.run(format!("{path}{make}")).says("clang -O2");
    sh.works("./thrower");
    sh.run(format!("{path}{cmake}"))
        .says("Detecting CXX compiler ABI info - done")
        .never_says("warning");
    sh.works("build/main");
    sh.run(format!("{path}{meson}"));
    sh.works("builddir/main");
    sh.run(format!("{path}{editor}")).says("All checks completed, 0 errors");
    sh.run(format!("{path}{coverage}")).find(r"^ +12\| +10\| +total \+= i \* i;");
}

fn the_editors_tools_show_only_real_errors() {
    let sh = shell("clang-19");
    sh.write("wrong.c", "#include <cilk/cilk.h>\nvoid f(int n) {\n    cilk_spawn f(absent);\n}\n");
    sh.write("config/clangd/config.yaml", "CompileFlags:\n  Add: [-Dabsent=n, -w]\n");
    let options = "-Wall -Werror -fopencilk -fsanitize=cilk -fcilktool=cilkscale -fno-stripmine";
    sh.write("flags", "-fopencilk");
    let entries = ["caracal cc -c sum.c", "clang -c wrong.c", "clang++ @flags -c debugged.cpp"]
        .map(|it| {
            let (command, file) = (format!("{it} {options}"), it.rsplit(' ').next());
            serde_json::json!({"directory": sh.path(""), "file": file, "command": command})
        });
    sh.write("compile_commands.json", serde_json::json!(entries).to_string());
    let check = "clangd --check-locations=false --check";
    for file in ["sum.c", "debugged.cpp"] {
        sh.run(format!("{check}={file}")).says("0 errors");
    }
    sh.run("clang-tidy sum.c debugged.cpp; echo done").never_says("error");
    sh.ends(3, format!("{check}=wrong.c")).says("undeclared identifier 'absent'").says("1 errors");
    sh.ends(1, "clang-tidy -p=. wrong.c").says("wrong.c:3:18: error: use of undeclared identifier");
    sh.run(format!("XDG_CONFIG_HOME=$PWD/config {check}=wrong.c")).says("0 errors");
    sh.run(format!(r#"clang-scan-deps -- "$bin/clang" {options} -c main.c"#)).says("cilk/cilk.h");
}

checks! {
    "command/toolchain":
    the_manual_takes_a_project_through_each_build_system,
    the_editors_tools_show_only_real_errors,
    a_link_may_have_a_version_in_its_name,
    the_driver_never_takes_itself_for_clang,
    a_tool_is_that_of_the_chosen_clang,
    binutils_stand_in_where_llvm_is_not_installed,
}
