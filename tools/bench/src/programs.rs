//! Builds each contender's program, and makes the command that runs it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use caracal_abi_tests::{
    Compiler, Link, Loading, Release, Runtime, Steps, Stock, Toolchain, Unit, process, project_dir,
};

use crate::application::{self, Builder};
use crate::row::{Contender, Setup, Timing};

/// Compiled once, so that every form has the same machine code for them.
const COMMON: [&str; 3] = ["harness", "compared", "loops"];
const SERIAL_KERNELS: [&str; 3] = ["compared_cilk", "nest", "idioms"];
const KERNELS: [&str; 7] =
    ["compared_cilk", "nest", "sort", "matmul", "stencil", "bfs", "reducers"];
/// Keeps a loop's speed from depending on the size of the code before it. A short loop that straddles
/// two cache lines can take twice as long.
const ALIGN: [&str; 2] = ["-falign-functions=64", "-falign-loops=64"];

pub struct Programs {
    pub ours: Runtime,
    pub reference: Runtime,
    pub release: Release,
    resources: PathBuf,
    peers: PathBuf,
    /// `caracal-cc`.
    compiler: PathBuf,
    built: HashMap<Contender, PathBuf>,
    applications: HashSet<PathBuf>,
}

impl Programs {
    /// The programs are lowered for the reference's release. `build` is where `make` builds.
    pub fn new(ours: &Path, reference: &Path, build: &Path) -> Result<Self> {
        let (ours, reference) = (Runtime::open(ours, None)?, Runtime::open(reference, None)?);
        let release = Release::ALL.into_iter().find(|&r| reference.serves(r));
        Ok(Self {
            ours,
            reference,
            release: release.expect("an open runtime serves some release"),
            resources: build.to_owned(),
            peers: build.join("bench"),
            compiler: std::path::absolute(build.join("bin/caracal-cc"))?,
            built: HashMap::new(),
            applications: HashSet::new(),
        })
    }

    /// What this setup needs and does not have.
    pub fn lacks(&self, setup: &Setup) -> Option<String> {
        let needed = match setup.contender {
            Contender::Reference if setup.workload.timing == Timing::Application => {
                if !Release::RECOMPILABLE.contains(&self.release) {
                    return Some(format!("`caracal cc` to emit the steps of {}", self.release));
                }
                self.compiler.clone()
            }
            Contender::Bitcode | Contender::BitcodeEager => {
                if !Release::RECOMPILABLE.contains(&self.release) {
                    return Some(format!("bitcode, of which there is none for {}", self.release));
                }
                self.resources.join(format!("opencilk-{}", self.release))
            }
            Contender::Keywords | Contender::Checked => self.compiler.clone(),
            other => self.peer(other)?,
        };
        (!needed.exists()).then(|| needed.display().to_string())
    }

    /// The command for a setup, without the workload's arguments. Nothing of the caller's
    /// environment reaches it, and both runtimes are loaded in the same way.
    pub fn command(&mut self, setup: &Setup) -> Result<Command> {
        use Contender::*;
        let mut command = match setup.workload.timing {
            Timing::Given => given(setup.workload.command)?,
            Timing::Application => {
                let (mut build, program) = self.builder().build(setup)?;
                if self.applications.insert(program.clone()) {
                    std::fs::create_dir_all(&self.peers)?;
                    process::tool(&mut build)?;
                }
                application::run(&program, setup)?
            }
            Timing::Compiling => return Ok(self.builder().build(setup)?.0),
            _ => Command::new(self.program(setup.contender)?),
        };
        command.env_clear();
        command.env("CILK_NWORKERS", setup.workers.to_string());
        let ours = self.ours.environment(Loading::Preloaded);
        match setup.contender {
            Reference => command.envs(self.reference.environment(Loading::Preloaded)),
            DropIn | Header | Bitcode | Keywords => command.envs(ours),
            HeaderGcc | HeaderCxx | HeaderGxx | KeywordsCxx => command.envs(ours),
            SerialCxx | SerialGxx => command.envs(ours),
            Own => command.env("PARLAY_NUM_THREADS", setup.workers.to_string()),
            HeaderEager | BitcodeEager => command.envs(ours).env("CARACAL_SPAWN", "eager"),
            Rayon | Chili => command.arg(setup.contender.name()),
            Checked | Serial | Tbb | OpenMp | Gomp | Parlay => &mut command,
        };
        Ok(command)
    }

