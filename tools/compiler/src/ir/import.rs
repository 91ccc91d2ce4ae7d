//! Copies into a module the steps that it calls, and what those need.

use super::function::Function;
use super::instruction::{names, rename};
use super::lookups;
use super::module::{Module, global_name};
use anyhow::{Result, bail};
use std::collections::BTreeSet;

const STEP: &str = "@__caracal_step_";

fn globals_in(function: &Function) -> impl Iterator<Item = &str> {
    let lines = function.instructions().filter(|it| it.1.0.contains('@'));
    let names = lines.flat_map(|it| it.1.names()).chain(function.suffix.iter().map(String::as_str));
    names.filter(|it| it.starts_with('@'))
}

pub fn steps(module: &mut Module, steps: &Module) -> Result<()> {
    lookups::mark_calls(module);
    let called = module.functions.iter().flat_map(globals_in).filter(|it| it.starts_with(STEP));
    let needed = reachable(steps, called.map(String::from).collect())?;
    if needed.is_empty() {
        return Ok(());
    }
    module.declarations.retain(|name, _| !name.starts_with(STEP));

    // The steps' own names must not meet the user's, who may have included the same headers.
    let (first_group, first_node) = module.free_numbers();
    let is_defined =
        |line: &String, name: &str| line.starts_with(name) && line[name.len()..].starts_with(" = ");
    let is_private = |name: &str| {
        steps.find(name).is_some() && !name.starts_with(STEP)
            || steps.globals.iter().any(|it| is_defined(it, name) && !it.contains(" = external "))
    };
    let translate = |text: &str| {
        rename(text, |name| {
            let number = name[1..].parse::<usize>().ok();
            match &name[..1] {
                "#" => Some(format!("#{}", first_group + number?)),
                "!" => Some(format!("!{}", first_node + number?)),
                sigil => is_private(name).then(|| format!("{sigil}caracal.{}", &name[1..])),
            }
        })
    };
    module.attributes.extend(steps.attributes.iter().map(|(number, group)| {
        let is_general =
            |it: &&String| !["\"target-", "\"tune-"].iter().any(|key| it.starts_with(key));
        (first_group + number, group.iter().filter(is_general).cloned().collect())
    }));
    module
        .metadata
        .extend(steps.metadata.iter().map(|(number, node)| (first_node + number, translate(node))));

    let calls_assembly = needed.iter().any(|it| it.starts_with("@caracal_rt_save_and_"));
    for line in &steps.globals {
        let is_wanted = match global_name(line).filter(|_| line.starts_with('@')) {
            Some(name) => {
                needed.contains(name)
                    && (is_private(name) || !module.globals.iter().any(|it| is_defined(it, name)))
            }
            None => line.starts_with('%') || line.starts_with("module asm") && calls_assembly,
        };
        module.globals.extend(is_wanted.then(|| translate(line)));
    }
    steps
        .declarations
        .iter()
        .filter(|it| needed.contains(it.0))
        .for_each(|it| module.declare(&translate(it.1)));

    let protection = module.branch_protection();
    for function in steps.functions.iter().filter(|it| needed.contains(&it.name)) {
        let index = module.define(&translate(&function.to_string()), vec![])?;
        let own = &mut module.functions[index];
        let is_lookup = own.name == lookups::MOVABLE_VIEW;
        if own.name.starts_with(STEP) {
            let linkage = if is_lookup { lookups::LINKAGE } else { "internal" };
            own.prefix = format!("{linkage} {}", own.prefix);
        }
        let promises = if is_lookup { &lookups::PROMISES[..] } else { &[] };
        let added =
            Vec::from_iter(protection.iter().map(String::as_str).chain(promises.iter().copied()));
        module.change_attributes(index, &added, &[]);
    }
    Ok(())
}

fn reachable(steps: &Module, mut queue: Vec<String>) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    while let Some(name) = queue.pop() {
        if !found.insert(name.clone()) {
            continue;
        }
        if let Some(index) = steps.find(&name) {
            queue.extend(globals_in(&steps.functions[index]).map(String::from));
        } else if name.starts_with(STEP) {
            bail!("there is no step called {name}");
        } else if let Some(line) = steps.globals.iter().find(|it| global_name(it) == Some(&name)) {
            queue
                .extend(names(line).map(|it| line[it].to_owned()).filter(|it| it.starts_with('@')));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn only_what_is_called_comes_and_nothing_clashes() {
        let from = "%struct.s = type { i32 }\n\
                    define void @__caracal_step_a() #0 {\n  call void @own(ptr byval(%struct.s) null), !prof !0\n  ret void\n}\n\
                    define internal void @own(ptr %p) #0 {\n  ret void\n}\n\
                    define void @__caracal_step_b() #0 {\n  ret void\n}\nattributes #0 = { cold }\n!0 = !{}";
        check(
            r#"
            %struct.s = type { i64 }
            define void @own() #0 {
              call void @__caracal_step_a()
              ret void
            }
            declare void @__caracal_step_a()
            attributes #0 = { hot }
            !0 = !{!0}
            "#,
            |it| steps(it, &Module::parse(from).unwrap()).unwrap(),
            expect![[r#"
                %struct.s = type { i64 }
                %caracal.struct.s = type { i32 }
                define void @own() #0 {
                  call void @__caracal_step_a()
                  ret void
                }
                define internal void @__caracal_step_a() #3 {
                  call void @caracal.own(ptr byval(%caracal.struct.s) null), !prof !1
                  ret void
                }
                define internal void @caracal.own(ptr %p) #3 {
                  ret void
                }
                attributes #0 = { hot }
                attributes #1 = { cold }
                attributes #2 = { "none" }
                attributes #3 = { cold }
                !0 = !{!0}
                !1 = !{}
            "#]],
        );
    }
}
