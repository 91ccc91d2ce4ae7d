//! Walks a function's statements, and knows at each whether its frame may have children running.

use crate::markers::{Site, Task};
use crate::source::lexer::{Diagnostic, Keyword, Result, Source};
use crate::source::statement::{Kind, Statement};
use crate::source::writer::Writer;
use std::collections::HashMap;
use std::mem;
use std::ops::Range;

/// What the command line says of the language.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub is_cilk_plus: bool,
    /// Every temporary in a loop's range lives as long as the loop, as from C++23 on.
    pub extends_ranges: bool,
}

/// What a jump may have to cross.
#[derive(Clone, Copy, PartialEq)]
pub enum Construct {
    Loop,
    Switch,
    /// The serial loop that runs part of a `cilk_for`.
    Piece,
    /// A function, scope, `try` block, handler, spawned statement or iteration.
    Owner {
        spawns: bool,
    },
    /// With the index of its site.
    Task(usize),
    Scope,
}

pub struct Label {
    pub at: usize,
    /// The innermost `cilk_scope`, `cilk_for` or spawn around it, which no jump may enter.
    pub within: Range<usize>,
    pub is_address_taken: bool,
}

/// What is known at one point of one function of the source.
#[derive(Default)]
pub struct Function<'s> {
    /// Local labels may share a name.
    pub labels: HashMap<&'s str, Vec<Label>>,
    pub open: Vec<(Construct, Range<usize>)>,
    /// The frame may have children running.
    pub is_unsynced: bool,
}

type Write<'s> = fn(&mut Rewriter<'s>, &'s Statement) -> Result<()>;

pub struct Rewriter<'s> {
    pub source: &'s Source<'s>,
    pub out: Writer<'s>,
    pub dialect: Dialect,
    pub is_measured: bool,
    pub warnings: Vec<Diagnostic>,
    pub sites: Vec<Site>,
    pub function: Function<'s>,
    /// A statement written now may become several, since it is directly in a block.
    pub is_in_block: bool,
    write: Write<'s>,
    /// Where each `cilk_sync` is.
    syncs: Vec<usize>,
}

pub const SYNC: &str = "__caracal_sync();";
/// Goes before each variable of ours.
pub const HIDDEN: &str = "__attribute__((nodebug))";

impl<'s> Rewriter<'s> {
    pub fn new(source: &'s Source<'s>, dialect: Dialect, write: Write<'s>) -> Self {
        let is_sync = |&i: &usize| source.keyword(i) == Some(Keyword::Sync);
        Rewriter {
            source,
            out: Writer::new(source),
            dialect,
            is_measured: super::measured::is_wanted(source),
            warnings: vec![],
            sites: vec![],
            function: Function::default(),
            is_in_block: false,
            write,
            syncs: Vec::from_iter((0..source.len()).filter(is_sync)),
        }
    }

    pub fn statement(&mut self, statement: &'s Statement) -> Result<()> {
        let is_straight = statement.kind == Kind::Block;
        let before = self.function.is_unsynced;
        let after = before || statement.spawns || statement.has_label && self.frame_spawns();
        self.function.is_unsynced = if is_straight { before } else { after };
        // A pragma must come before any code of ours. A loop places its own.
        if statement.kind != Kind::For {
            self.out.skip(statement.span.start);
        }
        (self.write)(self, statement)?;
        if !is_straight {
            self.function.is_unsynced = after && statement.kind != Kind::Sync;
        }
        Ok(())
    }

    /// Writes some of a statement's tokens, with the children that lie among them.
    pub fn part(&mut self, of: &'s Statement, range: Range<usize>) -> Result<()> {
        let mut from = range.start;
        let first = of.children.partition_point(|it| it.span.start < range.start);
        let is_in_block = self.is_in_block;
        let is_label_in_block = is_in_block && matches!(of.kind, Kind::Label | Kind::Case);
        for child in of.children[first..].iter().take_while(|it| it.span.end <= range.end) {
            self.tokens(from..child.span.start);
            let before = self.function.is_unsynced;
            self.is_in_block = of.kind == Kind::Block || is_label_in_block;
            self.statement(child)?;
            // Only in a block does one child always follow another.
            self.function.is_unsynced |= before && of.kind != Kind::Block;
            from = child.span.end;
        }
        self.is_in_block = is_in_block;
        self.tokens(from..range.end);
        Ok(())
    }

