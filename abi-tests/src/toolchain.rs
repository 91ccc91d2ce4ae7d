//! Compiles a source file as one release of OpenCilk would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::tool;
use crate::{Release, cache, ir, suite_dir};

/// Where a program's inlined steps (enter, spawn, sync and so on) come from.
#[derive(Clone, Debug, Default)]
pub enum Steps {
    /// The suite's frozen bodies, which stand for existing binaries.
    #[default]
    Frozen,
    /// `DIR/[opencilk-]<release>/lib/<triple>/libopencilk-abi.bc`, linked in as IR and inlined.
    Bitcode(PathBuf),
    /// This OpenCilk clang, given the real keywords.
    Compiler(PathBuf),
}

/// One source file to compile. A name that ends in `.cpp` is C++.
#[derive(Clone, Debug, Hash)]
pub struct Unit {
    pub source: PathBuf,
    pub opt_level: u8,
    /// Whether exceptions can cross its Cilk code. They always can in C++.
    pub exceptions: bool,
    pub flags: Vec<String>,
}

impl Unit {
    pub fn new(source: impl Into<PathBuf>, opt_level: u8) -> Self {
        Self { source: source.into(), opt_level, exceptions: false, flags: Vec::new() }
    }

    pub fn is_cxx(&self) -> bool {
        self.source.extension().is_some_and(|extension| extension == "cpp")
    }
}

/// The compiler for one release. What it builds is cached.
pub struct Toolchain {
    release: Release,
    steps: Steps,
    clang: cc::Tool,
    /// The target's architecture, as in its triple.
    arch: String,
    /// Flags for every compile and link.
    common: Vec<String>,
    /// The steps as a module, ready to be linked into a program's IR.
    module: PathBuf,
    /// Flags that describe the steps to `lowered.h`.
    step_flags: Vec<String>,
    /// Stands in the cache's keys for all of the above, and for this code.
    pub(crate) identity: u64,
}

impl Toolchain {
    /// `arch` names an architecture to cross-compile for, such as `aarch64`.
    pub fn new(release: Release, steps: &Steps, arch: Option<&str>) -> Result<Self> {
        let program = match steps {
            Steps::Compiler(clang) => clang,
            _ => Path::new(release.clang()),
        };
        let version = tool(Command::new(program).arg("--version"))
            .with_context(|| format!("OpenCilk {release} programs need {}", program.display()))?;
        let common = Vec::from_iter(arch.map(|arch| format!("--target={arch}-linux-gnu")));
        let arch = arch.unwrap_or(std::env::consts::ARCH).to_owned();
        let clang = cc::Build::new()
            .compiler(program)
            .host(&triple(std::env::consts::ARCH))
            .target(&triple(&arch))
            .opt_level(0)
            .debug(false)
            .no_default_flags(true)
            .cargo_metadata(false)
            .cargo_warnings(false)
            .try_get_compiler()?;
        let pipeline =
            [include_str!("toolchain.rs"), include_str!("ir.rs"), include_str!("link.rs")];
        let mut toolchain = Self {
            identity: cache::digest((release, version, clang.args(), &arch, pipeline)),
            release,
            steps: steps.clone(),
            clang,
            arch,
            common,
            module: PathBuf::new(),
            step_flags: Vec::new(),
        };
        toolchain.load_steps()?;
        Ok(toolchain)
    }

    /// The release that an OpenCilk clang belongs to, going by its LLVM.
    pub fn release_of(clang: &Path) -> Result<Release> {
        let version = tool(Command::new(clang).arg("-dumpversion"))?;
        let stock = format!("clang-{}", version.split('.').next().unwrap_or_default());
        let release = Release::RECOMPILABLE.into_iter().find(|release| release.clang() == stock);
        release.with_context(|| format!("{} is not OpenCilk 2.1 or 3.0", clang.display()))
    }

    pub fn release(&self) -> Release {
        self.release
    }

    /// Returns the path of the object file.
    pub fn compile(&self, unit: &Unit) -> Result<PathBuf> {
        let exceptions = unit.exceptions || unit.is_cxx();
        let through_ir = match self.steps {
            Steps::Frozen => exceptions,
            Steps::Bitcode(_) => true,
            Steps::Compiler(_) => false,
        };
        let module = through_ir.then_some(&self.module);

        let key = (self.identity, &self.step_flags, module, unit);
        let folder = cache::compiled(key, |folder, listing| {
            let mut clang = self.clang();
            clang.args(listing);
            clang.arg(if unit.is_cxx() { "-std=gnu++17" } else { "-std=gnu17" });
            clang.args(["-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", self.release.define()]);
            clang.args(exceptions.then_some("-fexceptions")).args(&self.step_flags);
            for name in ["lowering", "support"] {
                clang.arg("-I").arg(suite_dir().join(name));
            }
            clang.arg(format!("-O{}", unit.opt_level)).args(&unit.flags).arg(&unit.source);
            if through_ir {
                clang = self.lower_in_ir(clang, unit, folder)?;
            }
            tool(clang.arg("-c").arg("-o").arg(folder.join("unit.o"))).map(drop)
        })?;
        Ok(folder.join("unit.o"))
    }

