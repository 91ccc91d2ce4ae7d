//! `caracal cc` and `caracal c++`, and the links that stand for them and for LLVM's tools. The compiler is
//! in tools/compiler.

use crate::runtime::Runtime;
use anyhow::Result;
use caracal_compiler::Language;
use std::env;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Those whose names do not start with `llvm-`.
const OTHER_TOOLS: [&str; 7] =
    ["clangd", "clang-format", "clang-scan-deps", "clang-tidy", "ld.lld", "llc", "opt"];

/// None if that is not what was asked for. A link to the command is a compiler if it is named as one is,
/// such as `caracal-c++`, `clang` or `clang++-19`.
pub fn main() -> Option<Result<u8>> {
    let mut arguments = env::args_os();
    let own_path = arguments.next()?;
    let own_name = Path::new(&own_path).file_name().unwrap_or_default().to_string_lossy();
    let name = own_name.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
    // CMake looks for the tools of `caracal-cc` under the same prefix.
    let name = name.strip_prefix("caracal-").unwrap_or(name);
    if OTHER_TOOLS.contains(&name) || name.starts_with("llvm-") && !name.contains("clang") {
        return Some(
            Runtime::ours()
                .and_then(|it| caracal_compiler::run_tool(name, arguments.collect(), &it.folder)),
        );
    }
    let language = match name {
        _ if name.contains("++") => Language::Cxx,
        _ if name.ends_with("cc") || name.contains("clang") => Language::C,
        _ => match arguments.next()?.as_bytes() {
            b"cc" => Language::C,
            b"c++" => Language::Cxx,
            _ => return None,
        },
    };
    Some(
        Runtime::ours()
            .and_then(|it| caracal_compiler::main(language, arguments.collect(), &it.folder)),
    )
}

/// `caracal toolchain`. tools/packaging/toolchain.sh fills the folder.
pub fn print_toolchain() -> Result<u8> {
    let folder = Runtime::ours()?.folder.join("toolchain");
    io::stdout().write_all(&[folder.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(0)
}
