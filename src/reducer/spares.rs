//! A worker's spare tables.
//!
//! Tables flow one way: thieves fill them, and whoever finishes last empties them. Each is sent back
//! to the worker that filled it, so that few exist, and those stay large enough for their work.

use super::Table;
use crate::recycle::{Cache, Depot};
use crate::sync::Padded;
use core::ptr;

pub struct Spares {
    own: Cache<Table>,
    /// The one field that other workers use.
    returned: Padded<Depot<Table>>,
}

impl Spares {
    pub fn new() -> Spares {
        Spares { own: Cache::new(), returned: Padded(Depot::new()) }
    }

    pub(super) fn take(&'static self) -> &'static Table {
        let table = self.returned.take().or_else(|| self.own.take()).unwrap_or_else(Table::new);
        table.lender.set(Some(self));
        table
    }

    pub(super) fn put(&self, table: &'static Table) {
        match table.lender.take().filter(|lender| !ptr::eq(*lender, self)) {
            Some(lender) => lender.returned.put(table),
            None => self.own.put(table),
        }
    }

    /// Gives everything to the shared depot.
    pub fn flush(&self) {
        self.returned.drain(|table| self.own.put(table));
        self.own.flush();
    }
}
