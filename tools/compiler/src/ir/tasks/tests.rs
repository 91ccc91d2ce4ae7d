//! What clang 19's IR of a spawn and a loop becomes. `UPDATE_EXPECT=1 cargo test -p caracal-compiler`
//! rewrites these.

use super::lower;
use crate::ir::function::Function;
use crate::ir::module::Module;
use crate::source::control::{self, Dialect};
use crate::source::lexer::{Language, Source};
use expect_test::{Expect, expect};
use std::fs;
use std::process::Command;

/// `program` is C, and defines `f`.
fn lowered(program: &str) -> Module {
    let text = [include_str!("../../../prelude/prelude.h"), program].concat();
    let source = Source::new(text.as_bytes(), Language::C).unwrap();
    let rewritten = control::rewrite(&source, Dialect::default()).unwrap();
    let file = tempfile::NamedTempFile::with_suffix(".i").unwrap();
    fs::write(&file, rewritten.text).unwrap();
    let options = "-w -S -emit-llvm -fno-discard-value-names --target=x86_64-linux-gnu \
                   -Xclang -disable-llvm-passes -o -";
    let mut clang = Command::new("clang-19");
    let made = clang.args(options.split_whitespace()).arg(file.path()).output().unwrap();
    let mut module = Module::parse(str::from_utf8(&made.stdout).unwrap()).unwrap();
    lower(&mut module, &rewritten.sites, None, &mut vec![]).unwrap();
    module
}

fn essence(instruction: &str) -> &str {
    instruction.split(", align ").next().and_then(|it| it.split(" #").next()).unwrap_or_default()
}

/// Shows those functions with no alignments, attributes or jumps to the next block.
fn check(module: &Module, functions: &[&str], expected: Expect) {
    let mut shown = String::new();
    for function in functions.iter().map(|it| &module.functions[module.find(it).expect(it)]) {
        shown += &format!("{}({})\n", function.name, function.parameters.join(", "));
        let (mut block, mut seen) = (Some(0), vec![]);
        while let Some(index) = block.take().filter(|it| !seen.contains(it)) {
            seen.push(index);
            for it in &function.blocks[index].instructions {
                match it.0.strip_prefix("br label ") {
                    Some(next) => block = function.block(next),
                    None => shown += &format!("  {}\n", essence(&it.0)),
                }
            }
        }
    }
    expected.assert_eq(
        &shown.replace("caracal.", "").replace("__caracal_", "").replace(" noundef", ""),
    );
}