    /// Has `front_end` emit IR, finishes the lowering there and links the steps in. Returns the
    /// command that compiles the result.
    fn lower_in_ir(&self, mut front_end: Command, unit: &Unit, folder: &Path) -> Result<Command> {
        let (lowered, linked) = (folder.join("lowered.ll"), folder.join("linked.bc"));
        front_end.args(["-DCILK_STEPS_AS_IR", "-c", "-emit-llvm", "-fno-discard-value-names"]);
        front_end.args(["-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"]);
        tool(front_end.arg("-o").arg(&linked))?;
        let passes = "-passes=always-inline,function(sroa)";
        let inlined = tool(self.llvm("opt").args(["-S", passes]).arg(&linked))?;
        fs::write(&lowered, ir::lower_exceptions(&inlined, self.release)?)?;
        let mut link = self.llvm("llvm-link");
        tool(link.arg("--only-needed").args([&lowered, &self.module]).arg("-o").arg(&linked))?;

        let back_end = |input: &Path| {
            let mut clang = self.clang();
            clang.arg(format!("-O{}", unit.opt_level)).args(&unit.flags);
            clang.args(["-Wno-unused-command-line-argument", "-Wno-override-module"]).arg(input);
            clang
        };
        if let Steps::Frozen = self.steps {
            return Ok(back_end(&linked));
        }
        let emit = ["-S", "-emit-llvm", "-fno-discard-value-names", "-o", "-"];
        let optimised = folder.join("optimised.ll");
        fs::write(&optimised, ir::lower_stealable(&tool(back_end(&linked).args(emit))?))?;
        let mut generate = back_end(&optimised);
        generate.args(["-Xclang", "-disable-llvm-passes"]);
        Ok(generate)
    }

    fn load_steps(&mut self) -> Result<()> {
        let bitcode = match &self.steps {
            Steps::Frozen => self.frozen_bitcode()?,
            Steps::Bitcode(folder) => {
                let file =
                    format!("{}/lib/{}/libopencilk-abi.bc", self.release, triple(&self.arch));
                let as_built = folder.join(format!("opencilk-{file}"));
                if as_built.exists() { as_built } else { folder.join(file) }
            }
            Steps::Compiler(_) => {
                self.step_flags = vec!["-fopencilk".into(), "-DCILK_REAL_KEYWORDS".into()];
                return Ok(());
            }
        };
        let folder = cache::entry((self.identity, cache::read(&bitcode)?), |folder| {
            let mut opt = self.llvm("opt");
            opt.args(["-S", "-passes=forceattrs"]).args(ir::force_inline_flags());
            let text = tool(opt.arg(&bitcode))?;
            fs::write(folder.join("steps.ll"), ir::owning_nothing(&text))?;
            Ok(fs::write(folder.join("frame_size.ll"), text + ir::FRAME_SIZE_GLOBAL)?)
        })?;
        self.module = folder.join("steps.ll");
        if let Steps::Bitcode(_) = self.steps {
            let lacks = |what| format!("{} does not define {what}", bitcode.display());
            let mut fold = self.llvm("opt");
            fold.args(["-S", "-passes=globalopt"]).arg(folder.join("frame_size.ll"));
            let folded = tool(&mut fold).with_context(|| lacks("struct.__cilkrts_stack_frame"))?;
            let shape = ir::frame_shape(&folded);
            let (size, alignment) = shape.with_context(|| lacks("__cilkrts_stack_frame_align"))?;
            self.step_flags = vec![
                format!("-DCILK_REPLACED_FRAME_SIZE={size}"),
                format!("-DCILK_REPLACED_FRAME_ALIGNMENT={alignment}"),
            ];
        }
        Ok(())
    }

    fn frozen_bitcode(&self) -> Result<PathBuf> {
        let source = suite_dir().join("lowering/frozen.c");
        let folder = cache::compiled((self.identity, &source), |folder, listing| {
            let mut clang = self.clang();
            clang.args(listing);
            clang.args(["-O2", "-fPIC", "-fexceptions", "-c", "-emit-llvm", self.release.define()]);
            tool(clang.arg(&source).arg("-o").arg(folder.join("frozen.bc"))).map(drop)
        })?;
        Ok(folder.join("frozen.bc"))
    }

    /// Not `Tool::to_command`, which copies the whole environment into what a failure prints.
    pub(crate) fn clang(&self) -> Command {
        let mut command = Command::new(self.clang.path());
        command.args(self.clang.args()).args(&self.common);
        command
    }

    /// One of the LLVM tools that belong with this clang.
    fn llvm(&self, name: &str) -> Command {
        let version = self.release.clang().trim_start_matches("clang");
        Command::new(format!("{name}{version}"))
    }
}

fn triple(arch: &str) -> String {
    format!("{arch}-unknown-linux-gnu")
}
