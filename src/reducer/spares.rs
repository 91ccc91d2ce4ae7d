//! A worker's spare tables.
//!
//! Tables flow one way: thieves fill them, and whoever finishes last empties them. Each is sent back
//! to the worker that filled it, so that few exist, and those stay large enough for their work.

use super::table::Table;
use crate::free_list::{GlobalList, LocalList, Owned};
use crate::sync::{Alone, Cell, Padded};
use core::ptr;

static GLOBAL: GlobalList<Table> = GlobalList::new();

/// Frees the tables that no worker keeps.
pub fn free_spares() {
    GLOBAL.drain().for_each(drop);
}

pub fn reset_after_fork(alone: &Alone) {
    GLOBAL.reset_after_fork(alone);
}

pub struct Spares {
    own: LocalList<Table>,
    /// The next to be lent, if that has been prepared, and whether none had come back in time for that.
    next: Cell<Option<Owned<Table>>>,
    has_too_few: Cell<bool>,
    /// The one field that other workers use.
    returned: Padded<GlobalList<Table>>,
}

impl Spares {
    pub fn new() -> Spares {
        Spares {
            own: LocalList::new(),
            next: Cell::new(None),
            has_too_few: Cell::new(false),
            returned: Padded(GlobalList::new()),
        }
    }

    /// For a worker that is between two parts of loops. A table that another has emptied is in that one's cache.
    pub fn prepare(&self) {
        let next = self.next.take().or_else(|| self.returned.take().inspect(|it| it.prefetch()));
        self.has_too_few.set(next.is_none());
        self.next.set(next);
    }

    pub(super) fn take(&'static self) -> Owned<Table> {
        let table = (self.next.take())
            .or_else(|| if self.has_too_few.take() { None } else { self.returned.take() })
            .or_else(|| self.own.take(&GLOBAL))
            .unwrap_or_else(Table::new);
        table.lender.set(Some(&self.returned));
        table
    }

    pub(super) fn put(&self, table: Owned<Table>) {
        match table.lender.take().filter(|lender| !ptr::eq(*lender, &*self.returned)) {
            Some(lender) => lender.put(table),
            None => self.own.put(table, &GLOBAL),
        }
    }

    /// Gives everything to the global list.
    pub fn flush(&self) {
        let others = self.next.take().into_iter().chain(self.returned.drain());
        others.for_each(|table| self.own.put(table, &GLOBAL));
        self.own.flush(&GLOBAL);
    }
}
