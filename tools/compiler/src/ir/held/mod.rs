//! Lets a piece of a loop look each reducer up once, and keep its value in a register.
//!
//! A piece with no spawn in it is one strand, whose views stay put. So once it has a view it *holds*
//! that for the rest of its iterations. Until then it runs as it was written. No view is therefore made,
//! and no key is read, that would not have been. A lookup comes first only where nothing could tell.
//!
//! The leftmost view is the reducer itself, at which any pointer may point. [`plan::Place`] has the cases.

mod bodies;
mod closures;
mod counts;
mod escapes;
mod forwarding;
mod helpers;
mod neutral;
mod plan;
mod runner;
mod uses;
mod values;
mod writes;

use super::lookups;
use super::module::Module;
use anyhow::Result;
use helpers::Helpers;
use plan::{Callbacks, plan};
use std::cell::LazyCell;
use std::collections::BTreeSet;
use values::Program;
use writes::Writes;

/// In instructions of unoptimised IR. Beside more, a lookup costs too little for a second copy of them.
const LARGEST_BODY: usize = 4000;

/// `spawners` has the functions that spawn.
pub fn hold_views(
    module: &mut Module,
    spawners: &BTreeSet<usize>,
    has_exceptions: bool,
) -> Result<()> {
    if !lookups::are_any(module) {
        return Ok(());
    }
    let bodies = (0..module.functions.len()).filter(|it| !spawners.contains(it));
    let bodies = Vec::from_iter(bodies.filter(|&it| is_optimised_loop(module, it)));
    inline_helpers(module, spawners, &bodies);
    let plans = {
        let program = Program::new(module);
        let callbacks = LazyCell::new(|| Callbacks {
            contained: lookups::contained_functions(program.module),
            are_arithmetic: neutral::are_arithmetic(&program),
        });
        let mut writes = Writes::new(&program);
        let plans = bodies.into_iter().filter_map(|body| {
            let reducers = Some(uses::reducers(&program, body)).filter(|it| !it.is_empty())?;
            Some((body, plan(&program, &mut writes, &callbacks, has_exceptions, body, reducers)))
        });
        Vec::from_iter(plans.filter(|it| !it.1.is_empty()))
    };
    plans.iter().try_for_each(|(body, held)| runner::define(module, *body, held))
}

fn inline_helpers(module: &mut Module, spawners: &BTreeSet<usize>, bodies: &[usize]) {
    let program = Program::new(module);
    let mut helpers = Helpers::new(&program, spawners);
    let grown = bodies.iter().filter_map(|&it| Some((it, helpers.inline(it, LARGEST_BODY)?)));
    let grown = Vec::from_iter(grown);
    let nodes = helpers.nodes;
    nodes.into_iter().for_each(|it| _ = module.add_node(it));
    let changed = Vec::from_iter(grown.iter().map(|it| it.0));
    for (body, mut function) in grown {
        forwarding::forward_addresses(&mut function);
        module.functions[body] = function;
    }
    // A body may be the parent of another, so all must be in place.
    for body in changed {
        closures::open(module, body);
    }
}

/// A sanitizer must see each access that the program makes, and no other. Labels cannot be copied.
fn is_optimised_loop(module: &Module, function: usize) -> bool {
    let role = module.functions[function].name.rsplit_once(".cilk_").map_or("", |it| it.1);
    let is_against = |it: &String| it.starts_with("sanitize_") || it == "optsize";
    role.starts_with("for.")
        && role.trim_end_matches('"').ends_with(".body")
        && module.has_attribute(function, "alwaysinline")
        && module.functions[function].instructions().count() <= LARGEST_BODY
        && !module.attributes_of(function).iter().any(is_against)
        && !["blockaddress(", "indirectbr ", " asm "]
            .iter()
            .any(|it| module.functions[function].mentions(it))
}
