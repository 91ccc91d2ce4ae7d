//! Shows the race detector every access of a program that is built with `-fsanitize=cilk`.
//!
//! The optimiser adds, merges and drops accesses, and loses their lines. So `marks` puts a *mark* before each
//! access of the unoptimised IR. A mark is a call that the optimiser must keep, but that stops little else.
//! Once that has inlined what it can, `hooks` drops the marks that cannot race, and turns the others into
//! calls of the detector. include/caracal/detail/detector.h declares those.
//!
//! Atomic operations, and each function's entry and exit, are left to clang's pass for ThreadSanitizer.

mod access;
mod builder;
mod callees;
mod hooks;
mod marks;
mod objects;
mod pieces;
mod ranges;
mod series;
mod vectors;

use super::module::Module;
use access::{Kind, QUIET};
use anyhow::Result;
pub use marks::mark;

/// Tells the passes before [`mark`] that the module is to be checked.
pub fn prepare(module: &mut Module) {
    for kind in Kind::ALL {
        module.declare(&format!(
            "declare void {}(ptr nocapture readnone, i64) {QUIET} \"call-inline-cost\"=\"0\"",
            kind.mark()
        ));
    }
}

pub fn is_checked(module: &Module) -> bool {
    module.declarations.contains_key(Kind::Read.mark())
}

/// The first edit, for a file with nothing of Cilk.
pub fn mark_plain(text: &str) -> Result<String> {
    let mut module = Module::parse(text)?;
    prepare(&mut module);
    mark(&mut module);
    Ok(module.to_string())
}

/// The second edit.
pub fn call_detector(text: &str) -> Result<String> {
    let mut module = Module::parse(text)?;
    callees::announce(&mut module)?;
    hooks::replace_marks(&mut module)?;
    Ok(module.to_string())
}

#[cfg(test)]
mod tests {
    use super::super::module::check;
    use super::*;
    use expect_test::expect;

    #[test]
    fn only_what_another_strand_can_reach_is_checked() {
        check(
            r#"
            @table = constant [2 x i32] zeroinitializer
            define void @f(ptr %p) #0 {
              %own = alloca [2 x i32]
              %lent = alloca i24
              %second = getelementptr i32, ptr %own, i64 1
              %a = load i32, ptr getelementptr (i32, ptr @table, i64 1)
              store i32 %a, ptr %second
              store ptr %lent, ptr %p
              %b = load volatile i24, ptr %lent
              store i24 %b, ptr %lent
              ret void
            }
            attributes #0 = { nounwind }
            "#,
            |module| {
                mark(module);
                hooks::replace_marks(module).unwrap();
                module.declarations.clear();
            },
            expect![[r#"
                @table = constant [2 x i32] zeroinitializer
                define void @f(ptr %p) #1 {
                  %own = alloca [2 x i32]
                  %lent = alloca i24
                  %second = getelementptr i32, ptr %own, i64 1
                  %a = load i32, ptr getelementptr (i32, ptr @table, i64 1)
                  store i32 %a, ptr %second
                  call void @__tsan_write8(ptr %p)
                  store ptr %lent, ptr %p
                  %b = load volatile i24, ptr %lent
                  call void @caracal_race_write(ptr %lent, i64 3)
                  store i24 %b, ptr %lent
                  ret void
                }
                attributes #0 = { nounwind }
                attributes #1 = { nounwind "no-builtins" }
            "#]],
        );
    }
}
