//! Edits the IR that clang makes of rewritten source, before it is optimised.
//!
//! Markers are declared and never defined, so one that is left behind cannot link.

mod captures;
mod catchers;
mod debug;
mod early_returns;
mod frame;
mod function;
mod import;
mod instruction;
mod light_loops;
mod lookups;
mod module;
mod push;
mod tasks;
mod thread_locals;
mod unbuilt;

use crate::source::lexer::{Diagnostic, Language};
use anyhow::Result;
use module::Module;

pub struct Options<'a> {
    /// The IR of steps/steps.c, or of opencilk_steps.c.
    pub steps: &'a str,
    /// The place of each spawn.
    pub sites: &'a [String],
    pub language: Language,
    pub has_exceptions: bool,
}

pub struct Edited {
    pub text: String,
    /// [`add_personality`] has work to do.
    pub needs_personality: bool,
    pub warnings: Vec<Diagnostic>,
}

pub fn edit(text: &str, options: &Options) -> Result<Edited> {
    let mut module = Module::parse(text)?;
    thread_locals::protect(&mut module)?;
    let standard = if options.language == Language::Cxx {
        "@__gxx_personality_v0"
    } else {
        "@__gcc_personality_v0"
    };
    let personality = options.has_exceptions.then_some(standard);
    let mut warnings = vec![];
    let spawners = tasks::lower(&mut module, options.sites, personality, &mut warnings)?;
    early_returns::inline(&mut module, &spawners)?;
    frame::lower(&mut module, &spawners, personality)?;
    let needs_personality = options.has_exceptions && !spawners.is_empty();
    if needs_personality {
        module.declare(&format!("declare i32 {standard}(...)"));
        catchers::keep_out_of_frames(&mut module);
    }
    import::steps(&mut module, &Module::parse(options.steps)?)?;
    Ok(Edited { text: module.to_string(), needs_personality, warnings })
}

/// For optimised IR. Earlier, the personality would stop any function with a landing pad from being
/// inlined into one with a frame.
pub fn add_personality(text: &str, language: Language) -> Result<String> {
    let mut module = Module::parse(text)?;
    let name = if language == Language::Cxx {
        "@__cilk_personality_cpp_v0"
    } else {
        "@__cilk_personality_c_v0"
    };
    frame::set_personality(&mut module, name);
    Ok(module.to_string())
}
