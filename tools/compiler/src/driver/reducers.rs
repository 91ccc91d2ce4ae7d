//! Gives the rewriter of reducers the chosen clang's own library, and the file's options.

use super::arguments::Steps;
use super::file::File;
use crate::libclang::{Libclang, Precompiled};
use crate::source::lexer::{Keyword, Language, Source};
use crate::source::reducers::{self, Options};
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// For the keyword in one spelling, whether some use has callbacks and whether some has none.
fn forms(tokens: &Source, name: &str) -> (bool, bool) {
    let mut uses = (0..tokens.len()).filter(|&i| tokens.at(i) == name);
    (uses.clone().any(|i| tokens.at(i + 1) == "("), uses.any(|i| tokens.at(i + 1) != "("))
}

/// The option that takes the keyword out of the serial program. No macro can take optional
/// arguments, so a file with both forms uses a word that clang ignores where it is left standing.
pub fn definition(tokens: &Source, name: &str) -> String {
    match forms(tokens, name) {
        (true, true) => format!("-D{name}=__pascal"),
        (true, false) => format!("-D{name}(...)="),
        (false, _) => format!("-D{name}="),
    }
}

/// What else the serial program of a file with reducers needs.
pub fn elision(tokens: &Source) -> Vec<String> {
    let mut options = vec!["-Wno-unused-function", "-Wno-unused-but-set-variable"];
    if ["cilk_reducer", "_Hyperobject"].into_iter().any(|it| forms(tokens, it) == (true, true)) {
        options.extend(["-D__pascal(...)=", "-Wno-ignored-attributes", "-Wno-keyword-macro"]);
    }
    Vec::from_iter(options.into_iter().map(String::from))
}

/// Those that were installed with this program, and then the one that the loader may know.
fn libraries(clang: &Path, major: u32) -> Vec<PathBuf> {
    let clang = clang.canonicalize().unwrap_or(clang.into());
    let folders = ["../lib", "../lib64"].map(|it| clang.with_file_name(it));
    let files = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let is_library = |it: &fs::DirEntry| {
        let name = it.file_name().to_string_lossy().into_owned();
        name.starts_with("libclang.so") || name.starts_with(&format!("libclang-{major}.so"))
    };
    let debian = format!("libclang-{major}.so.1").into();
    files.filter(is_library).map(|it| it.path()).chain([debian]).collect()
}

impl File<'_> {
    pub fn rewrite_reducers(
        &self,
        source: &Source,
        precompiled: Option<&Precompiled>,
    ) -> Result<Vec<u8>> {
        let first = (0..source.len()).find(|&i| source.keyword(i) == Some(Keyword::Reducer));
        let refuse = |message: String| source.diagnose(first.unwrap_or(0), message);
        if self.job.has_standard(&["98", "03"]) {
            let message = "a reducer is not supported before C++11; raise the -std option";
            return Err(refuse(message.into()).into());
        }
        let major = self.session.clang.major_version;
        let library = self.libclang(major).ok_or_else(|| {
            refuse(format!(
                "a reducer needs libclang {major}, which was not found; install it (on Debian or \
                 Ubuntu, `apt install libclang1-{major}`), or name its file in CARACAL_LIBCLANG"
            ))
        })?;
        let options = Options {
            library: &library,
            for_clang: self.options_for_libclang(),
            precompiled,
            registers_statics: self.session.arguments.steps != Steps::Caracal,
        };
        reducers::rewrite(source, &options)
    }

    /// A job names the true clang, even if a script was run to get it.
    fn libclang(&self, major: u32) -> Option<Libclang> {
        let paths = match env::var_os("CARACAL_LIBCLANG").filter(|it| !it.is_empty()) {
            Some(path) => vec![path.into()],
            None => libraries(self.job.words[0].as_ref(), major),
        };
        let mut loaded = paths.iter().filter_map(|it| Libclang::open(it.as_os_str()).ok());
        loaded.find(|it| it.major_version() == Some(major))
    }

    /// libclang takes the options of clang's driver, and the job has those of its front end. The
    /// first few stop the driver from adding any that the job's could not undo.
    fn options_for_libclang(&self) -> Vec<OsString> {
        let language = if self.language == Language::Cxx { "c++-cpp-output" } else { "cpp-output" };
        let job = self.job.clone().doing("-fsyntax-only").reading_ours(language, "-");
        let job = job.without(&["-o", "-main-file-name", "-x", "-"]);
        let target = job.value_of("-triple").unwrap_or_default();
        let neutral = ["-fsigned-char", "-fno-exceptions", "-x", language, "-target"];
        let mut options = Vec::from_iter(neutral.map(OsString::from));
        options.push(target.into());
        let job = job.without(&["-Wfatal-errors", "-disable-free"]).with(&[
            "-ferror-limit",
            "0",
            "-Wno-c++11-narrowing",
        ]);
        options.extend(job.words.into_iter().skip(2).flat_map(|it| ["-Xclang".into(), it]));
        options
    }
}