#[test]
fn a_spawn_takes_its_arguments_and_destination_and_then_pushes() {
    let module = lowered("int g(int); void f(int *x, int i) { x[i] = cilk_spawn g(i + 1); }");
    let child = module.functions.iter().find(|it| it.name.starts_with("@f.cilk_spawn")).unwrap();
    let name = child.name.trim_end_matches(".body");
    check(
        &module,
        &["@f", &child.name, name],
        expect![[r#"
        @f(ptr %x, i32 %i)
          %x.addr = alloca ptr
          %i.addr = alloca i32
          store ptr %x, ptr %x.addr
          store i32 %i, ptr %i.addr
          %copy.1.0 = load ptr, ptr %x.addr
          %copy.1.1 = load i32, ptr %i.addr
          call void @f.cilk_spawn.0.spawn(ptr %copy.1.0, i32 %copy.1.1, ptr %frame)
          call void @sync()
          ret void
        @f.cilk_spawn.0.body(ptr %copy.1.0, i32 %copy.1.1, ptr %helper)
          %x.addr = alloca ptr
          %i.addr = alloca i32
          %value = alloca i32
          %value3 = alloca i32
          %tmp = alloca i32
          %tmp5 = alloca i32
          store ptr %copy.1.0, ptr %x.addr
          store i32 %copy.1.1, ptr %i.addr
          %call = bitcast i32 1 to i32
          %tobool = icmp ne i32 %call, 0
          %call1 = bitcast i32 1 to i32
          %tobool2 = icmp ne i32 %call1, 0
          %0 = load i32, ptr %i.addr
          %add = add nsw i32 %0, 1
          %5 = load ptr, ptr %x.addr
          %6 = load i32, ptr %i.addr
          %idxprom = sext i32 %6 to i64
          %arrayidx = getelementptr inbounds i32, ptr %5, i64 %idxprom
          call void @step_push(ptr %helper)
          %call4 = call i32 @g(i32 %add)
          store i32 %call4, ptr %value3
          %1 = load i32, ptr %value3
          store i32 %1, ptr %tmp
          %2 = load i32, ptr %tmp
          store i32 %2, ptr %value
          %3 = load i32, ptr %value
          store i32 %3, ptr %tmp5
          %4 = load i32, ptr %tmp5
          store i32 %4, ptr %arrayidx
          ret void
        @f.cilk_spawn.0(ptr %parent, ptr %pack)
          %helper = alloca %struct.helper
          call void @step_enter_helper(ptr %helper, ptr %parent)
          %pack.0 = getelementptr inbounds i64, ptr %pack, i64 0
          %copy.1.0 = load ptr, ptr %pack.0
          %pack.1 = getelementptr inbounds i64, ptr %pack, i64 1
          %copy.1.1 = load i32, ptr %pack.1
          call void @f.cilk_spawn.0.body(ptr %copy.1.0, i32 %copy.1.1, ptr %helper)
          call void @step_pop(ptr %helper)
          ret i32 0
    "#]],
    );
}

#[test]
fn a_loop_becomes_a_piece_and_a_pack() {
    let module = lowered("void f(int *x, int n) { cilk_for (int i = 0; i < n; i++) x[i] = n; }");
    let body = module.functions.iter().find(|it| it.name.starts_with("@f.cilk_for")).unwrap();
    check(
        &module,
        &[body.name.trim_end_matches(".body")],
        expect![[r#"
        @f.cilk_for.0(ptr %pack, i64 %start, i64 %end)
          %pack.0 = getelementptr inbounds i64, ptr %pack, i64 0
          %copy.1.0 = load ptr, ptr %pack.0
          %pack.1 = getelementptr inbounds i64, ptr %pack, i64 1
          %copy.1.1 = load i32, ptr %pack.1
          call void @f.cilk_for.0.body(ptr %copy.1.0, i32 %copy.1.1, i64 %start, i64 %end)
          ret void
    "#]],
    );
}

/// Whether the last task of `f` has `x` by value.
fn is_copied(body: &str) -> bool {
    let module = lowered(&format!("void g(), h(int *); int y; void f(int x) {{ {body} }}"));
    let is_task = |it: &&Function| it.name.starts_with("@f.") && it.name.ends_with(".body");
    module.functions.iter().rfind(is_task).unwrap().mentions("%x.addr = alloca")
}

#[test]
fn a_scalar_is_copied_unless_it_may_change_without_a_race() {
    for copied in [
        "cilk_spawn g(x); x++;",
        "cilk_spawn { y = x; g(); y = x; } x++; g();",
        "for (; x < 9; g(), x++) cilk_spawn { y = x; g(); y = x; }",
        "cilk_spawn { g(); y = x; } cilk_sync; x++;",
        "for (; x < 9; x++) cilk_spawn { g(); y = x; }",
        "cilk_spawn { g(); x++; } cilk_for (int i = 0; i < 9; i++) y = x;",
    ] {
        assert!(is_copied(copied), "{copied}");
    }
    for shared in [
        "cilk_spawn { x++; }",
        "h(&x); cilk_spawn g(x);",
        "cilk_spawn { y = *(volatile int *)&x; }",
        "cilk_spawn { g(); y = x; } x++; g();",
        "cilk_spawn { y = x; g(); y = x; } g(); x++;",
        "cilk_spawn { g(); x++; } cilk_for (int i = 0; i < 9; i++) g(), y = x;",
        "cilk_for (int i = 0; i < 9; i++) { g(); x++; cilk_spawn { g(); y = x; } }",
    ] {
        assert!(!is_copied(shared), "{shared}");
    }
}
