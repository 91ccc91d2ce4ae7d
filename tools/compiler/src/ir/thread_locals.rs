//! Stops the optimiser from keeping what belongs to a thread across a call, which may return on
//! another thread if anything below it spawns.
//!
//! Each such value comes from a function that is never inlined, and that claims to read the memory
//! which only unknown calls can write. So uses with no such call between them still share one. A call
//! that is declared `pure` or `const` may spawn like any other, and is made to write that memory too.

use super::function::{Function, Position, derived_name, is_debug_record};
use super::instruction::{Instruction, rename, split, value};
use super::module::{Module, global_name};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const UNTIL_NEXT_CALL: [&str; 5] =
    ["noinline", "nounwind", "uwtable", "willreturn", "memory(inaccessiblemem: read)"];

/// The functions that glibc and the C++ libraries declare `const` although each thread gets its own
/// result, with that result's type.
pub const PER_THREAD: [(&str, &str); 9] = [
    ("@__errno_location", "ptr"),
    ("@__h_errno_location", "ptr"),
    ("@__ctype_b_loc", "ptr"),
    ("@__ctype_tolower_loc", "ptr"),
    ("@__ctype_toupper_loc", "ptr"),
    ("@__res_state", "ptr"),
    ("@__cxa_get_globals", "ptr"),
    ("@__cxa_get_globals_fast", "ptr"),
    ("@pthread_self", "i64"),
];

/// These never spawn, and LLVM would not find out again that they are `const`. Each also has forms that
/// end in `f` and `l`.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 \
                           expm1 fdim fmod hypot ilogb ldexp log log10 log1p log2 logb nextafter pow \
                           remainder scalbn sin sinh sqrt tan tanh tgamma";

/// The end of the name of a function that gives this thread's value.
const WRAPPER: &str = "of.thread";
const NO_ADDRESS: &str = "@caracal.no.address";

/// With `has_lto`, code from other files may be inlined around this one's calls. Gives whether the module
/// needed anything.
pub fn protect(module: &mut Module, has_lto: bool) -> Result<bool> {
    let wrappers = wrap_uses(module);
    if wrappers.is_empty() && !has_lto {
        return Ok(false);
    }
    module.functions.iter_mut().for_each(renew_addresses);
    if module.functions.iter().any(|it| it.mentions(NO_ADDRESS)) {
        let text = format!("define internal ptr {NO_ADDRESS}() #ATTRIBUTES {{\n  ret ptr null\n}}");
        module.define(&text, module.branch_protection())?;
    }
    distrust_pure_calls(module);
    for (name, (of, call)) in wrappers {
        // The assembly hides the body from the passes that would find it to be `const` after all.
        let text = format!(
            "define internal {of} {name}() #ATTRIBUTES {{\n  call void asm sideeffect \"\", \"~{{memory}}\"()\n  \
             %result = {call}\n  ret {of} %result\n}}"
        );
        // Where the processor checks branches, the linker wants every function to allow for that.
        let protection = module.branch_protection();
        module.define(&text, [UNTIL_NEXT_CALL.map(String::from).into(), protection].concat())?;
        module.declare("declare ptr @llvm.threadlocal.address.p0(ptr)");
    }
    Ok(true)
}

/// Gives the wrappers that are now called, by name: each one's type, and the call that gives its result.
fn wrap_uses(module: &mut Module) -> BTreeMap<String, (&'static str, String)> {
    let is_thread_local = |line: &&String| {
        line.starts_with('@') && split(line, b' ').iter().any(|it| it.starts_with("thread_local"))
    };
    let variables = BTreeSet::from_iter(
        module.globals.iter().filter(is_thread_local).filter_map(|it| global_name(it)),
    );
    let mut wrappers = BTreeMap::new();
    let mut wrapper = |of: &'static str, name: &str, call: String| {
        let wrapper = derived_name(name, WRAPPER);
        let text = format!("call {of} {wrapper}()");
        wrappers.insert(wrapper, (of, call));
        text
    };
    let address = |variable: &str| format!("call ptr @llvm.threadlocal.address.p0(ptr {variable})");

    for function in &mut module.functions {
        function.replace(|(block, i), it| {
            let is_wanted =
                |name: &&str| variables.contains(name) || PER_THREAD.iter().any(|it| it.0 == *name);
            let name = Some(it).filter(|it| it.0.contains('@'))?.names().find(is_wanted)?;
            let call = it.call().filter(|it| it.successors.is_none());
            let same_result = |call| {
                Some(vec![Instruction(format!("{} = {call}{}", it.result()?, it.location()))])
            };
            match (call, PER_THREAD.iter().find(|it| it.0 == name)) {
                (Some(call), Some(&(_, of)))
                    if call.callee == name && call.head.last() == Some(&of) =>
                {
                    same_result(wrapper(of, name, format!("call {of} {name}()")))
                }
                (_, Some(_)) => None,
                (Some(call), _) if call.callee.starts_with("@llvm.threadlocal.address") => {
                    same_result(wrapper("ptr", name, address(name)))
                }
                // clang reaches the guards of C++ thread-locals without the intrinsic.
                _ if matches!(it.opcode(), "load" | "store")
                    && value(it.operands().get(1)?) == name =>
                {
                    let own = format!("%caracal.local.{block}.{i}");
                    let renamed = rename(&it.0, |it| (it == name).then(|| own.clone()));
                    Some(vec![
                        format!("{own} = {}", wrapper("ptr", name, address(name))).into(),
                        renamed.into(),
                    ])
                }
                _ => None,
            }
        });
    }
    wrappers
}

