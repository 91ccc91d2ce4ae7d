//! Puts the markers that prelude/prelude.h declares around spawns, scopes and loops, and at each sync.
//!
//! Each function gets one frame, so a sync waits for all of a function's children. Where that would
//! be too many, a scope becomes a task, which gives it a frame of its own.

mod jumps;
mod loops;
mod measured;
mod operands;
mod rewriter;
mod scopes;
mod spawns;
#[cfg(test)]
mod tests;

use super::lexer::{Diagnostic, Result, Source};
use super::statement::{self, Kind, Statement};
use crate::markers::Site;
pub use rewriter::Dialect;
use rewriter::Rewriter;

pub struct Rewritten {
    pub text: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
    pub sites: Vec<Site>,
}

pub fn rewrite(source: &Source, dialect: Dialect) -> Result<Rewritten> {
    let file = statement::parse(source)?;
    let mut rewriter = Rewriter::new(source, dialect, write);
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
        Kind::Function => jumps::function(rewriter, statement),
        Kind::Break | Kind::Continue | Kind::Goto | Kind::Return => {
            jumps::jump(rewriter, statement)
        }
        Kind::AsmGoto => jumps::asm_goto(rewriter, statement),
        Kind::Label | Kind::Case => jumps::label(rewriter, statement),
        Kind::Scope => scopes::scope(rewriter, statement),
        Kind::Try => scopes::try_statement(rewriter, statement),
        _ => rewriter.write_other(statement),
    }
}
