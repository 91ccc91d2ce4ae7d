//! The library under test, its companions, and the ways a program can come to load it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSymbol, SymbolKind};

use crate::{Release, cache};

const SONAME: &str = "libopencilk.so.1";
const COMPANIONS: [&str; 3] = ["personality-c", "personality-cpp", "pedigrees"];

/// How a program gets its runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Loading {
    /// Found under its SONAME on `LD_LIBRARY_PATH`
    Linked,
    /// Put by `LD_PRELOAD` in place of a decoy on the program's RUNPATH
    Preloaded,
    /// Linked in from `libopencilk.a`
    Static,
}

/// A shared `libopencilk`.
#[derive(Debug)]
pub struct Runtime {
    library: PathBuf,
    companions: PathBuf,
    /// Each exported name with its size, if it is data.
    exports: BTreeMap<String, u64>,
    /// Holds `runtime/` and `companions/`: links to just those files, under their SONAMEs.
    stage: PathBuf,
}

impl Runtime {
    /// `path` is the library or its folder. The companions are beside it unless given.
    pub fn open(path: &Path, companions: Option<&Path>) -> Result<Self> {
        let library = if path.is_dir() { library_in(path)? } else { path.to_owned() };
        let bytes = cache::read(&library)?;
        let exports = exports(&bytes)
            .with_context(|| format!("{} is not a shared library", library.display()))?;
        let library = std::path::absolute(library)?;
        let companions = match companions {
            Some(folder) => {
                ensure!(folder.is_dir(), "{} is not a folder", folder.display());
                std::path::absolute(folder)?
            }
            None => library.with_file_name(""),
        };
        let stage = cache::entry(("stage", &library, &companions), |stage| {
            fs::create_dir(stage.join("runtime"))?;
            fs::create_dir(stage.join("companions"))?;
            symlink(&library, stage.join("runtime").join(SONAME))?;
            for name in COMPANIONS.map(|name| format!("libopencilk-{name}.so.1")) {
                symlink(companions.join(&name), stage.join("companions").join(&name))?;
            }
            Ok(())
        })?;
        let runtime = Self { library, companions, exports, stage };
        let known = Release::ALL.iter().any(|&release| runtime.serves(release));
        ensure!(known, "{} is not an OpenCilk 2.0, 2.1 or 3.0 runtime", path.display());
        Ok(runtime)
    }

    /// Caracal as this checkout last built it.
    pub fn ours() -> Result<PathBuf> {
        library_in(&crate::project_dir().join("build/lib"))
            .context("no runtime is built: run `make`, or name one with --runtime")
    }

    pub fn library(&self) -> &Path {
        &self.library
    }

    pub fn is_caracal(&self) -> bool {
        self.exports.contains_key("caracal_version")
    }

    pub fn serves(&self, release: Release) -> bool {
        self.lacks(release).is_none()
    }

    /// An export that a runtime for this release would have.
    pub fn lacks(&self, release: Release) -> Option<&'static str> {
        release.marks().into_iter().find(|&name| !self.exports.contains_key(name))
    }

    /// The static library beside this one.
    pub fn archive(&self) -> Option<PathBuf> {
        Some(self.library.with_file_name("libopencilk.a")).filter(|path| path.exists())
    }

    /// `libopencilk-NAME`, as an archive or as a shared library.
    pub fn companion(&self, name: &str, archive: bool) -> Option<PathBuf> {
        let extension = if archive { "a" } else { "so.1" };
        let path = self.companions.join(format!("libopencilk-{name}.{extension}"));
        path.exists().then_some(path)
    }

    /// The variables that make a program from [`crate::Toolchain::link`] load this runtime.
    pub fn environment(&self, loading: Loading) -> Vec<(&'static str, OsString)> {
        let mut path = self.stage.join("companions").into_os_string();
        let staged = self.stage.join("runtime");
        match loading {
            Loading::Linked => {
                path.push(":");
                path.push(staged);
                vec![("LD_LIBRARY_PATH", path)]
            }
            Loading::Preloaded => {
                vec![("LD_LIBRARY_PATH", path), ("LD_PRELOAD", staged.join(SONAME).into())]
            }
            Loading::Static => Vec::new(),
        }
    }

    /// All that a dynamic link takes from the library, so that a rebuilt one needs no relinking.
    pub(crate) fn interface(&self) -> u64 {
        cache::digest(&self.exports)
    }
}

fn library_in(folder: &Path) -> Result<PathBuf> {
    let candidates = [SONAME, "libopencilk.so"].map(|name| folder.join(name));
    match candidates.into_iter().find(|path| path.exists()) {
        Some(path) => Ok(path),
        None => bail!("there is no {SONAME} in {}", folder.display()),
    }
}

fn exports(bytes: &[u8]) -> Result<BTreeMap<String, u64>> {
    let file = object::File::parse(bytes)?;
    let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    defined
        .map(|symbol| {
            let size = if symbol.kind() == SymbolKind::Text { 0 } else { symbol.size() };
            Ok((symbol.name()?.to_owned(), size))
        })
        .collect()
}
