//! The LLVM tools in the toolchain folder. Each is a link to the command, which runs the real tool that
//! suits the chosen clang.

use super::clang::{self, Clang};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// Build systems take binutils' tools for these where LLVM's are absent, which our links would hide.
const IN_BINUTILS: [&str; 8] =
    ["addr2line", "ar", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip"];

fn find(clang: &Clang, name: &str) -> Result<PathBuf> {
    let major = clang.major_version;
    let own = [clang.real.with_file_name(name), format!("{name}-{major}").into()];
    let in_binutils = name.strip_prefix("llvm-").filter(|it| IN_BINUTILS.contains(it));
    let names = own.into_iter().chain(clang::versions_of(name)).chain(in_binutils.map(Into::into));
    let package = match name {
        "ld.lld" => "lld",
        "clang-scan-deps" => "clang-tools",
        _ if name.starts_with("clang") => name,
        _ => "llvm",
    };
    names.flat_map(|it| clang::search_path(&it)).find(|it| !clang::is_caracal(it)).with_context(|| {
        format!("there is no {name}; install it (on Debian or Ubuntu, `apt install {package}-{major}`)")
    })
}

/// Replaces this process with the tool.
pub fn run_tool(name: &str, arguments: Vec<OsString>) -> Result<u8> {
    let path = find(&Clang::find()?, name)?;
    let error = Command::new(&path).args(arguments).exec();
    Err(error).with_context(|| format!("cannot run {}", path.display()))
}