    pub fn tokens(&mut self, range: Range<usize>) {
        range.for_each(|i| _ = self.out.token(i));
    }

    pub fn within(
        &mut self,
        construct: Construct,
        span: Range<usize>,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.function.open.push((construct, span));
        write(self)?;
        self.function.open.pop();
        Ok(())
    }

    /// Declares a variable and calls the marker. `span` ends with the statement.
    pub fn begin_task(&mut self, task: Task, span: &Range<usize>) -> usize {
        self.begin_task_with("", task, span)
    }

    /// The same, with an attribute for the variable.
    pub fn begin_task_with(&mut self, attribute: &str, task: Task, span: &Range<usize>) -> usize {
        let (source, site) = (self.source, self.sites.len());
        let block_end = source.enclosing(span.end - 1).map_or(0, |it| source.partner(it));
        let next_sync = self.syncs.get(self.syncs.partition_point(|&i| i < span.end));
        // The body of a loop or of an `if` is a block, with braces or without.
        let precedes_sync = self.is_in_block && next_sync.is_some_and(|&i| i < block_end);
        let place = source.diagnose(span.start, "").place;
        self.sites.push(Site { place, task, end: site + 1, precedes_sync });
        self.out.code(format!(
            "{HIDDEN} {attribute} char __caracal_task_{site} = 0; \
             __caracal_begin({site}, &__caracal_task_{site});"
        ));
        if self.is_measured && task.is_spawn() {
            super::measured::name_spawn(&mut self.out, source, span.start);
        }
        site
    }

    pub fn end_task(&mut self, site: usize) {
        self.sites[site].end = self.sites.len();
        self.out.code(format!("__caracal_end({site});"));
    }

    /// Writes statements that run in the frame of a task that has begun.
    pub fn inside_task(
        &mut self,
        site: usize,
        span: &Range<usize>,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let was_unsynced = mem::take(&mut self.function.is_unsynced);
        self.within(Construct::Task(site), span.clone(), write)?;
        self.function.is_unsynced = was_unsynced;
        self.sites[site].end = self.sites.len();
        Ok(())
    }

    /// Writes a task as one statement. `span` has the tokens that go into it.
    pub fn task(
        &mut self,
        task: Task,
        span: &Range<usize>,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.out.code("{");
        let site = self.begin_task(task, span);
        // Or clang would leave out what follows a task that never ends.
        self.out.code("if (__caracal_true()) {");
        self.inside_task(site, span, write)?;
        self.out.code("}");
        self.end_task(site);
        self.out.code("}");
        Ok(())
    }

    /// Writes a statement that syncs at its end, before its variables are destroyed.
    pub fn owner(&mut self, body: &'s Statement) -> Result<()> {
        let (span, before) = (body.span.clone(), self.function.is_unsynced);
        self.within(Construct::Owner { spawns: body.spawns }, span.clone(), |this| {
            if body.kind == Kind::Block {
                this.part(body, span.start..span.end - 1)?;
                this.out.skip(span.end - 1);
            } else {
                this.out.code("{");
                this.is_in_block = true;
                this.statement(body)?;
            }
            this.out
                .code(if body.spawns && this.function.is_unsynced { SYNC } else { "" })
                .code("}");
            Ok(())
        })?;
        self.function.is_unsynced = before;
        Ok(())
    }

    /// The constructs around this point, innermost first.
    pub fn around(&self) -> impl Iterator<Item = &(Construct, Range<usize>)> {
        self.function.open.iter().rev()
    }

    pub fn frame_spawns(&self) -> bool {
        let mut shared = self.around().take_while(|it| !matches!(it.0, Construct::Task(_)));
        shared.any(|it| it.0 == Construct::Owner { spawns: true })
    }

    pub fn write_other(&mut self, statement: &'s Statement) -> Result<()> {
        let span = statement.span.clone();
        let whole = |this: &mut Self| this.part(statement, statement.span.clone());
        match statement.kind {
            Kind::Loop => self.within(Construct::Loop, span, whole),
            Kind::Switch => self.within(Construct::Switch, span, whole),
            Kind::Sync => {
                self.out.skip(span.start).code(SYNC);
                Ok(())
            }
            _ => whole(self),
        }
    }
}
