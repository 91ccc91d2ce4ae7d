use super::*;
use crate::source::lexer::Language;

fn rewritten(body: &str) -> Result<Rewritten> {
    let text = format!("void f() {{ {body} }}");
    rewrite(&Source::new(text.as_bytes(), Language::Cxx)?, Dialect::default())
}

#[test]
fn only_a_way_out_with_children_running_syncs() {
    let syncs = |body| {
        String::from_utf8(rewritten(body).unwrap().text).unwrap().matches("__caracal_sync").count()
    };
    assert_eq!(syncs("if (a) return; cilk_spawn g(); cilk_sync; return;"), 1);
    assert_eq!(syncs("while (a) { if (b) return; cilk_spawn g(); if (c) break; }"), 2);
    assert_eq!(syncs("while (a) cilk_scope { cilk_spawn g(); if (c) break; }"), 2);
    assert_eq!(syncs("again: if (a) return; cilk_spawn g(); goto again;"), 2);
}

#[test]
fn a_scope_or_a_try_gets_its_own_frame_only_beside_other_children() {
    let is_scope = |it: &&Site| it.task == crate::markers::Task::Scope;
    let outlined = |body| rewritten(body).unwrap().sites.iter().filter(is_scope).count();
    assert_eq!(outlined("cilk_scope { cilk_spawn g(); } try { g(); } catch (...) {}"), 0);
    assert_eq!(outlined("cilk_spawn g(); cilk_scope { cilk_spawn g(); } try {} catch (...) {}"), 2);
    assert_eq!(outlined("cilk_spawn g(); try { return; } catch (...) {}"), 1);
}

#[test]
fn what_cannot_work_is_refused_at_its_line() {
    for body in [
        "cilk_for (int i = 0; i < 9; i++)\n break;",
        "cilk_for (int i = 0; i < 9; i++)\n return;",
        "for (;;) cilk_spawn {\n continue; }",
        "cilk_spawn {\n goto out; } out:;",
        "p = &&out; cilk_spawn {\n goto *p; } out:;",
        "\n goto in; cilk_scope { in:; }",
        "switch (a) { cilk_scope {\n case 1:; } }",
        "\n x += cilk_spawn g();",
        "\n x = y = cilk_spawn g();",
        "\n x = 1 + cilk_spawn g();",
        "\n x = cilk_spawn g(), y = 2;",
        "\n x = cilk_spawn g() ? 1 : 2;",
        "\n a[cilk_spawn g()] = 1;",
        "\n (cilk_spawn g()).h();",
        "\n static int x = cilk_spawn g();",
        "\n struct { int a; } x = cilk_spawn g(), y;",
        "cilk_spawn g();\n setjmp(b);",
        "cilk_sync;\n co_await x;",
    ] {
        assert_eq!(rewritten(body).err().expect(body).place, "<input>:2", "{body}");
    }
}
