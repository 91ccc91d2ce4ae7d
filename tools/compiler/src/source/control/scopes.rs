//! Rewrites `cilk_scope` and `try`, which wait for their own children and no others.

use super::jumps;
use super::rewriter::{Construct, HIDDEN, Rewriter, SYNC};
use crate::markers::Task;
use crate::source::lexer::Result;
use crate::source::statement::{Kind, Statement};

/// A scope that shares its frame with earlier children waits for those too, which is only slow.
pub fn scope<'s>(rewriter: &mut Rewriter<'s>, scope: &'s Statement) -> Result<()> {
    let body = &scope.children[0];
    let write = |it: &mut Rewriter<'s>| {
        it.within(Construct::Scope, scope.span.clone(), |it| it.owner(body))
    };
    rewriter.out.skip(scope.span.start);
    if rewriter.function.is_unsynced && body.spawns && can_outline(rewriter) {
        return outlined(rewriter, scope, write);
    }
    rewriter.out.code("{");
    write(rewriter)?;
    let is_outermost = body.spawns && !rewriter.frame_spawns();
    rewriter.out.code(if is_outermost { "__caracal_end_scope(); }" } else { "}" });
    Ok(())
}

/// An exception syncs the whole frame, so a `try` that shared one with earlier children could
/// catch theirs. It gets its own, or else they finish first.
pub fn try_statement<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    let write = |it: &mut Rewriter<'s>| {
        let mut from = statement.span.start;
        for block in &statement.children {
            it.tokens(from..block.span.start);
            it.owner(block)?;
            from = block.span.end;
        }
        Ok(())
    };
    if !rewriter.function.is_unsynced {
        // An exception may have left a scope that opened the region.
        let ends_region =
            !rewriter.frame_spawns() && statement.any(&mut |it| it.kind == Kind::Scope);
        rewriter.out.code(if ends_region { "{" } else { "" });
        write(rewriter)?;
        rewriter.out.code(if ends_region { "__caracal_end_scope(); }" } else { "" });
        return Ok(());
    }
    rewriter.out.at(statement.span.start);
    // A sync in it may be meant for the earlier children.
    if can_outline(rewriter) && !statement.any(&mut |it| it.kind == Kind::Sync) {
        return outlined(rewriter, statement, write);
    }
    rewriter.out.code("{").code(SYNC);
    rewriter.function.is_unsynced = false;
    write(rewriter)?;
    rewriter.out.code("}");
    Ok(())
}

/// A computed `goto` can reach only the labels of its own function.
fn can_outline(rewriter: &Rewriter) -> bool {
    !rewriter.function.labels.values().flatten().any(|it| it.is_address_taken)
}

/// A jump out of the task sets `__caracal_leaving_N` if the frame outside must then sync.
fn outlined<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    write: impl FnOnce(&mut Rewriter<'s>) -> Result<()>,
) -> Result<()> {
    if !jumps::may_leave(rewriter, statement) {
        return rewriter.task(Task::Scope, &statement.span, write);
    }
    rewriter.out.code(format!(
        "{{ {HIDDEN} __attribute__((cleanup(__caracal_sync_if))) char __caracal_leaving_{} = 0;",
        rewriter.sites.len()
    ));
    let cleanup = "__attribute__((cleanup(__caracal_leave)))";
    let site = rewriter.begin_task_with(cleanup, Task::Scope, &statement.span);
    rewriter.inside_task(site, &statement.span, write)?;
    rewriter.out.code("}");
    Ok(())
}
