//! The LLVM tools in the toolchain folder. Each is a link to the command, which runs the real tool that
//! suits the chosen clang.

use super::clang::{self, Clang};
use super::editor;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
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

/// Gives the exit status, unless the tool replaces this process. `folder` is the runtime's.
pub fn run_tool(name: &str, arguments: Vec<OsString>, folder: &Path) -> Result<u8> {
    let clang = Clang::find()?;
    let path = find(&clang, name)?;
    if editor::TOOLS.contains(&name) {
        return editor::run(name, Command::new(path), arguments, &clang, folder);
    }
    let error = Command::new(&path).args(arguments).exec();
    Err(error).with_context(|| format!("cannot run {}", path.display()))
}