/// In `counts[f()]++`, clang takes the array's address before the call. This takes it again afterwards.
fn renew_addresses(function: &mut Function) {
    // C++ has functions of its own for thread-locals that may need initialising.
    let gives_address = |callee: &str| callee.contains(WRAPPER) || callee.starts_with("@_ZTW");
    if !function.mentions(WRAPPER) && !function.mentions("@_ZTW") {
        return;
    }
    // For each address: the instructions that make it, and where the first of them was.
    let mut addresses = HashMap::<String, (Vec<Instruction>, _)>::new();
    let mut last_call = None;
    function.replace(|at, it| {
        if let Some((phis, steps)) = choice(at, it, |it| Some(&addresses.get(it)?.0)) {
            addresses.insert(it.result()?.into(), (steps, at));
            return Some(phis);
        }
        let call = it.call();
        let is_start = call.as_ref().is_some_and(|call| {
            gives_address(call.callee)
                && call.successors.is_none()
                && call.head.last() == Some(&"ptr")
        });
        if is_start {
            addresses.insert(it.result()?.into(), (vec![it.clone()], at));
            return None;
        } else if it.opcode() == "getelementptr" {
            let (steps, start) = addresses.get(value(it.operands().get(1)?))?.clone();
            addresses.insert(it.result()?.into(), ([steps, vec![it.clone()]].concat(), start));
            return None;
        } else if it.opcode() == "phi" || is_debug_record(it) {
            return None;
        }
        let used = it.names().filter_map(|it| addresses.get(it));
        let stale = used.filter(|(_, start)| start.0 != at.0 || Some(*start) < last_call);
        let (mut renewed, mut new_names) = (vec![], HashMap::new());
        for step in stale.flat_map(|it| &it.0) {
            let name = format!("%caracal.again.{}.{}.{}", at.0, at.1, renewed.len());
            new_names.insert(step.result()?, name);
            renewed.push(rename(&step.0, |it| new_names.get(it).cloned()).into());
        }
        if call.is_some_and(|it| !it.is_builtin()) {
            last_call = Some(at);
        }
        renewed.push(rename(&it.0, |it| new_names.get(it).cloned()).into());
        Some(renewed)
    });
}

/// For a `phi` that may choose a thread-local, as in `(c ? a : b)[f()]`: what replaces it, and the steps
/// that move its result to the running thread. Further ones say which function gave the address, and
/// what it gave. For any other arm, that is one which gives null.
fn choice<'a>(
    at: Position,
    phi: &Instruction,
    steps_of: impl Fn(&str) -> Option<&'a Vec<Instruction>>,
) -> Option<(Vec<Instruction>, Vec<Instruction>)> {
    let result = phi.result().filter(|_| phi.opcode() == "phi")?;
    let arms = phi.operands().into_iter();
    let arms = arms.map(|it| it.split_once('[')?.1.strip_suffix(']')?.rsplit_once(','));
    let arms = Option::<Vec<_>>::from_iter(arms)?;
    arms.iter().find_map(|it| steps_of(it.0.trim()))?;
    let (mut sources, mut starts) = (vec![], vec![]);
    for (address, block) in arms {
        let first = steps_of(address.trim()).map(|it| &it[0]);
        let source = first.and_then(Instruction::call).map_or(NO_ADDRESS, |it| it.callee);
        let start = match source.strip_suffix(".source") {
            Some(inner) if source.starts_with('%') => format!("{inner}.start"),
            _ => first.and_then(Instruction::result).unwrap_or("null").into(),
        };
        sources.push(format!("[ {source},{block}]"));
        starts.push(format!("[ {start},{block}]"));
    }
    let own = format!("%caracal.choice.{}.{}", at.0, at.1);
    let phis = [
        phi.0.clone(),
        phi.0.replacen(result, &format!("{own}.chosen"), 1),
        format!("{own}.source = phi ptr {}", sources.join(", ")),
        format!("{own}.start = phi ptr {}", starts.join(", ")),
    ];
    let steps = [
        format!("{own}.now = call ptr {own}.source(){}", phi.location()),
        format!("{own}.new = ptrtoint ptr {own}.now to i64"),
        format!("{own}.old = ptrtoint ptr {own}.start to i64"),
        format!("{own}.was = ptrtoint ptr {own}.chosen to i64"),
        format!("{own}.offset = sub i64 {own}.was, {own}.old"),
        format!("{own}.is = add i64 {own}.new, {own}.offset"),
        format!("{result} = inttoptr i64 {own}.is to ptr"),
    ];
    Some((phis.map(Instruction).into(), steps.map(Instruction).into()))
}

