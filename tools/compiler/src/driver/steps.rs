//! The steps that go into every program, as IR.

use super::arguments::Steps;
use super::job::{self, Job};
use super::session::Session;
use anyhow::{Result, anyhow};
use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../../", $folder, $name)))),+]
    };
}

const OWN: [(&str, &str); 5] = files!("tools/compiler/steps/": "steps.h", "steps.c", "opencilk_steps.c", "arena.h", "checked_steps.c");
const FROZEN: [(&str, &str); 6] = files!("abi-tests/":
    "lowering/api.h", "lowering/layout.h", "lowering/steps.h", "lowering/frozen.h", "lowering/x86_64.h", "lowering/aarch64.h");

/// IR suits only the clang that made it, so this is made by the user's, for the job's target.
pub fn ir(session: &Session, job: &Job) -> Result<String> {
    let (steps, triple, root) =
        (session.arguments.steps, job.value_of("-triple"), job.value_of("-isysroot"));
    let headers = ["", "detail", "detail/arch"]
        .map(|it| session.folder.join("include/caracal").join(it).read_dir());
    let headers = headers.into_iter().flatten().flatten().flatten();
    let headers = BTreeSet::from_iter(headers.filter_map(|it| fs::read(it.path()).ok()));
    let tool = session.arguments.tool.map(|it| it.definition());
    let definitions = [
        (job.has_in_list("-fsanitize=thread"), "-DCARACAL_THREAD_SANITIZER"),
        (steps == Steps::Checked, "-DCARACAL_CHECKS_RACES"),
        (steps == Steps::Serial, "-DCARACAL_SERIAL_STEPS"),
        (job.has("-x86-asm-syntax=intel"), "-DCARACAL_INTEL_SYNTAX"),
        // A hardened return takes a register that this convention promises to keep.
        (job.has("+lvi-cfi"), "-Dpreserve_most=unused"),
    ];
    let definitions = Vec::from_iter(definitions.iter().filter(|it| it.0).map(|it| it.1));
    session.clang.once((steps, tool, triple, root, headers, &definitions), || {
        let paths = OWN.iter().chain(&FROZEN).map(|(name, text)| session.write(name, text)).collect::<Result<Vec<_>>>()?;
        let mut clang = session.clang.command();
        clang.arg("--driver-mode=gcc");
        clang.args(["-O2", "-fPIC", "-fexceptions", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-S", "-emit-llvm", "-o", "-"]);
        clang.args(&definitions);
        clang.args(triple.into_iter().flat_map(|it| ["-target".as_ref(), it]));
        clang.args(root.into_iter().flat_map(|it| ["--sysroot".as_ref(), it]));
        match steps {
            Steps::Caracal | Steps::Serial => clang.args(tool).arg("-I").arg(session.folder.join("include")).arg(&paths[1]),
            Steps::Checked => clang.arg("-I").arg(session.folder.join("include")).arg(&paths[4]),
            Steps::OpenCilk(release) => clang.arg(format!("-DCILK_RELEASE={release}")).arg("-I").args(paths[2].parent()).arg(&paths[2]),
        };
        let made = clang.stderr(Stdio::inherit()).output()?;
        job::check(made.status).map_err(|_| {
            anyhow!("cannot compile the inline steps for {}; it must be x86-64 or aarch64 Linux, with the C library's headers installed", triple.unwrap_or_default().display())
        })?;
        Ok(String::from_utf8_lossy(&made.stdout).into())
    })
}
