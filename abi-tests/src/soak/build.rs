//! Builds `abi-tests/soak/`: lowered by hand as each release would, with the headers, and by `caracal c++`.

use std::path::{Path, PathBuf};
use std::thread;

use anyhow::Result;
use caracal_abi_tests::{Compiler, Stock, suite_dir};
use caracal_abi_tests::{Link, Release, Runtime, Stdlib, Steps, Toolchain, Unit};

#[derive(Clone, Copy)]
enum Kind {
    Lowered(Release),
    /// With the headers, by this compiler, and with a thread-local or not.
    Headers(&'static str, bool),
    /// With the keywords, by `caracal c++` on this clang.
    Keywords(&'static str),
}

/// One build of `abi-tests/soak/`.
pub struct Built {
    pub name: String,
    pub is_recompiled: bool,
    pub path: PathBuf,
}

/// How many builds a turn has.
const BUILDS: usize = 6;

/// Four turns in a row take each kind of build through every optimisation level. A brief run leaves out every
/// second kind.
pub fn build_each_kind(
    runtime: &Runtime,
    own: &Path,
    turn: u64,
    is_brief: bool,
) -> Result<Vec<Built>> {
    let (clang, keywords) = [("clang16", "cc19"), ("clang19", "cc16")][(turn / 4 % 2) as usize];
    let kinds: [(Kind, u64); BUILDS] = [
        (Kind::Lowered(Release::V21), 0),
        (Kind::Lowered(Release::V30), 2),
        (Kind::Headers("gcc", (turn / 8).is_multiple_of(2)), 1),
        (Kind::Headers(clang, turn / 8 % 2 == 1), 3),
        (Kind::Keywords(keywords), 0),
        (Kind::Lowered(Release::V20), 1),
    ];
    thread::scope(|scope| {
        let kinds = kinds.into_iter().step_by(if is_brief { 2 } else { 1 });
        let builds = Vec::from_iter(kinds.map(|(kind, lead)| {
            scope.spawn(move || build(runtime, own, kind, ((turn + lead) % 4) as u8))
        }));
        builds.into_iter().map(|build| build.join().expect("a build does not panic")).collect()
    })
}

fn build(runtime: &Runtime, own: &Path, kind: Kind, opt_level: u8) -> Result<Built> {
    let folder = suite_dir().join("soak");
    let (name, toolchain, objects) = match kind {
        Kind::Lowered(release) => {
            let toolchain = Toolchain::new(release, &Steps::Frozen, None)?;
            let object = toolchain.compile(&Unit::new(folder.join("main.cpp"), opt_level))?;
            (release.to_string(), toolchain, vec![object])
        }
        Kind::Headers(compiler, is_tied) => {
            let stock = Stock::native(Compiler::parse(compiler)?);
            let mut own =
                vec![format!("-O{opt_level}"), format!("-I{}", folder.join("elision").display())];
            own.extend(is_tied.then(|| "-DSOAK_TIED".into()));
            let compile = |name, standard| {
                let fixed =
                    [standard, "-fPIE", "-D_GNU_SOURCE", "-DSOAK_HEADERS"].map(String::from);
                stock.compile(&folder.join(name), &[&fixed[..], &own].concat())
            };
            let objects =
                vec![compile("main.cpp", "-std=gnu++17")?, compile("c_versions.c", "-std=gnu17")?];
            let name = format!("{compiler}{}", if is_tied { " tied" } else { "" });
            (name, Toolchain::new(Release::V30, &Steps::Frozen, None)?, objects)
        }
        Kind::Keywords(compiler) => {
            let stock = Stock { own, ..Stock::native(Compiler::parse(compiler)?) };
            let level = format!("-O{opt_level}");
            let flags = [
                &level,
                "-std=gnu++17",
                "-fPIE",
                "-D_GNU_SOURCE",
                "-DCILK_RELEASE=30",
                "-DCILK_REAL_KEYWORDS",
            ];
            let object = stock.compile(&folder.join("main.cpp"), &flags.map(String::from))?;
            (compiler.into(), Toolchain::new(Release::V30, &Steps::Frozen, None)?, vec![object])
        }
    };
    let mut link = Link::new(objects, runtime);
    link.stdlib = Some(Stdlib::Gnu);
    Ok(Built {
        name: format!("{name:12} -O{opt_level}"),
        is_recompiled: !matches!(kind, Kind::Lowered(_)),
        path: toolchain.link(&link)?,
    })
}
