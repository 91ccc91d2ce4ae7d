use super::*;
use crate::source::lexer::Language;
use expect_test::{Expect, expect};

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

/// `UPDATE_EXPECT=1 cargo test -p caracal-compiler` rewrites the snapshots.
fn check(language: Language, body: &str, expected: Expect) {
    let text = format!("void f() {{ {body} }}");
    let text = rewrite(&Source::new(text.as_bytes(), language).unwrap(), Dialect::default());
    let text = text.unwrap().text;
    let source = Source::new(&text, language).unwrap();
    let mut shown = source.spell(5..source.len() - 1) + " ";
    for (from, to) in [
        ("__attribute__ ( ( nodebug ) ) ", ""),
        (":: __caracal :: ", ""),
        ("__caracal_", "$"),
        ("( ", "("),
        (" )", ")"),
        (" (", "("),
        (" ,", ","),
        (" ; ", ";\n"),
    ] {
        shown = shown.replace(from, to);
    }
    expected.assert_eq(&(shown.trim_end().to_owned() + "\n"));
}

#[test]
fn a_spawned_call() {
    check(
        Language::C,
        "cilk_spawn g(a);",
        expect![[r#"
        { char $task_0 = 0;
        $begin(0, & $task_0);
        if($true()) {(void)(g(a)), $called(0);
        } $end(0);
        } $sync();
    "#]],
    );
}

#[test]
fn a_spawn_into_a_new_variable() {
    check(
        Language::C,
        "int x = cilk_spawn g(a), y;",
        expect![[r#"
            char $task_0 = 0;
            $begin(0, & $task_0);
            int x =({ __auto_type $value =($called(4), g(a));
            $called(0);
            $value;
            });
            $end(0);
            int y;
            $sync();
        "#]],
    );
    check(
        Language::Cxx,
        "T x = cilk_spawn g(a);",
        expect![[r#"
            char $task_0 = 0;
            $begin(0, & $task_0);
            T x =($operand(0) ?(g(a)) : __builtin_choose_expr(complex < typename bare < __decltype((g(a))) > :: type > :: is, complex < typename bare < __decltype((g(a))) > :: type > :: zero, throw));
            $end(0);
            $sync();
        "#]],
    );
}

#[test]
fn a_spawn_that_is_assigned() {
    check(
        Language::Cxx,
        "x[i] = cilk_spawn g(a);",
        expect![[r#"
            { char $task_0 = 0;
            $begin(0, & $task_0);
            if($true()) { $true() ?($assignment(),(void)(($destination(), x [ i ]) =($operand(0) ?(g(a)) : __builtin_choose_expr(complex < typename bare < __decltype((g(a))) > :: type > :: is, complex < typename bare < __decltype((g(a))) > :: type > :: zero, throw))), $assigned()) :(void) 0;
            } $end(0);
            } $sync();
        "#]],
    );
}

#[test]
fn a_loop() {
    check(
        Language::Cxx,
        "cilk_for (int i = 0; i < n; i++) g(i);",
        expect![[r#"
            { const long $grain = 0;
            int i = 0;
            span $span = compare < 1, 0, false, false, __typeof__(i) >(i,(n) * counter < __typeof__(i) > :: one());
            if($span . holds) { const __auto_type $stride = +(1) | 0;
            const unsigned long $count = $trip_count($span . distance,(__int128) $stride, counter < __typeof__(i) > :: size, counter < __typeof__(i) > :: bits, 1, 0, 0, 0);
            { char $task_0 = 0;
            $begin(0, & $task_0);
            if($true()) { unsigned long $from = $piece_start(), $left = $piece_end() - $from;
            __typeof__(i) $i = counter < __typeof__(i) > :: advanced(i,(__int128) $advanced(0, $from,(__int128) $stride), 0);
            __auto_type $last = ending < __typeof__($i) > :: template last < false >($i, $left);
            do { __typeof__($i) i = $i;
            { g(i);
            } } while(ending < __typeof__($i) > :: goes_on($i, $last) &&((void)($i ++), 1));
            } $end(0);
            } $piece_function * $run = $piece();
            void * $with = $pack();
            unsigned long $light = $light_count();
            $run_loop($run, $with, $count, $grain, $light);
            } }
        "#]],
    );
}

#[test]
fn a_jump_out_of_a_scope_beside_an_earlier_child() {
    check(
        Language::C,
        "cilk_spawn {} cilk_scope { cilk_spawn {} return; }",
        expect![[r#"
        { char $task_0 = 0;
        $begin(0, & $task_0);
        if($true()) { { } } $end(0);
        } { __attribute__((cleanup($sync_if))) char $leaving_1 = 0;
        __attribute__((cleanup($leave))) char $task_1 = 0;
        $begin(1, & $task_1);
        { { char $task_2 = 0;
        $begin(2, & $task_2);
        if($true()) { { } } $end(2);
        } { $leaving_1 = 1;
        $sync();
        return;
        } $sync();
        } } $sync();
    "#]],
    );
}
