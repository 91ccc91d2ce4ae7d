//! Rewrites spawns, syncs, scopes and loops as captured statements and calls of the markers that
//! prelude/prelude.h declares.
//!
//! clang makes a function of each captured statement. Each function gets one frame, so a sync waits
//! for all of a function's children. Where that would be too many, code is captured to give it a
//! frame of its own.

mod loops;
mod measured;
mod rewriter;
mod spawns;

use super::lexer::{Diagnostic, Result, Source};
use super::statement::{self, Kind, Statement};
use rewriter::Rewriter;

pub struct Rewritten {
    pub text: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
    /// The place of each spawn, by the number in its marker.
    pub sites: Vec<String>,
}

pub fn rewrite(source: &Source, is_cilk_plus: bool) -> Result<Rewritten> {
    let file = statement::parse(source)?;
    let mut rewriter = Rewriter::new(source, is_cilk_plus, write);
    rewriter.statement(&file)?;
    Ok(Rewritten {
        text: rewriter.out.finish(),
        warnings: rewriter.warnings,
        sites: rewriter.sites,
    })
}

fn write<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    match statement.kind {
        Kind::For => loops::write(rewriter, statement),
        Kind::SpawnStatement | Kind::SpawnExpression => spawns::write(rewriter, statement),
        _ => rewriter.write_other(statement),
    }
}

#[cfg(test)]
mod tests {
    use super::super::lexer::Language;
    use super::*;

    fn rewritten(body: &str) -> Result<String> {
        let text = format!("void f() {{ {body} }}");
        let text = rewrite(&Source::new(text.as_bytes(), Language::Cxx)?, false)?.text;
        Ok(String::from_utf8(text).unwrap())
    }

    fn count(body: &str, marker: &str) -> usize {
        rewritten(body).unwrap().matches(marker).count()
    }

    #[test]
    fn only_a_way_out_with_children_running_syncs() {
        let syncs = |body| count(body, "__caracal_sync");
        assert_eq!(syncs("if (a) return; cilk_spawn g(); cilk_sync; return;"), 1);
        assert_eq!(syncs("while (a) { if (b) return; cilk_spawn g(); if (c) break; }"), 2);
        assert_eq!(syncs("while (a) cilk_scope { cilk_spawn g(); if (c) break; }"), 2);
        assert_eq!(syncs("again: if (a) return; cilk_spawn g(); goto again;"), 2);
    }

    #[test]
    fn a_scope_or_a_try_gets_its_own_frame_only_beside_other_children() {
        let outlined = |body| count(body, "__caracal_outlined");
        assert_eq!(outlined("cilk_scope { cilk_spawn g(); } try { g(); } catch (...) {}"), 0);
        assert_eq!(
            outlined("cilk_spawn g(); cilk_scope { cilk_spawn g(); } try {} catch (...) {}"),
            2
        );
        assert_eq!(outlined("cilk_spawn g(); try { return; } catch (...) {}"), 0);
    }

    #[test]
    fn what_cannot_work_is_refused_at_its_line() {
        for body in [
            "cilk_for (int i = 0; i < 9; i++)\n break;",
            "cilk_for (int i = 0; i < 9; i++)\n return;",
            "for (;;) cilk_spawn {\n continue; }",
            "cilk_spawn {\n goto out; } out:;",
            "\n goto in; cilk_scope { in:; }",
            "switch (a) { cilk_scope {\n case 1:; } }",
            "\n x += cilk_spawn g();",
            "\n x = y = cilk_spawn g();",
            "\n x = 1 + cilk_spawn g();",
            "\n static int x = cilk_spawn g();",
            "cilk_spawn g();\n setjmp(b);",
            "cilk_sync;\n co_await x;",
        ] {
            assert_eq!(rewritten(body).unwrap_err().place, "<input>:2", "{body}");
        }
    }
}