    fn builder(&self) -> Builder<'_> {
        Builder {
            compiler: &self.compiler,
            release: self.release,
            ours: &self.ours,
            reference: &self.reference,
            folder: &self.peers,
        }
    }

    fn peer(&self, contender: Contender) -> Option<PathBuf> {
        use Contender::*;
        match contender {
            Tbb | OpenMp | Gomp | Parlay | HeaderGcc | HeaderCxx | HeaderGxx | KeywordsCxx => {
                Some(self.peers.join(contender.name()))
            }
            SerialCxx => self.peer(HeaderCxx),
            SerialGxx => self.peer(HeaderGxx),
            Rayon | Chili => Some(self.peers.join("rust-peers")),
            _ => None,
        }
    }

    fn program(&mut self, contender: Contender) -> Result<PathBuf> {
        if let Some(peer) = self.peer(contender) {
            return Ok(peer);
        }
        let form = match contender {
            Contender::Reference => Contender::DropIn,
            Contender::HeaderEager => Contender::Header,
            Contender::BitcodeEager => Contender::Bitcode,
            other => other,
        };
        if !self.built.contains_key(&form) {
            let program = self.build(form);
            let failed = || format!("cannot build the {} programs", form.name());
            self.built.insert(form, program.with_context(failed)?);
        }
        Ok(self.built[&form].clone())
    }

    fn build(&self, form: Contender) -> Result<PathBuf> {
        let frozen = Toolchain::new(self.release, &Steps::Frozen, None)?;
        let mut objects = compile(&frozen, &COMMON, &[])?;
        let runtime = match form {
            Contender::Serial => {
                objects.extend(compile(&frozen, &SERIAL_KERNELS, &["-DBENCH_SERIAL"])?);
                None
            }
            Contender::Keywords => {
                let name = self.release.clang().replace("clang-", "cc");
                let stock = Stock { own: &self.compiler, ..Stock::native(Compiler::parse(&name)?) };
                let flags = [&["-O3", "-DBENCH_KEYWORDS"], &ALIGN[..]].concat();
                let flags = Vec::from_iter(flags.into_iter().map(String::from));
                for name in KERNELS.into_iter().chain(["idioms", "lopsided"]) {
                    objects.push(stock.compile(&source(name), &flags)?);
                }
                Some(&self.ours)
            }
            Contender::Header => {
                let include = format!("-I{}", project_dir().join("include").display());
                let sources = [&KERNELS[..], &["hiding", "lopsided"]].concat();
                objects.extend(compile(&frozen, &sources, &["-DBENCH_HEADER", &include])?);
                Some(&self.ours)
            }
            Contender::Bitcode => {
                let steps = Steps::Bitcode(self.resources.clone());
                let toolchain = Toolchain::new(self.release, &steps, None)?;
                objects.extend(compile(&toolchain, &KERNELS, &[])?);
                Some(&self.ours)
            }
            // Linked with the reference, as an existing binary was.
            _ => {
                let sources = [&KERNELS[..], &["regions", "stretch"]].concat();
                objects.extend(compile(&frozen, &sources, &[])?);
                Some(&self.reference)
            }
        };
        frozen.link(&Link { runtime, ..Link::new(objects, &self.ours) })
    }
}

/// `line` is a path, or a path and arguments as a shell would split them.
fn given(line: &str) -> Result<Command> {
    let words = if Path::new(line).exists() { Some(vec![line.into()]) } else { shlex::split(line) };
    let words = words.with_context(|| format!("a quotation is not closed in {line}"))?;
    let (path, arguments) = words.split_first().context("--program is empty")?;
    let path = Path::new(path).canonicalize().with_context(|| format!("no program {path}"))?;
    let mut command = Command::new(path);
    command.args(arguments);
    Ok(command)
}

fn source(name: &str) -> PathBuf {
    project_dir().join(format!("tools/bench/programs/{name}.c"))
}

fn compile(toolchain: &Toolchain, names: &[&str], flags: &[&str]) -> Result<Vec<PathBuf>> {
    let object = |name: &&str| {
        let mut unit = Unit::new(source(name), 3);
        unit.flags = flags.iter().chain(&ALIGN).map(|&f| f.into()).collect();
        toolchain.compile(&unit)
    };
    names.iter().map(object).collect()
}