fn may_spawn(callee: &str) -> bool {
    let name = callee.trim_start_matches('@');
    let is_mathematics = |it| name.strip_prefix(it).is_some_and(|it| ["", "f", "l"].contains(&it));
    !callee.starts_with("@llvm.") && !MATHEMATICS.split(' ').any(is_mathematics)
}

/// LLVM finds out again what the functions whose bodies it has really do, and those of `string.h`.
fn distrust_pure_calls(module: &mut Module) {
    let widen = |it: &String| match it.strip_suffix(')').filter(|it| it.starts_with("memory(")) {
        Some(open) => format!("{open}, inaccessiblemem: readwrite)"),
        None => it.clone(),
    };
    let groups =
        module.attributes.iter().map(|(n, old)| (n, old, Vec::from_iter(old.iter().map(widen))));
    let changed = Vec::from_iter(groups.filter(|it| *it.1 != it.2).map(|it| (*it.0, it.2)));
    let groups: HashMap<_, _> = changed
        .into_iter()
        .map(|(number, new)| (format!("#{number}"), module.group(new)))
        .collect();
    let widened = |text: &str| rename(text, |it| groups.get(it).cloned());

    for (_, line) in module.declarations.iter_mut().filter(|it| may_spawn(it.0)) {
        *line = widened(line);
    }
    for function in &mut module.functions {
        function.suffix.iter_mut().for_each(|it| *it = widened(it));
        function.replace(|_, it| {
            it.names().find(|&it| groups.contains_key(it))?;
            let call = it.call().filter(|it| !it.is_builtin())?;
            may_spawn(call.callee).then(|| vec![widened(&it.0).into()])
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn an_address_comes_from_a_call_and_lasts_until_the_next() {
        check(
            r#"
            @counts = thread_local global [4 x i32] zeroinitializer
            define void @f() {
              %counts = call ptr @llvm.threadlocal.address.p0(ptr @counts)
              %i = call i64 @pure() #0
              %slot = getelementptr i32, ptr %counts, i64 %i
              store i32 1, ptr %slot
              %errno = call ptr @__errno_location() #0
              %sine = call float @sinf(float 1.0) #0
              ret void
            }
            declare i64 @pure() #0
            attributes #0 = { memory(none) }
            "#,
            |it| protect(it, false).unwrap(),
            expect![[r#"
                @counts = thread_local global [4 x i32] zeroinitializer
                define void @f()  {
                  %counts = call ptr @counts.of.thread()
                  %i = call i64 @pure() #1
                  %slot = getelementptr i32, ptr %counts, i64 %i
                  %caracal.again.0.3.0 = call ptr @counts.of.thread()
                  %caracal.again.0.3.1 = getelementptr i32, ptr %caracal.again.0.3.0, i64 %i
                  store i32 1, ptr %caracal.again.0.3.1
                  %errno = call ptr @__errno_location.of.thread()
                  %sine = call float @sinf(float 1.0) #0
                  ret void
                }
                define internal ptr @__errno_location.of.thread() #2 {
                  call void asm sideeffect "", "~{memory}"()
                  %result = call ptr @__errno_location()
                  ret ptr %result
                }
                define internal ptr @counts.of.thread() #2 {
                  call void asm sideeffect "", "~{memory}"()
                  %result = call ptr @llvm.threadlocal.address.p0(ptr @counts)
                  ret ptr %result
                }
                declare ptr @llvm.threadlocal.address.p0(ptr)
                declare i64 @pure() #1
                attributes #0 = { memory(none) }
                attributes #1 = { memory(none, inaccessiblemem: readwrite) }
                attributes #2 = { noinline nounwind uwtable willreturn memory(inaccessiblemem: read) }
            "#]],
        );
    }

    #[test]
    fn so_does_that_of_a_guard() {
        check(
            r#"
            @guard = internal thread_local global i8 0
            define void @f() {
              store i8 1, ptr @guard, align 1
              ret void
            }
            "#,
            wrap_uses,
            expect![[r#"
                @guard = internal thread_local global i8 0
                define void @f()  {
                  %caracal.local.0.0 = call ptr @guard.of.thread()
                  store i8 1, ptr %caracal.local.0.0, align 1
                  ret void
                }
            "#]],
        );
    }
}
