//! What one file says about its use of Cilk.

use crate::elf::Elf;
use caracal_common::release::Release;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    /// No trace of Cilk.
    None,
    Shared,
    Static {
        is_caracal: bool,
    },
    /// The file is a runtime library itself.
    Runtime {
        is_caracal: bool,
    },
    /// Intel's runtime, shared or static.
    CilkPlus,
}

pub struct Facts {
    pub linkage: Linkage,
    /// `None` if the file has no spawning function, or no symbols to tell by.
    pub release: Option<Release>,
    /// How OpenCilk's compiler signed the file.
    pub compiler: Option<String>,
    pub uses: BTreeSet<&'static str>,
    /// The runtime's names that the file cannot do without.
    pub imports: Vec<String>,
}

/// A file uses a feature if the name of a symbol or a needed library starts in one of these ways.
/// Inlined steps import the pedigree table in every program, so that name shows nothing.
const FEATURES: &[(&str, &[&str])] = &[
    (
        "reducers",
        &[
            "__cilkrts_reducer_",
            "__cilkrts_insert_new_view",
            "__cilkrts_hyper_lookup",
            "caracal_rt_view",
        ],
    ),
    (
        "exceptions",
        &[
            "__cilk_personality_v0",
            "__cilkrts_check_exception_raise",
            "__cxa_throw",
            "__cxa_rethrow",
        ],
    ),
    ("pedigrees", &["libopencilk-pedigrees", "__cilkrts_get_pedigree", "__cilkrts_get_dprand"]),
    ("Cilksan", &["__cilksan_", "__csan_", "libclang_rt.cilksan"]),
    ("Cilkscale", &["CILKSCALE_INITIALIZED", "wsp_getworkspan", "libclang_rt.cilkscale"]),
    ("AddressSanitizer", &["libopencilk-asan", "__asan_init"]),
];

/// Stripping removes the names of tools that are linked in, but not the variables that they read.
const TOOL_VARIABLES: [(&str, &str); 2] = [("Cilksan", "CILKSAN_"), ("Cilkscale", "CILKSCALE_")];

fn is_runtime_name(name: &str) -> bool {
    ["__cilk", "Cilk_", "cilkg_", "caracal_rt_", "caracal_v", "__pedigree_"]
        .iter()
        .any(|it| name.starts_with(it))
}

impl Facts {
    pub fn of(elf: &Elf) -> Facts {
        let file = &elf.file;
        let symbols = || file.dynamic_symbols().chain(file.symbols());
        let ours = symbols().filter(|symbol| symbol.name().is_ok_and(is_runtime_name));
        let ours = Vec::from_iter(ours);
        let named = |name: &str| ours.iter().find(|symbol| symbol.name() == Ok(name));
        let needs = |prefix: &str| elf.needed.iter().any(|name| name.starts_with(prefix));

        let constants = file.section_by_name(".rodata").and_then(|it| it.data().ok());
        let constants = constants.unwrap_or_default();
        // In two parts, so that this command does not hold the text and mistake itself.
        let reads_variable = |prefix: &str, rest: &str| {
            memchr::memmem::find_iter(constants, prefix)
                .any(|at| constants[at + prefix.len()..].starts_with(rest.as_bytes()))
        };
        let has_runtime = || match named("__cilkrts_sync") {
            Some(sync) => sync.is_definition(),
            None => ["NWORKERS", "DEQDEPTH"].iter().all(|rest| reads_variable("CILK_", rest)),
        };
        let is_caracal = || reads_variable("CARACAL_", "VERBOSE");

        let linkage = if needs("libcilkrts") || named("__cilkrts_rethrow").is_some() {
            Linkage::CilkPlus
        } else if needs("libopencilk.") || needs("libopencilk-asan.") {
            Linkage::Shared
        } else if !has_runtime() {
            // A library may leave the runtime for its program to bring.
            let imports =
                needs("libopencilk") || ours.iter().any(|it| it.is_undefined() && !it.is_weak());
            if imports { Linkage::Shared } else { Linkage::None }
        } else if elf.soname.is_some_and(|name| name.starts_with("libopencilk")) {
            Linkage::Runtime { is_caracal: is_caracal() }
        } else {
            Linkage::Static { is_caracal: is_caracal() }
        };

        let compiler = compiler(elf);
        let release = match linkage {
            // A copy of Caracal defines every release's names.
            Linkage::Static { is_caracal: true } | Linkage::Runtime { is_caracal: true } => None,
            Linkage::None | Linkage::CilkPlus => None,
            _ => Release::of(|name| named(name).is_some()),
        };
        // Each release has its own version of LLVM.
        let release = match (release, compiler.as_deref().unwrap_or_default()) {
            (Some(Release::V2_1Or3_0), it) if it.contains("version 16.") => Some(Release::V2_1),
            (Some(Release::V2_1Or3_0), it) if it.contains("version 19.") => Some(Release::V3_0),
            _ => release,
        };

        let mut uses = BTreeSet::new();
        // A runtime that is linked in brings all of its names, used or not.
        if linkage == Linkage::Shared {
            let names = symbols().filter_map(|symbol| symbol.name().ok());
            for name in names.chain(elf.needed.iter().copied()) {
                let shows = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
                uses.extend(FEATURES.iter().filter(|it| shows(it.1)).map(|it| it.0));
            }
        }
        if linkage != Linkage::None {
            let tools = TOOL_VARIABLES.iter().filter(|it| reads_variable(it.1, "OUT"));
            uses.extend(tools.map(|it| it.0));
        }

        let imports = file.dynamic_symbols().filter(|it| it.is_undefined() && !it.is_weak());
        let imports = imports.filter_map(|it| it.name().ok()).filter(|name| is_runtime_name(name));
        Facts { linkage, release, compiler, uses, imports: imports.map(String::from).collect() }
    }
}

fn compiler(elf: &Elf) -> Option<String> {
    let comments = elf.file.section_by_name(".comment")?.data().ok()?;
    let mut comments = comments.split(|&c| c == 0).map(String::from_utf8_lossy);
    let comment = comments.find(|it| it.to_ascii_lowercase().contains("opencilk"))?;
    // What follows is the address and commit of its source.
    comment.split(" (").next().map(String::from)
}
