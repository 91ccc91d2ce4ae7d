//! The cases that are Rust functions. All are for Caracal alone.

mod bitcode;
mod cargo;
mod command;
mod costs;
mod exports;
mod generated;
mod guard;
mod headers;
mod interruptions;
mod released;
mod reports;
mod settings;
mod shell;
mod support;
mod targets;
mod tools;

pub use support::{Check, Fixture};

use crate::soak;

/// The longest come first, so that they do not end a run alone.
pub fn all(releases: &[String], soak: soak::Options) -> Vec<Check> {
    let mut checks = vec![Check::new("soak/random_programs", move || {
        let chaos = support::needed(support::build_dir().join("chaos/lib"), "chaos-libs");
        let own = support::needed(support::build_dir().join("bin/caracal-cc"), "cli");
        soak::run(&soak, &support::target().runtime, &chaos, &own, support::builds_once())
            .unwrap_or_else(|e| panic!("{e:#}"));
    })];
    checks.extend(released::checks(releases));
    let lists = [
        cargo::checks,
        generated::checks,
        command::checks,
        shell::checks,
        tools::checks,
        costs::checks,
        exports::checks,
        headers::checks,
        bitcode::checks,
        guard::checks,
        reports::checks,
        interruptions::checks,
        settings::checks,
        targets::checks,
    ];
    checks.extend(lists.into_iter().flat_map(|list| list()));
    checks
}
