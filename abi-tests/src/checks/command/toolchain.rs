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

checks! {
    "command/toolchain":
    a_link_may_have_a_version_in_its_name,
    the_driver_never_takes_itself_for_clang,
    a_tool_is_that_of_the_chosen_clang,
    binutils_stand_in_where_llvm_is_not_installed,
}
