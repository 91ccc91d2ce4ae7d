//! Edits the IR that clang makes of rewritten source, before it is optimised.
//!
//! Markers are declared and never defined, so one that is left behind cannot link.

mod arena;
mod call_graph;
mod early_returns;
mod effects;
mod frame;
mod function;
mod held;
mod import;
mod inlining;
mod instruction;
mod light_loops;
mod lookups;
mod module;
mod nested_loops;
pub mod races;
mod static_locals;
mod tasks;
mod thread_locals;

use crate::markers::Site;
use crate::source::lexer::{Diagnostic, Language};
use anyhow::Result;
use module::Module;
use std::borrow::Cow;
pub use thread_locals::PER_THREAD;

pub struct Options<'a> {
    /// The IR of steps/steps.c, or of opencilk_steps.c.
    pub steps: &'a str,
    pub sites: &'a [Site],
    pub language: Language,
    pub has_exceptions: bool,
    pub has_lto: bool,
    pub checks_races: bool,
}

pub struct Edited {
    pub text: String,
    pub warnings: Vec<Diagnostic>,
}

pub fn edit(text: &str, options: &Options) -> Result<Edited> {
    let mut module = Module::parse(text)?;
    // Checked code stays on one thread, and must make each access and lookup that the source has.
    let is_parallel = !options.checks_races;
    if is_parallel {
        thread_locals::protect(&mut module, options.has_lto)?;
    } else {
        races::prepare(&mut module);
    }
    let (standard, cilk) = match options.language {
        Language::C => ("@__gcc_personality_v0", "@__cilk_personality_c_v0"),
        Language::Cxx => ("@__gxx_personality_v0", "@__cilk_personality_cpp_v0"),
    };
    let personality = options.has_exceptions.then_some(standard);
    let mut warnings = vec![];
    let spawners = tasks::lower(&mut module, options.sites, personality, &mut warnings)?;
    if is_parallel {
        held::hold_views(&mut module, &spawners, options.has_exceptions)?;
        nested_loops::separate_short_rows(&mut module, &spawners);
    }
    inlining::keep_inline_definitions(&mut module, &spawners);
    if is_parallel {
        inlining::share_unoptimised_loop_helpers(&mut module);
        early_returns::inline(&mut module, &spawners)?;
    }
    let of_frames = if is_parallel { cilk } else { standard };
    frame::lower(&mut module, &spawners, options.has_exceptions.then_some(of_frames))?;
    if options.has_exceptions && !spawners.is_empty() {
        module.declare(&format!("declare i32 {standard}(...)"));
        inlining::drop_dead_pads(&mut module, standard);
    }
    static_locals::list(&mut module);
    tasks::show_keywords_in_symbols(&mut module);
    let mut steps = Cow::from(options.steps);
    if !is_parallel {
        races::mark(&mut module);
        // A step with a cleanup can be inlined only where the personality is the same.
        steps = steps.replace("@__gcc_personality_v0", standard).into();
    }
    import::steps(&mut module, &Module::parse(&steps)?)?;
    Ok(Edited { text: module.to_string(), warnings })
}

/// For a file with nothing of Cilk, whose callees may still spawn. `None` if it needs no edit.
pub fn edit_plain(text: &str, has_lto: bool) -> Result<Option<String>> {
    let mut module = Module::parse(text)?;
    Ok(thread_locals::protect(&mut module, has_lto)?.then(|| module.to_string()))
}
