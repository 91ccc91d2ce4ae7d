//! Links objects with a runtime, in the order that OpenCilk's driver uses.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::process::tool;
use crate::{Runtime, Toolchain, cache, suite_dir};

/// A C++ library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Stdlib {
    #[value(name = "libstdc++")]
    Gnu,
    #[value(name = "libc++")]
    Llvm,
}

impl Stdlib {
    /// Selects the library, when compiling and when linking.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Gnu => "-stdlib=libstdc++",
            Self::Llvm => "-stdlib=libc++",
        }
    }
}

/// A program or, with `-shared` among the flags, a shared object.
#[derive(Clone, Debug)]
pub struct Link<'a> {
    /// Products of the same toolchain.
    pub inputs: Vec<PathBuf>,
    /// `None` for code that does not link with a Cilk runtime at all.
    pub runtime: Option<&'a Runtime>,
    /// `None` for C.
    pub stdlib: Option<Stdlib>,
    pub pedigrees: bool,
    /// Whether to link the runtime and its companions statically.
    pub archives: bool,
    pub flags: Vec<String>,
}

impl<'a> Link<'a> {
    /// A C program, linked dynamically.
    pub fn new(inputs: Vec<PathBuf>, runtime: &'a Runtime) -> Self {
        let flags = Vec::new();
        Self {
            inputs,
            runtime: Some(runtime),
            stdlib: None,
            pedigrees: false,
            archives: false,
            flags,
        }
    }

    /// The name of the personality library for this language.
    pub fn personality(stdlib: Option<Stdlib>) -> &'static str {
        if stdlib.is_some() { "personality-cpp" } else { "personality-c" }
    }

    fn libraries(&self) -> Result<Vec<PathBuf>> {
        let Some(runtime) = self.runtime else {
            return Ok(Vec::new());
        };
        let mut libraries = Vec::new();
        if self.pedigrees {
            let pedigrees = runtime.companion("pedigrees", self.archives);
            libraries.push(pedigrees.context("the runtime has no pedigree library")?);
        }
        // The driver always adds it, but only code that has exceptions would miss it.
        libraries.extend(runtime.companion(Self::personality(self.stdlib), self.archives));
        libraries.push(match self.archives {
            true => runtime.archive().context("there is no libopencilk.a beside the runtime")?,
            false => runtime.library().to_owned(),
        });
        Ok(libraries)
    }
}

impl Toolchain {
    /// Returns the path of the result. Its RUNPATH holds a decoy `libopencilk.so.1`, where a real
    /// program's holds the original: run it with [`Runtime::environment`].
    pub fn link(&self, link: &Link) -> Result<PathBuf> {
        let libraries = link.libraries()?;
        let decoy = self.decoy()?;
        let contents = match link.archives {
            true => {
                cache::digest(libraries.iter().map(|l| cache::read(l)).collect::<Result<Vec<_>>>()?)
            }
            false => link.runtime.map_or(0, Runtime::interface),
        };
        let inputs = (&link.inputs, link.stdlib, &link.flags, &libraries, contents, &decoy);
        let name = if link.flags.iter().any(|f| f == "-shared") { "part.so" } else { "program" };
        let folder = cache::entry((self.identity, inputs), |folder| {
            let mut clang = self.clang();
            if let Some(stdlib) = link.stdlib {
                clang.args(["--driver-mode=g++", stdlib.flag()]);
            }
            clang.args(&link.inputs).args(&link.flags).args(&libraries).args(["-lpthread", "-lm"]);
            if link.runtime.is_none() {
                // The linker would look for a shared object's imports in the decoy.
                clang.arg("-Wl,--allow-shlib-undefined");
            }
            if !link.archives {
                clang
                    .args(["-Wl,--enable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"])
                    .arg(&decoy);
            }
            tool(clang.arg("-o").arg(folder.join(name))).map(drop)
        })?;
        Ok(folder.join(name))
    }

    /// A folder with a `libopencilk.so.1` that fails any process which loads it.
    fn decoy(&self) -> Result<PathBuf> {
        let source = suite_dir().join("support/decoy.c");
        cache::entry((self.identity, cache::read(&source)?), |folder| {
            let mut clang = self.clang();
            clang.args(["-shared", "-fPIC", "-Wl,-soname,libopencilk.so.1"]).arg(&source);
            tool(clang.arg("-o").arg(folder.join("libopencilk.so.1"))).map(drop)
        })
    }
}
