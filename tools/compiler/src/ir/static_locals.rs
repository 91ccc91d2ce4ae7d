//! Lists the static locals that are initialised at run time, for the reducer of prelude/reducer.hpp.
//!
//! Any strand may come to initialise one while strands to its left wait to use it, so a reducer in it
//! must not be registered. Its address cannot tell it from one that `new` builds in a static buffer.

use super::instruction::{split, type_of};
use super::module::{Module, global_name};
use std::collections::BTreeMap;

const REDUCER_TYPE: &str = "%\"class.__caracal::reducers::__reducer";
const SECTION: &str = "caracal_static_locals";
const LIST: &str = "@caracal.static_locals";
const USED: &str = "@llvm.used = ";

pub fn list(module: &mut Module) {
    if !module.globals.iter().any(|it| it.starts_with(REDUCER_TYPE)) {
        return;
    }
    let definitions = module.globals.iter().filter(|it| it.starts_with('@'));
    let by_symbol =
        definitions.filter_map(|it| variable(it)).map(|it| (it.0[1..].trim_matches('"'), it));
    let variables = BTreeMap::from_iter(by_symbol);
    let mut entries = vec![];
    for (symbol, (guard, _)) in &variables {
        let Some(name) = symbol.strip_prefix("_ZGVZ") else { continue };
        // The variable, and the temporaries that it keeps alive.
        let (own, temporary) = (format!("_ZZ{name}"), format!("_ZGRZ{name}"));
        let temporaries =
            variables.range(&*temporary..).take_while(|it| it.0.starts_with(&temporary));
        for (_, (start, ty)) in variables.get_key_value(&*own).into_iter().chain(temporaries) {
            let end = format!("getelementptr ({ty}, ptr {start}, i64 1)");
            entries.push(format!("[3 x ptr] [ptr {start}, ptr {end}, ptr {guard}]"));
        }
    }
    if !entries.is_empty() {
        let (count, all) = (entries.len(), entries.join(", "));
        module.globals.push(format!(
            "{LIST} = internal global [{count} x [3 x ptr]] [{all}], section \"{SECTION}\", align 8"
        ));
        retain(module, LIST);
    }
}

/// The name and the type. None for a thread-local.
fn variable(line: &str) -> Option<(&str, &str)> {
    let (head, rest) = line.split_once(" global ").or(line.split_once(" constant "))?;
    let ty = type_of(split(rest, b',').first()?);
    (!head.contains(" thread_local")).then_some((global_name(line)?, ty))
}

/// From the optimiser and from the linker's garbage collection.
fn retain(module: &mut Module, name: &str) {
    let old = module.globals.iter().position(|it| it.starts_with(USED));
    let old = old.map(|at| module.globals.remove(at)).unwrap_or_default();
    let list = old.split_once("] [").and_then(|it| it.1.rsplit_once(']')).map_or("", |it| it.0);
    let own = format!("ptr {name}");
    let all = [split(list, b','), vec![&own]].concat();
    let (count, all) = (all.len(), all.join(", "));
    module
        .globals
        .push(format!("{USED}appending global [{count} x ptr] [{all}], section \"llvm.metadata\""));
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn a_static_local_is_listed_with_its_guard() {
        check(
            r#"
            %"class.__caracal::reducers::__reducer" = type { i64 }
            @_ZZ1fvE1a = internal global [2 x %struct.Holder] zeroinitializer, align 8
            @_ZGVZ1fvE1a = internal global i64 0, align 8
            @_ZZ1fvE5plain = internal global i64 5, align 8
            @_ZZ1fvE3own = internal thread_local global %struct.Holder zeroinitializer, align 8
            @_ZGVZ1fvE3own = internal thread_local global i8 0, align 1
            @llvm.used = appending global [1 x ptr] [ptr @g], section "llvm.metadata"
            "#,
            list,
            expect![[r#"
                %"class.__caracal::reducers::__reducer" = type { i64 }
                @_ZZ1fvE1a = internal global [2 x %struct.Holder] zeroinitializer, align 8
                @_ZGVZ1fvE1a = internal global i64 0, align 8
                @_ZZ1fvE5plain = internal global i64 5, align 8
                @_ZZ1fvE3own = internal thread_local global %struct.Holder zeroinitializer, align 8
                @_ZGVZ1fvE3own = internal thread_local global i8 0, align 1
                @caracal.static_locals = internal global [1 x [3 x ptr]] [[3 x ptr] [ptr @_ZZ1fvE1a, ptr getelementptr ([2 x %struct.Holder], ptr @_ZZ1fvE1a, i64 1), ptr @_ZGVZ1fvE1a]], section "caracal_static_locals", align 8
                @llvm.used = appending global [2 x ptr] [ptr @g, ptr @caracal.static_locals], section "llvm.metadata"
            "#]],
        );
    }
}
